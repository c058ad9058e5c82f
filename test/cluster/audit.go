package cluster

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const auditLog = "audit.log"

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Metadata, users: [installer], verbs: [create, update, patch, delete]}
`

// A Write is a request of the installer that the API server carried out.
type Write struct {
	Verb                      string // create, also for an apply that creates; delete; patch or update
	Resource, Namespace, Name string
	Agent                     string // the program
	Time                      time.Time
}

// Writes returns the installer's writes so far, in the order of their arrival.
func (c *Cluster) Writes() ([]Write, error) {
	log, err := os.ReadFile(filepath.Join(c.dir, auditLog))
	if err != nil {
		return nil, err
	}
	var writes []Write
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			Verb, RequestURI, UserAgent string
			ObjectRef                   Write
			ResponseStatus              struct{ Code int }
			RequestReceivedTimestamp    time.Time
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		if event.ResponseStatus.Code >= http.StatusMultipleChoices || strings.Contains(event.RequestURI, "dryRun=") {
			continue
		}
		write := event.ObjectRef
		write.Verb, write.Agent, write.Time = event.Verb, event.UserAgent, event.RequestReceivedTimestamp
		if event.ResponseStatus.Code == http.StatusCreated {
			write.Verb = "create"
		}
		writes = append(writes, write)
	}
	slices.SortStableFunc(writes, func(a, b Write) int { return a.Time.Compare(b.Time) })
	return writes, nil
}

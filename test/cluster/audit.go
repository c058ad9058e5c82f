package cluster

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

const auditLog = "audit.log"

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: Request, users: [installer], namespaces: [audited-1, audited-2, audited-3, audited-4, audited-5, audited-6]}
  - {level: Metadata, users: [installer], verbs: [create, update, patch, delete]}
`

// A Write is a request of the installer that the API server carried out.
type Write struct {
	Verb                      string // create, also for an apply that creates; delete; patch or update
	Resource, Namespace, Name string
	Agent                     string // the program
	Time                      time.Time
}

// An audit is the part of the log that has been read.
type audit struct {
	sync.Mutex
	read   int64
	writes []Write
	calls  []Call
}

// A Call is any request of the installer in one of the namespaces audited-1 to audited-6.
type Call struct {
	Write
	URI  string
	Body string
}

// Calls returns those in a namespace so far.
func (c *Cluster) Calls(namespace string) ([]Call, error) {
	_, err := c.Writes()
	c.audit.Lock()
	defer c.audit.Unlock()
	return slices.DeleteFunc(slices.Clone(c.audit.calls), func(call Call) bool { return call.Namespace != namespace }), err
}

// Writes returns the installer's writes so far, in the order of their arrival.
func (c *Cluster) Writes() ([]Write, error) {
	c.audit.Lock()
	defer c.audit.Unlock()
	file, err := os.Open(filepath.Join(c.dir, auditLog))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	log, err := io.ReadAll(io.NewSectionReader(file, c.audit.read, 1<<40))
	if err != nil {
		return nil, err
	}
	log = log[:bytes.LastIndexByte(log, '\n')+1]
	c.audit.read += int64(len(log))
	for line := range bytes.Lines(log) {
		var event struct {
			Verb, RequestURI, UserAgent string
			ObjectRef                   Write
			ResponseStatus              struct{ Code int }
			RequestReceivedTimestamp    time.Time
			Level                       string
			RequestObject               json.RawMessage
		}
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, err
		}
		write := event.ObjectRef
		write.Verb, write.Agent, write.Time = event.Verb, event.UserAgent, event.RequestReceivedTimestamp
		if event.Level == "Request" {
			c.audit.calls = append(c.audit.calls, Call{write, event.RequestURI, string(event.RequestObject)})
		}
		isRead := slices.Contains([]string{"get", "list", "watch"}, event.Verb)
		if isRead || event.ResponseStatus.Code >= http.StatusMultipleChoices || strings.Contains(event.RequestURI, "dryRun=") {
			continue
		}
		if event.ResponseStatus.Code == http.StatusCreated {
			write.Verb = "create"
		}
		c.audit.writes = append(c.audit.writes, write)
	}
	writes := slices.Clone(c.audit.writes)
	slices.SortStableFunc(writes, func(a, b Write) int { return a.Time.Compare(b.Time) })
	return writes, nil
}

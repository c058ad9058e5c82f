package fakeapi

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Snapshot is the release rel at one moment, as a real node had it. Its file has an entry on each line: a word, and JSON.
type Snapshot struct {
	Time time.Time
	// Want is what `why` must say of it.
	Want    []string
	Records []*release.Release
	Objects []*kube.Object
	Logs    []ContainerLog
}

// A ContainerLog is what a container, named as POD/CONTAINER, has written.
type ContainerLog struct{ Of, Text string }

// Text returns the snapshot's file.
func (s Snapshot) Text() string {
	return entries("time", s.Time) + entries("want", s.Want...) + entries("log", s.Logs...) + entries("record", s.Records...) + entries("object", s.Objects...)
}

func entries[T any](word string, values ...T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, value := range values {
		text.WriteString(word + " ")
		_ = encoder.Encode(value)
	}
	return text.String()
}

// ParseSnapshot reads one.
func ParseSnapshot(text string) (s Snapshot, err error) {
	for line := range strings.Lines(text) {
		switch word, value, _ := strings.Cut(line, " "); word {
		case "time":
			err = json.Unmarshal([]byte(value), &s.Time)
		case "want":
			err = decodeOnto(&s.Want, value)
		case "log":
			err = decodeOnto(&s.Logs, value)
		case "record":
			err = decodeOnto(&s.Records, value)
		case "object":
			err = decodeOnto(&s.Objects, value)
		default:
			err = fmt.Errorf("no entry starts with %q", word)
		}
		if err != nil {
			break
		}
	}
	return s, err
}

func decodeOnto[T any](list *[]T, text string) error {
	var value T
	err := json.Unmarshal([]byte(text), &value)
	*list = append(*list, value)
	return err
}

// Serve returns a server that has the snapshot's objects. Its records are as old as Helm has stamped them.
func (s Snapshot) Serve() *Server {
	server := New("")
	for _, o := range s.Objects {
		server.Put(o)
	}
	for _, r := range s.Records {
		stored := server.Record(r)
		server.Remove(kube.RefOf(stored).String())
		stored.SetCreationTimestamp(metav1.NewTime(r.Info.LastDeployed.Time))
		server.Put(stored)
	}
	for _, log := range s.Logs {
		server.Log(log.Of, log.Text)
	}
	return server
}

package preflight

import (
	"cmp"
	"regexp"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file reads why the API server finds an object invalid, and leaves out the values that it quotes.

func causesOf(status metav1.Status) []metav1.StatusCause {
	if status.Details == nil || status.Reason != metav1.StatusReasonInvalid {
		return nil
	}
	return status.Details.Causes
}

// causeRow shows a value only if it is short, and no Secret's. The server may quote a whole object.
func (q *inquiry) causeRow(s *step, cause metav1.StatusCause) check.Row {
	const short = 200
	text := cause.Message
	if s.node.Is(graph.Secret) || len(text) > short || strings.Contains(text, "{") {
		text = reasonOf(cause)
	}
	if cause.Field == "patch" { // which is not the object's
		return check.Row{Name: q.shown(withoutValues(reasonOf(cause)))}
	}
	return check.Row{Name: cause.Field, Detail: q.shown(text)}
}

// valueInCause matches the start of a cause up to its reason: a string, a structure or a number.
var valueInCause = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(Invalid|Unsupported|Duplicate) value: ("(\\.|[^"\\])*"|[^:]*[{\[].*[}\])]|[^:]*)(: |$)`)
})

// reasonOf returns the first line of a cause, without the value that it quotes.
func reasonOf(cause metav1.StatusCause) string {
	reason, _, _ := strings.Cut(valueInCause().ReplaceAllString(cause.Message, ""), "\n")
	return cmp.Or(reason, string(cause.Type))
}

var valuesInText = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s), got .*|map\[.*\]|^.*(failed to create typed patch object \(.*?\)|cannot be handled as a \w+): `)
})

// withoutValues leaves of a decoder's error the field and what is wrong with it.
func withoutValues(text string) string { return valuesInText().ReplaceAllString(text, "") }

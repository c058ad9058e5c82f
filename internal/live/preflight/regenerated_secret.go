package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// regeneratedSecret renders the chart again only if a value changes, and a third time only if that differs too.
func (q *inquiry) regeneratedSecret(s *step) []check.Finding {
	if q.Chart == nil || s.deed != writes || !s.node.Is(graph.Secret) || s.live == nil || s.after == nil {
		return nil
	}
	var rows []check.Row
	live, next := kube.Data(s.live), kube.Data(s.after)
	for _, key := range slices.Sorted(maps.Keys(next)) {
		isNewSalt := strings.Contains(next[key], "$2a$") // bcrypt's hash differs each time, for one password
		if live[key] == "" || live[key] == next[key] || isNewSalt {
			continue
		}
		second, isRendered := q.valueAgain(0, s.node, key)
		if !isRendered || second == next[key] {
			continue
		}
		// The user's own post-renderer has had no part in these two.
		if third, isRendered := q.valueAgain(1, s.node, key); isRendered && third != second {
			rows = append(rows, check.Row{Name: key})
		}
	}
	if len(rows) == 0 {
		return nil
	}
	return []check.Finding{found(check.RegeneratedSecret, s.node, "gets newly generated values, in place of those that are in use", rows,
		cure.Advice("set them to the live values"), cure.Advice("have the template keep them, with lookup"))}
}

func (q *inquiry) valueAgain(nth int, secret *graph.Node, key string) (value string, isRendered bool) {
	twin := record.Ordinary(q.renderedAgain[nth](), secret.Key)
	if twin == nil {
		return "", false
	}
	value, isRendered = twin.Data()[key]
	return value, isRendered
}

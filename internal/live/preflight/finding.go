package preflight

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// This file puts findings together, and keeps the values of Secrets out of them.

// mostRows is how many lines a finding has below its heading.
const mostRows = 8

// found returns a finding whose heading goes on from the object's name.
func found(rule check.Rule, n *graph.Node, heading string, rows []check.Row, ways ...cure.Action) check.Finding {
	if more := len(rows) - mostRows; more > 0 {
		rows = append(rows[:mostRows:mostRows], check.Row{Name: fmt.Sprintf("and %d more", more)})
	}
	f := check.Finding{Rule: rule.Name, Severity: rule.Severity, Object: n, Cure: cure.By(ways...)}
	return withEntry(f, check.Entry{Heading: heading, Rows: rows})
}

func withEntry(f check.Finding, entry check.Entry) check.Finding {
	f.Entry, f.Message = entry, entry.Heading
	if lines := entry.Lines(); len(lines) > 0 {
		f.Message += ": " + strings.Join(lines, "; ")
	}
	return f
}

func asWarning(f check.Finding) check.Finding {
	f.Severity = check.Warning
	return f
}

// softened returns an error as a warning, with the reason.
func softened(f check.Finding, reason string) check.Finding {
	return asWarning(withRow(f, reason))
}

func withRow(f check.Finding, text string) check.Finding {
	return withEntry(f, check.Entry{Heading: f.Entry.Heading, Rows: append(slices.Clone(f.Entry.Rows), check.Row{Name: text})})
}

// quoted returns the words of the API server, or of a webhook, as a row.
func (q *inquiry) quoted(text string) []check.Row { return []check.Row{{Name: q.shown(text)}} }

func (q *inquiry) shown(text string) string { return observe.Cut(q.Mask.HideLog(text)) }

// valueChange returns a row for a field of a step's object. Either value may be "", for none.
func (q *inquiry) valueChange(s *step, path, old, next string) check.Row {
	if s.node.Is(graph.Secret) && path != "type" && path != "immutable" {
		return check.Row{Name: path}
	}
	value := func(text string) string {
		if text == "" {
			return "(none)"
		}
		const longest = 60
		text = q.Mask.HideLog(path + "=" + text) // the field's name may tell that it is a credential
		text = strings.TrimPrefix(text, path+"=")
		if len(text) > longest {
			return strings.ToValidUTF8(text[:longest], "") + " ..."
		}
		return text
	}
	return check.Row{Name: path, Detail: value(old) + " -> " + value(next)}
}

// merged puts the errors first, and makes one finding of the warnings that say the same of several objects.
func merged(findings []check.Finding) []check.Finding {
	var errs, warnings []check.Finding
	placeOf := map[[2]string]int{}
	for _, f := range findings {
		same := [2]string{f.Rule, f.Message}
		place, isRepeat := placeOf[same]
		switch {
		case f.Severity == check.Error:
			errs = append(errs, f)
		case isRepeat && f.Rule == check.Denied.Name:
			warnings[place].Alike = append(warnings[place].Alike, f.Object)
		default:
			placeOf[same] = len(warnings)
			warnings = append(warnings, f)
		}
	}
	for i, f := range warnings {
		if len(f.Alike) > 0 {
			warnings[i] = withRow(f, "The same goes for "+firstFew(namesOf(f.Alike))+".")
		}
	}
	return append(errs, warnings...)
}

// recordNode stands for a revision's record, as the object of a finding on the release as a whole.
func (q *inquiry) recordNode(version int) *graph.Node {
	object, _ := kube.AsManifest(q.Store.Ref(q.Namespace, q.Name, version).New()) // it has only strings
	return graph.New([]*manifest.Object{object}, graph.Options{Namespace: q.Namespace}).Nodes[0]
}

// An unasked is a question that has got no answer.
type unasked struct{ what, why string }

func (q *inquiry) whyUnasked(err error) string {
	if q.ctx.Err() != nil || errors.Is(err, context.DeadlineExceeded) {
		return "no answer came within " + Patience.String()
	}
	if request, ok := errors.AsType[*url.Error](err); ok { // without the URL, which differs for each object
		err = request.Err
	}
	return q.shown(withoutValues(err.Error()))
}

func (q *inquiry) unchecked() []string {
	var reasons []string
	objects := map[string][]string{}
	for _, s := range q.steps {
		for _, u := range s.unasked {
			if objects[u.why] == nil {
				reasons = append(reasons, u.why)
			}
			objects[u.why] = append(objects[u.why], u.what)
		}
	}
	lines := make([]string, min(len(reasons), mostRows))
	for i := range lines {
		lines[i] = firstFew(objects[reasons[i]]) + ": " + reasons[i]
	}
	return lines
}

func namesOf(nodes []*graph.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.String()
	}
	return names
}

func firstFew(names []string) string {
	const most = 3
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

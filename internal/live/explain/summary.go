package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// mostShown is how many causes a summary gives in full.
const mostShown = 3

// An Ending is how a deploy has failed.
type Ending struct {
	// Error is Helm's.
	Error string
	// Revision is the record as Helm left it, or nil if that has been removed.
	Revision *record.Revision
	// Undone is set if Helm has rolled back or uninstalled since.
	Undone bool
}

// Conclude ends the account of a deploy that has failed, and returns its causes. It gives up when the context ends.
func (w *Watch) Conclude(ctx context.Context, ending Ending) (account Account) {
	const lag, patience = 200 * time.Millisecond, 5 * time.Second // of our watch behind Helm's, and with a slow server
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(ctx, w.close)()
	defer w.survive()
	kube.Sleep(ctx, lag)
	w.stop()
	w.running.Wait()
	select {
	case revision := <-w.shown:
		w.adopt(revision)
	default:
	}
	if ending.Revision != nil {
		w.adopt(ending.Revision)
	}
	if w.x == nil {
		return account
	}
	if w.deploy.Progress = nil; !ending.Undone || len(w.troubles) == 0 && w.x.revision.Stopped() {
		w.look(true)
	}
	for _, t := range w.troubles {
		if t.subject.hook == "" && !isTimeout(ending.Error) { // Helm has not waited for it
			continue
		}
		if account.Causes = append(account.Causes, t.causes...); len(t.causes) == 0 && t.waiting != "" {
			account.Causes = append(account.Causes, w.x.unready(t.subject, t.waiting))
		}
		if t.subject.hook != "" && !isTimeout(ending.Error) && !ending.Undone || t.subject.hook != "" && strings.Contains(ending.Error, "BackoffLimit") {
			for i := range account.Causes {
				account.Causes[i].failed = account.Causes[i].Reason != Running
			}
		}
	}
	w.x.complete(&account, ending.Error)
	w.tellBlindness()
	return account
}

func isTimeout(message string) bool {
	return slices.ContainsFunc([]string{"timed out", "deadline", "context canceled", "not ready", "Deadline"}, func(words string) bool { return strings.Contains(message, words) })
}

func (x *examiner) unready(s *subject, waiting string) Cause {
	return Cause{Object: s.ref.String(), Hook: s.hook, Reason: Unready, Detail: x.clean([]string{waiting + ", and nothing that can be seen tells why"}), subject: s}
}

// complete adds to the causes their logs, what Helm's own error leads to, and the findings that bear on them.
func (x *examiner) complete(account *Account, failure string) {
	if lines, related := x.webhook(failure); lines != nil {
		account.Causes = append(account.Causes, Cause{Object: "an object of " + x.revision.Name, Reason: Refused, Detail: x.clean(lines), subject: &subject{}, related: related})
	}
	account.Causes = ranked(account.Causes)
	for i := range account.Causes[:min(len(account.Causes), mostShown)] {
		x.attachLog(&account.Causes[i], 0)
	}
	if failure != "" || len(account.Causes) > 0 {
		account.Findings = x.findings(account.Causes, failure)
	}
}

// bearing has, for each rule that can explain a failure, the reasons that its fault leads to.
var bearing = map[string][]Reason{
	"late-dependency":   {Refused, Missing, Exited, Failed, Image, Running, Claim},
	"missing-key":       {Missing},
	"missing-reference": {Refused},
	"missing-right":     {Exited, Failed, Running},
	"subject-namespace": {Exited, Failed, Running},
	"late-service":      {Exited, Failed, Running},
	"stale-config":      {Missing},
	"wait-deadlock":     {Running, Probe, Missing, Exited},
	"early-webhook":     {Refused},
	"lasting-hook":      {Claim, Missing},
}

// errorWords has the same for the rules whose fault Helm meets itself, with the words of its error.
var errorWords = map[string][]string{
	"stuck-hook":       {"already exists", "field is immutable"},
	"immutable-job":    {"field is immutable"},
	"duplicate-object": {"already exists"},
}

// findings returns those of `check` that bear on the causes or on Helm's error.
func (x *examiner) findings(causes []Cause, failure string) []wording.Finding {
	options := x.Options(x.revision.Name, x.revision.Namespace)
	options.Release, options.Namespace, options.FailOn, options.Target = x.revision.Name, x.revision.Namespace, "", ""
	var found []engine.Finding
	if previous := x.previous(); previous != nil && !previous.Stopped() && x.revision.Info.Status != release.StatusDeployed {
		asUpgrade := options
		asUpgrade.Previous = &engine.Revision{Manifests: previous.Stream()}
		found = x.check(asUpgrade, causes, failure)
	}
	// As an upgrade, a fault of every first install is none. It is one if the attempts before have failed too.
	if len(found) == 0 {
		found = slices.DeleteFunc(x.check(options, causes, failure), func(f engine.Finding) bool {
			return f.Rule == "late-dependency" && x.isUpgrade()
		})
	}
	for i, f := range found {
		found[i].Cure = wording.Brief(f)
	}
	return wording.Findings(found)
}

func (x *examiner) check(options engine.Options, causes []Cause, failure string) []engine.Finding {
	result, _ := engine.Check(options, strings.NewReader(x.revision.Stream()))
	if result == nil {
		return nil
	}
	return slices.DeleteFunc(result.Findings, func(f engine.Finding) bool { return !bears(f, causes, failure) })
}

func (x *examiner) isUpgrade() bool {
	previous := x.previous()
	return previous != nil && !previous.Stopped() && x.revision.Info.Status != release.StatusUninstalling
}

func bears(f engine.Finding, causes []Cause, failure string) bool {
	named := strings.Contains(failure, `"`+f.Object.Name+`"`) || strings.Contains(failure, "/"+f.Object.Name+" ")
	if named && slices.ContainsFunc(errorWords[f.Rule], func(words string) bool { return strings.Contains(failure, words) }) {
		return true
	}
	return slices.ContainsFunc(causes, func(c Cause) bool {
		about := c.Object == f.Object.String() || slices.Contains(c.related, f.Object.String()) || f.Rule == "subject-namespace" && c.Hook != ""
		return about && slices.Contains(bearing[f.Rule], c.Reason)
	})
}

// Messages returns an account as messages of a few lines each. The first ones give the causes, and the last ends with the next step.
func (a Account) Messages() [][]string {
	var messages [][]string
	for i, c := range a.Causes[:min(len(a.Causes), mostShown)] {
		messages = append(messages, brief(c, i > 0).Lines())
	}
	if len(a.Causes) > mostShown {
		var others []string
		for _, c := range a.Causes[mostShown:] {
			others = append(others, c.Object)
		}
		messages = append(messages, []string{"also in trouble: " + some(slices.Compact(others))})
	}
	var rest []string
	said := map[string]bool{}
	for _, f := range a.Findings {
		if fault := f.Rule + f.Object.String(); !said[fault] && len(said) < mostShown {
			said[fault], rest = true, append(rest, fmt.Sprintf("check finds %s: %s", f.Rule, f.Message), "fix: "+cut(f.Fix))
		}
	}
	rest = slices.Concat(rest, a.Notes, a.Next)
	if len(messages) > 0 {
		messages[len(messages)-1] = append(messages[len(messages)-1], rest...)
	} else if len(rest) > 0 {
		messages = [][]string{rest}
	}
	return messages
}

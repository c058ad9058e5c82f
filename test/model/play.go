package model

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"helm.sh/helm/v3/pkg/release"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/test/fakeapi"
)

// A Result is how a step ended.
type Result struct {
	Failed    bool
	Objects   []string
	Revisions []string // the status of each
	Said      string
	Writes    []string // hookorder's
	// Identities are the UIDs of the database's pod and claim, and ClaimSize is what that claim asks for.
	Identities, ClaimSize string
}

// Play runs a sequence on the chart in a folder, and fails the test at any harm. No real time passes.
func Play(t *testing.T, folder string, steps []Step) (results []Result) {
	t.Helper()
	dials, err := loadChart(folder)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		c, story := newCluster(), ""
		for _, step := range steps {
			c.step++
			time.Sleep(2 * time.Second)
			if step.Password != "" {
				c.setPassword(step.Password)
			}
			control := &play{Step: step, cluster: c.clone(), chart: dials}
			p := &play{Step: step, cluster: c, chart: dials}
			result := p.run()
			story += "\n$ " + step.String() + "\n" + result.Said
			if control.Plain, control.Signal = true, ""; !step.Plain && step.Verb != "unlock" && step.Signal == "" && step.Fault != http.StatusForbidden {
				p.compare(result, control.run())
			}
			p.judgeRecords(result)
			p.judgeCures(result)
			if results = append(results, result); len(p.harms) > 0 {
				t.Fatalf("%s\nHARM: %s", story, strings.Join(p.harms, "\nHARM: "))
			}
		}
	})
	return results
}

// A play is one step under way.
type play struct {
	Step
	*cluster
	chart *chart

	failedBefore map[int]bool // by revision
	// allStopped is set if the records are whole, and each tells of a failure in the first hooks.
	allStopped bool
	// wasDeployed is the truth before the step, and existed has each object then.
	wasDeployed bool
	existed     map[string]*kube.Object

	began            time.Time
	mutex            sync.Mutex
	points, requests int
	cancel           context.CancelFunc
	said             bytes.Buffer
	harms            []string
}

func (p *play) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.said.Write(text)
}

// point counts a point, and tells Helm what the signal, if it has come, does to it.
func (p *play) point(count int) error {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.points += count; p.Signal == "" || p.points < p.N {
		return nil
	} else if p.cancel(); p.Signal == "TERM" {
		return errCancelled
	}
	return errKilled
}

func (p *play) fault(r fakeapi.Request) (status int, stored bool) {
	if r.IsWrite() && r.Kind != "Lease" && p.point(1) != nil && p.Signal == "KILL" || p.Signal == "KILL" && p.point(0) != nil {
		return http.StatusUnauthorized, false // a dead process sends nothing
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if r.Kind != "Lease" && r.Verb != "watch" {
		if p.requests++; p.requests == p.N {
			return p.Fault, p.Stored
		}
	}
	return 0, false
}

func (p *play) run() (result Result) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	p.began, p.cancel, p.Server.Fault, p.Wrote = time.Now(), cancel, p.fault, p.judge
	model, command := helm3{p.cluster, p.chart, func() error { return p.point(1) }, p.CutShort}, helm.Parse("", p.Args("rel", "dials"))
	tell := report.AsText(func(lines report.Message) { fmt.Fprintln(p, strings.Join(lines, "\n  ")) })
	status, before := 0, len(p.Writes())
	p.Server.Delay = p.Delay
	p.noteHistory()
	p.noteBeforeCures()
	switch {
	case p.Plain:
		status, _ = model.Run(command, standin.Call{Stderr: p})
	case p.Verb == "unlock":
		status = map[bool]int{true: 1}[standin.Unlock(ctx, p.Cluster(), command, "rel", tell) != nil]
	default:
		fixes, err := fix.Parse(p.Fixes, slices.Concat(rescue.Fixes(), fix.All()))
		if err != nil {
			panic(err)
		}
		status, _ = standin.StandIn{
			Options: engine.Options{Fixes: fixes},
			Render:  func(_ engine.Options, manifests []byte) ([]byte, error) { return manifests, nil },
			Check:   func(engine.Options, string) error { return nil },
			Console: standin.Console{Stdout: io.Discard, Stderr: p, Tell: tell},
		}.Deploy(ctx, command, standin.World{Helm: model, Cluster: p.Cluster()})
	}
	for _, r := range p.history() {
		result.Revisions = append(result.Revisions, r.Info.Status.String())
	}
	result.Failed, result.Objects, result.Said, result.Writes = status != 0, p.Objects(), p.said.String(), p.Writes()[before:]
	if pod, claim := p.Get(databasePod), p.Get(databaseClaim); pod != nil && claim != nil {
		result.Identities = fmt.Sprint(pod.GetUID(), " ", claim.GetUID())
		result.ClaimSize = kube.Text(claim, "spec", "resources", "requests", "storage")
	}
	return result
}

func (p *play) harm(format string, args ...any) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.harms = append(p.harms, fmt.Sprintf(format, args...))
}

// compare holds a step against plain Helm on the same cluster.
func (p *play) compare(ours, plain Result) {
	// On this cluster, plain Helm would find the user's Secret marked as the release's, which only hookorder has done.
	savedPassword := strings.Contains(ours.Said, "Helm would overwrite") && p.edited[p.Get("Secret/rel-creds").GetUID()]
	if ours.Failed && !plain.Failed && !savedPassword {
		p.harm("it fails, and plain Helm does not")
	}
	if strings.Contains(ours.Said, retriesAsInstall) {
		p.compareRetry(ours, plain)
	}
	if ours.Failed || plain.Failed {
		return
	}
	for _, name := range plain.Objects {
		if !slices.Contains(ours.Objects, name) {
			p.harm("%s is missing, and plain Helm has it", name)
		}
	}
}

// judge looks at each change that hookorder makes.
func (p *play) judge(before, after *kube.Object) {
	switch {
	case before == nil || before.GetKind() == "Lease":
		if after != nil && after.GetKind() != "Lease" {
			p.settle()
		}
		return
	case before.GetLabels()["owner"] == "helm":
		p.judgeRecord(before, after)
		return
	case p.isReplaced(before, after):
		return
	case before.GetKind() == "Job":
		if kube.As[batch.Job](before).Status.Failed > 0 && p.Get("Pod/"+before.GetName()+"-"+string(before.GetUID())) == nil {
			p.harm("deletes %s with its log", nameOf(before))
		}
		return
	}
	name, applied := nameOf(before), p.applied[before.GetUID()]
	cleanup := after == nil && applied.step == p.step && slices.Contains(p.Flags, "--cleanup-on-fail") // Helm would have done it
	what := "deletes"
	if after != nil {
		if what = "overwrites"; unchanged(before, after) {
			return
		}
	}
	switch {
	case p.edited[before.GetUID()]:
		p.harm("%s %s, which the user has written", what, name)
	case applied.object != nil && !cleanup:
		p.harm("%s %s, which Helm has applied", what, name)
	case before.GetAnnotations()[keep] != "":
		p.harm("%s %s, which is kept", what, name)
	case after == nil && p.read[before.GetUID()]:
		p.harm("deletes %s, whose password a hook has used", name)
	}
	for _, o := range p.All("Pod") {
		pod := kube.As[core.Pod](o)
		_, uses := needs(pod.Spec)[name]
		if uses && pod.OwnerReferences[0].Kind != "Job" && (after == nil || pod.Status.Phase == core.PodRunning) || pod.OwnerReferences[0].UID == before.GetUID() && pod.Status.Phase == core.PodRunning {
			p.harm("%s %s under the pod of %s", what, name, pod.OwnerReferences[0].Name)
		}
	}
	p.settle()
}

// judgeRecord holds that hookorder changes nothing in a record but a status that it is there to change, and its own copies.
func (p *play) judgeRecord(before, after *kube.Object) {
	if after == nil {
		p.harm("deletes %s", nameOf(before))
		return
	}
	old, _ := record.Decode(before)
	now, err := record.Decode(after)
	switch {
	case err != nil || now.Manifest != old.Manifest:
		p.harm("damages %s: %v", nameOf(before), err)
	case len(now.Hooks) != len(old.Hooks) && p.Verb != "uninstall":
		p.harm("changes the hooks of %s", nameOf(before))
	case now.Info.Status != old.Info.Status && !rescue.IsStuck(old.Info.Status) && !slices.Contains(p.Fixes, "wait-deadlock"):
		p.harm("turns %s from %s to %s", nameOf(before), old.Info.Status, now.Info.Status)
	}
}

var unchangeable = regexp.MustCompile(`(RoleBinding/\S+) (\(\S+\) )?has a field that cannot change`)

// rolledBack reports whether the step has gone on to a rollback, in which Helm itself may supersede what has failed.
func (p *play) rolledBack(result Result) bool {
	return slices.Contains(p.Flags, "--atomic") && len(result.Revisions) > 0 && strings.HasPrefix(latest(p.history()).Info.Description, "Rollback")
}

// noteHistory keeps what the records say before the step.
func (p *play) noteHistory() {
	history := p.history()
	p.failedBefore, p.allStopped = map[int]bool{}, len(history) > 0 && latest(history).Version == len(history)
	for _, r := range history {
		p.failedBefore[r.Version] = r.Info.Status == release.StatusFailed
		p.allStopped = p.allStopped && strings.Contains(r.Info.Description, " pre-")
	}
}

// judgeRecords holds the promises about the state that a run leaves.
func (p *play) judgeRecords(result Result) {
	last := latest(p.history())
	if match := unchangeable.FindStringSubmatch(result.Said); match != nil && !p.Plain && p.Fault == 0 && p.Signal == "" {
		if binding := p.Get(match[1]); binding != nil && p.applied[binding.GetUID()].object == nil && p.allStopped {
			p.harm("fails on %s, which only hookorder has written", match[1])
		}
	}
	for _, r := range p.history() {
		if r.Info.Status == release.StatusSuperseded && p.failedBefore[r.Version] && result.Failed && p.Signal == "" && p.Fault == 0 && p.renders() && !p.rolledBack(result) {
			p.harm("fails, and leaves the failed revision %d superseded", r.Version)
		}
	}
	if p.Plain || last == nil || p.Signal == "KILL" || p.Fault == http.StatusForbidden {
		return
	}
	own := time.Since(last.Info.LastDeployed.Time) <= time.Since(p.began)
	if own && last.Info.Status.IsPending() {
		p.harm("leaves its revision %s", last.Info.Status)
	}
	if waits := helm.Parse("", p.Flags).Waits(); own && waits && !result.Failed && slices.Contains(names(last.Manifest), "Deployment/rel-app") && p.phase("Deployment/rel-app") != core.PodRunning {
		p.harm("succeeds with a Deployment that is not ready")
	}
}

// unchanged reports whether all that an object held is still there. It may have gained keys.
func unchanged(before, after *kube.Object) bool {
	for key, value := range journal.KeysOf(before) {
		if journal.KeysOf(after)[key] != value {
			return false
		}
	}
	return !slices.ContainsFunc([]string{"spec", "rules", "subjects"}, func(field string) bool { return !reflect.DeepEqual(before.Object[field], after.Object[field]) })
}

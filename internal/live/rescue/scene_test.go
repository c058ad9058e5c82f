package rescue_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/test/fakeapi"
	"github.com/hookorder/hookorder/test/fixture"
)

// A scene is a run of the release rel against an API server in memory. Objects are written as for fixture.Expand.
type scene struct {
	*testing.T
	*fakeapi.Server
	run     *rescue.Run
	journal *journal.Journal
	said    string
}

func play(t *testing.T, name string, test func(*scene)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(&scene{T: t, Server: fakeapi.New("")}) })
	})
}

func (s *scene) must(err error) {
	if s.Helper(); err != nil {
		s.Fatal(err)
	}
}

// live adds objects to the cluster. "[ours" opens the annotations of one that is the release's.
func (s *scene) live(objects string) {
	for line := range strings.Lines(objects) {
		for _, o := range fakeapi.Parse(fixture.Expand(strings.Replace(line, "[ours", "[meta.helm.sh/release-name: rel, meta.helm.sh/release-namespace: demo", 1))) {
			if strings.Contains(line, "[ours") {
				o.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "Helm"})
			}
			s.Put(o)
		}
	}
}

// The descriptions that Helm gives a failed revision.
const (
	inPreInstall = `Release "rel" failed: failed pre-install: timed out`
	inPreUpgrade = `Upgrade "rel" failed: pre-upgrade hooks failed: timed out`
	afterHooks   = `Upgrade "rel" failed: post-upgrade hooks failed: timed out`
)

// record stores a revision, whose hooks have run to these phases.
func (s *scene) record(version int, status release.Status, description, objects string, phases ...release.HookPhase) *record.Revision {
	r := &release.Release{Name: "rel", Namespace: "demo", Version: version, Info: &release.Info{Status: status, Description: description, LastDeployed: helmtime.Now()}}
	stored, ordinary, err := releaseutil.SortManifests(map[string]string{"c/templates/all.yaml": fixture.Expand(objects)}, nil, releaseutil.InstallOrder)
	s.must(err)
	for _, m := range ordinary {
		r.Manifest += "---\n" + m.Content + "\n"
	}
	for i, phase := range phases {
		stored[i].LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: phase}
	}
	r.Hooks = stored
	revision, err := record.Decode(s.Record(r))
	s.must(err)
	return revision
}

// begin starts a Helm command on a chart.
func (s *scene) begin(line, objects string, fixes ...string) {
	var requests fix.Requests
	for _, known := range slices.Concat(rescue.Fixes(), fix.All()) {
		for _, asked := range fixes {
			if name, value, _ := strings.Cut(asked, "="); name == known.Name {
				requests = append(requests, fix.Request{Fix: known, Value: value})
			}
		}
	}
	time.Sleep(time.Minute)
	cluster, command := s.Cluster(), helm.Parse("helm", strings.Fields(line))
	s.journal = journal.New(cluster, "rel", "this-run", report.AsText(func(lines report.Message) { s.said += strings.Join(lines, "\n") + "\n" }))
	s.run = &rescue.Run{
		Command: command, Helm: helm.Abilities{Major: 3}, Name: "rel", Namespace: "demo", Fixes: requests, Ignores: func(string, *graph.Node) bool { return slices.Contains(fixes, "ignore") },
		Cluster: cluster.Reader(), Store: record.NewStore(cluster.Reader(), command),
		Event: map[string]hooks.Event{"install": hooks.PreInstall, "upgrade": hooks.PreUpgrade, "rollback": hooks.PreRollback, "uninstall": hooks.PreDelete}[command.Verb()],
	}
	var err error
	s.run.History, err = s.run.Store.History(s.Context(), "demo", "rel")
	s.must(err)
	if s.run.Revision = s.run.History.Last().Version + 1; s.run.Event == hooks.PreDelete {
		s.run.Revision--
	}
	s.run.Release, err = record.Survey(fixture.Expand(objects), graph.Options{Namespace: "demo"})
	s.must(err)
}

// act runs a rescue, and returns its writes. An error joins what is said.
func (s *scene) act(r rescue.Rescue) string {
	before := len(s.Writes())
	s.run.Written = s.journal.Entries()
	actions, err := r(s.Context(), s.run)
	if err == nil {
		err = s.journal.Perform(s.Context(), actions...)
	}
	if err != nil {
		s.said += "STOP: " + err.Error() + "\n"
	}
	return strings.Join(slices.Compact(s.Writes()[before:]), ", ")
}

// findRemnants is the rescue KeepEdits, after the search that a deploy makes for it.
func findRemnants(ctx context.Context, r *rescue.Run) ([]journal.Action, error) {
	r.Remnants = r.FindRemnants(ctx)
	return rescue.KeepEdits(ctx, r)
}

// waitsWith returns a wait as a rescue.
func waitsWith(wait *rescue.Wait) rescue.Rescue {
	return func(ctx context.Context, _ *rescue.Run) ([]journal.Action, error) { return wait.Plan(ctx) }
}

func (s *scene) expect(got, want, said string) {
	if s.Helper(); got != want || !strings.Contains(s.said, said) {
		s.Errorf("wrote %q, want %q\nsaid %q, want %q in it", got, want, s.said, said)
	}
}

package standin

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/test/fakeapi"
	"github.com/hookorder/hookorder/test/fixture"
)

var chart = fixture.Expand("ServiceAccount/a\nJob/j [hook: \"pre-install,pre-upgrade\"] pod: {serviceAccountName: a}")

// A scripted Helm 4 renders the chart, does what the test says, and fails.
type scripted struct{ then func() }

func (scripted) Abilities() helm.Abilities { return helm.Abilities{Major: 4, DryRunsOnServer: true} }

func (scripted) Relays() error { return nil }

func (scripted) Preview(context.Context, helm.Command, relay.Handler) (helm.Release, error) {
	return helm.Release{Manifest: chart}, nil
}

func (s scripted) Run(_ helm.Command, call Call) (int, error) {
	if _, err := call.Render(relay.Request{Input: []byte(chart)}); err == nil {
		time.Sleep(time.Millisecond)
		s.then()
	}
	return 1, nil
}

// quietStandIn repairs nothing, and passes on only what Helm says.
func quietStandIn(stderr io.Writer) StandIn {
	return StandIn{
		Render:  func(_ engine.Options, manifests []byte) ([]byte, error) { return manifests, nil },
		Console: Console{Stderr: stderr, Tell: func(event.Event) {}},
	}
}

func revision(version int, status release.Status, at helmtime.Time) *release.Release {
	return &release.Release{Name: "rel", Namespace: "demo", Version: version, Info: &release.Info{
		Status: status, LastDeployed: at, Description: `Upgrade "rel" failed: pre-upgrade hooks failed: x`,
	}}
}

func TestOnlyThisRunsOwnFailureIsUndone(t *testing.T) {
	var unreadable atomic.Bool
	for name, c := range map[string]struct {
		then   func(*fakeapi.Server)
		undone bool
	}{
		"nothing recorded":            {func(*fakeapi.Server) {}, true},
		"its own record":              {func(s *fakeapi.Server) { s.Record(revision(2, release.StatusFailed, helmtime.Now())) }, true},
		"another run's":               {func(s *fakeapi.Server) { s.Record(revision(2, release.StatusFailed, helmtime.Now().Add(-time.Minute))) }, false},
		"records that cannot be read": {func(*fakeapi.Server) { unreadable.Store(true) }, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, said := fakeapi.New(""), ""
			server.Record(revision(1, release.StatusDeployed, helmtime.Now()))
			unreadable.Store(false)
			server.Fault = func(r fakeapi.Request) (int, bool) {
				return map[bool]int{true: http.StatusForbidden}[r.Kind == "Secret" && unreadable.Load()], false
			}
			standIn := quietStandIn(io.Discard)
			standIn.Console.Tell = report.AsText(func(lines report.Message) { said += strings.Join(lines, "\n") + "\n" })
			status, err := standIn.Deploy(t.Context(), helm.Parse("", []string{"upgrade", "rel", "chart"}), World{Helm: scripted{func() { c.then(server) }}, Cluster: server.Cluster()})
			writes := server.Writes()
			if status != 1 || err != nil || !slices.Contains(writes, "apply ServiceAccount/a") || slices.Contains(writes, "delete ServiceAccount/a") != c.undone {
				t.Errorf("%s: got %d, %v and %q after\n%s", name, status, err, writes, said)
			}
		})
	}
}

// A recording Helm notes its commands, and fails an upgrade after it has recorded that.
type recording struct {
	scripted
	commands *[]helm.Command
}

func (r recording) Run(command helm.Command, call Call) (int, error) {
	if *r.commands = append(*r.commands, command); command.Verb() != "upgrade" {
		return 0, nil
	}
	return r.scripted.Run(command, call)
}

// failFast runs a failing upgrade under --fail-fast, and returns Helm's commands.
func failFast(t *testing.T, fault func(fakeapi.Request) (int, bool)) (commands []helm.Command) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("")
		server.Record(revision(1, release.StatusDeployed, helmtime.Now()))
		server.Fault = fault
		fails := scripted{func() { server.Record(revision(2, release.StatusFailed, helmtime.Now())) }}
		standIn := quietStandIn(io.Discard)
		standIn.FailFast = time.Minute
		_, err := standIn.Deploy(t.Context(), helm.Parse("", strings.Fields("upgrade rel chart --atomic --recreate-pods")), World{Helm: recording{fails, &commands}, Cluster: server.Cluster()})
		if err != nil {
			t.Fatal(err)
		}
	})
	return commands
}

func TestAtomicStaysWithHelmIfTheRecordsCannotBeRead(t *testing.T) {
	commands := failFast(t, func(r fakeapi.Request) (int, bool) {
		return map[bool]int{true: http.StatusUnauthorized}[r.Verb == "list"], false
	})
	if len(commands) != 1 || !commands[0].Atomic() {
		t.Errorf("got %v", commands)
	}
}

func TestOurRollbackIsHelmsAndNoSignalReachesIt(t *testing.T) {
	commands := failFast(t, nil)
	if len(commands) != 2 || commands[0].Atomic() {
		t.Fatalf("got %v", commands)
	}
	if got := strings.Join(commands[1].Args(), " "); got != "rollback rel 1 --recreate-pods --wait=watcher --history-max=0" {
		t.Errorf("got %s", got)
	}
	if !commands[1].Sheltered {
		t.Error("Ctrl-C would reach it")
	}
}

package journal_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/report"
	"github.com/hookorder/hookorder/test/fakeapi"
)

const lease = "Lease/hookorder.rel"

func open(t *testing.T, server *fakeapi.Server, run string) *journal.Journal {
	j := journal.New(server.Cluster(), "rel", run, func(e event.Event) { t.Log(e) })
	t.Cleanup(func() { j.Unlock(context.Background()) })
	return j
}

func create() journal.Action {
	return journal.Action{Op: journal.Create{Object: kube.Secret.Named("demo", "s").New(), Mark: journal.Mark{Revision: 1}}, Verb: journal.Creates, Text: "it", Vital: true}
}

func seize(ctx context.Context, j *journal.Journal) error {
	holder, _ := j.Lock(ctx)
	return j.Perform(ctx, journal.Action{Op: journal.Seize{Holder: holder, Patience: journal.Abandoned, Takeover: true}, Vital: true})
}

func lock(t *testing.T, j *journal.Journal) {
	t.Helper()
	if holder, doubt := j.Lock(t.Context()); holder != nil || doubt != nil {
		t.Fatalf("got %v and %v", holder, doubt)
	}
}

// failing returns a fault for the requests that start with some words.
func failing(status int, starts ...string) func(fakeapi.Request) (int, bool) {
	return func(r fakeapi.Request) (int, bool) {
		if slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(r.String(), start) }) {
			return status, false
		}
		return 0, false
	}
}

func TestADryRunDescribesAndWritesNothing(t *testing.T) {
	server, said := fakeapi.New(""), ""
	j := journal.New(server.Cluster(), "rel", "a", report.AsText(func(lines report.Message) { said += lines[0] + "; " }))
	j.DryRun = true
	lock(t, j)
	if err := j.Perform(t.Context(), create(), journal.Refuse("no")); err != nil || said != "would create it; would stop: no; " || len(server.All("")) > 0 {
		t.Errorf("got %v, %q, %v", err, said, server.Requests())
	}
}

func TestCreateReplacesNothing(t *testing.T) {
	server := fakeapi.New("{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: YQ==}}")
	j := open(t, server, "a")
	if err := j.Perform(t.Context(), create()); err == nil || j.Entries()[0].Wrote(server.Get("Secret/s")) || kube.Text(server.Get("Secret/s"), "data", "a") == "" {
		t.Errorf("got %v, %v", err, server.Get("Secret/s"))
	}
}

func TestASilentServerHoldsAnInterruptedRunOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		time.Sleep(time.Hour)
		lingering, cancel := journal.Linger(ctx)
		defer cancel()
		start := time.Now()
		if <-lingering.Done(); time.Since(start) != journal.Grace {
			t.Errorf("it lingers for %s", time.Since(start))
		}
	})
}

func TestALiveRunKeepsItsLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("")
		first := open(t, server, "first")
		lock(t, first)
		start := time.Now()
		if err := seize(t.Context(), open(t, server, "second")); err == nil || !strings.Contains(err.Error(), "another run is at work") || time.Since(start) > 2*time.Second {
			t.Errorf("got %v after %s", err, time.Since(start))
		}
		if first.Unlock(t.Context()); server.Get(lease) != nil {
			t.Error("the Lease stays")
		}
	})
}

func TestOneRunTakesOverAndTheFrozenOneWritesNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("")
		var frozen atomic.Bool
		cut := server.Cluster()
		first := journal.New(kube.Over(roundTripper(func(r *http.Request) (*http.Response, error) {
			if frozen.Load() {
				return nil, errors.New("no answer")
			}
			return server.RoundTrip(r)
		}), cut.Namespace), "rel", "first", func(event.Event) {})
		lock(t, first)
		frozen.Store(true)
		errs := make([]error, 2)
		var rivals sync.WaitGroup
		for i, run := range []string{"second", "third"} {
			j := open(t, server, run)
			rivals.Go(func() { errs[i] = seize(t.Context(), j) })
		}
		if rivals.Wait(); len(slices.DeleteFunc(errs, func(err error) bool { return err == nil })) != 1 {
			t.Errorf("not just one has lost: %v", errs)
		}
		frozen.Store(false)
		<-first.Lost().Done()
		if err := first.Perform(t.Context(), create()); !errors.Is(err, journal.ErrLost) {
			t.Errorf("got %v", err)
		}
		if first.Unlock(t.Context()); server.Get(lease) == nil {
			t.Error("it has deleted the winner's Lease")
		}
	})
}

func TestAnAnswerThatIsReadAfterAFreezeProvesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("{apiVersion: v1, kind: Namespace, metadata: {name: demo}}")
		var freeze atomic.Bool
		j := journal.New(kube.Over(roundTripper(func(r *http.Request) (*http.Response, error) {
			answer, err := server.RoundTrip(r)
			if freeze.Swap(false) {
				time.Sleep(2 * journal.Abandoned)
				server.Remove(lease) // by a run that has come and gone
			}
			return answer, err
		}), "demo"), "rel", "first", func(event.Event) {})
		lock(t, j)
		freeze.Store(true)
		time.Sleep(time.Minute)
		if !j.IsLost() {
			t.Error("the run goes on")
		}
		j.Unlock(t.Context())
	})
}

func TestARefusedOrUnreadLeaseIsNotAbsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: hookorder.rel}}")
		server.Fault = failing(http.StatusForbidden, "create")
		holder, _ := open(t, server, "a").Lock(t.Context())
		if holder == nil {
			t.Fatal("a refused create hides the holder")
		}
		server.Fault = failing(http.StatusServiceUnavailable, "get")
		if _, doubt := open(t, server, "b").Lock(t.Context()); doubt == nil {
			t.Error("a failed read leaves no doubt")
		}
		for _, takeover := range []bool{true, false} {
			seize := journal.Seize{Holder: holder, Patience: journal.Abandoned, Takeover: takeover}
			err := open(t, server, "c").Perform(t.Context(), journal.Action{Op: seize, Vital: true})
			if errors.Is(err, journal.ErrAtWork) != takeover {
				t.Errorf("in doubt, with takeover %t: got %v", takeover, err)
			}
		}
	})
}

func TestAHolderWhoseWritesAreSlowIsAlive(t *testing.T) {
	for _, delay := range []time.Duration{4 * time.Second, 11 * time.Second, 25 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			server := fakeapi.New("")
			var slow atomic.Bool
			cluster := kube.Over(roundTripper(func(r *http.Request) (*http.Response, error) {
				if r.Method != http.MethodGet && slow.Load() {
					kube.Sleep(r.Context(), delay)
				}
				return server.RoundTrip(r)
			}), "demo")
			first, second := journal.New(cluster, "rel", "first", func(event.Event) {}), journal.New(cluster, "rel", "second", func(event.Event) {})
			lock(t, first)
			slow.Store(true)
			if err := seize(t.Context(), second); !errors.Is(err, journal.ErrAtWork) || first.IsLost() {
				t.Errorf("with writes of %s: got %v", delay, err)
			}
			first.Unlock(t.Context())
			second.Unlock(t.Context())
		})
	}
}

func TestALeaseComesAndGoesWithItsNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("{apiVersion: v1, kind: Namespace, metadata: {name: demo}}")
		var absent atomic.Bool
		server.Fault = func(r fakeapi.Request) (int, bool) {
			return map[bool]int{true: http.StatusNotFound}[r.Verb == "create" && absent.Load()], false
		}
		absent.Store(true)
		j := open(t, server, "a")
		lock(t, j)
		absent.Store(false)
		if time.Sleep(2 * time.Second); server.Get(lease) == nil {
			t.Fatal("it is not created once it can be")
		}
		absent.Store(true)
		server.Remove(lease)
		if time.Sleep(time.Minute); j.IsLost() {
			t.Error("the run takes itself for replaced")
		}
	})
}

func TestWhatSomebodyHasJustWrittenIsNotTakenBack(t *testing.T) {
	server := fakeapi.New("{apiVersion: v1, kind: Secret, metadata: {name: s}}")
	read := server.Get("Secret/s")
	server.Edit("Secret/s", "password", "bWluZQ==")
	err := open(t, server, "a").Perform(t.Context(), journal.Action{Op: journal.Retract{Live: read}, Vital: true})
	if err == nil || server.Get("Secret/s") == nil {
		t.Errorf("got %v after %q", err, server.Writes())
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

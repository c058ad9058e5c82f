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

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/test/fakeapi"
)

const lease = "Lease/hookorder.rel"

func open(t *testing.T, server *fakeapi.Server, run string) *journal.Journal {
	j := journal.New(server.Cluster(), "rel", run, func(lines ...string) { t.Log(lines) })
	t.Cleanup(func() { j.Unlock(context.Background()) })
	return j
}

func create() journal.Action {
	return journal.Action{Op: journal.Create{Object: kube.Secret.Named("demo", "s").New(), Mark: journal.Mark{Revision: 1}}, Verb: journal.Creates, Text: "it", Vital: true}
}

func seize(ctx context.Context, j *journal.Journal) error {
	return j.Perform(ctx, journal.Action{Op: journal.Seize{Holder: j.Lock(ctx), Patience: journal.Abandoned}, Vital: true})
}

func TestADryRunDescribesAndWritesNothing(t *testing.T) {
	server, said := fakeapi.New(""), ""
	j := journal.New(server.Cluster(), "rel", "a", func(lines ...string) { said += lines[0] + "; " })
	j.DryRun = true
	j.Lock(t.Context())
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
		first.Lock(t.Context())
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
		}), cut.Namespace), "rel", "first", func(...string) {})
		first.Lock(t.Context())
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
		<-first.Lost()
		if err := first.Perform(t.Context(), create()); !errors.Is(err, journal.ErrLost) {
			t.Errorf("got %v", err)
		}
		if first.Unlock(t.Context()); server.Get(lease) == nil {
			t.Error("it has deleted the winner's Lease")
		}
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

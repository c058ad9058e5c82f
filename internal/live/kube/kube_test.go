package kube_test

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/test/fakeapi"
	"github.com/hookorder/hookorder/test/fixture"
)

func TestOnlyAPassingFailureIsTriedAgain(t *testing.T) {
	for status, want := range map[int]int{http.StatusInternalServerError: 6, http.StatusTooManyRequests: 6, http.StatusForbidden: 1} {
		synctest.Test(t, func(t *testing.T) {
			server := fakeapi.New("")
			server.Fault = func(fakeapi.Request) (int, bool) { return status, false }
			if _, err := server.Cluster().Reader().Get(t.Context(), kube.Secret.Named("demo", "s")); err == nil || len(server.Requests()) != want {
				t.Errorf("%d: %v after %d requests, want %d", status, err, len(server.Requests()), want)
			}
		})
	}
}

func TestWhatIsAbsentOrNotServedIsNil(t *testing.T) {
	for _, kind := range []kube.Kind{kube.Secret, {APIVersion: "x.io/v1", Kind: "Unknown"}} {
		if live, err := fakeapi.New("").Cluster().Reader().Get(t.Context(), kind.Named("demo", "s")); live != nil || err != nil {
			t.Errorf("%v: got %v, %v", kind, live, err)
		}
	}
}

func TestAFollowerMissesNothing(t *testing.T) {
	for name, refusals := range map[string]int32{"a watch that works": 0, "one that breaks": 2, "no right to watch": 1000} {
		synctest.Test(t, func(t *testing.T) {
			server := fakeapi.New(fixture.Expand("Pod/a"))
			var watches atomic.Int32
			server.Fault = func(r fakeapi.Request) (int, bool) {
				return map[bool]int{true: http.StatusBadGateway}[r.Verb == "watch" && watches.Add(1) <= refusals], false
			}
			var seen sync.Map
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			go server.Cluster().Reader().Follow(ctx, kube.Query{Type: kube.Pod}, kube.Follower{
				Keep: func(o *kube.Object) bool { return o.GetName() != "other" },
				Listed: func(objects []*kube.Object, _ error) {
					for _, o := range objects {
						seen.Store(o.GetName(), true)
					}
				},
				Changed: func(o *kube.Object, _ bool) { seen.Store(o.GetName(), true) },
			})
			for _, pod := range []string{"b", "other", "c"} {
				time.Sleep(50 * time.Second) // so that a watch runs out in between
				server.Add(fixture.Expand("Pod/" + pod))
			}
			time.Sleep(5 * time.Second)
			var names []string
			for name := range seen.Range {
				names = append(names, name.(string))
			}
			if slices.Sort(names); !slices.Equal(names, []string{"a", "b", "c"}) {
				t.Errorf("%s: saw %q", name, names)
			}
		})
	}
}

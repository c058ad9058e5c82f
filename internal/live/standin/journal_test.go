package standin

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/test/fixture"
)

// These are quick tests of what the journal may write. test/ runs it against a real API server.

// A store is as much of an API server as they need. It notes each write but those of the lock.
type store struct {
	sync.Mutex
	objects map[string]*object // by "secrets/name"
	writes  []string
	locked  bool // by a run that is alive
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	w.Header().Set("Content-Type", "application/json")
	body, _ := io.ReadAll(r.Body)
	name := path.Base(path.Dir(r.URL.Path)) + "/" + path.Base(r.URL.Path)
	live := s.objects[name]
	switch {
	case strings.HasSuffix(name, "/v1"):
		var list metav1.APIResourceList
		for _, kind := range []string{"Secret", "ServiceAccount", "PersistentVolumeClaim", "Service", "StatefulSet", "Lease"} {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: strings.ToLower(kind) + "s", Kind: kind, Namespaced: true})
		}
		_ = json.NewEncoder(w).Encode(list)
	case s.locked && r.Method == http.MethodGet:
		_, _ = io.WriteString(w, `{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "hookorder.rel"}}`)
	case s.locked:
		w.WriteHeader(http.StatusConflict)
	case strings.Contains(name, "leases"):
		w.WriteHeader(http.StatusForbidden)
	case r.Method == http.MethodGet && live == nil:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		_ = json.NewEncoder(w).Encode(live)
	case r.Method == http.MethodDelete:
		s.writes = append(s.writes, "delete "+name)
		_ = json.NewEncoder(w).Encode(live)
	case r.Header.Get("Content-Type") == string(types.MergePatchType):
		s.writes = append(s.writes, "patch "+name+" "+string(body))
		_ = json.NewEncoder(w).Encode(live)
	default:
		sent := &object{}
		_ = sent.UnmarshalJSON(body)
		s.writes = append(s.writes, "apply "+name+" at version "+sent.GetResourceVersion())
		sent.SetUID("first")
		s.objects[name] = sent
		_ = json.NewEncoder(w).Encode(sent)
	}
}

// liveSecret has the key old, and belongs to the release.
func liveSecret(t *testing.T, release string) *object {
	o := &object{}
	must(t, o.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion": "v1", "kind": "Secret", "data": {"old": "bGl2ZQ=="}, "metadata": {
		"name": "s", "namespace": "demo", "uid": "first", "resourceVersion": "7", "labels": {"app.kubernetes.io/managed-by": "Helm"},
		"annotations": {"meta.helm.sh/release-name": %q, "meta.helm.sh/release-namespace": "demo"}}}`, release)))
	return o
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newJournal is for the second revision of a release. The first holds the Secret s.
// The status is that of the first revision, and of the second's hook.
func newJournal(t *testing.T, s *store, event hooks.Event, status string) *journal {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	program := filepath.Join(t.TempDir(), "helm")
	must(t, os.WriteFile(program, fmt.Appendf(nil, `#!/bin/sh
case "$*" in
*history*) echo '[{"revision": 1, "status": %[1]q}]' ;;
*"revision 2"*) echo '{"hooks": [{"events": ["pre-upgrade"], "last_run": {"phase": %[1]q}}]}' ;;
*) echo '{"manifest": "{apiVersion: v1, kind: Secret, metadata: {name: s}}"}' ;;
esac`, status), 0o755))
	command := helm.Parse(program, []string{"upgrade", "--kubeconfig", os.DevNull, "--kube-apiserver", server.URL})
	return &journal{
		run:     &run{StandIn: StandIn{Say: func(string) {}}, command: command, cluster: newCluster(command)},
		release: helm.Release{Name: "rel", Namespace: "demo", Version: 2}, event: event,
	}
}

func TestWhatTheJournalWritesAndTakesBack(t *testing.T) {
	const (
		job    = "Job/j [hook: \"pre-install,pre-upgrade\"] pod: "
		secret = "Secret/s data: {old: bmV3, new: bmV3}\n" + job + "{imagePullSecrets: [name: s]}"
	)
	for name, c := range map[string]struct {
		release, owner, status string // the owner is that of a live Secret
		event                  hooks.Event
		replaced               bool // by someone else, before the undo
		want                   []string
	}{
		"a new object is only created, and taken back": {
			release: secret, want: []string{"apply secrets/s at version 1", "delete secrets/s"},
		},
		"a later object of its name stays": {
			release: secret, replaced: true, want: []string{"apply secrets/s at version 1"},
		},
		"someone else's is not touched": {release: secret, owner: "other"},
		"one that is in use only gains keys": {
			release: secret, owner: "rel", status: "deployed", want: []string{`patch secrets/s {"data":{"new":"bmV3"}}`},
		},
		"what a failed install left is corrected, and gets its keys back": {
			release: secret, owner: "rel", want: []string{"apply secrets/s at version 7", `patch secrets/s {"data":{"new":null,"old":"bGl2ZQ=="}}`},
		},
		"a claim is never taken back": {
			release: "PersistentVolumeClaim/c\n" + job + "{volumes: [persistentVolumeClaim: {claimName: c}]}",
			want:    []string{"apply persistentvolumeclaims/c at version 1"},
		},
		"nor is what an uninstall may have kept": {
			release: "ServiceAccount/a [keep]\n" + job + "{serviceAccountName: a}",
			event:   hooks.PreInstall, want: []string{"apply serviceaccounts/a at version 1"},
		},
		"nor is the password of a database that has started": {
			release: "Secret/s\nService/db spec: {selector: {app: db}}\n" + job + "{containers: [env: [{name: PGHOST, value: db}]]}\n" +
				"StatefulSet/db spec: {replicas: 0, template: {metadata: {labels: {app: db}}, spec: {imagePullSecrets: [name: s]}}}",
			want: []string{"apply secrets/s at version 1", "apply services/db at version 1", "apply statefulsets/db at version 1"},
		},
		"a hook that comes too late is stood in for": {
			release: "ServiceAccount/a [hook: pre-upgrade, weight: 5]\n" + job + "{serviceAccountName: a}",
			want:    []string{"apply serviceaccounts/a at version 1", "delete serviceaccounts/a"},
		},
		"but not if Helm would not replace it": {
			release: "ServiceAccount/a [hook: pre-upgrade, weight: 5, helm.sh/hook-delete-policy: hook-succeeded]\n" + job + "{serviceAccountName: a}",
		},
		"what is marked to be skipped is not created": {
			release: "ServiceAccount/a [hookorder/skip: \"true\"]\n" + job + "{serviceAccountName: a}",
		},
		"nor is what Helm would then fail to create as a hook": {
			release: "ServiceAccount/a\nServiceAccount/a [hook: pre-upgrade, weight: 5, helm.sh/hook-delete-policy: hook-succeeded]\n" + job + "{serviceAccountName: a}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := &store{objects: map[string]*object{}}
			if c.owner != "" {
				s.objects["secrets/s"] = liveSecret(t, c.owner)
			}
			j := newJournal(t, s, cmp.Or(c.event, hooks.PreUpgrade), cmp.Or(c.status, "failed"))
			selector := selector{graph: graph.Options{Namespace: "demo"}, databases: true}
			release, err := selector.survey(fixture.Expand(c.release))
			must(t, err)
			must(t, j.provide(t.Context(), release, selector.choose(release, j.event)))
			if c.replaced {
				s.objects["secrets/s"].SetUID("second")
			}
			j.close(t.Context(), true)
			if !slices.Equal(s.writes, c.want) {
				t.Errorf("wrote %q, want %q", s.writes, c.want)
			}
		})
	}
}

func TestTheJournalYieldsToARunThatWasFaster(t *testing.T) {
	j := newJournal(t, &store{}, hooks.PreUpgrade, "pending-install")
	j.release.Version = 1
	if err := j.checkTurn(t.Context()); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("got %v", err)
	}
}

func TestTheJournalYieldsToARunThatHoldsTheLock(t *testing.T) {
	abandonedAfter = 0
	_, err := newJournal(t, &store{locked: true}, hooks.PreUpgrade, "failed").acquire(t.Context(), "rel", "demo")
	if err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("got %v", err)
	}
}

func TestWritesAreTakenBackOnlyIfAnUpgradeEndedAtItsHooks(t *testing.T) {
	for _, c := range []struct {
		event hooks.Event
		phase string // of the hook
		want  bool
	}{{hooks.PreUpgrade, "Failed", true}, {hooks.PreUpgrade, "Succeeded", false}, {hooks.PreInstall, "Failed", false}} {
		j := newJournal(t, &store{}, c.event, c.phase)
		j.entries = []*entry{{}}
		if got := j.unclaimed(t.Context(), 1); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

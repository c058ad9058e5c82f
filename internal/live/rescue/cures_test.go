package rescue_test

import (
	"context"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/test/fakeapi"
)

const (
	growDB    = "immutable-field=StatefulSet/db"
	savedCopy = "Secret/hookorder.rel.replacement"
	swap      = "delete StatefulSet/db, create StatefulSet, patch StatefulSet/db"
)

func setOf(size string) string {
	return "spec: {replicas: 1, selector: {matchLabels: {app: db}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: " + size + "}}}}]}"
}

func claimOf(name, size string) string {
	return "PersistentVolumeClaim/" + name + " spec: {resources: {requests: {storage: " + size + "}}}\n"
}

// withDatabase deploys a set that has been scaled by hand, and begins an upgrade.
func (s *scene) withDatabase(next string) {
	s.record(1, release.StatusDeployed, "", "StatefulSet/db "+setOf("1Gi"))
	s.live("StatefulSet/db [ours] " + strings.Replace(setOf("1Gi"), "replicas: 1", "replicas: 3", 1) + "\n" +
		claimOf("data-db-0", "1Gi") + claimOf("data-db-1", "5Gi") + claimOf("data-db-cache-0", "1Gi"))
	s.begin("upgrade", "StatefulSet/db "+next, growDB)
}

func (s *scene) changeDatabase(change func(*kube.Object)) {
	set := s.Get("StatefulSet/db")
	change(set)
	s.Put(set)
}

// saveOnly is a run that dies after its first write.
func saveOnly(ctx context.Context, r *rescue.Run) ([]journal.Action, error) {
	actions, err := rescue.ImmutableField(ctx, r)
	return actions[:1], err
}

func TestImmutableField(t *testing.T) {
	play(t, "keeps the pods and the replicas, and grows only its own smaller claims", func(s *scene) {
		s.withDatabase(setOf("2Gi"))
		pod := kube.Pod.Named("demo", "db-0").New()
		pod.SetOwnerReferences([]metav1.OwnerReference{{UID: s.Get("StatefulSet/db").GetUID(), Controller: new(true)}})
		s.Put(pod)
		s.expect(s.act(rescue.ImmutableField), "create Secret, "+swap+", patch PersistentVolumeClaim/data-db-0, delete "+savedCopy, "grew")
		fields := kube.Fields(s.Get("StatefulSet/db"))
		if s.Get("Pod/db-0") == nil || fields["spec.replicas"] != "3" || fields["spec.volumeClaimTemplates[data].spec.resources.requests.storage"] != "2Gi" {
			s.Errorf("got %v", fields)
		}
	})
	play(t, "shrinks no claim", func(s *scene) {
		s.withDatabase(setOf("1Mi"))
		s.expect(s.act(rescue.ImmutableField), "create Secret, "+swap+", delete "+savedCopy, "replaced")
	})
	play(t, "nor one that has grown meanwhile", func(s *scene) {
		s.withDatabase(setOf("2Gi"))
		s.act(saveOnly)
		s.live(claimOf("data-db-0", "9Gi"))
		s.expect(s.act(rescue.FinishReplacement), swap+", delete "+savedCopy, "has not finished")
	})
	play(t, "leaves a set that needs nothing", func(s *scene) {
		s.withDatabase(setOf("1Gi"))
		s.expect(s.act(rescue.ImmutableField), "", "")
	})
	play(t, "and one that is not named", func(s *scene) {
		s.withDatabase(setOf("2Gi"))
		s.run.Fixes[0].Value = "StatefulSet/other"
		s.expect(s.act(rescue.ImmutableField), "", "")
	})
}

func TestImmutableFieldRefuses(t *testing.T) {
	for why, next := range map[string]string{
		"its selector changes":       strings.Replace(setOf("2Gi"), "app: db", "app: store", 1),
		"template is added or remov": strings.Replace(setOf("2Gi"), "name: data", "name: logs", 1),
	} {
		play(t, why, func(s *scene) {
			s.withDatabase(next)
			s.expect(s.act(rescue.ImmutableField), "", why)
		})
	}
	for why, change := range map[string]func(*kube.Object){
		"has the finalizer":   func(o *kube.Object) { o.SetFinalizers([]string{"x.example/backup"}) },
		"not this release's":  func(o *kube.Object) { o.SetAnnotations(nil) },
		"it is being deleted": func(o *kube.Object) { o.SetDeletionTimestamp(new(metav1.Now())) },
	} {
		play(t, why, func(s *scene) {
			s.withDatabase(setOf("2Gi"))
			s.changeDatabase(change)
			s.expect(s.act(rescue.ImmutableField), "", why)
		})
	}
	for request, why := range map[string]string{
		"create StatefulSet/db":                 "could not be created",
		"delete StatefulSet/db":                 "could not be deleted",
		"patch PersistentVolumeClaim/data-db-0": "data-db-0 cannot grow",
	} {
		play(t, why, func(s *scene) {
			s.withDatabase(setOf("2Gi"))
			s.Admit = func(r fakeapi.Request, _ *kube.Object) *metav1.Status {
				return map[string]*metav1.Status{request: {Code: 403, Reason: metav1.StatusReasonForbidden}}[r.String()]
			}
			s.expect(s.act(rescue.ImmutableField), "", why)
		})
	}
}

func TestAReplacementIsNotFinished(t *testing.T) {
	for name, meanwhile := range map[string]func(*scene){
		"after another revision": func(s *scene) { s.record(2, release.StatusDeployed, "", "ConfigMap/c") },
		"after an uninstall":     func(s *scene) { s.record(1, release.StatusUninstalled, "", "ConfigMap/c") },
		"for a later install": func(s *scene) {
			s.Remove(fakeapi.RecordName("rel", 1))
			s.record(1, release.StatusDeployed, "", "ConfigMap/c")
		},
		"if the set has been scaled since": func(s *scene) { s.changeDatabase(func(o *kube.Object) { o.SetGeneration(9) }) },
	} {
		play(t, name, func(s *scene) {
			s.withDatabase(setOf("2Gi"))
			s.act(saveOnly)
			meanwhile(s)
			s.begin("upgrade", "")
			s.expect(s.act(rescue.FinishReplacement), "delete "+savedCopy, "since")
		})
	}
	play(t, "nor begun, if it is scaled after the plan", func(s *scene) {
		s.withDatabase(setOf("2Gi"))
		s.Wrote = func(_, _ *kube.Object) {
			s.Wrote = nil // only after the first write
			s.changeDatabase(func(o *kube.Object) { o.SetGeneration(9) })
		}
		s.expect(s.act(rescue.ImmutableField), "create Secret", "somebody else has just changed it")
	})
}

func TestOnlyAReleaseThatHasOnlyFailedIsInstalledAgain(t *testing.T) {
	type revision struct {
		version     int
		status      release.Status
		description string
	}
	for name, c := range map[string]struct {
		history []revision
		want    bool
	}{
		"two failures":        {[]revision{{1, release.StatusFailed, inPreInstall}, {2, release.StatusFailed, inPreUpgrade}}, true},
		"a failed upgrade":    {[]revision{{1, release.StatusDeployed, ""}, {2, release.StatusFailed, inPreUpgrade}}, false},
		"a failed rollback":   {[]revision{{1, release.StatusSuperseded, "Install complete"}, {2, release.StatusFailed, ""}}, false},
		"a record has gone":   {[]revision{{2, release.StatusFailed, inPreUpgrade}}, false},
		"there is no release": {nil, false},
	} {
		play(t, name, func(s *scene) {
			for _, r := range c.history {
				s.record(r.version, r.status, r.description, "ConfigMap/c")
			}
			s.begin("upgrade", "")
			if got := s.run.HasOnlyFailed(s.Context()); got != c.want {
				s.Errorf("got %t", got)
			}
		})
	}
}

func TestObstaclesToAnInstall(t *testing.T) {
	const applied = "ConfigMap/c [ours] data: {a: x, b: x}"
	for name, c := range map[string]struct{ live, chart, want string }{
		"an old Job":             {"Job/j\n" + applied, "Job/j [hook: pre-install]\n" + applied, ""},
		"a new Secret":           {applied, "Secret/s [hook: pre-install]\n" + applied, ""},
		"a Secret that exists":   {"Secret/s\n" + applied, "Secret/s [hook: pre-install]\n" + applied, "Helm would delete Secret/s"},
		"somebody else's object": {"ConfigMap/c", applied, "would refuse ConfigMap/c"},
		"a changed value":        {applied, "ConfigMap/c data: {a: x, b: other}", ""},
		"a dropped field":        {applied, "ConfigMap/c data: {a: x}", "would not remove data.b of ConfigMap/c"},
		"a dropped object":       {applied, "ConfigMap/d", "would not remove ConfigMap/c"},
	} {
		play(t, name, func(s *scene) {
			s.record(1, release.StatusFailed, `Release "rel" failed: context deadline exceeded`, applied)
			s.live(c.live)
			s.begin("upgrade", c.chart)
			if got := s.run.ObstacleToInstall(s.Context(), s.run.Release, false); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				s.Errorf("got %q", got)
			}
		})
	}
}

func TestAnUninstallThatWasCutShort(t *testing.T) {
	const restated = "update Secret/sh.helm.release.v1.rel.v1"
	cutShort := func(s *scene) {
		s.record(1, release.StatusUninstalling, "Deletion in progress", "ConfigMap/gone\nConfigMap/there")
		s.live("ConfigMap/there [ours]")
	}
	play(t, "is freed by unlock", func(s *scene) {
		cutShort(s)
		s.begin("unlock", "")
		s.expect(s.act(rescue.Unlock), restated, "as deployed")
		s.expect("", "", "has deleted ConfigMap/gone.")
	})
	play(t, "stays failed if it had failed", func(s *scene) {
		s.record(1, release.StatusUninstalling, "", "Job/j [hook: pre-install]", release.HookPhaseFailed)
		s.begin("unlock", "")
		s.expect(s.act(rescue.Unlock), restated, "as failed")
	})
	play(t, "is not taken from a Helm that may be alive", func(s *scene) {
		cutShort(s)
		s.begin("upgrade", "", "pending-release")
		s.expect(s.act(rescue.PendingRelease), "", "hookorder unlock")
	})
	play(t, "is taken over if hookorder saw it end", func(s *scene) {
		cutShort(s)
		s.begin("uninstall", "")
		s.run.Outcome = rescue.Outcome{Ran: true, Failed: true}
		s.act(rescue.NoteCutShort)
		s.begin("upgrade", "", "pending-release")
		s.expect(s.act(rescue.PendingRelease), restated, "as deployed")
	})
}

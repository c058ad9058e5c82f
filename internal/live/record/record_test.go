package record

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage/driver"
	helmtime "helm.sh/helm/v3/pkg/time"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/hookorder/hookorder/internal/live/kube"
)

func stored(t *testing.T, kind kube.Kind, payload string) *kube.Object {
	o := kind.Named("demo", "sh.helm.release.v1.rel.v2").New()
	o.SetLabels(map[string]string{"version": "2", "status": "pending-upgrade", "team": "a"})
	if err := Pack(o, []byte(payload)); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestAnEditKeepsWhatItDoesNotKnow(t *testing.T) {
	const payload = `{"version": 2, "new": 12345678901234567890, "info": {"status": "pending-upgrade", "newer": [1]}, "hooks": [{"name": "a", "newest": true}, {"name": "b"}]}`
	for _, kind := range []kube.Kind{kube.Secret, kube.ConfigMap} {
		r, err := Decode(stored(t, kind, payload))
		if err != nil {
			t.Fatal(err)
		}
		r.Stored, _ = r.WithStatus(release.StatusFailed, "why")
		edited, _ := r.WithHooks(func(hook *release.Hook) bool { return hook.Name == "b" }, &release.Hook{Name: "c"})
		text, _ := unpack(edited)
		for _, part := range []string{"12345678901234567890", `"newer":[1]`, `"newest":true},{"name":"c"`, `"status":"failed"`} {
			if labels := edited.GetLabels(); !strings.Contains(string(text), part) || labels["status"] != "failed" || labels["team"] != "a" {
				t.Errorf("no %s in %s, with the labels %v", part, text, labels)
			}
		}
	}
}

func TestADamagedRecordIsNamed(t *testing.T) {
	for _, payload := range []string{"", "[", "{}", `{"version": 3, "info": {"status": "failed"}}`, `{"version": 2, "info": {"status": "failed"}, "hooks": [null]}`} {
		if _, err := Decode(stored(t, kube.Secret, payload)); err == nil || !strings.Contains(err.Error(), "rel.v2 is damaged") {
			t.Errorf("%s: got %v", payload, err)
		}
	}
}

func TestWhichRecordsProveThatHelmStoppedInTheHooks(t *testing.T) {
	const cancelled = `Upgrade "rel" failed: context canceled`
	for _, c := range []struct {
		status               release.Status
		description, events  string
		phase                release.HookPhase
		ranEarlier, isProven bool
	}{
		{"failed", `Upgrade "rel" failed: pre-upgrade hooks failed: x`, "pre-upgrade", "Failed", false, true},
		{"failed", `Upgrade "rel" failed: post-upgrade hooks failed: x`, "pre-upgrade post-upgrade", "Failed", false, false},
		{"failed", cancelled, "pre-upgrade", "Running", false, true},
		{"failed", cancelled, "pre-upgrade", "Succeeded", false, false},
		{"failed", cancelled, "pre-upgrade post-upgrade", "Running", false, false},
		{"failed", cancelled, "pre-upgrade", "", false, false}, // as under --no-hooks
		{"pending-upgrade", "", "pre-upgrade", "Running", false, false},
		{"failed", MarkedFailed, "pre-upgrade", "Running", false, false},
		{"failed", `Release "rel" failed: timed out`, "pre-upgrade", "Failed", true, false}, // a rollback
	} {
		r, hook := &Revision{}, &release.Hook{LastRun: release.HookExecution{Phase: c.phase, StartedAt: helmtime.Now()}}
		r.Version, r.Hooks, r.Info.Status, r.Info.Description = 2, []*release.Hook{hook}, c.status, c.description
		if c.ranEarlier {
			r.Info.LastDeployed = helmtime.Now().Add(time.Hour)
		}
		for event := range strings.FieldsSeq(c.events) {
			hook.Events = append(hook.Events, release.HookEvent(event))
		}
		if r.Stopped() != c.isProven {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}

func TestAnEditedRecordIsNoLargerThanHelms(t *testing.T) {
	var manifest strings.Builder
	for i := range 4000 {
		fmt.Fprintf(&manifest, "kind: ConfigMap\nmetadata:\n  name: tenant-%d\ndata:\n  limit: %d\n", i*i%977, i*7919%10007)
	}
	client := fake.NewClientset().CoreV1().Secrets("demo")
	const key, description = "sh.helm.release.v1.rel.v2", "Preparing upgrade"
	err := driver.NewSecrets(client).Create(key, &release.Release{
		Name: "rel", Version: 2, Manifest: manifest.String(), Info: &release.Info{Status: release.StatusPendingUpgrade, Description: description},
	})
	if err != nil {
		t.Fatal(err)
	}
	secret, _ := client.Get(t.Context(), key, metav1.GetOptions{})
	helms := kube.Secret.Named("demo", key).New()
	helms.SetLabels(secret.Labels)
	_ = unstructured.SetNestedField(helms.Object, base64.StdEncoding.EncodeToString(secret.Data["release"]), "data", "release")
	r, err := Decode(helms)
	if err != nil {
		t.Fatal(err)
	}
	ours, _ := r.WithStatus(release.StatusPendingUpgrade, description)
	if kube.Text(ours, "data", "release") != kube.Text(helms, "data", "release") {
		t.Errorf("Helm stores %d bytes, and an edit that changes nothing %d", len(kube.Text(helms, "data", "release")), len(kube.Text(ours, "data", "release")))
	}
}

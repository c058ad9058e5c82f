package preflight_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"helm.sh/helm/v3/pkg/release"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/preflight"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/test/fakeapi"
	"github.com/hookorder/hookorder/test/fixture"
)

// A scene is a command of Helm 3 on a deployed release. Objects are written as for fixture.Expand.
type scene struct {
	// deployed is the release, and the cluster has it and the foreign objects.
	deployed, foreign string
	// chart is the new revision. command is "upgrade" unless it is given.
	chart, command string
	// The API server gives an answer to the writes of one object, as Kind/name.
	refused string
	answer  metav1.Status
	allows  bool
}

func (s scene) server() *fakeapi.Server {
	server := fakeapi.New(fixture.Expand(s.foreign))
	for _, o := range fakeapi.Parse(fixture.Expand(s.deployed)) {
		o.SetLabels(map[string]string{"app.kubernetes.io/managed-by": "Helm"})
		annotations := map[string]string{"meta.helm.sh/release-name": "rel", "meta.helm.sh/release-namespace": "demo"}
		maps.Copy(annotations, o.GetAnnotations())
		o.SetAnnotations(annotations)
		server.Put(o)
	}
	server.Record(&release.Release{
		Name: "rel", Namespace: "demo", Version: 1, Manifest: fixture.Expand(s.deployed), Info: &release.Info{Status: release.StatusDeployed},
	})
	server.Allows = s.allows
	server.Admit = func(r fakeapi.Request, _ *kube.Object) *metav1.Status {
		if r.String() == r.Verb+" "+s.refused || (r.Kind == "Pod" && s.refused == "Pod") {
			return &s.answer
		}
		return nil
	}
	return server
}

func (s scene) ask(t *testing.T, server *fakeapi.Server) preflight.Verdict {
	t.Helper()
	reader, command := server.Cluster().Reader(), helm.Parse("helm", strings.Fields(cmp.Or(s.command, "upgrade")))
	run := &rescue.Run{
		Command: command, Helm: helm.Abilities{Major: 3}, Name: "rel", Namespace: "demo", Revision: 2,
		Cluster: reader, Store: record.NewStore(reader, command), Ignores: func(string, *graph.Node) bool { return false },
		Event: map[string]hooks.Event{"upgrade": hooks.PreUpgrade, "uninstall": hooks.PreDelete}[command.Verb()],
	}
	fault := server.Fault
	server.Fault = nil
	var historyErr, chartErr, loadErr error
	run.History, historyErr = run.Store.History(t.Context(), "demo", "rel")
	_, loadErr = run.History.Load(t.Context(), 1)
	run.Release, chartErr = record.Survey(fixture.Expand(s.chart), graph.Options{Namespace: "demo"})
	if err := errors.Join(historyErr, loadErr, chartErr); err != nil {
		t.Fatal(err)
	}
	server.Fault = fault
	secrets := &mask.Mask{}
	secrets.AddObjects(run.Release.Nodes)
	verdict := preflight.Ask(context.Background(), preflight.Deploy{Run: run, Mask: secrets})
	if writes := server.Writes(); len(writes) > 0 {
		t.Errorf("it writes: %v", writes)
	}
	return verdict
}

func headlines(verdict preflight.Verdict) string {
	var lines []string
	for _, f := range verdict.Findings {
		lines = append(lines, fmt.Sprintf("%s %s %s", f.Severity, f.Rule, f.Object))
	}
	return strings.Join(lines, ", ")
}

func invalid(field, message string) metav1.Status {
	causes := []metav1.StatusCause{{Type: metav1.CauseTypeFieldValueInvalid, Field: field, Message: message}}
	return metav1.Status{Code: 422, Reason: metav1.StatusReasonInvalid, Message: message, Details: &metav1.StatusDetails{Causes: causes}}
}

func forbidden(message string) metav1.Status {
	return metav1.Status{Code: 403, Reason: metav1.StatusReasonForbidden, Message: `things "x" is forbidden: ` + message}
}

const (
	oldSet    = "StatefulSet/db spec: {serviceName: a}\n"
	newSet    = "StatefulSet/db spec: {serviceName: b}\n"
	migration = "Job/migrate [hook: pre-upgrade] pod: {}\n"
	mover     = "Job/move [hook: pre-upgrade] pod: {serviceAccountName: mover}\nServiceAccount/mover\n"
	mayDelete = "Role/r rules: [{apiGroups: [apps], resources: [statefulsets], verbs: [delete]}]\nRoleBinding/b binds Role/r to mover\n"
	web       = "Deployment/web pod: {containers: [{name: main}]}\n"
	crd       = "CustomResourceDefinition/things.x.io spec: {group: x.io, names: {kind: Thing, plural: things}}\n"
)

var (
	noRight  = forbidden(`User "ci" cannot create resource "limitranges" in API group "" in the namespace "demo"`)
	byPolicy = invalid("", "ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no")
	byQuota  = forbidden("exceeded quota: q, requested: requests.memory=3Gi, used: requests.memory=1Mi, limited: requests.memory=1Gi")
)

func TestOnlyWhatCannotPassIsAnError(t *testing.T) {
	const fixed, mayPass = "error immutable-field StatefulSet/db", "warning immutable-field StatefulSet/db"
	for name, c := range map[string]struct {
		scene
		want string
	}{
		"no change":                  {scene{deployed: oldSet, chart: oldSet + migration}, ""},
		"a fixed field":              {scene{deployed: oldSet, chart: newSet + migration}, fixed},
		"a hook with other rights":   {scene{deployed: oldSet, chart: newSet + mover}, fixed},
		"a hook that may delete it":  {scene{deployed: oldSet, chart: newSet + mover + mayDelete}, mayPass},
		"that hook, skipped":         {scene{deployed: oldSet, chart: newSet + mover + mayDelete, command: "upgrade --no-hooks"}, fixed},
		"that hook, too late":        {scene{deployed: oldSet, chart: newSet + strings.Replace(mover, "pre-", "post-", 1) + mayDelete}, fixed},
		"a role from elsewhere":      {scene{deployed: oldSet, chart: newSet + mover + "RoleBinding/b binds ClusterRole/ops to mover"}, mayPass},
		"rights from the cluster":    {scene{deployed: oldSet, chart: newSet + migration, allows: true}, mayPass},
		"an account from elsewhere":  {scene{deployed: oldSet, foreign: "ServiceAccount/ops", chart: newSet + "Job/j [hook: pre-upgrade] pod: {serviceAccountName: ops}"}, mayPass},
		"a hook of the same name":    {scene{deployed: oldSet, chart: newSet + "StatefulSet/db [hook: pre-upgrade] spec: {serviceName: b}"}, ""},
		"malformed, despite a hook":  {scene{chart: web + migration, allows: true, refused: "Deployment/web", answer: invalid("spec", "wrong")}, "error invalid-object Deployment/web"},
		"a resource of an old CRD":   {scene{chart: "Thing/t", refused: "Thing/t", answer: invalid("spec", "wrong")}, "error invalid-object Thing/t"},
		"a resource of a new CRD":    {scene{chart: crd + "Thing/t", refused: "Thing/t", answer: invalid("spec", "wrong")}, ""},
		"a kind that is not served":  {scene{chart: "Storefront/s"}, "error removed-api Storefront/s"},
		"until its CRD has come":     {scene{chart: strings.ReplaceAll(crd, "Thing", "Storefront") + "{apiVersion: x.io/v1, kind: Storefront, metadata: {name: s}}"}, ""},
		"a missing right":            {scene{chart: "LimitRange/l\nRoleBinding/b binds ClusterRole/ops to x", refused: "LimitRange/l", answer: noRight}, "error forbidden LimitRange/l"},
		"that the release may grant": {scene{chart: "LimitRange/l\nRoleBinding/b binds ClusterRole/ops to x", refused: "LimitRange/l", answer: noRight, allows: true}, ""},
		"a policy":                   {scene{chart: web, refused: "Deployment/web", answer: byPolicy}, "error denied Deployment/web"},
		"that the release changes": {scene{
			chart:   web + "{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: b}}",
			refused: "Deployment/web", answer: byPolicy,
		}, ""},
		"a webhook":                {scene{chart: web, refused: "Deployment/web", answer: forbidden(`admission webhook "w" denied the request`)}, "warning denied Deployment/web"},
		"a server's error":         {scene{chart: web, refused: "Deployment/web", answer: metav1.Status{Code: 503}}, "warning denied Deployment/web"},
		"a quota on objects":       {scene{chart: web, refused: "Deployment/web", answer: byQuota}, "warning denied Deployment/web"},
		"a refused pod":            {scene{chart: web, refused: "Pod", answer: byQuota}, "warning denied Deployment/web"},
		"an invalid pod":           {scene{chart: web, refused: "Pod", answer: invalid("spec", "wrong")}, "warning invalid-object Deployment/web"},
		"under a new quota":        {scene{chart: web + "ResourceQuota/q", refused: "Pod", answer: byQuota}, ""},
		"no right to create a pod": {scene{chart: web, refused: "Pod", answer: noRight}, ""},
		"somebody else's object":   {scene{foreign: "ConfigMap/c", chart: "ConfigMap/c"}, "error foreign-object ConfigMap/c"},
		"that is taken":            {scene{foreign: "ConfigMap/c", chart: "ConfigMap/c", command: "upgrade --take-ownership"}, ""},
		"a dropped claim":          {scene{deployed: "PersistentVolumeClaim/c"}, "warning deletes-data PersistentVolumeClaim/c"},
		"that is kept":             {scene{deployed: "PersistentVolumeClaim/c [keep]"}, ""},
		"a delete that Helm 3 may fail in an upgrade": {
			scene{deployed: "ConfigMap/c", refused: "ConfigMap/c", answer: byPolicy}, "warning denied ConfigMap/c",
		},
		"but not in an uninstall": {
			scene{deployed: "ConfigMap/c", chart: "ConfigMap/c", command: "uninstall", refused: "ConfigMap/c", answer: byPolicy}, "error denied ConfigMap/c",
		},
		"an absent Secret":       {scene{chart: "Deployment/web pod: {volumes: [{secret: {secretName: s}}]}"}, "warning missing-reference Deployment/web"},
		"that the cluster has":   {scene{foreign: "Secret/s", chart: "Deployment/web pod: {volumes: [{secret: {secretName: s}}]}"}, ""},
		"that a hook may create": {scene{chart: migration + "Deployment/web pod: {volumes: [{secret: {secretName: s}}]}", allows: true}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got := headlines(c.ask(t, c.server())); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestAServerWithItsOwnStorageIsOnlyRead(t *testing.T) {
	s := scene{chart: "{apiVersion: " + fakeapi.UnstoredGroup + "/v1, kind: Thing, metadata: {name: t}}"}
	server := s.server()
	verdict := s.ask(t, server)
	if slices.ContainsFunc(server.Requests(), func(r fakeapi.Request) bool { return r.DryRun }) || len(verdict.Unchecked) != 1 {
		t.Errorf("it sends %v, and has not checked %v", server.Requests(), verdict.Unchecked)
	}
}

func TestNoValueOfASecretIsShown(t *testing.T) {
	for _, answer := range []metav1.Status{
		invalid("data[pin]", `Invalid value: "NDcxMQ==": wrong`),
		invalid("data[old]", `Invalid value: "c3dvcmRmaXNo": wrong`),
		invalid("patch", `Invalid value: "map[data:map[other:c3dvcmRmaXNo pin:NDcxMQ==]]": cannot convert`),
		invalid("data", "Forbidden: field is immutable when `immutable` is set"),
		{Code: 500, Message: "failed to create typed patch object (demo/s; /v1, Kind=Secret): .data.pin: expected string, got &value{Value:4711}"},
	} {
		s := scene{
			deployed: "Secret/s data: {pin: MDgxNQ==}", chart: "Secret/s data: {pin: NDcxMQ==}", refused: "Secret/s", answer: answer,
		}
		verdict := s.ask(t, s.server())
		if len(verdict.Findings) != 1 {
			t.Fatalf("got %q for %s", headlines(verdict), answer.Message)
		}
		for _, value := range []string{"4711", "NDcx", "MDgx", "c3dv"} {
			if message := verdict.Findings[0].Message; strings.Contains(message, value) {
				t.Errorf("it says %q", message)
			}
		}
	}
}

func manyObjects(n int) (objects string) {
	for i := range n {
		objects += fmt.Sprintf("ConfigMap/c%d\n", i)
	}
	return objects
}

func TestASlowServerIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scene{chart: manyObjects(100)}
		server := s.server()
		server.DryRunDelay = time.Hour
		start := time.Now()
		verdict := s.ask(t, server)
		if time.Since(start) != 10*time.Second || len(verdict.Findings) > 0 || len(verdict.Unchecked) != 1 {
			t.Errorf("after %s: %q, %q", time.Since(start), headlines(verdict), verdict.Unchecked)
		}
	})
}

func TestItBacksOffAndKeepsFewRequestsOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := scene{deployed: oldSet, chart: manyObjects(100) + newSet}
		server, calm := s.server(), time.Now().Add(2*time.Second)
		var turnedAway atomic.Int32
		server.Fault = func(r fakeapi.Request) (int, bool) {
			if r.DryRun && time.Now().Before(calm) {
				turnedAway.Add(1)
				return http.StatusTooManyRequests, false
			}
			return 0, false
		}
		verdict := s.ask(t, server)
		const tries = 4 // after 0, 0.2, 0.6 and 1.4 seconds
		if headlines(verdict) != "error immutable-field StatefulSet/db" || len(verdict.Unchecked) > 0 || turnedAway.Load() != 16*tries {
			t.Errorf("after %d refusals: %q, %q", turnedAway.Load(), headlines(verdict), verdict.Unchecked)
		}
	})
}

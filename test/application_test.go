package test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// An application is a release under Argo CD. Its Git repository is the home folder.
type application struct {
	*release
	argo string // the namespace of the Argo CD that has it
}

const (
	repaired   = "parameters: [{name: hookorder.target, value: argocd}]"
	unrepaired = "parameters: []"
)

func newApplication(t testing.TB) *application {
	a := &application{newRelease(t, programs(t, "helm-3.19")[0]), optIn}
	a.run("git init -q -b main; git config user.name test; git config user.email test@example.com; echo helm > .gitignore")
	t.Cleanup(func() {
		if t.Failed() {
			log := a.log()
			t.Logf("the controller's last words on %s:\n%s", a.name, strings.Join(log[max(0, len(log)-15):], "\n"))
		}
	})
	return a
}

// log returns what the controller has logged about the Application.
func (a *application) log() []string {
	a.Helper()
	messages, err := a.ArgoCDLog(a.argo, a.name)
	must(a, err)
	return messages
}

func (a *application) client() dynamic.ResourceInterface {
	return a.Dynamic.Resource(schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1", Resource: "applications"}).Namespace(a.argo)
}

// commit returns the start of a source for the files as they are now.
func (a *application) commit() string {
	revision := a.run("git add -A; git commit -q --allow-empty -m next; git rev-parse HEAD")
	return fmt.Sprintf("repoURL: 'file://%s', targetRevision: '%s'", a.home, strings.TrimSpace(revision))
}

// declare makes the Application render the chart as it is now, with entries for source.helm.
func (a *application) declare(helm string) {
	a.declareSpec(fmt.Sprintf("source: {%s, path: %s, helm: {%s}}", a.commit(), a.chart, helm))
}

func (a *application) declareSpec(entries string) {
	a.Helper()
	a.patch(types.ApplyPatchType, fmt.Sprintf(`{apiVersion: argoproj.io/v1alpha1, kind: Application,
		metadata: {name: %s, finalizers: [resources-finalizer.argocd.argoproj.io]},
		spec: {project: default, destination: {server: 'https://kubernetes.default.svc', namespace: %[1]s}, %s}}`, a.name, entries))
}

func (a *application) patch(kind types.PatchType, text string) {
	a.Helper()
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(text, "\t", " ")))
	must(a, err)
	options := metav1.PatchOptions{FieldManager: "test"}
	if kind == types.ApplyPatchType {
		options.Force = new(true)
	}
	_, err = a.client().Patch(a.Context(), a.name, kind, data, options)
	must(a, err)
}

type applicationState struct {
	Metadata  struct{ Annotations map[string]string }
	Operation *struct{}
	Status    struct {
		Sync, Health   struct{ Status string }
		OperationState struct{ Phase, Message string }
		History        []struct{}
		Conditions     []struct{ Type, Message string }
	}
}

// state returns nil once the Application is gone.
func (a *application) state() *applicationState {
	live, err := a.client().Get(a.Context(), a.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	must(a, err)
	var state applicationState
	data, err := live.MarshalJSON()
	must(a, cmp.Or(err, json.Unmarshal(data, &state)))
	return &state
}

// await touches the Application every few seconds while it waits. The controller
// stores the answers to its own patches in its cache, also over a newer version.
// It then misses a sync or a deletion until the next change, or for minutes.
func (a *application) await(what string, reached func(*applicationState) bool) {
	a.Helper()
	touch := time.NewTicker(3 * time.Second)
	defer touch.Stop()
	eventually(a, func() string {
		state := a.state()
		if reached(state) {
			return ""
		}
		select {
		case now := <-touch.C:
			patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"touched": %q}}}`, now)
			if _, err := a.client().Patch(a.Context(), a.name, types.MergePatchType, patch, metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
				must(a, err)
			}
		default:
		}
		return fmt.Sprintf("not %s: %+v", what, state)
	})
}

func (a *application) refresh() {
	a.Helper()
	a.patch(types.MergePatchType, "metadata: {annotations: {argocd.argoproj.io/refresh: normal}}")
	a.await("refreshed", func(s *applicationState) bool { return s.Metadata.Annotations["argocd.argoproj.io/refresh"] == "" })
}

func (a *application) startSync() {
	a.Helper()
	a.refresh()
	a.patch(types.MergePatchType, "{operation: {sync: {prune: true}}, status: {operationState: null}}")
	a.await("started", func(s *applicationState) bool { return s.Status.OperationState.Phase != "" })
}

func (a *application) endSync() (phase string) {
	a.Helper()
	a.await("done", func(s *applicationState) bool { return s.Operation == nil && s.Status.OperationState.Phase != "" })
	return a.state().Status.OperationState.Phase
}

// sync checks that a sync succeeds, and that all is then Synced and Healthy.
func (a *application) sync() {
	a.Helper()
	if a.startSync(); a.endSync() != "Succeeded" {
		a.Fatalf("%+v", a.state())
	}
	a.await("Synced and Healthy", func(s *applicationState) bool {
		return s.Status.Sync.Status == "Synced" && s.Status.Health.Status == "Healthy"
	})
}

// hangs checks that the sync waits for a pod that lacks something.
func (a *application) hangs(missing string) {
	a.Helper()
	a.startSync()
	a.waitsFor(missing)
	equal(a, "the sync", a.state().Status.OperationState.Phase, "Running")
}

func (a *application) startDelete() {
	a.Helper()
	a.refresh()
	must(a, a.client().Delete(a.Context(), a.name, metav1.DeleteOptions{}))
	a.await("being deleted", func(s *applicationState) bool { return s == nil || s.Status.Sync.Status != "Synced" })
}

// deleteWhole checks that a cascading delete leaves nothing.
func (a *application) deleteWhole() {
	a.Helper()
	a.startDelete()
	a.await("gone", func(s *applicationState) bool { return s == nil })
	eventually(a, func() string { return strings.Join(slices.Collect(maps.Keys(a.live())), " ") })
}

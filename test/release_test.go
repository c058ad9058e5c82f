package test

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookorder/hookorder/test/cluster"
)

const with = " --post-renderer hookorder"

// A release is a user with a namespace on the cluster. Release and namespace
// have one name, $REL in scripts, which is also the prefix of every object's.
// Tests name objects as Kind/name, without that prefix.
type release struct {
	*user
	*cluster.Cluster
	name, chart, helmName string
	workspace             string // the namespace of its objects, if that is another
	prefix                string // of each Helm command
}

var releases atomic.Int32

// onHelm runs a test, in parallel, with each Helm whose version has the prefix.
func onHelm(t *testing.T, version string, test func(r *release)) {
	t.Parallel()
	for _, helm := range programs(t, "helm-"+version) {
		t.Run(helm, func(t *testing.T) {
			t.Parallel()
			test(newRelease(t, helm))
		})
	}
}

// newRelease starts out with the test chart.
func newRelease(t testing.TB, helm string) *release {
	return newReleaseNamed(t, helm, fmt.Sprintf("r%03d", releases.Add(1)))
}

func newReleaseNamed(t testing.TB, helm, name string) *release {
	r := &release{Cluster: theCluster(t), name: name, chart: "charts/testchart", helmName: helm}
	r.user = newUser(t, helm, programs(t, "cluster-")[0], programs(t, "helmfile-")[0])
	r.env = append(r.env, "KUBECONFIG="+r.Kubeconfig, "REL="+r.name)
	r.env = append(r.env, thrift(t)...)
	r.borrow(r.chart)
	if onNode {
		t.Cleanup(r.vacate)
	} else {
		t.Cleanup(func() { r.Kubelet.Forget(r.name) })
	}
	if r.is("4") {
		r.run("hookorder plugin install")
	}
	_, err := r.Client.CoreV1().Namespaces().Create(t.Context(), &core.Namespace{ObjectMeta: metav1.ObjectMeta{Name: r.name}}, metav1.CreateOptions{})
	must(t, err)
	return r
}

// skipOn skips the test for the Helms whose version has the prefix.
func (r *release) skipOn(version, why string) {
	r.Helper()
	if r.is(version) {
		r.Skip(why)
	}
}

func (r *release) is(version string) bool { return strings.HasPrefix(r.helmName, "helm-"+version) }

// own turns manifests of the release rel in the namespace demo into this release's.
func (r *release) own(manifests string) string {
	return strings.NewReplacer("rel-", r.name+"-", "namespace: demo", "namespace: "+r.name, ":demo:", ":"+r.name+":").Replace(manifests)
}

// useManifests makes the release's chart one that renders them.
func (r *release) useManifests(manifests string) {
	r.chart = "chart"
	r.write("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}\n")
	r.write("chart/templates/all.yaml", r.own(manifests))
}

func (r *release) useCase(name string) { r.useManifests(readCase(r, name)) }

// command returns a Helm command line for the release: a verb and any flags.
func (r *release) command(line string) string {
	verb, flags, _ := strings.Cut(line, " ")
	chart := ""
	if verb == "install" || verb == "upgrade" || verb == "template" {
		chart = r.chart + r.sparing(flags)
	}
	return fmt.Sprintf("%shelm %s $REL %s -n $REL %s", r.prefix, verb, chart, flags)
}

// sparing returns the flag that halves Helm's CPU time. Helm reads the API server's OpenAPI documents only to learn that the
// server validates each kind itself. It does validate the post-renderer's Lists. Benchmarks and the slow tier spare nothing.
func (r *release) sparing(flags string) string {
	if isSlowTier || thrift(r.TB) == nil || strings.Contains(flags, "--post-renderer") {
		return ""
	}
	return " --disable-openapi-validation"
}

func (r *release) helm(line string) string {
	r.Helper()
	return r.run(r.command(line))
}

// helmFails returns Helm's error.
func (r *release) helmFails(line string) string {
	r.Helper()
	return r.expect(1, r.command(line), "").stderr
}

// timesOut checks that Helm gives up, and that the missing object is why.
func (r *release) timesOut(line, missing string) {
	r.Helper()
	if message := r.helmFails(line + " --timeout 10s"); !regexp.MustCompile("timed out|deadline exceeded").MatchString(message) {
		r.Fatal(message)
	}
	r.waitsFor(missing)
}

// waitsFor checks that the cluster blames an object for a pod that does not start.
func (r *release) waitsFor(missing string) {
	r.Helper()
	eventually(r, func() string {
		events, err := r.Client.CoreV1().Events(r.name).List(r.Context(), metav1.ListOptions{FieldSelector: "type=Warning"})
		must(r, err)
		reasons := r.Kubelet.Blocked(r.name)
		for _, event := range events.Items {
			reasons += "\n" + event.Message
		}
		if strings.Contains(reasons, missing) {
			return ""
		}
		return fmt.Sprintf("no Job waits for %s:\n%s", missing, reasons)
	})
}

// uninstall checks that nothing is left but the named objects.
func (r *release) uninstall(left ...string) {
	r.Helper()
	r.helm("uninstall")
	r.holds(left...)
}

// holds checks that the cluster has just the named objects of the release.
func (r *release) holds(names ...string) {
	r.Helper()
	equal(r, "objects in the cluster", slices.Sorted(maps.Keys(r.live())), slices.Sorted(slices.Values(names)))
}

// ran returns the starts of a Job's pods, of which there must be so many.
func (r *release) ran(job string, times int) []cluster.Run {
	r.Helper()
	runs := r.Kubelet.Runs(r.name, r.name+"-"+job)
	if len(runs) != times {
		r.Fatalf("Job/%s ran %d times, want %d", job, len(runs), times)
	}
	return runs
}

// kinds are the kinds that the tests' releases hold, by resource.
var kinds = map[string]string{
	"serviceaccounts.v1.": "ServiceAccount", "secrets.v1.": "Secret", "configmaps.v1.": "ConfigMap",
	"services.v1.": "Service", "persistentvolumeclaims.v1.": "PersistentVolumeClaim",
	"roles.v1.rbac.authorization.k8s.io": "Role", "rolebindings.v1.rbac.authorization.k8s.io": "RoleBinding",
	"clusterroles.v1.rbac.authorization.k8s.io": "ClusterRole", "clusterrolebindings.v1.rbac.authorization.k8s.io": "ClusterRoleBinding",
	"deployments.v1.apps": "Deployment", "daemonsets.v1.apps": "DaemonSet", "jobs.v1.batch": "Job",
	"statefulsets.v1.apps":                 "StatefulSet",
	"priorityclasses.v1.scheduling.k8s.io": "PriorityClass",
}

// short returns an object's name without the release's, and whether it had that.
func (r *release) short(name string) (string, bool) {
	return strings.ReplaceAll(name, r.name+"-", ""), strings.HasPrefix(name, r.name+"-")
}

// live returns the release's objects in the cluster.
func (r *release) live() map[string]*unstructured.Unstructured {
	r.Helper()
	objects := map[string]*unstructured.Unstructured{}
	for resource, kind := range kinds {
		gvr, _ := schema.ParseResourceArg(resource)
		var items []unstructured.Unstructured
		if strings.HasPrefix(kind, "Cluster") || kind == "PriorityClass" {
			items = r.clusterWide(*gvr)
		} else {
			list, err := r.Dynamic.Resource(*gvr).Namespace(cmp.Or(r.workspace, r.name)).List(r.Context(), metav1.ListOptions{})
			must(r, err)
			items = list.Items
		}
		for _, item := range items {
			if name, ours := r.short(item.GetName()); ours && item.GetDeletionTimestamp() == nil {
				objects[kind+"/"+name] = &item
			}
		}
	}
	return objects
}

// clusterWide returns the release's objects of such a resource. It lists only names, since most are those of other tests.
func (r *release) clusterWide(resource schema.GroupVersionResource) []unstructured.Unstructured {
	r.Helper()
	list, err := r.Metadata.Resource(resource).List(r.Context(), metav1.ListOptions{})
	must(r, err)
	var objects []unstructured.Unstructured
	for _, item := range list.Items {
		if _, ours := r.short(item.Name); !ours {
			continue
		}
		object, err := r.Dynamic.Resource(resource).Get(r.Context(), item.Name, metav1.GetOptions{})
		if !apierrors.IsNotFound(err) {
			must(r, err)
			objects = append(objects, *object)
		}
	}
	return objects
}

// identities returns the UID of every object but Jobs, and the data of Secrets.
func (r *release) identities() map[string]string {
	r.Helper()
	ids := map[string]string{}
	for name, object := range r.live() {
		if object.GetKind() != "Job" {
			ids[name] = fmt.Sprint(object.GetUID(), object.Object["data"])
		}
	}
	if len(ids) == 0 {
		r.Fatal("the release has no objects")
	}
	return ids
}

// creations returns the installer's writes that created the release's objects, named as Kind/name.
func (r *release) creations() []cluster.Write {
	r.Helper()
	all, err := r.Writes()
	must(r, err)
	var writes []cluster.Write
	for _, w := range all {
		if name, ours := r.short(w.Name); ours && w.Verb == "create" {
			kind := w.Resource
			for resource := range kinds {
				if strings.HasPrefix(resource, w.Resource+".") {
					kind = kinds[resource]
				}
			}
			w.Name = kind + "/" + name
			writes = append(writes, w)
		}
	}
	return writes
}

// created lists the objects in the order in which the API server first saw each.
func (r *release) created() []string {
	r.Helper()
	var names []string
	for _, w := range r.creations() {
		if !slices.Contains(names, w.Name) {
			names = append(names, w.Name)
		}
	}
	return names
}

// createdInOrder checks for roles, then bindings, then accounts, then workloads.
func (r *release) createdInOrder() {
	r.Helper()
	classes := strings.NewReplacer("ClusterRoleBinding/", "RoleBinding/", "ClusterRole/", "Role/", "Deployment/", "workload/", "DaemonSet/", "workload/", "Job/", "workload/")
	inOrder(r, strings.Fields(classes.Replace(strings.Join(r.created(), " "))), "Role/", "RoleBinding/", "ServiceAccount/", "workload/")
}

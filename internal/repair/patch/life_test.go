package patch

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chartutil"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

// This file plays a release's life with and without the patch, on a model of Helm that shares no code with the proof.

type object = unstructured.Unstructured

// A cluster has objects by Kind/name.
type cluster map[string]*object

func (c cluster) GetClientFor(_, kind string) (dynamic.NamespaceableResourceInterface, bool, error) {
	return lookup{cluster: c, kind: kind}, false, nil
}

type lookup struct {
	dynamic.NamespaceableResourceInterface
	cluster cluster
	kind    string
}

func (l lookup) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*object, error) {
	if o := l.cluster[l.kind+"/"+name]; o != nil {
		return o, nil
	}
	return nil, apierrors.NewNotFound(schema.GroupResource{}, name)
}

// A run is what a Job found.
type run struct {
	Job, Event, Account, Role, Secret, Config string
	Lacks                                     bool
}

type life struct {
	*testing.T
	files   Files
	cluster cluster
	runs    []run
}

func idOf(o *object) string { return o.GetKind() + "/" + o.GetName() }

func field(o *object, path ...string) string {
	if o == nil {
		return ""
	}
	text, _, _ := unstructured.NestedString(o.Object, path...)
	return text
}

func (l *life) render(revision int) []*object {
	release := chartutil.ReleaseOptions{Revision: revision, IsInstall: revision == 1, IsUpgrade: revision > 1}
	text, err := render(l.files, fmt.Sprint("version: v", revision), release, l.cluster)
	if err != nil {
		l.Fatal(err)
	}
	var objects []*object
	seen := map[string]bool{}
	for _, document := range strings.Split(text, "---\n")[1:] {
		o := &object{}
		if err := yaml.Unmarshal([]byte(document), &o.Object); err != nil {
			l.Fatal(err)
		}
		if seen[idOf(o)] {
			l.Errorf("kustomize would refuse a second %s", idOf(o))
		}
		objects, seen[idOf(o)] = append(objects, o), true
	}
	return objects
}

// command runs the hooks around a change to the ordinary objects.
func (l *life) command(verb string, objects []*object) {
	l.runHooks("pre-"+verb, objects)
	for _, o := range objects {
		switch annotations := o.GetAnnotations(); {
		case annotations["helm.sh/hook"] != "":
		case verb != "delete":
			l.cluster[idOf(o)] = o
		case annotations["helm.sh/resource-policy"] == "":
			delete(l.cluster, idOf(o))
		}
	}
	l.runHooks("post-"+verb, objects)
}

func (l *life) runHooks(event string, objects []*object) {
	hooks := slices.DeleteFunc(slices.Clone(objects), func(o *object) bool {
		return !slices.Contains(strings.Split(o.GetAnnotations()["helm.sh/hook"], ","), event)
	})
	weight := func(o *object) int {
		n, _ := strconv.Atoi(o.GetAnnotations()["helm.sh/hook-weight"])
		return n
	}
	slices.SortStableFunc(hooks, func(a, b *object) int { return cmp.Or(weight(a)-weight(b), cmp.Compare(a.GetName(), b.GetName())) })
	for _, o := range hooks {
		l.cluster[idOf(o)] = o
		if o.GetKind() == "Job" {
			l.runs = append(l.runs, l.start(o, event, objects))
		}
	}
	for _, o := range hooks {
		delete(l.cluster, idOf(o))
	}
}

func (l *life) start(job *object, event string, revision []*object) run {
	pod := func(path ...string) string {
		return field(job, append([]string{"spec", "template", "spec"}, path...)...)
	}
	volumes, _, _ := unstructured.NestedSlice(job.Object, "spec", "template", "spec", "volumes")
	secret := l.cluster["Secret/"+field(&object{Object: volumes[0].(map[string]any)}, "secret", "secretName")]
	config := l.cluster["ConfigMap/"+field(&object{Object: volumes[1].(map[string]any)}, "configMap", "name")]
	r := run{
		Job: pod("hostname"), Event: event, Account: pod("serviceAccountName"),
		Secret: field(secret, "stringData", "version"), Config: field(config, "data", "version"),
	}
	for _, o := range l.cluster {
		subjects, _, _ := unstructured.NestedSlice(o.Object, "subjects")
		if len(subjects) > 0 && strings.Contains(fmt.Sprint(subjects), "name:"+r.Account+" ") {
			r.Role = cmp.Or(r.Role, field(l.cluster["Role/"+field(o, "roleRef", "name")], "metadata", "labels", "version"))
		}
	}
	r.Lacks = l.cluster["ServiceAccount/"+r.Account] == nil || r.Role == "" || secret == nil || config == nil
	for _, o := range revision {
		if copied := secret != nil && secret.GetName() != "s"; copied && idOf(o) == "Secret/s" && field(o, "stringData", "password") != field(secret, "stringData", "password") {
			l.Errorf("at %s the copy has another password", event)
		}
	}
	return r
}

// live returns the runs of a whole life. In one with a retry, the first install stops in its hooks.
func live(t *testing.T, files Files, retry bool) []run {
	l := &life{T: t, files: files, cluster: cluster{}}
	first := l.render(1)
	if retry {
		l.runHooks("pre-install", first)
	} else {
		l.command("install", first)
	}
	second := l.render(2)
	l.command("upgrade", second)
	l.command("upgrade", l.render(3))
	l.command("rollback", second)
	if !retry {
		l.command("rollback", first)
		second = first
	}
	l.command("delete", second)
	return l.runs
}

// generateChart makes a chart whose Jobs all need its account, role, Secret and ConfigMap, spread over a few files.
func generateChart(random *rand.Rand) Files {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	files := Files{"Chart.yaml": chartYAML, "values.yaml": "version: v0"}
	add := func(version, kind, name, metadata, body string) {
		files["templates/"+pick("a", "b", "c", "d")+".yaml"] += fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  %s\n%s\n", version, kind, name, metadata, body)
	}
	kept := func() string { return pick("", "", "", "annotations: {helm.sh/resource-policy: keep}") }
	const rbac = "rbac.authorization.k8s.io/v1"
	add("v1", "ServiceAccount", "a", kept(), "")
	add("v1", "Secret", "s", kept(), "stringData:\n  version: {{ .Values.version }}\n  password: x{{ randAlphaNum 12 }}")
	add("v1", "ConfigMap", "c", kept(), "data:\n  version: {{ .Values.version }}"+pick("", "\n  id: {{ uuidv4 }}"))
	add(rbac, "Role", "r", "labels:\n    version: {{ .Values.version }}", "rules: []")
	add(rbac, "RoleBinding", "b", "", "roleRef: {kind: Role, name: r}\nsubjects: [{kind: ServiceAccount, name: a, namespace: demo}]")
	for _, name := range []string{"job", "job-2", "job-data"}[:1+random.IntN(3)] {
		events := map[string]bool{}
		for range 1 + random.IntN(4) {
			events[pick("pre-install", "pre-install", "post-install", "pre-upgrade", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete")] = true
		}
		annotations := fmt.Sprintf("annotations: {helm.sh/hook: %q, helm.sh/hook-weight: %q}", strings.Join(slices.Sorted(maps.Keys(events)), ","), pick("0", "0", "1"))
		add("batch/v1", "Job", name, annotations, "spec:\n  template:\n    spec:\n      hostname: "+name+`
      serviceAccountName: a
      volumes: [secret: {secretName: s}, configMap: {name: c}]`)
	}
	return files
}

func TestAPatchChangesAHookOnlyWhereItWasFaulty(t *testing.T) {
	repaired := 0
	for seed := range map[bool]uint64{false: 150, true: 25}[testing.Short()] {
		files := generateChart(rand.New(rand.NewPCG(seed, 0)))
		after, result := patched(t, files)
		if len(result.Unserved) > 0 {
			t.Fatalf("seed %d: %q", seed, result.Unserved)
		}
		for _, retry := range []bool{false, true} {
			was, is := live(t, files, retry), live(t, after, retry)
			if len(was) != len(is) {
				t.Fatalf("seed %d: the runs were\n%v\nand are\n%v", seed, was, is)
			}
			for i, old := range was {
				// A hook that no install runs has no fault that a rendering shows, though it has one in a retry.
				unseen := old.Event == "pre-upgrade" && !slices.ContainsFunc(was, func(r run) bool { return r.Job == old.Job && r.Event == "pre-install" })
				switch {
				case !old.Lacks || unseen:
					if is[i] != old {
						t.Errorf("seed %d: %+v has become %+v", seed, old, is[i])
					}
				case is[i].Lacks || is[i].Job != old.Job:
					t.Errorf("seed %d: the faulty %+v has become %+v", seed, old, is[i])
				default:
					repaired++
				}
			}
		}
	}
	if repaired == 0 {
		t.Error("no chart had a fault")
	}
}

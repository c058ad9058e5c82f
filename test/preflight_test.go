package test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	admission "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// An edit replaces a text of testdata/bakery.yaml. With none to replace, it adds objects.
type edit struct{ old, now string }

var (
	newSelector  = edit{"shelf: front", "shelf: back"}
	headless     = edit{"ports: [{port: 80}]", "clusterIP: None, ports: [{port: 80}]"}
	newRole      = edit{"name: rel-baker}", "name: rel-miller}"}
	newRecipe    = edit{"flour: rye", "flour: spelt"}
	sharedClaim  = edit{"ReadWriteOnce", "ReadWriteMany"}
	renamedClaim = edit{"rel-pantry", "rel-larder"}
	lowLimit     = edit{"{memory: 4Mi}", "{memory: 4Mi}, limits: {memory: 2Mi}"}
	numberAsText = edit{"value: plain}", "value: 12}"}
	misspelt     = edit{"          env:", "          volumeMount: []\n          env:"}
	recreates    = edit{"  replicas: 1", "  replicas: 1\n  strategy: {type: Recreate}"}
	newLoaf      = edit{"value: plain}", "value: seeded}"}
	greedy       = edit{"{memory: 4Mi}", "{memory: 9Gi}"}
	onHost       = edit{"      terminationGrace", "      hostNetwork: true\n      terminationGrace"}
	needsToken   = edit{"          env:", "          envFrom: [{secretRef: {name: supplier} }]\n          env:"}
	escalates    = edit{"resources: [configmaps], verbs: [get]", "resources: [resourcequotas], verbs: [update]"}
	limits       = edit{"", "{apiVersion: v1, kind: LimitRange, metadata: {name: rel-limits}, spec: {limits: []} }"}
	sign         = edit{"", "{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-sign}, data: {text: open} }"}
	oldAPI       = edit{"", "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: rel-counter}, spec: {minAvailable: 1} }"}
	ownAccount   = edit{"      terminationGrace", "      serviceAccountName: rel-clerk\n      terminationGrace"}
	clerk        = edit{"", `{apiVersion: v1, kind: ServiceAccount, metadata: {name: rel-clerk} }
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: rel-clerk}, rules: [{apiGroups: [""], resources: [pods], verbs: [list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: rel-clerk}, roleRef: {kind: Role, name: rel-clerk}, subjects: [{kind: ServiceAccount, name: rel-clerk}]}`}
	annex = edit{"", "{apiVersion: v1, kind: Namespace, metadata: {name: rel-annex} }\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-queue, namespace: rel-annex} }"}
)

// withoutClaim is for what a claim with no volume would hold up: a wait, and a replace.
var withoutClaim = []edit{
	{"kind: PersistentVolumeClaim", "kind: ConfigMap"},
	{"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi} } }", ""},
}

func budget(memory string) edit {
	return edit{"", "{apiVersion: v1, kind: ResourceQuota, metadata: {name: rel-budget}, spec: {hard: {requests.memory: " + memory + "} } }"}
}

// loafCRD defines the kind Loaf with some fields, which are strings.
func loafCRD(fields ...string) string {
	return `# Helm 3.9 takes a file that starts with a brace for JSON.
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: loaves.rel-bakery.example}, spec: {
  group: rel-bakery.example, scope: Namespaced, names: {kind: Loaf, plural: loaves},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {` +
		strings.Join(fields, ": {type: string}, ") + ": {type: string} } } } } } }]} }\n"
}

func loaf(spec string) edit {
	return edit{"", "{apiVersion: rel-bakery.example/v1, kind: Loaf, metadata: {name: rel-loaf}, spec: {" + spec + "} }"}
}

func (r *release) useBakery(edits ...edit) {
	manifests := readFile(r, "testdata", "bakery.yaml")
	for _, e := range edits {
		if e.old == "" {
			manifests += "---\n" + e.now + "\n"
		} else {
			manifests = strings.ReplaceAll(manifests, e.old, e.now)
		}
	}
	r.useManifests(manifests)
}

// isRefused checks that a command stops with some words, and that nothing has happened.
func (r *release) isRefused(line string, parts ...string) string {
	r.Helper()
	state := func() string {
		return r.run("kubectl -n $REL get secrets,configmaps,jobs -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.uid} {.data.revision}{end}'") + r.statuses()
	}
	before := state()
	said := r.helmFails(line)
	if unmet := r.unmet(said, append(parts, "the cluster would refuse this", "!Error: ")); unmet != "" {
		r.Error(unmet)
	}
	equal(r, "the release after a refusal", state(), before)
	return said
}

// warns checks that a command succeeds with some words.
func (r *release) warns(line string, parts ...string) string {
	r.Helper()
	said := r.expect(0, r.command(line), "").stderr
	if unmet := r.unmet(said, parts); unmet != "" {
		r.Error(unmet)
	}
	return said
}

func (r *release) isSilent(line string) {
	r.Helper()
	r.warns(line, "!hookorder: ")
}

// asTeam binds a user to admin in the namespace, and returns Helm's flag for that user.
func (r *release) asTeam() string {
	r.run("kubectl -n $REL create rolebinding team --clusterrole admin --user team-$REL")
	r.run("until kubectl -n $REL auth can-i create deployments --as team-$REL; do sleep 0.2; done")
	return " --kube-as-user team-$REL"
}

// refuseByPolicy has the API server refuse what an expression does not allow of a ConfigMap, and waits until it refuses a probe.
func (r *release) refuseByPolicy(operations, allowed, probe string) {
	r.pipe(r.own(`---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: rel-inspector}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [`+operations+`], resources: [configmaps], resourceNames: [rel-sign]}]}
  validations: [{expression: "`+allowed+`", message: closed by the inspector}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: rel-inspector}, spec: {policyName: rel-inspector, validationActions: [Deny]} }
`), "kubectl create -f -; while kubectl -n $REL "+probe+" --dry-run=server; do sleep 0.3; done")
}

func onEachPreflight(t *testing.T, tests map[string]func(*release)) {
	t.Parallel()
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.early()
				test(r)
			})
		})
	}
}

func TestThePreflightStops(t *testing.T) {
	onEachPreflight(t, map[string]func(*release){
		"an invalid object": func(r *release) {
			r.useBakery(lowLimit)
			r.isRefused("install --atomic", "Deployment/rel-counter (chart/templates/all.yaml:", "less than or equal to memory limit")
			r.useBakery()
			r.helm("install")
			r.useBakery(numberAsText)
			r.isRefused("upgrade", "[invalid-object]", "env", "value", "!plain")
			r.useBakery(misspelt)
			if r.is("3.9") { // which refuses it by itself
				return
			} else if r.is("3") {
				r.warns("upgrade", "does not know, and drops", "containers[0].volumeMount")
				r.useBakery(recreates)
				r.isSilent("upgrade")
				return
			}
			r.isRefused("upgrade", "volumeMount")
			r.useBakery(recreates)
			r.isRefused("upgrade", "spec.strategy.rollingUpdate")
		},
		"a missing right": func(r *release) {
			team := r.asTeam()
			r.useBakery(limits, escalates)
			r.isRefused("install"+team, "may not", `resources: [limitranges], verbs: [get, list, watch, create, patch, delete]`, `Resources:["resourcequotas"]`)
			r.run(`kubectl -n $REL create role more --resource limitranges,resourcequotas --verb get,list,watch,create,update,patch,delete
				kubectl -n $REL create rolebinding more --role more --user team-$REL`)
			r.isSilent("install" + team)
			r.run("kubectl -n $REL delete rolebinding more")
			r.isRefused("uninstall"+team, "may not delete limitranges", "nothing is deleted")
		},
		"a policy": func(r *release) {
			r.useBakery(sign)
			r.helm("install")
			r.useBakery()
			r.helm("upgrade")
			r.refuseByPolicy("CREATE", "false", "create configmap $REL-sign")
			r.isRefused("rollback 1", "refuse this rollback", "admission policy rel-inspector", "closed by the inspector")
			r.run("kubectl delete validatingadmissionpolicybinding $REL-inspector; until kubectl -n $REL create configmap $REL-sign --dry-run=server; do sleep 0.3; done")
			r.isSilent("rollback 1")
		},
		"an edit by hand": func(r *release) {
			r.skipOn("3.9", "it has no --dry-run=server")
			r.useBakery()
			r.helm("install")
			r.run("kubectl -n $REL set env deployment/$REL-counter LOAF=burnt")
			forced := ""
			if r.is("4") {
				r.isRefused("upgrade", "env[LOAF].value, set by kubectl-set: burnt -> plain", "pass --force-conflicts")
				forced = " --force-conflicts"
			}
			r.warns("upgrade --dry-run=server"+forced, "would change Deployment/rel-counter, which restarts its pods and undoes an edit of", "!Service/")
			r.isSilent("upgrade" + forced)
		},
		"somebody else's objects": func(r *release) {
			r.skipOn("3.9", "it has no --take-ownership")
			r.useBakery()
			r.run("kubectl -n $REL create configmap $REL-oven --from-literal revision=mine; kubectl -n $REL create secret generic $REL-till")
			said := r.isRefused("install", "ConfigMap/rel-oven", "kubectl-create has written it", "Secret/rel-till")
			_, flags, _ := strings.Cut(said, "fix: pass ")
			flags, _, _ = strings.Cut(flags, ",")
			r.helm("install " + flags)
			contains(r, r.expect(1, "hookorder helm install other chart -n $REL", "").stderr, "belongs to the release "+r.name)
		},
		"an API that is not served": func(r *release) {
			r.useBakery(oldAPI)
			r.isRefused("install", "[removed-api]", "change it to policy/v1")
			r.useBakery(oldAPI, edit{"policy/v1beta1", "policy/v1"})
			r.isSilent("install")
		},
		"a record that is too large": func(r *release) {
			r.useBakery()
			r.write("chart/crds/loaves.yaml", r.own(loafCRD("flour")))
			var noise strings.Builder
			for range 60_000 {
				noise.WriteString(rand.Text())
			}
			r.write("chart/photo.jpg", noise.String())
			r.isRefused("install", "[record-too-large]", "photo.jpg: 1523 KiB", "already installed the chart's crds/")
			r.write("chart/.helmignore", "photo.jpg")
			r.isSilent("install")
		},
	})
}

func TestThePreflightWarns(t *testing.T) {
	onEachPreflight(t, map[string]func(*release){
		"of refused pods": func(r *release) {
			r.useBakery(budget("1Gi"))
			r.helm("install")
			r.run("until kubectl -n $REL get quota -o jsonpath='{..status.used}' | grep memory; do sleep 0.2; done")
			r.useBakery(budget("1Gi"), greedy, needsToken)
			r.warns("upgrade", "would get no new pod", "exceeded quota: rel-budget", "[missing-reference]", "Secret/supplier")
			r.run("kubectl -n $REL create secret generic supplier")
			r.useBakery(budget("30Gi"), greedy, needsToken, newLoaf)
			r.isSilent("upgrade")
			r.run("kubectl label namespace $REL pod-security.kubernetes.io/enforce=baseline")
			r.useBakery(budget("30Gi"), onHost)
			r.warns("upgrade", "violates PodSecurity")
		},
		"of lost data": func(r *release) {
			generated := edit{"open-sesame", `"{{ randAlphaNum 12 }}"`}
			r.useBakery(generated)
			r.helm("install")
			r.useBakery(generated, renamedClaim)
			r.early("--fail-on warning")
			said := r.helmFails("upgrade")
			contains(r, said, "[deletes-data]", "[regenerated-secret]", "as --fail-on asks")
			r.run(r.printed(said, "kubectl annotate"))
			r.useBakery(edit{"open-sesame", "a-fixed-value"}, renamedClaim)
			r.isSilent("upgrade")
			r.get("pvc/rel-pantry", ".kind")
		},
		"of a failed revision": func(r *release) {
			r.useBakery()
			r.helm("install")
			r.useBakery(edit{"value: plain}", "value: plain}\n            - {name: YEAST, value: dead}"}, newRecipe)
			r.early("--preflight=off")
			contains(r, r.helmFails("upgrade"), "Error: ")
			r.useBakery()
			r.early("--fail-on warning")
			if r.is("3") {
				r.run(r.printed(r.helmFails("upgrade"), "hookorder helm rollback"))
			}
			r.early()
			r.isSilent("upgrade")
			lacks(r, r.get("deployment/rel-counter", ".spec"), "YEAST")
			r.early("--fail-on warning --ignore immutable-field")
			said := r.helmFails("rollback 2")
			contains(r, said, "[failed-revision]", "which had failed")
			r.run(r.printed(said, "hookorder helm rollback"))
		},
		"of an old CRD": func(r *release) {
			r.useBakery(loaf("flour: rye"))
			r.write("chart/crds/loaves.yaml", r.own(loafCRD("flour")))
			r.isSilent("install")
			r.write("chart/crds/loaves.yaml", r.own(loafCRD("flour", "crust")))
			said := r.warns("upgrade", "[stale-crd]", "v1.spec.crust")
			r.run(r.printed(said, "helm show crds"))
			r.isSilent("upgrade")
		},
	})
}

func TestThePreflightIsSilentOnWhatTheDeployBrings(t *testing.T) {
	onEachPreflight(t, map[string]func(*release){
		"an account and its role": func(r *release) {
			team := r.asTeam()
			r.useBakery()
			r.isSilent("install" + team)
			r.useBakery(ownAccount, clerk)
			r.isSilent("upgrade" + team)
			r.isSilent("rollback 1" + team)
			r.isSilent("uninstall" + team)
		},
		"a namespace, and a field of a CRD": func(r *release) {
			r.useBakery(edit{"", loafCRD("flour")}, loaf("flour: rye"))
			r.helm("install")
			r.useBakery(edit{"", loafCRD("flour", "crust")}, loaf("flour: rye, crust: dark"), annex)
			lacks(r, r.try(r.command("upgrade"), "").stderr, "hookorder: warning", "would refuse") // Helm 4 may itself be faster than the new schema
		},
	})
}

func TestEveryGateGivesTheDeploysVerdict(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.skipOn("3.9", "it has no --dry-run=server")
		const gate = "hookorder check chart --live $REL -n $REL --preflight"
		r.useBakery()
		r.helm("install")
		r.run(gate)
		r.useBakery(newRecipe, renamedClaim)
		r.run("hookorder check chart --live $REL -n $REL")
		contains(r, r.expect(1, gate, "").stdout, "error  immutable-field", "data.flour", "rye -> spelt", "(chart/templates/all.yaml:", "warning  deletes-data")
		contains(r, r.expect(1, gate+" --format sarif", "").stdout, `"ruleId": "immutable-field"`)
		r.run(gate + " --ignore immutable-field")
		r.helm("upgrade --dry-run=server") // plain Helm's sends no object
		r.early("--report report.json")
		r.isRefused("upgrade --dry-run=server", "data.flour: rye -> spelt", r.own("would delete PersistentVolumeClaim/rel-pantry"))
		r.isRefused("upgrade", "data.flour: rye -> spelt")
		contains(r, readFile(r, r.home, "report.json"), `"rule": "immutable-field"`, `"stops": true`)
		r.write("config.yaml", "preflight: warn")
		r.early("--config config.yaml")
		contains(r, r.helmFails("upgrade"), "warning: ConfigMap/", "Error: UPGRADE FAILED")
		r.write("config.yaml", "preflight: off")
		lacks(r, r.helmFails("upgrade"), "[immutable-field]")
	})
}

func TestADeployGoesOnWithoutAnswers(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useBakery(withoutClaim...)
		r.early()
		r.helm("install")
		var status atomic.Int32
		r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
			switch {
			case !isDryRun(request) || status.Load() == http.StatusOK:
				server.ServeHTTP(w, request)
			case status.Load() == 0:
				panic(http.ErrAbortHandler)
			default:
				w.WriteHeader(int(status.Load()))
			}
		})
		for _, code := range []int32{0, http.StatusTooManyRequests, http.StatusServiceUnavailable} {
			status.Store(code)
			said := r.warns("upgrade --atomic --timeout 2m")
			equal(r, fmt.Sprint("warnings after the status ", code), strings.Count(said, "hookorder: "), map[int32]int{http.StatusServiceUnavailable: 1}[code])
		}
		status.Store(0)
		r.useBakery(newRecipe)
		contains(r, r.helmFails("upgrade"), "not checked beforehand: ")

		status.Store(http.StatusOK)
		r.useBakery(sign)
		r.denyDryRuns()
		r.warns("upgrade", "warning: ConfigMap/rel-sign", "no dry runs here")
		r.get("configmap/rel-sign", ".kind")
	})
}

// denyDryRuns registers a webhook on loopback that lets only real writes of ConfigMap/rel-sign pass.
func (r *release) denyDryRuns() {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var review admission.AdmissionReview
		_ = json.NewDecoder(request.Body).Decode(&review)
		review.Response = &admission.AdmissionResponse{UID: review.Request.UID, Allowed: !*review.Request.DryRun, Result: &metav1.Status{Message: "no dry runs here"}}
		_ = json.NewEncoder(w).Encode(review)
	}))
	r.Cleanup(server.Close)
	authority := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	r.pipe(r.own(`apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: rel-guard}
webhooks:
  - name: guard.bakery.example
    sideEffects: None
    admissionReviewVersions: [v1]
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: `+r.name+`}}
    matchConditions: [{name: sign, expression: "object.metadata.name == 'rel-sign'"}]
`)+fmt.Sprintf("    clientConfig: {url: %q, caBundle: %s}", server.URL, authority),
		"kubectl create -f -; while kubectl -n $REL create configmap $REL-sign --dry-run=server; do sleep 0.3; done")
}

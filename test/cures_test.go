package test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
)

// cureTests are for the fixes that get a deploy past a refusal, or a release out of a dead end.
func cureTests() map[string]func(*release) {
	return map[string]func(*release){
		"cure: a database grows":            databaseGrows,
		"cure: an install is retried":       installIsRetried,
		"cure: helmfile retries an install": helmfileRetriesInstall,
		"cure: an uninstall is called off":  uninstallIsCalledOff,
		"cure: objects are deleted by hand": objectsAreDeletedByHand,
	}
}

const replacesDatabase = "--fix immutable-field=StatefulSet/$REL-db"

// A database is a real PostgreSQL that has been scaled and restarted by hand, and a client that asks it each second.
type database struct {
	*release
	identities string
}

func startDatabase(r *release) database {
	pod, container := machine()
	bin := binDir(programs(r, "node-")[0])
	pod += "securityContext: {runAsUser: 1000},"
	set := workload("StatefulSet", "db", "", pod, container+"readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}", fmt.Sprintf(
		`%s/initdb -N -D /tmp/data -U app -A trust && echo host all all all trust >/tmp/data/pg_hba.conf && exec %[1]s/postgres -D /tmp/data -h '*' -k /tmp`, bin))
	r.useManifests(strings.Replace(set, "spec: {", `spec: {serviceName: "{{ .Values.service }}", podManagementPolicy: Parallel,
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [{metadata: {name: data, labels: {chart: "{{ .Values.label }}"} },
  spec: {storageClassName: "{{ .Values.class }}", accessModes: [ReadWriteOnce], resources: {requests: {storage: "{{ .Values.size }}Mi"} } } }], `, 1) +
		"---\n{apiVersion: v1, kind: Service, metadata: {name: rel-db}, spec: {selector: {app: db}, ports: [port: 5432]} }\n" +
		workload("Job", "migrate", "helm.sh/hook: pre-upgrade", "", "", "{{ .Values.migration }}"))
	r.write("chart/values.yaml", r.own("{service: rel-db, label: one, class: rel-disk, size: 1, migration: 'true'}"))
	storage := "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: rel-disk}, provisioner: x.example/none, allowVolumeExpansion: true}"
	for i := range 2 {
		storage += fmt.Sprintf(`
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: rel-%d}, spec: {storageClassName: rel-disk, capacity: {storage: 1Mi}, accessModes: [ReadWriteOnce], hostPath: {path: /run/rel-%[1]d} } }`, i)
	}
	r.pipe(r.own("---\n"+storage), "kubectl create -f -")
	r.helm("install")
	r.run(`kubectl -n $REL scale statefulset/$REL-db --replicas 2; kubectl -n $REL rollout restart statefulset/$REL-db
		kubectl -n $REL rollout status statefulset/$REL-db --timeout 8m`)
	// By the Service's address, since the DNS server of a busy node drops a query now and then.
	ask := fmt.Sprintf("%s/psql -h %s -U app postgres -Atc 'select 42'", bin, r.get("service/rel-db", ".spec.clusterIP"))
	r.pipe(r.own(workload("Deployment", "client", "", pod, container, "until "+ask+" 2>/dev/null; do sleep 1; done; while sleep 1; do "+ask+"; done")), "kubectl -n $REL create -f -")
	r.run("until kubectl -n $REL logs deployment/$REL-client | grep 42; do sleep 1; done")
	db := database{release: r}
	db.identities = db.podsAndClaims()
	return db
}

func (db database) podsAndClaims() string {
	return db.run(`kubectl -n $REL get pods,pvc -l app=db -o jsonpath='{range .items[*]}{.metadata.name} {.metadata.uid} {.metadata.deletionTimestamp} {..restartCount}{"\n"}{end}'`)
}

// isWhole checks the sizes of the template and of the claims, and that nothing has been lost or interrupted.
func (db database) isWhole(template, claims int) {
	db.Helper()
	equal(db, "pods and claims", db.podsAndClaims(), db.identities)
	equal(db, "the set", db.get("statefulset/rel-db", ".spec.replicas} {..requests.storage"), fmt.Sprintf("2 %dMi", template))
	equal(db, "the claims", db.get("pvc", "..spec.resources.requests.storage"), fmt.Sprintf("%dMi %[1]dMi", claims))
	equal(db, "what the client has got but answers", strings.ReplaceAll(db.run("kubectl -n $REL logs deployment/$REL-client"), "42\n", ""), "")
	lacks(db, db.run("kubectl -n $REL get secrets"), "replacement")
}

func databaseGrows(r *release) {
	db := startDatabase(r)
	said := r.isRefused("upgrade --set size=2", "volumeClaimTemplates[data].spec.resources.requests.storage: 1Mi -> 2Mi")
	r.prefix = strings.TrimSuffix(r.printed(said, "hookorder --fix"), "helm ...")
	if !r.is("3.9") { // which has no --dry-run=server
		r.warns("upgrade --set size=2 --dry-run=server", "would replace StatefulSet/rel-db", "would grow PersistentVolumeClaim/data-rel-db-1 to 2Mi")
	}
	db.isWhole(1, 1)
	r.warns("upgrade --set size=2 --wait", "replaced StatefulSet/rel-db")
	db.isWhole(2, 2)
	r.warns("upgrade --set size=2,label=two,service=peers --atomic", "keep their old DNS names")
	db.isWhole(2, 2)
	r.helm("rollback 1")
	db.isWhole(1, 2)

	r.helmFails("upgrade --set size=3,migration=false --atomic --cleanup-on-fail")
	equal(r, "revisions", r.statuses(), "superseded superseded superseded superseded failed deployed")
	db.isWhole(1, 3)
	r.helmFails("upgrade --set size=4,migration=false --cleanup-on-fail")
	db.isWhole(4, 4)

	r.run("kubectl patch storageclass $REL-disk -p 'allowVolumeExpansion: false'")
	contains(r, r.helmFails("upgrade --set size=5"), "cannot grow", "Nothing has been written")
	r.prefix = ""
	r.helm("upgrade --set size=4") // the release is plain Helm's as before
	db.isWhole(4, 4)
}

// Each write of a replacement fails, or is hookorder's last, before and after the API server has it.
func replacementIsInterrupted(r *release) {
	const writes = 7 // the Secret, the delete, the create, the managers, two claims, and the Secret again
	db := startDatabase(r)
	var left atomic.Int32
	var isStored, kills atomic.Bool
	r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		isWrite := request.Method != http.MethodGet && !isDryRun(request) && !strings.Contains(request.URL.Path, "/leases")
		if !isWrite || left.Add(-1) != 0 {
			server.ServeHTTP(w, request)
			return
		}
		if isStored.Load() {
			server.ServeHTTP(httptest.NewRecorder(), request)
		}
		if pid, err := strconv.Atoi(strings.TrimSpace(readFile(r, r.home, "pid"))); err == nil && kills.Load() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		w.WriteHeader(http.StatusForbidden)
	})
	size := 1
	for round := range int32(4 * writes) {
		size++
		left.Store(1 + round/4)
		isStored.Store(round%2 == 1)
		kills.Store(round%4 >= 2)
		upgrade := fmt.Sprint("upgrade --no-hooks --set size=", size)
		r.early(replacesDatabase)
		r.try("echo $$ >pid; exec "+r.command(upgrade), "")
		if left.Load() > 0 {
			r.Fatalf("round %d: there are fewer writes", round)
		}
		if round == 4*2 { // it has been deleted, and not created
			r.whySays("StatefulSet/rel-db is being replaced", "!rollback")
		}
		if isSaved := round >= 4 || isStored.Load(); isSaved {
			r.early()
		}
		r.helm(upgrade)
		db.isWhole(size, size)
	}
}

// useSeededChart has an install hook that fails unless a value says otherwise.
func (r *release) useSeededChart() {
	r.useManifests(`{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-settings}, data: {owner: "{{ .Values.owner }}", size: "{{ .Values.size }}"} }
` + workload("Job", "seed", "helm.sh/hook: pre-install", "", "", "{{ .Values.seed }}") +
		workload("Job", "greet", "helm.sh/hook: post-install", "", "", "{{ .Values.greet }}"))
	r.write("chart/values.yaml", "{seed: 'false', greet: echo}")
}

func installIsRetried(r *release) {
	r.useSeededChart()
	r.early("--fix failed-install")
	r.helmFails("upgrade --install --set owner=ann")
	// It gets past the objects, and an install's --atomic would then remove them.
	said := r.helmFails("upgrade --install --reuse-values --set seed=echo,greet=false --atomic --cleanup-on-fail --history-max 1")
	contains(r, said, "runs as an install")
	uid := r.get("configmap/rel-settings", ".metadata.uid")
	r.warns("upgrade --install --reuse-values --set greet=echo,size=10000000", "runs as an install", "!skips")
	equal(r, "the settings", r.get("configmap/rel-settings", ".metadata.uid} {.data.owner} {.data.size"), uid+" ann 10000000")
	equal(r, "revisions", r.statuses(), "failed failed deployed")

	seed := r.get("job/rel-seed", ".metadata.uid")
	r.warns("upgrade --install --reuse-values", "!runs as an install")
	equal(r, "the hook's Job", r.get("job/rel-seed", ".metadata.uid"), seed)
}

func helmfileRetriesInstall(r *release) {
	r.skipOn("3.9", "helmfile needs a newer Helm")
	r.skipOn("4.1", "helmfile does not work with this Helm")
	r.useSeededChart()
	r.linkAsHelm()
	r.write("config.yaml", "fix: [failed-install]")
	r.write("helmfile.yaml", fmt.Sprintf("helmBinary: hookorder-helm\nreleases: [{name: %s, namespace: %[1]s, chart: ./chart}]\n", r.name))
	r.expect(1, "HOOKORDER_CONFIG=config.yaml helmfile sync", "")
	r.run("HOOKORDER_CONFIG=config.yaml helmfile sync --set seed=echo")
	equal(r, "the hooks that have succeeded", r.get("jobs", "..status.succeeded"), "1 1")
}

func uninstallIsCalledOff(r *release) {
	r.useManifests(settings + "---\n{apiVersion: v1, kind: Secret, metadata: {name: rel-token} }\n" + workload("Job", "drain", "helm.sh/hook: pre-delete", "", "", idle))
	r.helm("install")
	uid := r.get("configmap/rel-settings", ".metadata.uid")
	r.helmFails("uninstall --timeout 2s")
	r.early("--fix pending-release")
	r.warns("upgrade --install", "as deployed, since its uninstall was cut short", "has deleted none")

	r.run("! helm uninstall $REL -n $REL --timeout 2s; kubectl -n $REL delete secret $REL-token")
	unlock := r.printed(r.helmFails("upgrade --install"), "hookorder unlock")
	contains(r, r.expect(0, unlock, "").stderr, r.own("has deleted Secret/rel-token"))
	r.run("helm upgrade $REL chart -n $REL")
	r.get("secret/rel-token", ".kind")
	equal(r, "the ConfigMap", r.get("configmap/rel-settings", ".metadata.uid"), uid)
}

func objectsAreDeletedByHand(r *release) {
	const mayRead = "kubectl -n $REL auth can-i get configmaps --as apprentice"
	r.useBakery()
	r.helm("install")
	r.run("kubectl -n $REL rollout status deployment/$REL-counter; " + mayRead)
	edits := []edit{newSelector, headless, newRole, newRecipe}
	r.useBakery(append(edits, sharedClaim)...)
	said := r.isRefused("upgrade", "matchLabels.shelf: front -> back", "-> None", "roleRef.name", "rye -> spelt", "ReadWriteOnce -> ReadWriteMany",
		"its pods stop", "nothing reaches it", "lack those rights", "!delete persistentvolumeclaim")

	r.run(r.printed(said, "kubectl delete configmap"))
	r.run(r.printed(said, "kubectl delete rolebinding") + "; while " + mayRead + "; do sleep 0.2; done")
	r.run(r.printed(said, "kubectl delete service") + "; while kubectl -n $REL get endpointslices -o name | grep counter; do sleep 0.2; done")
	equal(r, "the pod so far", r.get("pods", "..status.phase"), "Running")
	r.run(r.printed(said, "kubectl delete deployment") + "; while kubectl -n $REL get pods -o name | grep counter; do sleep 0.2; done")

	r.useBakery(edits...)
	r.isSilent("upgrade")
	r.run("kubectl -n $REL rollout status deployment/$REL-counter; " + mayRead)
	equal(r, "the Service's address", r.get("service/rel-counter", ".spec.clusterIP"), "None")
}

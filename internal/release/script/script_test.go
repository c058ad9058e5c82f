package script

import (
	"strings"
	"testing"
)

func TestWhatAScriptLacksWithNoRights(t *testing.T) {
	for script, want := range map[string]string{
		"kubectl get pods":                         "list pods",
		"kubectl get pod/a svc/b -ojson":           "get pods, get services",
		"kubectl get pods -w":                      "list watch pods",
		"kubectl delete jobs,cm -l a=b":            "list delete jobs, list delete configmaps",
		"kubectl rollout restart deploy/a":         "get patch deployments",
		"kubectl rollout status deploy a":          "get list watch deployments",
		`kubectl wait --for=delete "job/$JOB"`:     "get list watch jobs",
		"kubectl scale sts a --replicas 0":         "patch statefulsets/scale, get statefulsets",
		"kubectl exec a -- rm -rf /cache":          "create pods/exec, get pods",
		"kubectl apply -f x":                       "",
		"kubectl get pods --as other":              "",
		"kubectl get $KIND a":                      "",
		"# cd && kubectl get pods":                 "",
		`echo "a; kubectl get pods"`:               "",
		"cat <<END\nkubectl get pods\nEND":         "",
		"A=$(kubectl get secret a | base64 -d)":    "get secrets",
		"kubectl get pods || true; kubectl get ns": "list namespaces",
		"kubectl get pods || exit 1":               "list pods",
		"[ -n \"$A\" ] && kubectl get pods":        "",

		"if a; then kubectl get pods; fi; kubectl get ns":           "list namespaces",
		"if a; then exit 0; fi; kubectl get ns":                     "",
		"until kubectl get job a; do sleep 1; done":                 "get jobs",
		"while kubectl get job a; do sleep 1; done":                 "",
		"for a in b c; do kubectl delete cm $a; done":               "delete configmaps",
		"for a in $(kubectl get cm); do kubectl delete cm $a; done": "list configmaps",
		"f() { kubectl get pods; f; }; g() { kubectl get ns; }; f":  "list pods",
		"kubectl config use-context a; kubectl get pods":            "",
		"kubectl get pods; if":                                      "",
	} {
		var got []string
		for _, line := range scriptLines(script) {
			for _, call := range parse(line) {
				got = append(got, strings.Join(append(call.Lacks(func(int) bool { return false }), call.Resource), " "))
			}
		}
		if got := strings.Join(got, ", "); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}

package postrender

import (
	"fmt"
	"strings"
)

// This file writes small releases for the tables of other tests.

var versions = map[string]string{
	"Role": "rbac.authorization.k8s.io/v1", "ClusterRole": "rbac.authorization.k8s.io/v1",
	"RoleBinding": "rbac.authorization.k8s.io/v1", "ClusterRoleBinding": "rbac.authorization.k8s.io/v1",
	"Job": "batch/v1", "Deployment": "apps/v1", "StatefulSet": "apps/v1",
	"Module": "kmm.sigs.x-k8s.io/v1beta1", "ManifestWork": "work.open-cluster-management.io/v1",
}

// A doc is a document.
type doc string

// obj takes Kind/name, and the lines of the body.
func obj(id string, body ...string) doc {
	kind, name, _ := strings.Cut(id, "/")
	version, ok := versions[kind]
	if !ok {
		version = "v1"
	}
	return doc(fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n  annotations:\n%s", version, kind, name, strings.Join(append(body, ""), "\n")))
}

// pod takes a workload's Kind/name, and the entries of its pod spec.
func pod(id, spec string) doc { return obj(id, "spec: {template: {spec: {"+spec+"}}}") }

// bind takes a binding's and a role's Kind/name, and the entries of each subject.
func bind(id, role string, subjects ...string) doc {
	kind, name, _ := strings.Cut(role, "/")
	return obj(id, "roleRef: {kind: "+kind+", name: "+name+"}", "subjects: [{"+strings.Join(subjects, "}, {")+"}]")
}

func (d doc) with(annotation string) doc {
	return doc(strings.Replace(string(d), "  annotations:\n", "  annotations:\n    "+annotation+"\n", 1))
}

func (d doc) meta(entry string) doc {
	return doc(strings.Replace(string(d), "metadata:\n", "metadata:\n  "+entry+"\n", 1))
}

func (d doc) at(events string) doc { return d.with("helm.sh/hook: " + events) }

func (d doc) weight(n int) doc { return d.with(fmt.Sprintf(`helm.sh/hook-weight: "%d"`, n)) }

const (
	asA        = "serviceAccountName: a"
	subjectA   = "kind: ServiceAccount, name: a"
	readsS     = "volumes: [secret: {secretName: s}]"
	skip       = `hookorder/skip: "true"`
	keep       = "helm.sh/resource-policy: keep"
	controller = "rules: [{apiGroups: [x.io], resources: [things], verbs: [watch, update]}, {apiGroups: [apps], resources: [deployments], verbs: [create]}"
)

var (
	accountA = obj("ServiceAccount/a")
	secretS  = obj("Secret/s")
	roleR    = obj("Role/r")
	bindingB = bind("RoleBinding/b", "Role/r", subjectA)
	earlyJob = pod("Job/j", asA).at("pre-install")
	appA     = pod("Deployment/d", asA)
)

package test

import (
	"fmt"
	"strings"
	"testing"
)

// withAll is [with] at --scope all. Of the tested Helms, only 4.1 must be told so.
func (r *release) withAll() string {
	if r.is("4.1") {
		return with + " --post-renderer-args=--scope=all"
	}
	return with
}

func TestRolesThenBindingsThenAccountsThenWorkloads(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.helm("install" + r.withAll())
		r.createdInOrder()
		for name, object := range r.live() {
			lacks(r, fmt.Sprint(name, object.GetAnnotations()), "helm.sh/hook", "hookorder/", "helm-diff/")
		}
		r.uninstall()
	})
}

func TestHelmAloneCreatesAccountsBeforeTheirRights(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.helm("install --set migration.enabled=false")
		inOrder(r, r.created(), "ServiceAccount/", "Role/", "RoleBinding/")
	})
}

func TestAccountsFirst(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.write("wrapper", "#!/bin/sh\nhookorder --order accounts-first\n")
		flags := " --post-renderer ./wrapper" // Helm 3.9 passes no arguments
		if !r.is("3") {
			flags = with + " --post-renderer-args=--order=accounts-first"
		}
		r.helm("install --set migration.enabled=false" + flags)
		inOrder(r, r.created(), "ServiceAccount/", "Role/", "RoleBinding/", "Deployment/")
		r.uninstall()
	})
}

// manyAccounts is a release of n accounts, each with a role and a binding, and one Deployment.
func manyAccounts(n int) string {
	var out strings.Builder
	for i := range n {
		fmt.Fprintf(&out, `---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: rel-%[1]d
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: rel-%[1]d
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: rel-%[1]d
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rel-%[1]d}
subjects:
  - {kind: ServiceAccount, name: rel-%[1]d}
`, i)
	}
	return out.String() + `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rel-app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
    spec:
      serviceAccountName: rel-0
      containers:
        - {name: app, image: registry.example/app:1}
`
}

func TestCopiesInAListKeepOrderAndLifecycle(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useManifests(manyAccounts(12))
		r.helm("install" + r.withAll())
		contains(r, r.run("helm get hooks $REL -n $REL"), "kind: List")
		r.createdInOrder()
		before := r.identities()
		for _, line := range []string{"upgrade" + with, "upgrade", "rollback 1"} {
			r.helm(line)
			equal(r, "identities after "+line, r.identities(), before)
		}
		r.uninstall()
	})
}

// The API server accepts all of these, and Helm's own validation of a List none.
func TestWhatOnlyTheAPIServerAcceptsIsCopiedInOrder(t *testing.T) {
	for name, edit := range map[string][2]string{
		"no apiGroup":     {"apiGroup: rbac.authorization.k8s.io, ", ""},
		"null apiGroup":   {"apiGroup: rbac.authorization.k8s.io, ", "apiGroup: ~, "},
		"null in a list":  {`apiGroups: [""]`, "apiGroups: [null]"},
		"null label":      {"kind: Role\nmetadata:\n", "kind: Role\nmetadata:\n  labels:\n    team:\n"},
		"null annotation": {"kind: ServiceAccount\nmetadata:\n", "kind: ServiceAccount\nmetadata:\n  annotations:\n    role-arn:\n"},
	} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "4", func(r *release) {
				r.useManifests(strings.Replace(manyAccounts(12), edit[0], edit[1], 2))
				r.helm("install" + r.withAll())
				contains(r, r.run("helm get hooks $REL -n $REL"), "kind: List")
				r.createdInOrder()
				r.uninstall()
			})
		})
	}
}

// An installer who is only admin of the namespace may not bind a role that is missing.
func TestNamespaceAdminCanInstall(t *testing.T) {
	for _, accounts := range []int{1, 4} {
		t.Run(fmt.Sprint(accounts), func(t *testing.T) {
			onHelm(t, "", func(r *release) {
				r.useManifests(manyAccounts(accounts))
				r.run("kubectl -n $REL create rolebinding team --clusterrole admin --user team")
				r.env = append(r.env, "HELM_KUBEASUSER=team")
				r.helm("install" + r.withAll())
				r.createdInOrder()
				r.uninstall()
			})
		})
	}
}

func TestEmptyRelease(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useManifests("{{- if false }}nothing{{ end }}")
		r.helm("install" + with)
		r.uninstall()
	})
}

func crd(group, kind, plural, scope string) string {
	return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: %[3]s.%[1]s
spec:
  group: %[1]s
  scope: %[4]s
  names: {kind: %[2]s, plural: %[3]s}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, description: '{{ x }}', x-kubernetes-preserve-unknown-fields: true}
`, group, kind, plural, scope)
}

// define makes the cluster serve a custom resource.
func (r *release) define(definition string) {
	r.Helper()
	r.write("crd.yaml", definition)
	eventually(r, func() string { // another test may be at it too
		return r.try("kubectl apply --server-side -f crd.yaml && kubectl wait --for condition=Established -f crd.yaml", "").stderr
	})
	r.env = append(r.env, "KUBECACHEDIR="+r.TempDir())
}

func TestConstraintsComeBeforeTheWorkload(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.define(crd("security.openshift.io", "SecurityContextConstraints", "securitycontextconstraints", "Cluster"))
		r.useCase("scc-after-workload")
		r.helm("install" + r.withAll())
		inOrder(r, r.created(), "securitycontextconstraints/", "Role/", "RoleBinding/", "ServiceAccount/", "DaemonSet/")
		r.uninstall()
		lacks(r, r.run("kubectl get securitycontextconstraints"), r.name)
	})
}

func TestConstraintThatNamesAHooksAccountComesFirst(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.define(crd("security.openshift.io", "SecurityContextConstraints", "securitycontextconstraints", "Cluster"))
		r.useCase("reports/hook-needs-scc")
		r.helm("install" + with)
		inOrder(r, r.created(), "securitycontextconstraints/", "Job/", "DaemonSet/")
		r.uninstall()
		lacks(r, r.run("kubectl get securitycontextconstraints"), r.name)
	})
}

package test

import (
	"strings"
	"testing"

	"github.com/hookorder/hookorder/test/fixture"
)

// These tests meet what docs/limits.md and docs/hanging.md describe, and take the way out that they give.

const (
	finishingPod = "restartPolicy: Never, containers: [{name: c, image: i}]"
	noFlowHooks  = "it takes a hook in flow style for JSON"
)

func TestRollbackWithoutHooks(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.skipOn("3.9", noFlowHooks)
		r.early()
		r.useManifests(fixture.Expand("ServiceAccount/rel-a\nJob/rel-j [hook: pre-rollback] pod: {serviceAccountName: rel-a, " + finishingPod + "}"))
		r.helm("install")
		r.useManifests(fixture.Expand("ConfigMap/rel-c"))
		r.helm("upgrade")
		r.timesOut("rollback 1", "error looking up service account")
		r.helm("rollback 1 --no-hooks")
		equal(r, "the account is back", r.live()["ServiceAccount/a"] != nil, true)
	})
}

func TestCopiesThatOutgrowHelmsRecord(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useManifests(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: rel-large},
  rules: [{apiGroups: [""], resources: [pods], verbs: [get], resourceNames: ["{{ randBytes 450000 }}"]}]}`)
		contains(r, r.helmFails("install"+with+" --post-renderer-args=--scope=all"), "is invalid: data: Too long")
		r.helm("install" + with)
		r.uninstall()
	})
}

func TestQuotesKeepFinalNewlines(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.useManifests("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rel-c}\ndata:\n  text: {{ toJson \"a\\n\\n\" }}\n")
		r.helm("install" + with)
		equal(r, "the text", r.run("kubectl -n $REL get configmap $REL-c -o jsonpath={.data.text}"), "a\n\n")
	})
}

func TestAFailedHookJobIsDeletedByHand(t *testing.T) {
	onHelm(t, "", func(r *release) {
		r.skipOn("3.9", noFlowHooks)
		job := fixture.Expand(`ConfigMap/rel-c
Job/rel-j [hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: hook-succeeded] spec: {backoffLimit: 0, template: {spec: {` + finishingPod + `}}}`)
		r.useManifests(strings.Replace(job, "image: i", "image: fail", 1))
		r.helmFails("install --timeout 20s") // Helm 4.0.0 waits out a failed Job
		r.useManifests(job)
		if r.is("3") { // Helm 4 applies it to the old one, and is refused the new image
			contains(r, r.helmFails("upgrade"), `jobs.batch "`+r.name+`-j" already exists`)
		} else {
			contains(r, r.helmFails("upgrade"), "field is immutable")
		}
		r.run("kubectl -n $REL delete job $REL-j")
		r.helm("upgrade")
	})
}

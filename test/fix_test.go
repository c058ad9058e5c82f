package test

import (
	"strings"
	"testing"
)

func fix(name string) string { return with + " --post-renderer-args=--fix=" + name }

// may asks the API server about the rights of an account of the release.
func (r *release) may(account, action string) bool {
	r.Helper()
	o := r.try("kubectl -n $REL auth can-i --as system:serviceaccount:$REL:"+r.own(account)+" "+action, "")
	if o.stdout != "yes\n" && o.stdout != "no\n" {
		r.Fatal(o)
	}
	return o.status == 0
}

func TestFixSubjectNamespace(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useCase("binding-wrong-namespace")
		r.helm("install" + with)
		equal(r, "may list nodes without the fix", r.may("rel-osprey", "list nodes"), false)
		r.helm("upgrade" + fix("subject-namespace"))
		equal(r, "may list nodes with the fix", r.may("rel-osprey", "list nodes"), true)
		r.uninstall()
	})
}

const ownedDeployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: owned
  ownerReferences:
    - {apiVersion: shop.example/v1, kind: Storefront, name: main, uid: "1", blockOwnerDeletion: true}
spec:
  selector: {matchLabels: {app: owned}}
  template:
    metadata: {labels: {app: owned}}
    spec: {containers: [{name: app, image: registry.example/app:1}]}
`

func TestFixFinalizers(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.define(crd("shop.example", "Storefront", "storefronts", "Namespaced"))
		const create = "kubectl -n $REL create --as system:serviceaccount:$REL:$REL-shop -f -"
		const fault = " --set migration.enabled=false,faults.missingFinalizers=true"
		r.helm("install" + with + fault)
		eventually(r, func() string { // the admission plugin learns of new resources every 30 seconds
			o := r.expect(1, create, ownedDeployment)
			if strings.Contains(o.stderr, "you can't set finalizers on") {
				return ""
			}
			return o.stderr
		})
		r.helm("upgrade" + fix("finalizers=storefronts.shop.example") + fault)
		r.pipe(ownedDeployment, create)
		equal(r, "may delete storefronts", r.may("rel-shop", "delete storefronts.shop.example"), false)
	})
}

func TestFixDefaultAccount(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.useManifests(readFile(r, "testdata", "default-account.yaml"))
		r.installAndUpgrade(fix("default-account"), "ServiceAccount/web", "ServiceAccount/warm")
		inOrder(r, r.created(), "Role/read-hook-", "RoleBinding/read-hook-", "ServiceAccount/warm", "Job/", "ServiceAccount/web", "Deployment/")
		run := r.ran("warm", 1)[0]
		equal(r, "the Job's account", run.Account.Name, r.name+"-warm")
		equal(r, "the Job has the rights of default", run.May("get", "configmaps"), true)
		const rights = "kubectl -n $REL auth can-i --list --as system:serviceaccount:$REL:"
		equal(r, "the Deployment's rights", r.run(rights+"$REL-web"), r.run(rights+"default"))
		equal(r, "the Deployment's account and token",
			r.run("kubectl -n $REL get deploy $REL-web -o jsonpath='{..serviceAccountName} {..automountServiceAccountToken}'"), r.name+"-web false")
		r.uninstall()
	})
}

func TestFixFreshConfig(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		second := readCase(r, "upgrade-new-secret-key")
		r.useManifests(withoutNewKey(r))
		r.helm("install")
		uid := r.live()["Secret/harbour-links"].GetUID()

		r.useManifests(second)
		r.timesOut("upgrade"+with, `no key "queue-url"`)
		r.helm("upgrade" + fix("fresh-config"))
		equal(r, "the Job's queue", r.ran("harbour-drain", 1)[0].Env["QUEUE_URL"], "queue.example:5672")
		r.holds("Secret/harbour-links", "Deployment/harbour")
		r.helm("upgrade")
		equal(r, "the Secret's UID", r.live()["Secret/harbour-links"].GetUID(), uid)
		r.uninstall()
	})
}

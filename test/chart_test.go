package test

import (
	"fmt"
	"strings"
	"testing"
)

// freeze renders the release's chart through `hookorder chart`, and goes on with the result.
func (r *release) freeze() {
	r.Helper()
	r.run(r.command("template --include-crds") + " | hookorder chart frozen")
	r.chart = "frozen"
}

func TestChartRunsRepairedHooksOnHelm3(t *testing.T) {
	t.Parallel()
	t.Run("the post-renderer alone cannot", func(t *testing.T) {
		onHelm(t, "3", func(r *release) {
			r.useCase("sa-shared-with-app")
			r.timesOut("install"+with, `-ledger" not found`)
		})
	})
	t.Run("sa-shared-with-app", func(t *testing.T) {
		onHelm(t, "3", func(r *release) {
			r.useCase("sa-shared-with-app")
			r.freeze()
			r.installAndUpgrade("", "ServiceAccount/ledger")
			r.ran("ledger-schema", 2)
			r.uninstall()
		})
	})
	t.Run("post-delete-loses-rbac", func(t *testing.T) {
		onHelm(t, "3", func(r *release) {
			r.useCase("post-delete-loses-rbac")
			r.freeze()
			r.installAndUpgrade("", "ServiceAccount/willow")
			r.uninstall()
			equal(r, "may delete leases", r.ran("willow-tidy", 1)[0].May("delete", "leases"), true)
		})
	})
}

func TestChartKeepsTextAndCRDs(t *testing.T) {
	onHelm(t, "3", func(r *release) {
		const text = `{{ fail "evaluated" }} {{{ x }}} {{- /* y */ -}}`
		r.useManifests("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: rel-text}\ndata:\n  text: {{ .Files.Get \"text\" | quote }}\n")
		r.write("chart/text", text)
		r.write("chart/crds/all.yaml", crd(r.name+".example", "Widget", "widgets", "Namespaced"))
		r.freeze()
		contains(r, r.run("cat frozen/crds/*"), "kind: CustomResourceDefinition", "'{{ x }}'")
		r.helm("install")
		equal(r, "the text", r.run("kubectl -n $REL get configmap $REL-text -o jsonpath={.data.text}"), text)
		r.run("kubectl get crd widgets.$REL.example")
	})
}

func TestChartFolder(t *testing.T) {
	u := newUser(t)
	first, second := readCase(t, "envfrom-config"), readCase(t, "sa-shared-with-app")
	contains(t, u.expect(0, "hookorder chart out", first).stderr, "Generated passwords")
	equal(t, "what others can read", u.run("find out -perm -004 -o -perm -040"), "")

	lacks(t, u.expect(0, "hookorder chart out/", second).stderr, "passwords")
	written := u.run("ls -A . out/templates; cat out/templates/*")
	lacks(t, written, "orchard", ".hookorder-")

	for _, bad := range []string{"", first + "---\nkind: [\n", strings.Replace(first, "store.example", "<no value>", 1)} {
		u.expect(2, "hookorder chart out", bad)
		equal(t, "the chart after bad input", u.run("ls -A . out/templates; cat out/templates/*"), written)
	}

	u.write("out/templates/mine.yaml", "mine")
	u.write("other/Chart.yaml", "name: mine")
	u.write("file", "mine")
	for _, dir := range []string{"out", "other", "file", "."} {
		contains(t, u.expect(2, "hookorder chart "+dir, first).stderr, "will not replace")
	}
	equal(t, "the user's files", u.run("cat out/templates/mine.yaml other/Chart.yaml file"), "minename: minemine")
}

func TestStaticChartCopiesOnlyWhatIsAbsent(t *testing.T) {
	t.Parallel()
	t.Run("an adopted Secret", func(t *testing.T) {
		onHelm(t, "", func(r *release) {
			r.skipOn("3.9", "this Helm has no --take-ownership")
			r.skipOn("4.0.0", cannotAdopt)
			r.useCase("harm/adopted-secret")
			r.freeze()
			r.run(createSecret)
			equal(r, "the Secret", r.survives("Secret/s", func() { r.helm("install --take-ownership") }), "Secret/s survives")
		})
	})
	t.Run("a retry", func(t *testing.T) {
		onHelm(t, "3.19", func(r *release) {
			for status, values := range []string{"", failingImage} {
				r.run("helm template $REL charts/testchart -n $REL" + earlyMigration + values + " | hookorder chart frozen" + fmt.Sprint(status))
			}
			r.expect(1, "helm install $REL frozen1 -n $REL", "")
			r.run("helm upgrade --install $REL frozen0 -n $REL")
			r.uninstall()
		})
	})
	t.Run("an account that is new in an upgrade", func(t *testing.T) {
		onHelm(t, "3", func(r *release) {
			r.useCase("reports/account-new-in-upgrade.v1")
			r.helm("install")
			r.useCase("reports/account-new-in-upgrade.v2")
			r.freeze()
			r.helm("upgrade")
			before := r.identities()
			r.helm("upgrade")
			equal(r, "identities", r.identities(), before)
			equal(r, "may list Jobs", r.ran("marten-shift", 2)[0].May("list", "jobs"), true)
			r.uninstall()
		})
	})
}

// The manual's recipe must render what Helm itself would: with the cluster's
// capabilities, as an upgrade, and with the values that the chart looks up.
func TestRecipeForAStaticChartKeepsALiveRelease(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.useManifests(`{{- $live := lookup "v1" "Secret" .Release.Namespace "rel-s" }}
{{- if .Capabilities.APIVersions.Has "networking.k8s.io/v1/IngressClass" }}
apiVersion: v1
kind: Secret
metadata: {name: rel-s}
data: {key: {{ dig "data" "key" (randAlpha 8 | b64enc) $live }}}
{{- end }}
{{- if .Release.IsInstall }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-first, annotations: {helm.sh/hook: pre-upgrade}}}
{{- end }}
`)
		r.helm("install")
		before := r.identities()
		recipe := blocks(readFile(r, root, "docs", "terraform-and-flux.md"), "sh")[0]
		r.run(strings.NewReplacer("charts/testchart", "chart", "shop-static", "$REL", "shop", "$REL").Replace(recipe))
		equal(r, "identities", r.identities(), before)
	})
}

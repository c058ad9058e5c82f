package test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// findingsOf returns those of a rule, with their cures as data.
func (u *user) findingsOf(manifests, rule, target string) []engine.Finding {
	u.Helper()
	result, err := engine.Check(engine.Options{Namespace: "demo", Target: target}, strings.NewReader(manifests))
	must(u, err)
	return slices.DeleteFunc(result.Findings, func(f engine.Finding) bool {
		return f.Rule != rule || (f.Severity == check.Note && rule == "leftover-hook")
	})
}

// follow makes the edits that the findings of a rule give, as a chart's
// author would, and checks that the findings are gone.
func (u *user) follow(manifests, rule, target string) string {
	u.Helper()
	var objects []*unstructured.Unstructured
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		if o := (&unstructured.Unstructured{}); yaml.Unmarshal([]byte(document), o) == nil && o.GetKind() != "" {
			objects = append(objects, o)
		}
	}
	find := func(id manifest.ID) *unstructured.Unstructured {
		return objects[slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == id.Kind && o.GetName() == id.Name })]
	}
	var steps []cure.Action
	seen := map[*cure.Cure]bool{}
	for _, f := range u.findingsOf(manifests, rule, target) {
		if !seen[f.Cure] {
			steps = append(steps, f.Cure.Steps...)
		}
		seen[f.Cure] = true
	}
	if len(steps) == 0 {
		u.Fatal("no finding has steps")
	}
	var oldNames []string
	renaming := map[*unstructured.Unstructured]bool{}
	for _, step := range steps {
		switch step := step.(type) {
		case cure.Annotate:
			for _, object := range step.Objects {
				o := find(object.ID)
				if object.Copy {
					o = o.DeepCopy()
					objects, oldNames, renaming[o] = append(objects, o), append(oldNames, regexp.QuoteMeta(o.GetName())), true
				}
				for _, a := range step.Annotations {
					o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{a.Key: a.Value}))
				}
			}
		case cure.UseCopies:
			for _, id := range step.In {
				renaming[find(id)] = true
			}
		case cure.MakeOrdinary:
			for _, id := range step.Objects {
				find(id).SetAnnotations(nil)
			}
		}
	}
	var cured strings.Builder
	for _, o := range objects {
		text, err := yaml.Marshal(o)
		must(u, err)
		if renaming[o] {
			text = regexp.MustCompile(`(?m)([nN]ame: (?:`+strings.Join(oldNames, "|")+`))$`).ReplaceAll(text, []byte("$1-hook"))
		}
		cured.WriteString("---\n" + string(text))
	}
	twins := slices.DeleteFunc(u.findingsOf(cured.String(), "hook-annotation", "argocd"), func(f engine.Finding) bool {
		return !slices.Contains(f.Cure.Ways, cure.Action(cure.Target{Name: "argocd"}))
	})
	equal(u, "twins, which Argo CD would delete", twins, nil)
	equal(u, "findings after the cure", u.findingsOf(cured.String(), rule, target), nil)
	return cured.String()
}

func TestCuresForAuthors(t *testing.T) {
	t.Parallel()
	for input, rule := range map[string]string{
		"sa-shared-with-app": "late-dependency", "envfrom-config": "late-dependency", "weight-tie": "late-dependency",
		"priorityclass-pull-secret-pvc": "late-dependency", "post-delete-loses-rbac": "late-dependency",
		"reports/hook-needs-externalsecret": "late-dependency", "reports/subchart-hook-in-new-namespace": "late-dependency",
		"reports/leftover-serves-later-hook": "leftover-hook", "reports/leftover-webhook": "leftover-hook",
		"reports/leftover-cure-deletes-user-roles": "leftover-hook", "reports/cronjob-hook-false-error": "leftover-hook",
		"reports/hook-job-left-blocks-upgrade.v2": "stuck-hook", "../database": "late-service",
	} {
		t.Run(input, func(t *testing.T) {
			onHelm(t, "", func(r *release) {
				r.defineExternalSecrets()
				r.useManifests(strings.NewReplacer("name: injector", "name: rel-injector", "certs, ", "rel-certs, ", "name: certs\n", "name: rel-certs\n").Replace(readCase(r, input)))
				rendered := strings.ReplaceAll(r.helm("template"), "namespace: "+r.name+"\n", "namespace: demo\n")
				r.useManifests(r.follow(rendered, rule, ""))
				for _, verb := range []string{"install", "upgrade", "uninstall"} {
					r.helm(verb + " --timeout 60s")
				}
				if rule == "leftover-hook" {
					lacks(r, r.run("kubectl -n $REL get serviceaccounts,mutatingwebhookconfigurations"), r.name+"-")
				}
			})
		})
	}
}

func TestCuresOfOtherKinds(t *testing.T) {
	onHelm(t, "", func(r *release) {
		// missing-right: the rule that the finding gives, judged by the real kubectl.
		r.useCase("reports/hook-lacks-verb")
		grant := r.findingsOf(readCase(r, "reports/hook-lacks-verb"), "missing-right", "")[0].Cure.Steps[0].(cure.Grant)
		rule := fmt.Sprintf("{apiGroups: [%q], resources: [%s], verbs: [%s]}", grant.Group, grant.Resource, strings.Join(grant.Verbs, ", "))
		r.helm("install")
		const command = "kubectl -n $REL delete cronjob $REL-ibis-tick --cascade=foreground --timeout=5s --as system:serviceaccount:$REL:$REL-ibis"
		r.run(`kubectl -n $REL patch cronjob $REL-ibis-tick -p '{"metadata": {"finalizers": ["example.com/slow"]}}'`)
		contains(r, r.expect(1, command, "").stderr, "cannot list")
		r.useManifests(strings.Replace(readCase(r, "reports/hook-lacks-verb"), "rules:\n", "rules:\n  - "+rule+"\n", 1))
		lacks(r, fmt.Sprint(r.findings(r.helm("template"), "-n $REL")), "missing-right")
		r.helm("upgrade")
		r.run("(sleep 1; kubectl -n $REL patch cronjob $REL-ibis-tick -p '{\"metadata\": {\"finalizers\": null}}') & " + strings.Replace(command, "5s", "50s", 1))

		// unknown-kind: the CRD in crds/.
		r = newRelease(r.TB, r.helmName)
		_, definition, _ := strings.Cut(strings.ReplaceAll(readCase(r, "reports/crd-and-resource-together"), "winch.example", r.name+".example"), "\n---\n")
		definition, rest, _ := strings.Cut(definition, "\n---\n")
		r.useManifests(rest)
		r.write("chart/crds/pulleys.yaml", definition)
		lacks(r, fmt.Sprint(r.findings(r.helm("template --include-crds"), "-n $REL")), "unknown-kind")
		r.helm("install")
	})
}

func TestEarlyWebhookAgreesWithHelm(t *testing.T) {
	onHelm(t, "", func(r *release) {
		input := strings.ReplaceAll(readCase(r, "reports/webhook-before-own-resource"), "heron.example", r.name+".example")
		r.define(crd(r.name+".example", "Gauge", "gauges", "Namespaced"))
		if r.useManifests(input); r.is("4") {
			eventually(r, func() string { // the API server learns of a webhook a moment after it is created
				if r.try(r.command("uninstall"), ""); strings.Contains(r.try(r.command("install"), "").stderr, "failed calling webhook") {
					return ""
				}
				return "Helm 4 installs it"
			})
			r.helm("uninstall")
			r.useManifests(strings.Replace(input, "failurePolicy: Fail", `failurePolicy: {{ ternary "Ignore" "Fail" .Release.IsInstall }}`, 1))
			lacks(r, fmt.Sprint(r.findings(r.helm("template"), "-n $REL")), "early-webhook")
		}
		eventually(r, func() string { r.try(r.command("uninstall"), ""); return r.try(r.command("install"), "").stderr })
		r.helm("uninstall")
	})
}

package postrender

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

func objects(t *testing.T, text string) []*manifest.Object {
	t.Helper()
	stream, err := manifest.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return stream.Objects
}

func TestCorpusAnnotateChangesOnlyAnnotationLines(t *testing.T) {
	inputs, incidents := corpus(t, "charts"), corpus(t, "incidents")
	inputs["cache-deployer"], inputs["cinder-csi"] = incidents["cache-deployer"], incidents["cinder-csi"]
	ours := regexp.MustCompile(`^(---|\s*(\{\}|annotations:( \{\}| null)?|"?helm.sh/hook(-weight)?"?: .*))\s*$`)
	others := func(text string) []string {
		return slices.Sorted(slices.Values(slices.DeleteFunc(strings.Split(text, "\n"), ours.MatchString)))
	}
	for name, in := range inputs {
		equal(t, name, others(render(t, Options{Target: TargetAnnotate}, in).Manifests()), others(in))
	}
}

func TestCorpusIsQuiet(t *testing.T) {
	var faulty []string
	rules := map[string]bool{}
	for name, in := range corpus(t, "charts") {
		before := judge(t, Options{}, in)
		for _, f := range before.Findings {
			if rules[f.Rule] = true; f.Severity == SeverityError {
				faulty = append(faulty, name)
			}
		}
		for _, f := range render(t, Options{Target: TargetHelm4}, in).Findings {
			if f.Severity == SeverityError || !slices.Contains(found(before), f.Rule+" "+f.Object.String()) {
				t.Errorf("%s after helm4: %s", name, f.Message)
			}
		}
	}
	equal(t, "charts with errors", slices.Sorted(slices.Values(faulty)), []string{"cockroachdb-pullsecret", "flipt-migration", "jupyterhub-priority"})
	equal(t, "rules", slices.Sorted(maps.Keys(rules)), []string{
		"default-account", "immutable-job", "lasting-hook", "late-dependency", "leftover-hook", "missing-finalizers", "missing-reference", "stale-config", "stuck-finalizer",
	})
}

// So Sentry's pre-install Secret, for one, gains no event.
func TestCorpusGetsOnlyTheCopiesThatItNeeds(t *testing.T) {
	want := map[string]string{"flipt-migration": "ServiceAccount", "cockroachdb-pullsecret": "Secret", "jupyterhub-priority": "PriorityClass"}
	for name, in := range corpus(t, "charts") {
		result := render(t, Options{Target: TargetHelm4, Scope: "needed"}, in)
		var got []string
		for _, c := range result.Changes {
			got = append(got, c.Action+" "+c.Object.Kind)
		}
		if want[name] != "" {
			equal(t, name, got, []string{"copy " + want[name]})
		} else if result.Manifests() != in {
			t.Errorf("%s changes: %v", name, got)
		}
	}
}

func TestCorpusForMarketplace(t *testing.T) {
	inputs := corpus(t, "charts")
	maps.Copy(inputs, corpus(t, "incidents"))
	for name, in := range inputs {
		before := map[string]hooks.Hook{}
		for _, o := range objects(t, in) {
			before[o.String()] = hooks.Parse(o.Annotation)
		}
		var last hooks.Hook
		lastStage := 0
		for _, o := range objects(t, render(t, Options{Target: TargetMarketplace}, in).Manifests()) {
			was := before[o.String()]
			stage, _ := timeline.Stage(o, timeline.OrdinaryStage)
			if hook := hooks.Parse(o.Annotation); !hook.Ordinary() {
				equal(t, name+" "+o.String(), hook.Events, []hooks.Event{hooks.Test})
			} else if o.Kind == "Job" && !was.Ordinary() {
				if !was.RunsAt(hooks.PreInstall, hooks.PostInstall) {
					t.Errorf("%s: %s would run at install", name, o)
				}
				if stage <= lastStage || was.Weight < last.Weight && was.RunsAt(hooks.PreInstall) == last.RunsAt(hooks.PreInstall) && lastStage > 0 {
					t.Errorf("%s: %s is out of turn", name, o)
				}
				last, lastStage = was, stage
			}
		}
	}
}

func TestIncidents(t *testing.T) {
	incidents := corpus(t, "incidents")
	for _, c := range []struct{ file, namespace, rule, fix string }{
		{"viewer-controller", "", "missing-finalizers", "finalizers=viewers.kubeflow.org"},
		{"viewer-controller-multiuser", "", "missing-finalizers", "finalizers=viewers.kubeflow.org"},
		{"cache-deployer-kustomize", "mykubeflow", "subject-namespace", "subject-namespace"},
		{"cache-deployer-pr3459", "", "hook-annotation", ""},
		{"cache-deployer-pr3459", "", "recreated-account", ""},
		{"kmm-module", "", "default-account", "default-account"},
	} {
		options := Options{Namespace: c.namespace, Fixes: []string{c.fix}}
		if len(found(judge(t, options, incidents[c.file]), c.rule)) == 0 {
			t.Errorf("%s: no %s", c.file, c.rule)
		}
		if c.fix != "" {
			equal(t, c.file+" when fixed", found(render(t, options, incidents[c.file]), c.rule), nil)
		}
	}

	_, err := Renderer{Options{Target: TargetHelm4, Deployers: []string{"*cache-deployer*"}}}.Render(strings.NewReader(incidents["cache-deployer"]))
	if err == nil || !strings.Contains(err.Error(), "a Deployment never finishes") {
		t.Errorf("a Deployment as the deployer: got %v", err)
	}

	for order, want := range map[string]string{"roles-first": "Binding .*ServiceAccount .*Deployment", "accounts-first": "^ServiceAccount .*Binding .*Deployment"} {
		for _, target := range targets {
			kinds := ""
			for _, item := range objects(t, render(t, Options{Target: target, Order: order}, incidents["submariner-manifestwork"]).Manifests())[0].Items {
				kinds += item.Kind + " "
			}
			if !regexp.MustCompile(want).MatchString(kinds) {
				t.Errorf("%s, %s: %s", target, order, kinds)
			}
		}
	}
}

func TestCorpusForArgoCD(t *testing.T) {
	for name, in := range corpus(t, "charts") {
		faulty := slices.ContainsFunc(judge(t, demo(TargetArgoCD), in).Findings, func(f Finding) bool {
			return f.Severity == SeverityError || f.Rule == "recreated-account" && f.Object.Kind == "ServiceAccount"
		})
		result := render(t, demo(TargetArgoCD), in)
		equal(t, name+" changes", result.Manifests() != in, faulty)
		equal(t, name+" after the repair", found(result, "late-dependency", "wait-deadlock"), nil)
	}
}

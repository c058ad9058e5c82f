package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/postrender"
	"github.com/hookorder/hookorder/test/generate"
)

const sample = 12

// findings runs hookorder check, with any further arguments.
func (u *user) findings(manifests, args string) []postrender.Finding {
	u.Helper()
	var result postrender.Result
	must(u, json.Unmarshal([]byte(u.pipe(manifests, "hookorder check --fail-on none --format json "+args)), &result))
	return result.Findings
}

func TestLateDependencyAgreesWithHelm(t *testing.T) {
	t.Parallel()
	for seed := range uint64(sample) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onHelm(t, "4.2", func(r *release) {
				generated := generate.New(seed, 1)
				r.useManifests(generated.YAML())
				findings := r.findings(r.helm("template"), "-n $REL")
				predicts := func(job, text string) bool {
					return slices.ContainsFunc(findings, func(f postrender.Finding) bool {
						return f.Rule == "late-dependency" && strings.HasPrefix(f.Object.Name, job) && strings.Contains(f.Message, text)
					})
				}
				for _, verb := range []string{"install", "upgrade", "uninstall"} {
					if predicts("", "the "+verb+" times out") {
						r.Log("times out at", verb)
						r.timesOut(verb, `" not found`)
						break
					}
					r.helm(verb)
				}
				for _, o := range generated {
					for _, run := range r.Kubelet.Runs(r.name, r.own(o.Name)) {
						equal(r, o.ID()+" has its rights", run.May("get", "configmaps"), !predicts(run.Owner, "without those rights"))
					}
				}
			})
		})
	}
}

func TestGeneratedReleasesAreRepaired(t *testing.T) {
	t.Parallel()
	for seed := range uint64(sample) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onHelm(t, "4.2", func(r *release) {
				generated := generate.New(seed, 2).WithHooksForTheirUsers()
				r.useManifests(generated.YAML())
				r.helm("install" + with)
				r.helm("upgrade" + with)
				r.helm("uninstall")
				left := r.live()
				for _, o := range generated {
					name := strings.TrimPrefix(o.Name, "rel-")
					if len(o.Events) == 0 && left[o.Kind+"/"+name] != nil {
						r.Errorf("%s is left", o.ID())
					}
					if o.Kind == "Job" {
						for _, run := range r.ran(name, len(o.Events)) {
							equal(r, o.ID()+" has its rights", run.May("get", "configmaps"), true)
						}
					}
				}
			})
		})
	}
}

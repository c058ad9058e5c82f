package test

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// usePublicChart makes the release's chart a rendering from the corpus, less
// the kinds that need a CRD or a running server.
func (r *release) usePublicChart(name string) {
	safe := []string{"NetworkPolicy", "PodDisruptionBudget", "StatefulSet", "Pod"}
	for _, kind := range kinds {
		safe = append(safe, kind)
	}
	documents := slices.DeleteFunc(regexp.MustCompile(`(?m)^---\n`).Split(readFile(r, corpus(r, "charts"), name+".yaml"), -1), func(doc string) bool {
		return len(kindsIn(doc)) == 0 || !slices.Contains(safe, kindsIn(doc)[0])
	})
	// The corpus masks Secret data, and the API server wants a pull secret to be JSON.
	rendered := regexp.MustCompile(`(\.dockerconfigjson: ).*`).ReplaceAllString(strings.Join(documents, "---\n"), "${1}e30=")
	r.useManifests(`{{ .Files.Get "rendered.yaml" }}`)
	r.write("chart/rendered.yaml", regexp.MustCompile(`\b(demo|rel)\b`).ReplaceAllString(rendered, r.name))
}

func TestFaultyPublicChartsInstall(t *testing.T) {
	t.Parallel()
	corpus(t, "")
	for name, missing := range map[string]string{"flipt-migration": "serviceaccount", "cockroachdb-pullsecret": "secrets"} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "4.2", func(r *release) {
				r.usePublicChart(name)
				r.timesOut("install", missing)
				r.helm("uninstall --no-hooks")
				r.helm("install" + with)
			})
		})
	}
}

package target_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/postrender"
	"github.com/hookorder/hookorder/test/fixture"
)

func TestArgoCDEndsWaitsAndKeepsTheOrderOfJobs(t *testing.T) {
	render := func(in string) *postrender.Result {
		result, err := postrender.Renderer{Options: postrender.Options{Target: postrender.TargetArgoCD}}.Render(strings.NewReader(in))
		if err != nil {
			t.Fatal(err)
		}
		return result
	}
	const jobs = 5
	for seed := range uint64(100) {
		random, weights := rand.New(rand.NewPCG(seed, 0)), map[string]int{}
		var lines []string
		for i := range jobs {
			name := fmt.Sprint("j", i)
			weights[name] = random.IntN(7) - 3
			lines = append(lines,
				fmt.Sprintf("Job/%s [hook: post-install, weight: %d] pod: {serviceAccountName: a%d}", name, weights[name], random.IntN(i+1)),
				fmt.Sprintf("ServiceAccount/a%d [%s]", i, []string{"hook: post-install, weight: -9", "wave: 2", "wave: -1"}[random.IntN(3)]),
				fmt.Sprintf("Deployment/d%d [wave: %d] pod: {initContainers: [args: [wait, job/j%d]]}", i, random.IntN(4)-1, random.IntN(3*jobs)))
		}
		result := render(fixture.Expand(strings.Join(lines, "\n")))
		for _, f := range result.Findings {
			if f.Severity == postrender.SeverityError {
				t.Errorf("seed %d: %s", seed, f.Message)
			}
		}
		heaviest := math.MinInt // of the phases so far
		for _, phase := range result.Phases {
			var here []int
			for _, step := range phase.Steps {
				if weight, isJob := weights[step.Object.Name]; isJob {
					here = append(here, weight)
				}
			}
			if len(here) == 0 {
				continue
			}
			if slices.Min(here) < heaviest || slices.Min(here) != slices.Max(here) {
				t.Errorf("seed %d: %s has Jobs of the weights %d, after one of %d", seed, phase.Name, here, heaviest)
			}
			heaviest = slices.Max(here)
		}
		if again := render(result.Manifests()); len(again.Changes) > 0 {
			t.Errorf("seed %d: a second pass changes %v", seed, again.Changes)
		}
	}
}

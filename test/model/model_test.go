package model

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
)

const dials = "../testdata/dials"

var seeds = flag.Uint64("seeds", 150, "how many sequences to draw")

func TestNothingIsLost(t *testing.T) {
	said := map[string]int{}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			for _, result := range Play(t, dials, Draw(seed, false)) {
				for line := range strings.Lines(result.Said) {
					said[strings.Fields(line + " .")[0]]++
				}
			}
		})
	}
	// Doing nothing would lose nothing too.
	for _, verb := range []string{"created", "updated", "took", "left", "note:", "marked", "deleted", "added", "rolling"} {
		if said[verb] == 0 && flag.Lookup("test.run").Value.String() == "" {
			t.Errorf("no line of any sequence starts with %q", verb)
		}
	}
}

// Most of what can go wrong with a remnant takes a first install that fails in a hook with rights.
func TestNothingIsLostAfterAFailedFirstInstall(t *testing.T) {
	for seed := range *seeds / 5 {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			steps := Draw(seed, true)[:3]
			for i := range steps {
				steps[i].Values = slices.Concat([]string{"verb=get"}, steps[i].Values, []string{"hard=false"})
			}
			steps[0].Values = append(steps[0].Values, "job=fail")
			Play(t, dials, steps)
		})
	}
}

func TestARetryGetsTheCorrectedSecret(t *testing.T) {
	results := Play(t, dials, []Step{
		{Verb: "upgrade --install", Values: []string{"hard=true,password=wrong,job=fail"}},
		{Verb: "upgrade --install", Values: []string{"hard=true,password=right"}},
	})
	if retry := results[1]; retry.Failed || !slices.Contains(retry.Writes, "apply Secret/rel-creds") {
		t.Errorf("got %+v", retry)
	}
}

func TestAHungHookThatWakesKeepsItsSecret(t *testing.T) {
	results := Play(t, dials, []Step{
		{Verb: "upgrade --install", Values: []string{"hard=true"}, Plain: true},
		{Verb: "upgrade --install", Values: []string{"hard=true,job=,second=fail"}},
	})
	if !strings.Contains(results[1].Said, "Job/rel-migrate has used it") {
		t.Errorf("got %+v", results[1])
	}
}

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

func TestNothingIsLostByACure(t *testing.T) {
	said := ""
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			for _, result := range Play(t, dials, DrawWithCures(seed)) {
				said += result.Said
			}
		})
	}
	for _, words := range []string{"replaced " + database, "grew ", retriesAsInstall, "as deployed, since its uninstall"} {
		if !strings.Contains(said, words) && flag.Lookup("test.run").Value.String() == "" {
			t.Errorf("no sequence says %q", words)
		}
	}
}

// A second run, without the flag, finishes what a kill or a failed request has left at any point.
func TestAReplacementSurvivesEachInterruption(t *testing.T) {
	const fix = "immutable-field=" + database
	grow := Step{Verb: "upgrade --install", Values: []string{"creds=true,db=db:15,size=2Gi,password=p"}, Fixes: []string{fix}}
	first := Step{Verb: "upgrade --install", Values: []string{"creds=true,db=db:15,size=1Gi,password=p"}}
	finished := 0
	for n := 1; n < 50; n++ {
		for _, broken := range []Step{{Signal: "KILL"}, {Signal: "TERM"}, {Fault: 403}, {Fault: 403, Stored: true}, {Fault: 500, Stored: true}} {
			if broken.Signal != "" && n > 8 {
				continue
			}
			broken.Verb, broken.Values, broken.Fixes, broken.N = grow.Verb, grow.Values, grow.Fixes, n
			second := grow
			second.Fixes = []string{fix, "pending-release"}
			refusedByHelm := Step{Verb: "install --wait"} // so all that it does is to finish the work
			results := Play(t, dials, []Step{first, broken, refusedByHelm, second})
			if last := results[3]; last.Failed || last.ClaimSize != "2Gi" || last.Identities != results[0].Identities {
				t.Fatalf("after %s: got %+v, want the identities %s", broken, results[1:], results[0].Identities)
			}
			if strings.Contains(results[2].Said, "has not finished replacing") {
				finished++
			}
		}
	}
	if finished < 10 {
		t.Errorf("only %d interruptions have hit the replacement", finished)
	}
}

func TestAtomicReplacesTheDatabaseBack(t *testing.T) {
	results := Play(t, dials, []Step{
		{Verb: "upgrade --install", Values: []string{"creds=true,db=db:15,size=1Gi"}},
		{
			Verb: "upgrade --install", Values: []string{"creds=true,db=db:15,size=2Gi,job=fail"},
			Flags: []string{"--atomic"}, Fixes: []string{"immutable-field=" + database},
		},
	})
	undone := results[1]
	if strings.Join(undone.Revisions, " ") != "superseded failed deployed" || undone.ClaimSize != "2Gi" || undone.Identities != results[0].Identities {
		t.Errorf("got %+v", undone)
	}
}

func TestAnAtomicRetryAsAnInstallUninstallsNothing(t *testing.T) {
	results := Play(t, dials, []Step{
		{Verb: "upgrade --install", Values: []string{"creds=true,app=ok,post=fail,password=p"}},
		{Verb: "upgrade --install", Values: []string{"creds=true,app=ok,post=fail,password=p"}, Flags: []string{"--atomic"}, Fixes: []string{"failed-install"}},
	})
	if retry := results[1]; !strings.Contains(retry.Said, retriesAsInstall) || !slices.Contains(retry.Objects, "Deployment/rel-app") {
		t.Errorf("got %+v", retry)
	}
}

func TestARefusedUpgradeRunsNoHook(t *testing.T) {
	results := Play(t, dials, []Step{
		{Verb: "upgrade --install", Values: []string{"creds=true,db=db:15,size=1Gi,job="}},
		{Verb: "upgrade --install", Values: []string{"creds=true,db=db:15,size=2Gi,pull=rel-pull2"}},
	})
	if refused := results[1]; len(refused.Writes) > 0 || len(refused.Revisions) != 1 || slices.Contains(refused.Objects, "Job/rel-migrate") {
		t.Errorf("got %+v", refused)
	}
}

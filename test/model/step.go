// Package model plays sequences of Helm commands on a model of Helm and of a cluster, through
// the real rescues and the real journal, and holds that hookorder loses nothing.
//
// The model is written from Helm's source, and shares no judgement with hookorder. It keeps
// the truth that hookorder can only infer: what Helm has applied, and who has read what.
package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// A Step is one command on the release rel, of the chart test/testdata/dials.
type Step struct {
	Verb   string   // "upgrade --install", "install --replace", "rollback", "uninstall" or "unlock"
	Values []string // such as "job=fail"
	Flags  []string
	Fixes  []string
	Plain  bool // it is run without hookorder
	// CutShort has an uninstall end after its first delete.
	CutShort bool
	// Password, unless it is "", is what the user first puts in Secret/rel-creds, whether or not that exists.
	Password string
	// Delay is how long each of hookorder's writes takes.
	Delay time.Duration
	// Signal, unless it is "", is sent once the run has come to its Nth point: a write of
	// hookorder's or a move of Helm's. TERM and KILL go to both programs, and HUP ends Helm alone.
	Signal string
	// Fault, unless it is 0, is the HTTP status that hookorder's Nth request gets. Stored has it carried out all the same.
	Fault  int
	Stored bool
	N      int
}

// Args returns Helm's arguments.
func (s Step) Args(release, chart string) []string {
	args := append(strings.Fields(s.Verb), release)
	if s.renders() {
		args = append(args, chart)
		for _, value := range s.Values {
			args = append(args, "--set", value)
		}
	}
	return append(args, s.Flags...)
}

func (s Step) renders() bool { return strings.Contains(s.Verb, "--") }

func (s Step) String() string {
	line := "helm " + strings.Join(s.Args("rel", "dials"), " ")
	if !s.Plain {
		line = strings.Join(slices.Concat([]string{"hookorder"}, s.Fixes), " --fix ") + " " + line
	}
	if s.Signal != "" {
		line += fmt.Sprintf("  # SIG%s at point %d", s.Signal, s.N)
	} else if s.Fault != 0 {
		line += fmt.Sprintf("  # request %d gets %d, stored: %t", s.N, s.Fault, s.Stored)
	}
	if s.CutShort {
		line += "  # which is cut short"
	}
	if s.Delay > 0 {
		line += fmt.Sprintf("  # each write takes %s", s.Delay)
	}
	if s.Password != "" {
		line += "  # after the user has set the password"
	}
	return line
}

// Draw returns the sequence of a seed. A calm one has no signals and no faults.
func Draw(seed uint64, calm bool) []Step {
	random := rand.New(rand.NewPCG(seed, 0))
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	maybe := func(n int, choices ...string) []string {
		if oneIn(n) {
			return []string{pick(choices...)}
		}
		return nil
	}
	// A release keeps its shape for a while, so that its steps bear on each other.
	shape := func() []string {
		secret := pick("hard=true", "hard=true", "creds=true,optional=true", "creds=true", "")
		if secret == "" {
			return nil
		}
		var hook []string
		if oneIn(4) {
			event := pick("pre-install", "post-install", "test", "pre-upgrade", "post-upgrade", "pre-rollback", "post-rollback", "pre-delete", "post-delete")
			hook = []string{"event=" + event, "policy=" + pick("", "hook-succeeded", "hook-failed", "before-hook-creation")}
		}
		return slices.Concat([]string{secret}, hook, maybe(2, "app=ok"), maybe(3, "db=db:15"), maybe(4, "keep=true"), maybe(4, "lookup=true"),
			maybe(5, "brief=true"), maybe(5, "tidy=true"), maybe(6, map[bool]string{false: "app=hang", true: "app=ok"}[calm]))
	}
	var steps []Step
	base, fixes := shape(), slices.Concat(maybe(2, "early-database"), maybe(2, "pending-release"), maybe(2, "stuck-hook"), maybe(4, "wait-deadlock"))
	for i := range 3 + random.IntN(4) {
		if oneIn(3) {
			base = shape()
		}
		s := Step{Verb: pick("upgrade --install", "upgrade --install", "upgrade --install", "upgrade --install", "upgrade --install", "install --replace", "rollback", "uninstall"), Plain: oneIn(6), Fixes: fixes}
		if i == 0 {
			s.Verb = "upgrade --install"
		} else if steps[i-1].Signal == "KILL" && oneIn(3) {
			s.Verb, s.Plain = "unlock", false
		}
		switch s.Verb {
		case "uninstall":
			s.Flags = maybe(3, "--keep-history")
		case "rollback", "unlock":
		default:
			s.Values = slices.Concat(base, []string{fmt.Sprint("password=secret-", i), "job=" + pick("ok", "ok", "fail", "fail", "")},
				maybe(4, "second=fail", "second=ok"), maybe(3, "post=fail"), maybe(2, "verb=get", "verb=delete"), maybe(3, "role=rel-other"),
				maybe(4, "pull=rel-pull2"), maybe(6, "existing=true"))
			s.Flags = slices.Concat(maybe(4, "--atomic", "--wait"), maybe(12, "--no-hooks"))
			if s.Verb == "upgrade --install" {
				s.Flags = slices.Concat(s.Flags, maybe(4, "--cleanup-on-fail"), maybe(8, "--history-max=2"))
			}
		}
		if oneIn(5) {
			s.Password = fmt.Sprint("the-users-", i)
		}
		if s.N = 1 + random.IntN(10); !calm && oneIn(4) {
			s.Signal = pick("TERM", "HUP", "KILL", "KILL")
		} else if !calm && oneIn(4) {
			s.Fault, s.Stored, s.N = []int{403, 429, 500, 500, 503}[random.IntN(5)], oneIn(2), 1+random.IntN(25)
			s.Stored = s.Stored && s.Fault == 500
		}
		// After a signal hookorder has five seconds to clear up, and a slow server then gets what plain Helm leaves.
		if !calm && s.Signal == "" && oneIn(6) {
			s.Delay = time.Duration(1+random.IntN(4)) * time.Second
		}
		steps = append(steps, s)
	}
	return steps
}

// DrawWithCures returns a sequence in which the database's claims change their size, installs are retried as installs, and uninstalls are cut short.
func DrawWithCures(seed uint64) []Step {
	random := rand.New(rand.NewPCG(seed, 1))
	var steps []Step
	for _, s := range Draw(seed, false) {
		s.Fixes = slices.Concat(s.Fixes, []string{"immutable-field=StatefulSet/rel-db", "failed-install"})
		if s.renders() {
			s.Values = append(s.Values, "creds=true,existing=false,event=,db=db:15", fmt.Sprintf("size=%dGi", 1+random.IntN(3)))
		}
		if s.Fault != 0 { // the preflight's requests come first
			s.N += random.IntN(40)
		}
		s.CutShort = s.Verb == "uninstall" && random.IntN(2) == 0
		steps = append(steps, s)
		if s.CutShort && random.IntN(2) == 0 {
			steps = append(steps, Step{Verb: "unlock"})
		}
	}
	return steps
}

package test

import (
	"strings"
	"testing"
)

const staged = " | hookorder --target marketplace -n $REL | hookorder apply -- -n $REL"

// untilRunning waits, in a script, for a pod of the release to run.
const untilRunning = `until kubectl -n $REL get pods --no-headers 2>/dev/null | grep Running >/dev/null; do sleep 0.2; done`

func TestApplyCreatesCRDsFirst(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		for group, input := range map[string]string{"demo.example": "harm/stage-crd-first", "winch.example": "reports/crd-and-resource-together"} {
			in := r.own(strings.ReplaceAll(readCase(r, input), group, r.name+"."+group))
			contains(r, r.expect(1, "kubectl -n $REL apply --dry-run=server -f -", in).stderr, "no matches for kind")
			r.pipe(in, "cat"+staged)
		}
		r.run("kubectl -n $REL get pulleys.$REL.winch.example $REL-winch-main")
	})
}

func TestApplyWaitsForASuspendedHook(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.write("in.yaml", readCase(r, "harm/stage-suspended-job"))
		r.run("cat in.yaml" + staged + ` 2>log &
			until kubectl -n $REL get job migrate; do sleep 0.2; done
			sleep 1; kubectl -n $REL get configmap app && exit 1
			kubectl -n $REL patch job migrate -p '{"spec": {"suspend": false}}'
			wait $!; kubectl -n $REL get configmap app`)
		contains(r, readFile(r, r.home, "log"), "Job/migrate, which is suspended")
	})
}

func TestAnInterruptedApplyTakesItsRightsBack(t *testing.T) {
	t.Parallel()
	for _, signal := range []string{"INT", "HUP", "TERM"} {
		t.Run(signal, func(t *testing.T) {
			onHelm(t, "3.19", func(r *release) {
				r.write("in.yaml", r.own(readCase(r, "harm/stage-interrupted")))
				r.run("set -m; (cat in.yaml" + staged + " 2>&1 | tee log) &\n" + untilRunning + "; kill -" + signal + " -- -$!")
				lacks(r, readFile(r, r.home, "log"), "timed out") // which takes the rights back too
				eventually(r, func() string {
					if live := r.live(); len(live) != 1 || live["Job/j"] == nil {
						return "more than the Job is left"
					}
					return ""
				})
			})
		})
	}
}

func TestApplyOutlastsAHangupUnderNohup(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.write("in.yaml", r.pipe(r.own(readCase(r, "harm/stage-interrupted")), "hookorder --target marketplace -n $REL"))
		r.run("nohup hookorder apply -- -n $REL <in.yaml >log 2>&1 &\n" + untilRunning + `
			kill -HUP $!; kubectl -n $REL delete job $REL-j; if wait $!; then exit 1; fi`)
		contains(r, readFile(r, r.home, "log"), "it was deleted before it finished")
	})
}

func TestApplySparesMarketplacesOwnJob(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.run("kubectl -n $REL create job $REL-deployer --image hang; kubectl -n $REL label job $REL-deployer marketplace.cloud.google.com/deployer=Main")
		equal(r, "Marketplace's Job", r.survives("Job/deployer", func() {
			contains(r, r.apply(1, fixedJob, "").stderr, "hookorder did not apply it")
			r.run(r.command("template"+fixedJob) + " | hookorder --target marketplace --release $REL -n $REL | hookorder apply -- -n $REL")
		}), "Job/deployer survives")
	})
}

package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// BenchmarkInstall times a first install of a healthy chart with and without
// hookorder, in turns, and reports the medians and their ratio.
func BenchmarkInstall(b *testing.B) {
	for _, c := range []struct{ name, helm, prefix, flags string }{
		{"post-renderer", "helm-4", "", with}, {"stand-in", "helm-4", "hookorder ", ""}, {"stand-in", "helm-3", "hookorder ", ""},
	} {
		b.Run(c.name+"/"+c.helm, func(b *testing.B) {
			helm := programs(b, c.helm)[0]
			theCluster(b)
			install := func(prefix, flags string) float64 {
				r := newRelease(b, helm)
				r.useManifests(manyAccounts(50))
				r.prefix = prefix
				start := time.Now()
				r.helm("install" + flags)
				seconds := time.Since(start).Seconds()
				if flags == with {
					r.createdInOrder()
				}
				return seconds
			}
			var plain, ours []float64
			for b.Loop() {
				plain, ours = append(plain, install("", "")), append(ours, install(c.prefix, c.flags))
			}
			median := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(plain), "s-without")
			b.ReportMetric(median(ours), "s-with")
			b.ReportMetric(median(ours)/median(plain), "ratio")
		})
	}
}

// BenchmarkCause times how long after the cluster has a cause hookorder prints it, on the real node.
func BenchmarkCause(b *testing.B) {
	if !enterNode(b, "-test.run=^$", "-test.bench=^BenchmarkCause$", "-test.benchtime=5x") {
		b.SkipNow()
	}
	for name, c := range map[string]struct{ chart, known, printed string }{
		"a hook fails":        {strings.Replace(workload("Job", "j", earlyHook, "", "", "sleep 2; echo no such table; exit 3"), "backoffLimit: 0", "backoffLimit: 5", 1), `"exitCode": 3`, "no such table"},
		"a Secret is missing": {workload("Deployment", "d", "", "", "envFrom: [secretRef: {name: absent}]", "sleep 600"), "CreateContainerConfigError", "absent"},
		"a container crashes": {workload("Deployment", "d", "", "", "", "echo bad config; exit 3"), `"exitCode": 3`, "bad config"},
	} {
		b.Run(name, func(b *testing.B) {
			var worst float64
			for b.Loop() {
				r := newRelease(b, programs(b, "helm-3")[0])
				r.useManifests(c.chart)
				times := r.run(fmt.Sprintf(`kubectl -n $REL get pods -w -o json | { grep -qm1 '%s'; date +%%s.%%N >known; } & sleep 1
					hookorder %s >log 2>&1 &
					until grep -q '%s' log; do sleep 0.05; done; date +%%s.%%N; kill $!; wait $! || true
					kubectl -n $REL delete deployments,jobs,pods --all >/dev/null; cat known`, c.known, r.command("install --wait --timeout 1m"), c.printed))
				var printed, known float64
				_, err := fmt.Sscan(times, &printed, &known)
				must(b, err)
				worst = max(worst, printed-known)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(worst, "s-at-worst")
		})
	}
}

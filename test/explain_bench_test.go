package test

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkCause times how long after the cluster has a cause hookorder prints it, on the real node.
func BenchmarkCause(b *testing.B) {
	if !enterNode(b, "-test.run=^$", "-test.bench=^BenchmarkCause$", "-test.benchtime=5x") {
		b.SkipNow()
	}
	for name, c := range map[string]struct{ chart, known, printed string }{
		"a hook fails":        {strings.Replace(workload("Job", "j", earlyHook, "", "", "sleep 2; echo no such table; exit 3"), "backoffLimit: 0", "backoffLimit: 5", 1), `"exitCode": 3`, "no such table"},
		"a Secret is missing": {workload("Deployment", "d", "", "", "envFrom: [secretRef: {name: absent}]", "sleep 600"), "CreateContainerConfigError", "absent does not exist"},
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

// BenchmarkCrowd reports hookorder's memory and output after half a minute of much to look at.
func BenchmarkCrowd(b *testing.B) {
	if !enterNode(b, "-test.run=^$", "-test.bench=^BenchmarkCrowd$", "-test.benchtime=1x") {
		b.SkipNow()
	}
	for _, c := range []struct{ name, chart string }{
		{"an endless log", workload("Job", "j", earlyHook, "", "", "while :; do seq 20000; sleep 0.1; done")},
		{"500 pods", strings.Replace(workload("Deployment", "d", "", "nodeSelector: {absent: node},", "", "sleep 600"), "selector: {matchLabels", "replicas: 500, selector: {matchLabels", 1)},
	} {
		b.Run(c.name, func(b *testing.B) {
			var kilobytes, lines, pods float64
			for b.Loop() {
				r := newRelease(b, programs(b, "helm-3")[0])
				r.useManifests(c.chart)
				_, err := fmt.Sscan(r.run("hookorder "+r.command("install --wait")+` >log 2>&1 &
					sleep 35; awk '/VmHWM/ {print $2}' /proc/$!/status; kill $!; wait $! || true; wc -l <log; kubectl -n $REL get pods --no-headers | wc -l`), &kilobytes, &lines, &pods)
				must(b, err)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(kilobytes/1024, "peak-MB")
			b.ReportMetric(lines, "lines")
			b.ReportMetric(pods, "pods")
		})
	}
}

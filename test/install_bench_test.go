package test

import (
	"slices"
	"testing"
	"time"
)

// BenchmarkInstall times a first install under Helm 4 with hookorder and with no
// post-renderer, in turns, and reports the medians and their ratio.
func BenchmarkInstall(b *testing.B) {
	helm := programs(b, "helm-4")[0]
	theCluster(b)
	seconds := map[string][]float64{}
	for b.Loop() {
		for _, flags := range []string{"", with} {
			r := newRelease(b, helm)
			r.useManifests(manyAccounts(50))
			start := time.Now()
			r.helm("install" + flags)
			seconds[flags] = append(seconds[flags], time.Since(start).Seconds())
			if flags == with {
				r.createdInOrder()
			}
		}
	}
	median := func(flags string) float64 { return slices.Sorted(slices.Values(seconds[flags]))[len(seconds[flags])/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(""), "s-without")
	b.ReportMetric(median(with), "s-with")
	b.ReportMetric(median(with)/median(""), "ratio")
}

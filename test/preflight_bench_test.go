package test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

func median(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }

// reportRatio reports the median times without and with hookorder, and their ratio.
func reportRatio(b *testing.B, plain, ours []float64) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(plain), "s-without")
	b.ReportMetric(median(ours), "s-with")
	b.ReportMetric(median(ours)/median(plain), "ratio")
}

// seconds returns how long a Helm command takes to end with a status.
func (r *release) seconds(status int, line string) float64 {
	start := time.Now()
	r.expect(status, r.command(line), "")
	return time.Since(start).Seconds()
}

// useManyObjects takes the bakery with its migration, and about so many more objects, each of which an upgrade changes.
func (r *release) useManyObjects(count int, edits ...edit) {
	changing := strings.ReplaceAll(manyAccounts(count/3), "metadata:\n  name:", "metadata:\n  labels: {revision: \"{{ .Release.Revision }}\"}\n  name:")
	r.useBakery(append(edits, edit{"", changing})...)
}

// BenchmarkUpgrade times an upgrade of 150 objects with and without hookorder, in turns: healthy ones, and one that is refused.
func BenchmarkUpgrade(b *testing.B) {
	for _, helm := range []string{"helm-4", "helm-3"} {
		for _, c := range []struct {
			name, flags string
			edits       []edit
			status      int
		}{
			{name: "healthy"},
			{name: "no-hook", flags: " --no-hooks"},
			{name: "refused", edits: []edit{newRecipe}, status: 1},
		} {
			b.Run(c.name+"/"+helm, func(b *testing.B) {
				upgrade := func(prefix string) float64 {
					r := newRelease(b, programs(b, helm)[0])
					r.useManyObjects(150)
					r.helm("install")
					r.useManyObjects(150, c.edits...)
					r.prefix = prefix
					return r.seconds(c.status, "upgrade"+c.flags)
				}
				var plain, ours []float64
				for b.Loop() {
					plain, ours = append(plain, upgrade("")), append(ours, upgrade("hookorder "))
				}
				reportRatio(b, plain, ours)
			})
		}
	}
}

// BenchmarkPreflight times the verdict on an install of 200 objects and of 2,000. Each ends with a refusal, so that Helm adds nothing.
func BenchmarkPreflight(b *testing.B) {
	for _, helm := range []string{"helm-4", "helm-3"} {
		b.Run(helm, func(b *testing.B) {
			r := newRelease(b, programs(b, helm)[0])
			r.early()
			seconds := map[int][]float64{}
			for b.Loop() {
				for _, count := range []int{200, 2000} {
					r.useManyObjects(count, lowLimit)
					seconds[count] = append(seconds[count], r.seconds(1, "install"))
				}
			}
			b.ReportMetric(0, "ns/op")
			for count, all := range seconds {
				b.ReportMetric(median(all), fmt.Sprint("s-", count))
			}
			b.ReportMetric(median(seconds[2000])/median(seconds[200]), "ratio")
		})
	}
}

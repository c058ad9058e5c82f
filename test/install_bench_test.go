package test

import (
	"testing"
)

// BenchmarkInstall times a first install of a healthy chart with and without
// hookorder, in turns, and reports the medians and their ratio.
func BenchmarkInstall(b *testing.B) {
	for _, c := range []struct{ name, helm, prefix, flags string }{
		{"post-renderer", "helm-4", "", with}, {"stand-in", "helm-4", "hookorder ", ""}, {"stand-in", "helm-3", "hookorder ", ""},
		{"no-preflight", "helm-4", "hookorder --preflight=off ", ""}, {"no-preflight", "helm-3", "hookorder --preflight=off ", ""},
	} {
		b.Run(c.name+"/"+c.helm, func(b *testing.B) {
			helm := programs(b, c.helm)[0]
			theCluster(b)
			install := func(prefix, flags string) float64 {
				r := newRelease(b, helm)
				r.useManifests(manyAccounts(50))
				r.prefix = prefix
				seconds := r.seconds(0, "install"+flags)
				if flags == with {
					r.createdInOrder()
				}
				return seconds
			}
			var plain, ours []float64
			for b.Loop() {
				plain, ours = append(plain, install("", "")), append(ours, install(c.prefix, c.flags))
			}
			reportRatio(b, plain, ours)
		})
	}
}

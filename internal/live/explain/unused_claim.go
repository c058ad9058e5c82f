package explain

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This is for a claim that is bound only once a pod uses it, while the installer waits for it and starts no such pod.
var _ = register(&Kind{
	Reason:     "unused-claim",
	Says:       "is never bound",
	Rank:       lacksSomething,
	Usual:      true,
	LastResort: true,
	About:      func(l *look) bool { return l.awaited.Type == kube.Claim && l.Waits },
	InObject:   (*look).unusedClaim,
})

func (l *look) unusedClaim(claim *kube.Object) []Cause {
	class, _ := l.fetch(kube.StorageClass.Named("", classOf(claim)))
	if class == nil || !bindsLate(class) {
		return nil
	}
	var later []string
	for _, n := range l.Chart.Nodes {
		uses := slices.ContainsFunc(n.Refs, func(ref graph.Ref) bool { return ref.To.Key == l.awaited.Node.Key })
		switch {
		case uses && l.Chart.Ordinary(n) && n.Kind != kube.CronJob.Kind:
			return nil
		case uses:
			later = append(later, n.String())
		}
	}
	found := cause("its StorageClass %s binds it only once a pod uses it, and no pod that starts now does", class.GetName())
	if len(later) > 0 {
		found = found.and("In the chart, only %s uses it.", strings.Join(later, " and "))
	}
	found = found.Then("Every wait for it times out. Deploy without --wait.")
	remove := l.Place.Kubectl("delete", l.awaited.Ref) // a claim's class cannot change
	return one(found.Then("Or give it a class that binds at once, and first run %s: it has no volume yet.", remove))
}

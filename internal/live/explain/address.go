package explain

import (
	"cmp"

	"github.com/hookorder/hookorder/internal/live/kube"
)

const noAddress = "the load balancer has no address"

var _ = register(&Kind{
	Reason: "no-address",
	Says:   notReady,
	Rank:   waiting,
	Usual:  true,
	About:  only(kube.Service),
	InObject: func(l *look, live *kube.Object) []Cause {
		if kube.HasAddress(live) {
			return nil
		}
		why := colon(l.warning(live, "SyncLoadBalancerFailed", "AllocationFailed", "CreatingLoadBalancerFailed"))
		return one(cause("%s%s", noAddress, cmp.Or(why, ". Unless one is on its way, the cluster has no controller that provides one")))
	},
})

package main

const (
	live    = "internal/live/"
	rescues = "./internal/live/rescue"
	model   = "./test/model"
)

var guards = []guard{
	{"model: proof that Helm never applied it", live + "rescue/early.go", "mark, proven := p.neverApplied(ctx, n, live)", "mark, proven := journal.Mark{Revision: 1}, p.History.Latest(\"deployed\").Version == 0", model},
	{"model: a kept object is not updated", live + "rescue/early.go", "!timeline.Kept(n) && !isKept(live) && ", "", model},
	{"model: no update under a started database", live + "rescue/early.go", " && !p.users.started(n.Key)", "", model},
	{"model: a Secret that a hook has read stays", live + "rescue/take_back.go", `hook := u.readBy(n, ""); hook != nil`, `hook := u.readBy(n, ""); false`, model},
	{"model: what a pod uses stays", live + "rescue/take_back.go", `user := u.users.of(live); user != ""`, `user := u.users.of(live); false`, model},
	{"no undo after a success", live + "rescue/take_back.go", "case !o.Failed && u.installs():", "case false:", rescues},
	{"no undo of a pending revision", live + "rescue/take_back.go", "case o.Own != nil && o.Own.Info.Status.IsPending():", "case false:", rescues},
	{"no undo of a Namespace or CRD", live + "rescue/take_back.go", "n.Class() == graph.Foundations || ", "", rescues},
	{"no undo of a claim", live + "rescue/take_back.go", "n.IsStorage() || ", "", rescues},
	{"no undo if the record cannot be read", live + "rescue/take_back.go", "case o.Doubt != nil:", "case false:", rescues},
	{"an unreadable record is a doubt", live + "standin/attempt.go", "		o.Doubt = errUnreadable\n", "", "./internal/live/standin"},
	{"another run's record is a doubt", live + "standin/attempt.go", "case !d.made(revision) || lostRace(o.Stderr):", "case false:", "./internal/live/standin"},
	{"undo goes by UID", live + "journal/objects.go", "live.GetUID() == e.UID ||", "true ||", rescues},
	{"ownership: the namespace", live + "rescue/ownership.go", " && annotations[copies.NamespaceAnnotation] == r.Namespace", "", rescues},
	{"ownership: the label", live + "rescue/ownership.go", "live.GetLabels()[copies.ManagerLabel] == copies.Manager &&", "", rescues},
	{"no PostDelete copy of a claim", "internal/repair/target/argocd.go", " || !need.Node.Key.Stateless() || s.InOwn", " || s.InOwn", "./internal/repair/target"},
	{"the twin of a skipped object", "internal/repair/target/argocd.go", " || slices.ContainsFunc(s.Twins(n), timeline.LeftAlone)", "", "./internal/repair/target"},
	{"a live run keeps its Lease", live + "journal/lease.go", "live == nil || live.GetResourceVersion() != s.Holder.Lease.GetResourceVersion():", "live == nil:", "./internal/live/journal"},
	{"a dry run writes nothing", live + "journal/journal.go", "j.DryRun && !a.isRemark()", "false", "./internal/live/journal"},
}

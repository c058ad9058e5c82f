package main

const (
	live      = "internal/live/"
	rescues   = "./internal/live/rescue"
	explainer = "./internal/live/explain"
	model     = "./test/model"
)

var guards = []guard{
	{"model: proof that Helm never applied it", live + "rescue/early.go", "mark, proven := p.neverApplied(ctx, n, live)", "mark, proven := journal.Mark{Revision: 1}, p.History.Latest(\"deployed\").Version == 0", model},
	{"model: a kept object is not updated", live + "rescue/early.go", "!timeline.Kept(n) && !isKept(live) && ", "", model},
	{"model: no update under a started database", live + "rescue/early.go", " && !p.users.started(n.Key)", "", model},
	{"a Secret that a hook has read stays", live + "rescue/take_back.go", `hook := u.readBy(n, ""); hook != nil`, `hook := u.readBy(n, ""); false`, rescues},
	{"what a pod uses stays", live + "rescue/take_back.go", `user := u.users.of(live); user != ""`, `user := u.users.of(live); false`, rescues},
	{"no undo after a success", live + "rescue/take_back.go", "case !o.Failed && u.installs():", "case false:", rescues},
	{"no undo of a pending revision", live + "rescue/take_back.go", "case o.Own != nil && o.Own.Info.Status.IsPending():", "case false:", rescues},
	{"no undo of a Namespace or CRD", live + "rescue/take_back.go", "n.Class() == graph.Foundations || ", "", rescues},
	{"no undo of a claim", live + "rescue/take_back.go", "n.IsStorage() || ", "", rescues},
	{"no undo if the record cannot be read", live + "rescue/take_back.go", "case o.Doubt != nil:", "case false:", rescues},
	{"an unreadable record is a doubt", live + "standin/attempt.go", "		o.Doubt = errUnreadable\n", "", "./internal/live/standin"},
	{"another run's record is a doubt", live + "standin/attempt.go", "case !d.made(revision) || lostRace(o.Stderr):", "case false:", "./internal/live/standin"},
	{"undo goes by UID", live + "journal/objects.go", "live.GetUID() == e.UID ||", "true ||", rescues},
	{"ownership: the namespace", live + "rescue/ownership.go", " && annotations[copies.NamespaceAnnotation] == r.Namespace", "", rescues},
	{"ownership: the label", live + "rescue/ownership.go", "live.GetLabels()[copies.ManagerLabel] == copies.Manager &&", "true &&", rescues},
	{"no PostDelete copy of a claim", "internal/repair/target/argocd.go", " || !need.Node.Key.Stateless() || s.InOwn", " || s.InOwn", "./internal/repair/target"},
	{"the twin of a skipped object", "internal/repair/target/argocd.go", " || slices.ContainsFunc(s.Twins(n), timeline.LeftAlone)", "", "./internal/repair/target"},
	{"takeover: the Lease names the record", live + "rescue/pending_release.go", " || !r.Holder.Made(pending)", "", rescues},
	{"takeover: the record is unchanged", live + "rescue/pending_release.go", "now.Stored.GetResourceVersion() != pending.Stored.GetResourceVersion()", "false", rescues},
	{"a leftover Job is this release's", live + "rescue/stuck_hook.go", "case !r.recordsShow(ctx, job):", "case false:", rescues},
	{"a running Job is waited for", live + "rescue/stuck_hook.go", "case job.running() && patient:", "case false:", rescues},
	{"a mounted claim stops the upgrade", live + "rescue/lasting_claim.go", "live[i] != nil && user != nil", "live[i] == nil && user != nil", rescues},
	{"model: its own revision is not left pending", live + "rescue/pending_release.go", "revision != nil && revision.Info.Status.IsPending()", "false", model},
	{"fail-fast: only this revision's pods", live + "explain/pod.go", "pod.CreationTimestamp.Time.Before(x.since())", "false", explainer},
	{"fail-fast: nothing else is starting", live + "explain/patience.go", " || c.outlook == needsOthers && starting()", " || false && starting()", explainer},
	{"fail-fast: it has crashed again", live + "explain/patience.go", "Patience && crashedAgain", "Patience && (crashedAgain || true)", explainer},
	{"no log if a Secret cannot be read", live + "explain/log.go", "x.learn(); x.learnSecretsOf(c.pod) != nil", "x.learn(); false", explainer},
	{"a log is masked", live + "explain/log.go", "tailOf(x.Mask.Hide(text),", "tailOf(text,", explainer},
	{"a live run keeps its Lease", live + "journal/lease.go", "live == nil || live.GetResourceVersion() != s.Holder.Lease.GetResourceVersion():", "live == nil:", "./internal/live/journal"},
	{"a dry run writes nothing", live + "journal/journal.go", "j.DryRun && !a.isRemark()", "false", "./internal/live/journal"},
}

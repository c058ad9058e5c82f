package rescue

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// This file is early creation for an object that exists already.

// refresh brings an object of the release up to date, as far as nothing can be lost by it.
func (p *provider) refresh(ctx context.Context, n *graph.Node, wanted, live *kube.Object) {
	mark, proven := p.neverApplied(ctx, n, live)
	switch ours := proven && journal.OtherWriter(live) == ""; {
	case ours && bindsAnotherRole(wanted, live):
		p.retractBinding(n, live)
		p.create(n, wanted)
	case ours && p.isUnused(n, live):
		p.update(n, journal.Update{Object: wanted, Live: live, Mark: mark}, p.early(n))
		p.await(n)
	default:
		p.refreshKeys(ctx, n, wanted, live, proven)
	}
}

// correctRemnants does the same for what a failed attempt has left and no hook of this run needs.
// Plain Helm would create those objects, and could not change them in every way.
func (p *provider) correctRemnants() {
	for _, left := range p.Remnants {
		n := record.Ordinary(p.Release, left.node.Key)
		ours := left.unapplied && journal.OtherWriter(left.live) == ""
		if n == nil || !ours || p.Event == hooks.PreDelete || p.chosen.causes[n] != nil {
			continue
		}
		wanted, err := p.asHelmWould(n)
		switch {
		case err != nil: // Helm has the words for it
		case bindsAnotherRole(wanted, left.live):
			p.retractBinding(n, left.live)
		case p.installs() && n.Key.Stateless() && p.isUnused(n, left.live):
			p.update(n, journal.Update{Object: wanted, Live: left.live, Mark: left.mark}, n.String()+", which a failed attempt created early")
		}
	}
}

// isUnused reports whether nothing can have come to depend on an object's content.
func (p *provider) isUnused(n *graph.Node, live *kube.Object) bool {
	return !timeline.Kept(n) && !isKept(live) && !p.users.started(n.Key)
}

func (p *provider) update(n *graph.Node, update journal.Update, text string) {
	if update.Replaceable = n.Key.Stateless(); !sameContent(update.Object, update.Live) {
		p.actions = append(p.actions, journal.Action{Op: update, Verb: journal.Updates, Text: text})
	}
}

// bindsAnotherRole reports whether a binding's roleRef differs, which the API server will not change.
func bindsAnotherRole(wanted, live *kube.Object) bool {
	role := func(o *kube.Object) string {
		return kube.Text(o, "roleRef", "kind") + "/" + kube.Text(o, "roleRef", "name")
	}
	return keyOf(kube.RefOf(live)).Class() == graph.Bindings && role(wanted) != role(live)
}

func (p *provider) retractBinding(n *graph.Node, live *kube.Object) {
	text := n.String() + ", which a failed attempt created early for another role"
	p.actions = append(p.actions, journal.Action{Op: journal.Retract{Live: live}, Verb: journal.TakesBack, Text: text})
}

// refreshKeys adds the keys that an object lacks, and corrects those that are still hookorder's.
func (p *provider) refreshKeys(ctx context.Context, n *graph.Node, wanted, live *kube.Object, proven bool) {
	has, added, corrected, stale := journal.KeysOf(live), journal.Keys{}, journal.Keys{}, journal.Keys{}
	for key, value := range journal.KeysOf(wanted) {
		switch old, present := has[key]; {
		case !present:
			added[key] = value
		case old == value || n.Class() != graph.Config:
		case p.keyNeverApplied(ctx, n, live, key) && !p.users.startedWithKey(n.Key, key.Name):
			corrected[key] = value
		case p.hookReads(n, key.Name, false):
			stale[key] = value
		}
	}
	if len(stale) > 0 {
		p.actions = append(p.actions, p.staleNotice(n, stale, live, proven))
	}
	if len(added)+len(corrected) > 0 {
		p.actions = append(p.actions, p.setKeys(ctx, n, live, added, corrected))
	}
}

func (p *provider) setKeys(ctx context.Context, n *graph.Node, live *kube.Object, added, corrected journal.Keys) journal.Action {
	mark, valid := p.standingMark(ctx, live)
	if !valid {
		mark = journal.Mark{Revision: p.Revision}
	}
	action := journal.Action{Verb: journal.Adds, Text: journal.Names(added.Sorted()) + " to " + p.early(n)}
	for _, key := range added.Sorted() {
		mark.Keys, action.Vital = append(mark.Keys, key.Name), action.Vital || p.hookReads(n, key.Name, true)
	}
	if maps.Copy(added, corrected); len(corrected) > 0 {
		action.Verb, action.Text = journal.Corrects, journal.Names(added.Sorted())+" of "+p.early(n)
	}
	action.Op = journal.SetKeys{Live: live, Set: added, Mark: mark}
	return action
}

// hookReads reports whether a hook of this event reads a key of an object, or of the Secret that is made from it.
// With required, only a hook that cannot start without the key counts.
func (p *provider) hookReads(n *graph.Node, key string, required bool) bool {
	return slices.ContainsFunc(p.Release.HooksAt(p.Event), func(pod *graph.Node) bool {
		return slices.ContainsFunc(pod.Refs, func(ref graph.Ref) bool {
			named := slices.Contains(ref.DataKeys(), key)
			isRead := named || len(ref.DataKeys()) == 0
			return ref.Relation == graph.Uses && ref.LeadsTo(n) && ((named && ref.Blocks()) || (isRead && !required))
		})
	})
}

func (p *provider) staleNotice(n *graph.Node, stale journal.Keys, live *kube.Object, unapplied bool) journal.Action {
	why := "Helm changes it only after the hooks"
	if writer := journal.OtherWriter(live); unapplied && writer != "" {
		why = writer + " has written it, so " + why
	} else if unapplied && timeline.Kept(n) {
		why = "it is kept, so " + why
	} else if unapplied {
		why = "a pod has started with it, so " + why
	}
	cure := fmt.Sprintf("set it first with `kubectl edit %s %s --field-manager helm`", n, p.Command.KubectlPlace(n.Key.Namespace))
	if p.Helm.Major > 3 && p.Event == hooks.PreUpgrade && !p.Asked(fix.FreshConfig) {
		cure = "pass --fix fresh-config"
	}
	return journal.Note(
		fmt.Sprintf("%s gets the old value of %s of %s: %s", p.chosen.causes[n], journal.Names(stale.Sorted()), n, why),
		"If the hook needs the new value, "+cure+".")
}

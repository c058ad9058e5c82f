package rescue

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// EarlyCreation provides what the hooks need and Helm would create only after them. Helm then adopts it.
var EarlyCreation = Rescue{
	Name:  "early-creation",
	Cures: []string{"late-dependency", "unknown-kind", "late-service", "early-webhook"},
	When:  BeforeHooks,
	Plan: func(ctx context.Context, r *Run) ([]journal.Action, error) {
		if r.Helm.CannotAdopt && r.installs() {
			return nil, nil
		}
		p := &provider{Run: r, chosen: r.choose(ctx), users: r.users(ctx, r.Release)}
		for _, warning := range p.chosen.warnings {
			p.actions = append(p.actions, journal.Say("warning: "+warning))
		}
		nodes := inInstallOrder(p.chosen.objects, r.Release.Options)
		live, errs := r.getAll(ctx, nodes)
		for i, n := range nodes {
			wanted, err := r.asHelmWould(n)
			switch {
			case errs[i] != nil:
				p.giveUp(n, errs[i])
			case err != nil:
				p.giveUp(n, err)
			case live[i] == nil:
				p.create(n, wanted)
			case r.Release.Ordinary(n) && r.installs() && r.owns(live[i]) && live[i].GetDeletionTimestamp() == nil:
				p.refresh(ctx, n, wanted, live[i])
			}
		}
		if !journal.Writes(p.actions) {
			return p.actions, nil
		}
		if twice := r.refusedTwice(ctx); twice != nil { // with anything to adopt, Helm would report that it cannot find the object
			return []journal.Action{journal.Sayf("nothing is created early, since %s is rendered twice and Helm will refuse it", twice)}, nil
		}
		// If a hook could not start under plain Helm, no failure stops a deploy that would have worked, and going on would run it half provided.
		if slices.ContainsFunc(p.actions, func(a journal.Action) bool { return a.Vital }) {
			for i, a := range p.actions {
				if _, creates := a.Op.(journal.Create); creates {
					p.actions[i].Vital = true
				}
			}
		}
		return slices.Concat(r.ownNamespace(ctx), r.deleteHungHooks(ctx), p.actions, p.secretWaits(), p.waits), nil
	},
}

// refusedTwice returns an object that Helm will fail to create a second time, or nil.
func (r *Run) refusedTwice(ctx context.Context) *graph.Node {
	if r.Event != hooks.PreInstall || r.Helm.Major > 3 && !r.Command.ClientSide() {
		return nil
	}
	seen := map[graph.Key]bool{}
	for _, n := range r.Release.Steps(timeline.Install) {
		if seen[n.Key] && n.Name != "" && !timeline.Preinstalled(n) {
			if live, errs := r.getAll(ctx, []*graph.Node{n}); live[0] == nil && errs[0] == nil {
				return n
			}
		}
		seen[n.Key] = true
	}
	return nil
}

// A provider collects the actions of early creation.
type provider struct {
	*Run
	chosen         *selection
	users          *users
	actions, waits []journal.Action
}

func inInstallOrder(nodes []*graph.Node, options graph.Options) []*graph.Node {
	objects, byObject := make([]*manifest.Object, len(nodes)), map[*manifest.Object]*graph.Node{}
	for i, n := range nodes {
		objects[i], byObject[n.Object] = n.Object, n
	}
	sorted := make([]*graph.Node, len(nodes))
	for i, o := range graph.New(objects, options).Sorted() {
		sorted[i] = byObject[o]
	}
	return sorted
}

func (p *provider) early(n *graph.Node) string {
	return fmt.Sprintf("%s early, for %s", n, p.chosen.causes[n])
}

// giveUp stops the run only where plain Helm could not go on either.
func (p *provider) giveUp(n *graph.Node, err error) {
	if text := fmt.Sprintf("cannot create %s: %v", p.early(n), err); p.chosen.blocking[n] && p.Event == hooks.PreInstall {
		p.actions = append(p.actions, journal.Refuse(text))
	} else {
		p.actions = append(p.actions, journal.Say("warning: "+text))
	}
}

func (p *provider) create(n *graph.Node, wanted *kube.Object) {
	if !p.Release.Ordinary(n) && n.Class() == graph.Config && p.Random != nil && p.Random(n) { // Helm 3 has its own rendering, and the pod would get another
		p.actions = append(p.actions, journal.Sayf(
			"warning: %s is a hook with random content, so it cannot be created early: give it a weight below that of %s", n, p.chosen.causes[n]))
		return
	}
	p.actions = append(p.actions, journal.Action{
		Op: journal.Create{Object: wanted, Mark: journal.Mark{Revision: p.Revision}}, Verb: journal.Creates, Text: p.early(n), Vital: p.chosen.blocking[n],
	})
	p.adopted = append(p.adopted, n.Key)
	p.await(n)
}

// refresh brings an object of the release up to date, as far as nothing can be lost by it.
func (p *provider) refresh(ctx context.Context, n *graph.Node, wanted, live *kube.Object) {
	mark, proven := p.neverApplied(ctx, n, live)
	if proven {
		p.adopted = append(p.adopted, n.Key)
	}
	if proven && !timeline.Kept(n) && !isKept(live) && !p.users.started(n.Key) {
		if !sameContent(wanted, live) {
			p.actions = append(p.actions, journal.Action{
				Op: journal.Update{Object: wanted, Live: live, Mark: mark, Replaceable: n.Key.Stateless()}, Verb: journal.Updates, Text: p.early(n),
			})
		}
		p.await(n)
		return
	}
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
		p.actions = append(p.actions, p.staleNotice(n, stale, proven))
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
			made := slices.ContainsFunc(ref.To.Refs, func(maker graph.Ref) bool { return maker.From == n })
			if ref.Relation != graph.Uses || !made && !slices.Contains(ref.To.Nodes, n) {
				return false
			}
			named := slices.Contains(ref.DataKeys(), key)
			return named && ref.Blocks() || !required && (named || len(ref.DataKeys()) == 0)
		})
	})
}

func (p *provider) staleNotice(n *graph.Node, stale journal.Keys, unapplied bool) journal.Action {
	why := "Helm changes it only after the hooks"
	if unapplied && timeline.Kept(n) {
		why = "it is kept, so " + why
	} else if unapplied {
		why = "a pod has started with it, so " + why
	}
	return journal.Say(
		fmt.Sprintf("note: %s gets the old value of %s of %s: %s", p.chosen.causes[n], journal.Names(stale.Sorted()), n, why),
		fmt.Sprintf("If the hook needs the new value, set it first with `kubectl edit %s -n %s --field-manager helm`.", n, n.Key.Namespace))
}

// ownNamespace does for --create-namespace what Helm would do only later.
func (r *Run) ownNamespace(ctx context.Context) []journal.Action {
	ref := kube.Namespace.Named("", r.Namespace)
	if !r.Command.On("create-namespace") || r.Event != hooks.PreInstall {
		return nil
	} else if live, _ := r.Cluster.Get(ctx, ref); live != nil {
		return nil
	}
	namespace := ref.New()
	namespace.SetLabels(map[string]string{"name": r.Namespace})
	if n := record.Ordinary(r.Release, keyOf(ref)); n != nil { // or Helm would refuse to adopt it
		if charts, err := r.asHelmWould(n); err == nil {
			namespace = charts
		}
	}
	return []journal.Action{{Op: journal.Namespace{Object: namespace}, Verb: journal.Creates, Text: ref.String(), Vital: true}}
}

// await adds the wait for a CRD, at once, and for a workload, after all writes. It never
// waits for a claim, which may be bound only once a pod uses it.
func (p *provider) await(n *graph.Node) {
	if n.LongRunning() {
		p.waits = append(p.waits, journal.Action{Op: journal.Wait{For: n.String() + " to be ready", Limit: p.Timeout(), Until: func(ctx context.Context) bool {
			live, _ := p.Cluster.Get(ctx, record.RefOf(n))
			return live != nil && kube.Unready(live) == ""
		}}})
	}
	if !n.Is(graph.CRD) {
		return
	}
	spec := n.Body("spec")
	for _, version := range spec.Get("versions").Items() {
		if kind := (kube.Kind{APIVersion: spec.Get("group").Text() + "/" + version.Get("name").Text(), Kind: spec.Get("names", "kind").Text()}); version.Get("served").Text() == "true" {
			p.actions = append(p.actions, journal.Action{Op: journal.Wait{
				For: n.String() + " to be served", Limit: p.Timeout(), Until: func(ctx context.Context) bool { return p.Cluster.Serves(ctx, kind) },
			}})
		}
	}
}

// secretWaits give controllers a head start, and no more: the kubelet waits for a Secret too, within Helm's own timeout.
func (p *provider) secretWaits() []journal.Action {
	const share, longest = 10, 10 * time.Second
	var waits []journal.Action
	for _, secret := range p.chosen.secrets {
		waits = append(waits, journal.Action{Op: journal.Wait{For: "a controller to make " + secret.String(), Limit: min(p.Timeout()/share, longest), Until: func(ctx context.Context) bool {
			live, _ := p.Cluster.Get(ctx, kube.Secret.Named(secret.Namespace, secret.Name))
			return live != nil
		}}})
	}
	return waits
}

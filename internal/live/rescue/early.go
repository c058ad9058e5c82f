package rescue

import (
	"context"
	"fmt"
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
func EarlyCreation(ctx context.Context, r *Run) ([]journal.Action, error) {
	if r.Helm.CannotAdopt && r.installs() {
		return nil, nil
	}
	p := &provider{Run: r, chosen: r.choose(ctx), users: r.users(ctx, r.Release)}
	for _, warning := range p.chosen.warnings {
		p.actions = append(p.actions, journal.Warnf("%s", warning))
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
		case r.Release.Ordinary(n) && r.installs() && r.Owns(live[i]) && live[i].GetDeletionTimestamp() == nil:
			p.refresh(ctx, n, wanted, live[i])
		}
	}
	p.correctRemnants()
	if !journal.Writes(p.actions) {
		return p.actions, nil
	}
	if twice := r.refusedTwice(ctx); twice != nil { // with anything to adopt, Helm would report that it cannot find the object
		return []journal.Action{journal.Sayf("nothing is created early, since %s is rendered twice and Helm will refuse it", twice)}, nil
	}
	// If a hook could not start under plain Helm, no failure stops a deploy that would have worked, and going on would run it half provided.
	if slices.ContainsFunc(p.actions, func(a journal.Action) bool { return a.Vital }) {
		for i, a := range p.actions {
			if journal.Is[journal.Create](a) {
				p.actions[i].Vital = true
			}
		}
	}
	return slices.Concat(r.ownNamespace(ctx), r.deleteHungHooks(ctx), p.actions, p.secretWaits(), p.waits, p.laterWrites(ctx)), nil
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
	created        []*graph.Node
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
		p.actions = append(p.actions, journal.Warnf("%s", text))
	}
}

func (p *provider) create(n *graph.Node, wanted *kube.Object) {
	if !p.Release.Ordinary(n) && n.Class() == graph.Config && p.Random != nil && p.Random(n) { // Helm 3 has its own rendering, and the pod would get another
		p.actions = append(p.actions, journal.Warnf(
			"%s is a hook with random content, so it cannot be created early: give it a weight below that of %s", n, p.chosen.causes[n]))
		return
	}
	p.actions = append(p.actions, journal.Action{
		Op: journal.Create{Object: wanted, Mark: journal.Mark{Revision: p.Revision}}, Verb: journal.Creates, Text: p.early(n), Vital: p.chosen.blocking[n],
	})
	p.created = append(p.created, n)
	p.await(n)
}

// laterWrites tells a dry run what a real one would write once Helm has ended.
func (p *provider) laterWrites(ctx context.Context) []journal.Action {
	if !p.Command.DryRun() {
		return nil
	}
	var actions []journal.Action
	var adopted []string
	for _, n := range p.created {
		if p.Release.Ordinary(n) && p.installs() {
			adopted = append(adopted, n.String())
		} else if !p.Release.Ordinary(n) {
			actions = append(actions, journal.Sayf("once Helm has ended, would take back %s, unless Helm has replaced it", n))
		}
	}
	if len(adopted) > 0 {
		actions = append(actions, journal.Sayf("once Helm has ended, would remove the annotation %s from %s, or take back what a failure leaves to nobody",
			journal.MarkAnnotation, list(adopted)))
	}
	if p.Event == hooks.PreDelete {
		actions = append(actions, p.deleteUnstarted(ctx, hooks.PreInstall, hooks.Succeeded)...)
	}
	return actions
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

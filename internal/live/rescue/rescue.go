// Package rescue holds what `hookorder helm` does to get a deploy through. There is a
// file for each rescue. A rescue only reads, and returns actions for the journal: so a
// dry run prints the list that a real run performs, and a test needs no cluster.
package rescue

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/fix"
)

// A Rescue is one kind of help.
type Rescue func(context.Context, *Run) ([]journal.Action, error)

// Fixes lists those that act in the cluster. Each stands in the file of its rescue.
func Fixes() []*fix.Fix {
	return []*fix.Fix{FixPendingRelease, FixFailedInstall, FixStuckHook, FixImmutableField, FixWaitDeadlock, FixEarlyWebhook}
}

// A Run is what is known about one Helm command on one release.
type Run struct {
	Command         helm.Command
	Helm            helm.Abilities
	Name, Namespace string
	Fixes           fix.Requests
	// Ignores reports whether the user has silenced a rule on an object.
	Ignores func(rule string, n *graph.Node) bool

	Cluster *kube.Reader
	Store   record.Store
	// History is the release before Helm started. It is nil if it could not be read.
	History *record.History
	// Holder is another run's Lease, or nil.
	Holder *journal.Holder
	// LockDoubt tells why it is not known whether there is one.
	LockDoubt error
	// Event is the command's first, and Revision the one that it will record or uninstall.
	Event    hooks.Event
	Revision int

	// Release is what Helm is about to install, restore or uninstall. It is nil until that is known.
	Release *timeline.Helm
	// Remnants are what failed attempts have left.
	Remnants []Remnant
	// Random reports whether a hook comes out differently at each rendering.
	Random func(*graph.Node) bool

	// Written and Outcome are set once Helm has ended.
	Written []journal.Entry
	Outcome Outcome
}

// An Outcome is how Helm ended.
type Outcome struct {
	// Ran is set unless the run has stopped before it started Helm.
	Ran, Failed bool
	// Cause is one line on why it has failed, or "".
	Cause string
	// Stderr is the end of what it wrote there.
	Stderr string
	// Own is the revision that it recorded, as it left it. It is nil if there is none, or none any more.
	Own *record.Revision
	// Later is the rollback that it made by itself after that, or nil.
	Later *record.Revision
	// Doubt tells why nothing is known of that: the records cannot be read, or another run has written one.
	Doubt error
}

// Asked reports whether the user has asked for a fix.
func (r *Run) Asked(f *fix.Fix) bool { return r.Fixes.Has(f) }

// Timeout is Helm's --timeout.
func (r *Run) Timeout() time.Duration { return r.Command.Timeout(r.Helm) }

// WaitRules are those by which this Helm's --wait goes.
func (r *Run) WaitRules() ready.Rules {
	return ready.Rules{ByStatus: r.Command.WaitsByStatus(r.Helm), Jobs: r.Command.On("wait-for-jobs")}
}

// Typed returns a command for the user to run on this release, such as `helm uninstall shop -n shop`.
func (r *Run) Typed(words string, more ...string) string {
	return r.Command.Typed(r.Namespace, r.Name, words, more...)
}

// Kubectl returns a command for the user to run on an object.
func (r *Run) Kubectl(verb string, object kube.Ref, flags ...string) string {
	object.Namespace = cmp.Or(object.Namespace, r.Namespace)
	return kube.Place(r.Command.KubectlPlace).Kubectl(verb, object, flags...)
}

// Target returns the revision that a rollback restores.
func (r *Run) Target() int { return cmp.Or(r.Command.RollbackTarget(), r.Revision-2) }

// LastGood returns the revision that --atomic rolls back to, or 0.
func (r *Run) LastGood() int { return r.History.Latest("deployed", "superseded").Version }

// Expire is the action with which --fail-fast ends Helm's wait for a hook's Job or Pod.
func (r *Run) Expire(ctx context.Context, hook kube.Ref) journal.Action {
	live, _ := r.Cluster.Get(ctx, hook)
	if live == nil {
		return journal.Refuse(hook.String() + " cannot be read")
	}
	return journal.Expire(live)
}

// installs reports whether the command is an install or an upgrade.
func (r *Run) installs() bool { return r.Event == hooks.PreInstall || r.Event == hooks.PreUpgrade }

// nodeOf returns the object of the release that has a name in the cluster: the ordinary one, if there is one.
func (r *Run) nodeOf(ref kube.Ref) *graph.Node {
	twins := r.Release.Find(keyOf(ref))
	return twins[max(0, slices.IndexFunc(twins, r.Release.Ordinary))]
}

func keyOf(ref kube.Ref) graph.Key {
	return graph.Key{Type: graph.Type{Group: ref.Type.Group(), Kind: ref.Type.Kind}, Namespace: ref.Namespace, Name: ref.Name}
}

// getAll returns what the cluster has under the names of some objects.
func (r *Run) getAll(ctx context.Context, nodes []*graph.Node) ([]*kube.Object, []error) {
	refs := make([]kube.Ref, len(nodes))
	for i, n := range nodes {
		refs[i] = record.RefOf(n)
	}
	return r.Cluster.GetAll(ctx, refs)
}

// list words names for a message.
func list(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

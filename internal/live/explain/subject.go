package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// A subject is an object of the release that Helm may wait for.
type subject struct {
	ref  kube.Ref
	node *graph.Node
	hook hooks.Event // "" for an ordinary object
}

func (s *subject) awaitsEnd() bool {
	return s.ref.Type == kube.Job || s.ref.Type == kube.Pod && s.hook != ""
}

// A state is how one subject is doing.
type state struct {
	gone, ready bool
	// waiting is what the object's own status says it lacks.
	waiting string
	causes  []Cause
}

// An examiner looks at the subjects of one revision.
type examiner struct {
	Setting
	*view
	revision *record.Revision
	release  *timeline.Helm
	// previous returns the revision before it, or nil.
	previous func() *record.Revision

	// afterObjects is set once Helm is known to have come to the hooks that follow the objects.
	afterObjects bool

	learnt bool
	pods   map[[2]string]error // by kind of pod and occasion: why the values of its Secrets are not known
	logs   map[string]captured
}

func newExaminer(setting Setting, v *view, revision *record.Revision, previous func() *record.Revision) (*examiner, error) {
	t, err := revision.Timeline()
	return &examiner{Setting: setting, view: v, revision: revision, release: t, previous: previous, pods: map[[2]string]error{}, logs: map[string]captured{}}, err
}

// concerns reports whether an object may be one of the release's, or made by a controller for one: those have its name in theirs.
func concerns(t *timeline.Helm) func(string) bool {
	names := map[string]bool{}
	for _, n := range t.Nodes {
		names[n.Name] = true
		for _, template := range n.Get("spec", "volumeClaimTemplates").Items() {
			names[template.Get("metadata", "name").Text()+"-"+n.Name] = true
		}
		for _, ref := range n.Refs {
			names[ref.To.Key.Name] = true
		}
	}
	return func(name string) bool {
		for !names[name] && strings.Contains(name, "-") {
			name = name[:strings.LastIndex(name, "-")]
		}
		return names[name]
	}
}

// hookSubject returns the subject of a stored hook, or nil if Helm does not wait for its kind.
func (x *examiner) hookSubject(hook *release.Hook) *subject {
	if hook == nil {
		return nil
	}
	for _, n := range x.release.Nodes {
		if n.Awaited() && n.Kind == hook.Kind && n.Name == hook.Name && n.Name != "" && !x.release.Ordinary(n) {
			return &subject{record.RefOf(n), n, x.eventOf(hook)}
		}
	}
	return nil
}

// eventOf tells at which of its events a hook was last started.
func (x *examiner) eventOf(hook *release.Hook) hooks.Event {
	pre, post := x.revision.Events()
	description := x.revision.Info.Description
	switch atPre, atPost := record.RunsAt(hook, pre), record.RunsAt(hook, post); {
	case atPre && atPost && (x.afterObjects || strings.Contains(description, string(post))):
		return post
	case atPre:
		return pre
	case atPost:
		return post
	}
	for _, event := range hook.Events {
		if strings.Contains(description, string(event)) {
			return hooks.Event(event)
		}
	}
	return hooks.Event(cmp.Or(append(slices.Clone(hook.Events), "unknown")...))
}

// ordinary returns the subjects that have pods, an address, a volume, or a controller's verdict.
func (x *examiner) ordinary() []*subject {
	var subjects []*subject
	for _, n := range x.release.Nodes {
		ref := record.RefOf(n)
		balancer := ref.Type == kube.Service && n.Get("spec", "type").Text() == "LoadBalancer"
		if x.release.Ordinary(n) && n.Name != "" && (n.HasHealth() || n.IsClaim() || balancer || n.IsCustom()) {
			subjects = append(subjects, &subject{ref: ref, node: n})
		}
	}
	return subjects
}

// since returns from when on a pod or a hook's Job is this revision's, by the cluster's clock.
func (x *examiner) since() time.Time {
	return cmp.Or(x.revision.Created, x.revision.Info.LastDeployed.Truncate(time.Second).Time)
}

// examine follows the chain from a subject.
func (x *examiner) examine(s *subject) state {
	var st state
	if s.ref.Type == kube.Pod {
		st = x.barePod(s)
	} else if live := x.get(s.ref); live == nil || s.hook != "" && live.GetCreationTimestamp().Time.Before(x.since()) { // an earlier run's
		return state{gone: true}
	} else {
		st = x.object(s, live)
	}
	for i := range st.causes {
		c := &st.causes[i]
		c.Object, c.Hook, c.subject, c.key = s.ref.String(), s.hook, s, s.ref.String()+" "+string(c.Reason)+" "+c.key
		c.Detail = x.clean(c.Detail)
	}
	return st
}

// merge keeps one cause of each key, and counts the pods.
func merge(causes []Cause) []Cause {
	var merged []Cause
	for _, c := range causes {
		i := slices.IndexFunc(merged, func(known Cause) bool { return known.Reason == c.Reason && known.key == c.key })
		if c.Pods = 1; i < 0 {
			merged = append(merged, c)
			continue
		}
		// The pod that stands for all is the one that has been at it longest, and is this revision's.
		if c.Pods += merged[i].Pods; c.outlook > merged[i].outlook || c.container != nil && c.container.outranks(merged[i].container) {
			merged[i] = c
		}
		merged[i].Pods = c.Pods
	}
	return merged
}

// unstartedHook returns a line on a hook that Helm starts only after the wait, if the cause may be that the workload waits for it.
func (x *examiner) unstartedHook(c Cause) []string {
	_, post := x.revision.Events()
	for _, hook := range x.revision.Hooks {
		if c.Hook == "" && slices.Contains(bearing["wait-deadlock"], c.Reason) && hook.Kind == "Job" && record.RunsAt(hook, post) && !x.revision.Ran(hook) {
			return []string{"Job/" + hook.Name + " (" + string(post) + " hook) has not been started. If this waits for it, each waits for the other: use --fix wait-deadlock."}
		}
	}
	return nil
}

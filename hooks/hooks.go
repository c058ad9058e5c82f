// Package hooks reads Helm's hook annotations the way Helm does, and tells in
// which order Helm runs hooks.
package hooks

import (
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"
)

// The annotations that make an object a hook.
const (
	EventAnnotation  = release.HookAnnotation
	WeightAnnotation = release.HookWeightAnnotation
	PolicyAnnotation = release.HookDeleteAnnotation
	LogAnnotation    = release.HookOutputLogAnnotation
)

// An Event is a moment in a release's life at which Helm runs hooks.
type Event string

// The events that Helm knows.
const (
	PreInstall   = Event(release.HookPreInstall)
	PostInstall  = Event(release.HookPostInstall)
	Test         = Event(release.HookTest)
	PreUpgrade   = Event(release.HookPreUpgrade)
	PostUpgrade  = Event(release.HookPostUpgrade)
	PreRollback  = Event(release.HookPreRollback)
	PostRollback = Event(release.HookPostRollback)
	PreDelete    = Event(release.HookPreDelete)
	PostDelete   = Event(release.HookPostDelete)
)

// Events lists every event, in the order of a release's life.
func Events() []Event {
	return []Event{PreInstall, PostInstall, Test, PreUpgrade, PostUpgrade, PreRollback, PostRollback, PreDelete, PostDelete}
}

// Known reports whether Helm knows the event.
func (e Event) Known() bool { return slices.Contains(Events(), e) }

// A Policy tells Helm when to delete a hook.
type Policy string

// The delete policies that Helm knows.
const (
	BeforeCreation = Policy(release.HookBeforeHookCreation)
	Succeeded      = Policy(release.HookSucceeded)
	Failed         = Policy(release.HookFailed)
)

// Known reports whether Helm knows the policy.
func (p Policy) Known() bool { return p == BeforeCreation || p == Succeeded || p == Failed }

// A Hook is what an object's hook annotations say. The zero Hook is an
// ordinary object, which Helm manages.
type Hook struct {
	Events   []Event
	Weight   int
	Policies []Policy
}

// Parse reads the hook annotations that lookup finds. As in Helm, case and
// spaces in lists do not matter, and a weight that is no integer counts as 0.
// Unknown events and policies are kept.
func Parse(lookup func(key string) (string, bool)) Hook {
	events, ok := lookup(EventAnnotation)
	if !ok {
		return Hook{}
	}
	hook := Hook{Events: split[Event](events)}
	for i, e := range hook.Events {
		if e == "test-success" { // Helm 2's name, which later versions accept
			hook.Events[i] = Test
		}
	}
	weight, _ := lookup(WeightAnnotation)
	if n, err := strconv.Atoi(weight); err == nil {
		hook.Weight = n
	}
	if policies, ok := lookup(PolicyAnnotation); ok {
		hook.Policies = split[Policy](policies)
	}
	return hook
}

// Ordinary reports whether the object is no hook at all.
func (h Hook) Ordinary() bool { return len(h.Events) == 0 }

// Dropped reports whether Helm discards the object, as it does when any of its
// events is unknown.
func (h Hook) Dropped() bool {
	return slices.ContainsFunc(h.Events, func(e Event) bool { return !e.Known() })
}

// RunsAt reports whether Helm creates the hook at one of the events.
func (h Hook) RunsAt(events ...Event) bool {
	return slices.ContainsFunc(h.Events, func(e Event) bool { return slices.Contains(events, e) }) && !h.Dropped()
}

// Deletes reports whether the policy applies to the hook. [BeforeCreation]
// applies to a hook that states none.
func (h Hook) Deletes(p Policy) bool {
	if len(h.Policies) == 0 {
		return p == BeforeCreation && !h.Ordinary()
	}
	return slices.Contains(h.Policies, p)
}

// Join writes events or policies as the value of their annotation.
func Join[T Event | Policy](values ...T) string {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	return strings.Join(words, ",")
}

func split[T Event | Policy](list string) []T {
	var values []T
	for word := range strings.SplitSeq(list, ",") {
		values = append(values, T(strings.ToLower(strings.TrimSpace(word))))
	}
	return values
}

package explain

import (
	"cmp"
	"slices"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Kind is one kind of cause: how it is found, and what follows from it.
type Kind struct {
	// Reason names it in JSON. Says is what a headline says of the awaited object.
	Reason, Says string
	Rank         Rank
	// Usual is set if any start may show it for a while.
	Usual bool
	// Crash is set if a container has ended badly, and AtWork if one still runs.
	Crash, AtWork bool
	// Rules are those of `check` whose faults lead to it.
	Rules []string

	// A kind has one or more of these.
	InContainer func(*look, *Container) []Cause
	InPod       func(*look, *core.Pod) []Cause
	InObject    func(*look, *kube.Object) []Cause
	// About chooses the awaited objects that InObject is asked about.
	About func(*look) bool
	// LastResort has InObject asked only if nothing else is found.
	LastResort bool

	// Warning is set if InObject finds something amiss that no installer waits for.
	Warning bool
	// Explains is set for a warning that may be why a deploy has failed.
	Explains bool
}

// A Rank orders causes so that what others may follow from comes first. A pod has only those of its first rank.
type Rank int

// The ranks.
const (
	lacksSomething Rank = iota
	blocked
	crashed
	failsProbe
	atWork
	waiting
)

// kinds has them all, by rank.
var kinds []*Kind

func register(k *Kind) *Kind {
	kinds = append(kinds, k)
	slices.SortFunc(kinds, func(a, b *Kind) int { return cmp.Or(cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Reason, b.Reason)) })
	return k
}

// only chooses the awaited objects of one kind.
func only(kind kube.Kind) func(*look) bool {
	return func(l *look) bool { return l.awaited.Type == kind }
}

// Of returns a cause that an adapter has found in its installer's error or records.
func (k *Kind) Of(object kube.Ref, detail ...string) Cause {
	return Cause{Kind: k, Awaited: Awaited{Ref: object}, Key: object.String() + " " + k.Reason}.andAll(detail)
}

// The words of headlines.
const (
	cannotStart = "cannot start"
	notReady    = "is not ready"
)

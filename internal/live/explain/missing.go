package explain

import (
	"regexp"
	"strings"
	"sync"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This is for a pod that lacks a Secret, a ConfigMap, a key or a claim. It tells where that should have come from.
var _ = register(&Kind{
	Reason: "missing",
	Says:   cannotStart,
	Rank:   lacksSomething,
	Rules:  []string{"late-dependency", "missing-key", "stale-config", "wait-deadlock", "lasting-hook"},
	InContainer: func(l *look, c *Container) []Cause {
		message, _ := c.waitsFor(configErrors...)
		return l.missingIn(message)
	},
	InPod: func(l *look, pod *core.Pod) []Cause {
		if e := l.setUpWarning(pod); e != nil {
			return l.missingIn(e.Message)
		}
		message, _ := schedulersWords(pod)
		name := quoted(message, "persistentvolumeclaim")
		if name == "" || !l.isAbsent(kube.Claim.Named(pod.Namespace, name)) {
			return nil
		}
		return l.missing(kube.Claim.Kind, name, "")
	},
})

var missingKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)`)
})

// missingIn reads the kubelet's words for a Secret, a ConfigMap or a key that is not there.
func (l *look) missingIn(message string) []Cause {
	if match := missingKey().FindStringSubmatch(message); match != nil {
		return l.missing(match[2], match[3], match[1])
	}
	for _, kind := range []string{"Secret", "ConfigMap"} {
		if name := quoted(message, strings.ToLower(kind)); name != "" {
			return l.missing(kind, name, "")
		}
	}
	return nil
}

// quoted returns NAME from `KIND "NAME" not found`, or "".
func quoted(message, kind string) string {
	_, rest, _ := strings.Cut(strings.Replace(message, kind+`s "`, kind+` "`, 1), kind+` "`)
	if name, after, _ := strings.Cut(rest, `"`); strings.HasPrefix(after, " not found") {
		return name
	}
	return ""
}

func (l *look) missing(kind, name, key string) []Cause {
	ref := kube.Kind{APIVersion: "v1", Kind: kind}.Named(l.awaited.Namespace, name)
	live, _ := l.fetch(ref)
	_, hasKey := kube.Data(live)[key]
	origin := l.originOf(kind, name)
	found := cause("%s does not exist", ref).andAll(origin.lines)
	switch {
	case live != nil && (key == "" || hasKey):
		found = cause("%s was missing. It is there now, and the pod starts at the kubelet's next try", ref)
		origin.passes, found.Quiet = ByItself, true
	case key != "" && origin.lacks(key):
		found = cause("%s has no key %s", ref, key).and("The chart does not give it one.")
	case key != "":
		found = cause("%s has no key %s", ref, key).andAll(origin.lines)
	}
	found.Related = []string{ref.String()}
	return one(found.keyed(ref.String()+key, origin.passes))
}

// An origin is who should have provided an object.
type origin struct {
	node   *graph.Node // the release's own, or nil
	lines  []string
	passes Passing
}

func (o origin) lacks(key string) bool {
	if o.node == nil {
		return false
	}
	_, has := o.node.Data()[key]
	return !has
}

func (l *look) originOf(kind, name string) origin {
	key := graph.Key{Type: graph.Type{Kind: kind}, Namespace: l.awaited.Namespace, Name: name}
	if twins := l.Chart.Find(key); len(twins) > 0 {
		return origin{twins[0], l.timing(twins[0]), ByOthers}
	}
	for _, ref := range l.awaited.Node.Refs {
		if ref.To.Key == key && len(ref.To.Refs) > 0 && ref.To.Refs[0].Relation == graph.Makes {
			return l.madeFrom(ref.To.Refs[0].From)
		}
	}
	if key.BuiltIn() {
		return origin{passes: ByOthers}
	}
	lines := []string{"The chart does not contain it: create it in the namespace " + key.Namespace + ", or correct the name."}
	for _, n := range l.Chart.Nodes {
		if n.Key.Type == key.Type && areAlike(n.Name, name) {
			return origin{nil, append(lines, "The chart has "+n.String()+", which may be the one that is meant."), ByOthers}
		}
	}
	return origin{nil, lines, ByOthers}
}

// areAlike reports whether one name is the other with something added, or with at most two characters in a row changed.
func areAlike(a, b string) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	start, end := 0, 0
	for start < len(a) && a[start] == b[start] {
		start++
	}
	for start+end < len(a) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	const shortest, mostChanged = 4, 2
	return len(a) >= shortest && (start+end == len(a) || len(b)-start-end <= mostChanged)
}

// timing tells why an object of the chart is not there for the awaited one.
func (l *look) timing(n *graph.Node) []string {
	switch event := l.awaited.Hook; {
	case !l.Chart.Ordinary(n):
		return []string{"In the chart it is a " + hooks.Join(l.Chart.Hook(n).Events...) + " hook."}
	case event == hooks.PreInstall, event == hooks.PreUpgrade, event == hooks.PreRollback:
		return []string{"The chart has it, and Helm applies that only after the hooks."}
	case event == hooks.PostDelete:
		return []string{"The chart has it, and Helm has deleted that before this hook."}
	}
	return nil
}

func (l *look) madeFrom(maker *graph.Node) origin {
	o := origin{lines: []string{"It is made from " + maker.String() + "."}, passes: ByOthers}
	live, err := l.fetch(Await(maker, "").Ref)
	if live == nil && err == nil {
		o.lines[0] = "It is made from " + maker.String() + ", which does not exist either."
	}
	if live != nil {
		o.lines = append(o.lines, l.verdicts(maker, live)...)
	}
	if live != nil && !HasGivenUp(live) { // a certificate can take minutes
		o.passes = ByItself
	}
	return o
}

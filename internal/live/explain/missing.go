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
	found := cause("%s does not exist", ref).andAll(origin.Texts())
	switch {
	case live != nil && (key == "" || hasKey):
		found = cause("%s was missing. It is there now, and the pod starts at the kubelet's next try", ref)
		origin.Passes, found.Quiet = ByItself, true
	case key != "" && l.chartOmits(kind, name, key):
		found = cause("%s has no key %s", ref, key).and("The chart does not give it one.")
	case key != "":
		found = cause("%s has no key %s", ref, key).andAll(origin.Texts())
	}
	found.Related = []string{ref.String()}
	return one(found.keyed(ref.String()+key, origin.Passes))
}

// chartOmits reports whether the chart has an object, and not a key of it.
func (l *look) chartOmits(kind, name, key string) bool {
	twins := l.Chart.Find(graph.Key{Type: graph.Type{Kind: kind}, Namespace: l.awaited.Namespace, Name: name})
	if len(twins) == 0 {
		return false
	}
	_, has := twins[0].Data()[key]
	return !has
}

// originOf returns the cause behind a missing object: who should have provided it.
func (l *look) originOf(kind, name string) Cause {
	origin := Cause{Passes: ByOthers}
	key := graph.Key{Type: graph.Type{Kind: kind}, Namespace: l.awaited.Namespace, Name: name}
	if twins := l.Chart.Find(key); len(twins) > 0 {
		return origin.andAll(l.timing(twins[0]))
	}
	for _, ref := range l.awaited.Node.Refs {
		if ref.To.Key == key && ref.To.Maker() != nil {
			return l.madeFrom(ref.To.Maker())
		}
	}
	if key.BuiltIn() {
		return origin
	}
	origin = origin.and("The chart does not contain it: create it in the namespace %s, or correct the name.", key.Namespace)
	for _, n := range l.Chart.Nodes {
		if n.Key.Type == key.Type && areAlike(n.Name, name) {
			return origin.and("The chart has %s, which may be the one that is meant.", n)
		}
	}
	return origin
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

func (l *look) madeFrom(maker *graph.Node) Cause {
	origin := cause("It is made from %s.", maker).keyed("", ByOthers)
	switch live, err := l.fetch(Await(maker, "").Ref); {
	case err != nil:
		return origin
	case live == nil:
		return cause("It is made from %s, which does not exist either.", maker).keyed("", ByOthers)
	case HasGivenUp(live):
		return origin.andAll(l.verdicts(maker, live))
	default: // a certificate can take minutes
		return origin.andAll(l.verdicts(maker, live)).keyed("", ByItself)
	}
}

package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file gets from an object that a pod lacks to where it should have come from.

var missingKey = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)`)
})

// missingIn reads the kubelet's words for a Secret, a ConfigMap or a key that is not there.
func (x *examiner) missingIn(s *subject, message string) (Cause, bool) {
	if match := missingKey().FindStringSubmatch(message); match != nil {
		return x.missing(s, match[2], match[3], match[1]), true
	}
	for _, kind := range []string{"Secret", "ConfigMap"} {
		if name := quoted(message, strings.ToLower(kind)); name != "" {
			return x.missing(s, kind, name, ""), true
		}
	}
	return Cause{}, false
}

func (x *examiner) missing(s *subject, kind, name, key string) Cause {
	what, origin := kind+"/"+name, x.whence(s, kind, name)
	c := Cause{Reason: Missing, key: what + key, Detail: append([]string{what + " does not exist"}, origin.lines...), outlook: origin.outlook, related: []string{what}}
	if live, _ := x.fetch(kube.Kind{APIVersion: "v1", Kind: kind}.Named(s.ref.Namespace, name)); live != nil && (key == "" || hasKey(live, key)) {
		c.Detail, c.outlook = []string{what + " was missing. It is there now, and the pod starts at the kubelet's next try"}, mayPass
	} else if key != "" {
		if c.Detail[0] = fmt.Sprintf("%s has no key %s", what, key); origin.node != nil {
			if _, has := origin.node.Data()[key]; !has {
				c.Detail = []string{c.Detail[0], "The chart does not give it one."}
			}
		}
	}
	return c
}

func hasKey(live *kube.Object, name string) bool {
	return slices.ContainsFunc(journal.KeysOf(live).Sorted(), func(key journal.Key) bool { return key.Name == name })
}

type origin struct {
	node    *graph.Node // the release's own, or nil
	lines   []string
	outlook outlook
}

// whence tells who should have provided an object.
func (x *examiner) whence(s *subject, kind, name string) origin {
	key := graph.Key{Type: graph.Type{Kind: kind}, Namespace: s.ref.Namespace, Name: name}
	o := origin{outlook: needsOthers}
	if twins := x.release.Find(key); len(twins) > 0 {
		switch o.node = twins[0]; {
		case !x.release.Ordinary(o.node):
			o.lines = []string{"In the chart it is a " + hooks.Join(x.release.Hook(o.node).Events...) + " hook."}
		case slices.Contains([]hooks.Event{hooks.PreInstall, hooks.PreUpgrade, hooks.PreRollback}, s.hook):
			o.lines = []string{"The chart has it, and Helm applies that only after the hooks."}
		case s.hook == hooks.PostDelete:
			o.lines = []string{"The chart has it, and Helm has deleted that before this hook."}
		}
		return o
	}
	for _, ref := range s.node.Refs {
		if ref.To.Key != key || len(ref.To.Refs) == 0 || ref.To.Refs[0].Relation != graph.Makes {
			continue
		}
		maker := ref.To.Refs[0].From
		live, err := x.fetch(record.RefOf(maker))
		if o.lines = []string{"It is made from " + maker.String() + "."}; live != nil {
			o.lines = append(o.lines, x.verdicts(maker, live)...)
		} else if err == nil {
			o.lines[0] = "It is made from " + maker.String() + ", which does not exist either."
		}
		if live != nil && !hasGivenUp(live) { // a certificate can take minutes
			o.outlook = mayPass
		}
		return o
	}
	if !key.BuiltIn() {
		o.lines = []string{"The chart does not contain it: create it in the namespace " + key.Namespace + ", or correct the name."}
	}
	return o
}

func hasGivenUp(maker *kube.Object) bool {
	return kube.ConditionOf(maker, "Ready").Reason == "SecretSyncedError"
}

// verdicts returns what its controller says of a custom resource, and of the store or issuer that it names.
func (x *examiner) verdicts(n *graph.Node, live *kube.Object) []string {
	says := func(live *kube.Object) string {
		ready := kube.ConditionOf(live, "Ready")
		switch ready.Status {
		case "":
			return kube.RefOf(live).String() + ": " + cmp.Or(kube.Unready(live), "no controller has given it a status")
		case "True":
			return kube.RefOf(live).String() + " is ready"
		}
		// External Secrets keeps the provider's own error for the event.
		return kube.RefOf(live).String() + " is not ready: " + cmp.Or(ready.Message, ready.Reason) + colon(x.warning(live, "UpdateFailed", "InvalidProviderConfig", "ValidationFailed"))
	}
	lines := []string{says(live)}
	for _, ref := range n.Refs {
		key := ref.To.Key
		if ref.Relation != graph.Uses || key.Group != n.Group || kube.ConditionOf(live, "Ready").Status == "True" {
			continue
		}
		if source, err := x.fetch(kube.Kind{APIVersion: live.GetAPIVersion(), Kind: key.Kind}.Named(key.Namespace, key.Name)); source == nil && err == nil {
			lines = append(lines, key.String()+" does not exist")
		} else if source != nil && kube.ConditionOf(source, "Ready").Status == "False" {
			lines = append(lines, says(source))
		}
	}
	return lines
}

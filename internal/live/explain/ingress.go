package explain

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

var _ = register(&Kind{
	Reason: "ingress",
	Says:   "names something that does not exist",
	Rank:   blocked,
	Beside: func(l *look) []Cause {
		live := l.liveIf(kube.Ingress)
		if live == nil {
			return nil
		}
		var lines []string
		for _, ref := range namedBy(l.awaited.Node) {
			if l.isAbsent(ref) {
				lines = append(lines, ref.String()+" does not exist")
			}
		}
		if len(lines) == 0 {
			return nil
		}
		slices.Sort(lines)
		return one(Cause{}.andAll(slices.Compact(lines)))
	},
})

// namedBy returns an Ingress's class, backends and certificates.
func namedBy(ingress *graph.Node) []kube.Ref {
	var refs []kube.Ref
	add := func(kind kube.Kind, name manifest.Value) {
		if name.Text() != "" {
			refs = append(refs, kind.Named(ingress.Key.Namespace, name.Text()))
		}
	}
	addBackend := func(backend manifest.Value) {
		if backend.Get("service", "port", "name").Text() != "use-annotation" { // which AWS's controller takes for an action, and no Service
			add(kube.Service, backend.Get("service", "name"))
		}
	}
	spec := ingress.Body("spec")
	add(kube.IngressClass, spec.Get("ingressClassName"))
	addBackend(spec.Get("defaultBackend"))
	for _, rule := range spec.Get("rules").Items() {
		for _, path := range rule.Get("http", "paths").Items() {
			addBackend(path.Get("backend"))
		}
	}
	for _, tls := range spec.Get("tls").Items() {
		add(kube.Secret, tls.Get("secretName"))
	}
	return refs
}

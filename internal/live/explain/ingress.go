package explain

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

var _ = register(&Kind{
	Reason:   "ingress",
	Says:     "names something that does not exist",
	Rank:     blocked,
	Warning:  true,
	About:    only(kube.Ingress),
	InObject: (*look).absentReferents,
})

// namedByIngress tells where an Ingress names its class, its backends and its certificates.
var namedByIngress = []struct {
	kind   kube.Kind
	holder manifest.Path
	field  string
}{
	{kube.IngressClass, manifest.Path{"spec"}, "ingressClassName"},
	{kube.Service, manifest.Path{"spec", "defaultBackend", "service"}, "name"},
	{kube.Service, manifest.Path{"spec", "rules", "[]", "http", "paths", "[]", "backend", "service"}, "name"},
	{kube.Secret, manifest.Path{"spec", "tls", "[]"}, "secretName"},
}

func (l *look) absentReferents(*kube.Object) []Cause {
	var lines []string
	for _, named := range namedByIngress {
		for _, holder := range l.awaited.Node.Get().Find(named.holder) {
			ref := named.kind.Named(l.awaited.Namespace, holder.Get(named.field).Text())
			isAction := holder.Get("port", "name").Text() == "use-annotation" // to AWS's controller, and no Service
			if ref.Name != "" && !isAction && l.isAbsent(ref) {
				lines = append(lines, ref.String()+" does not exist")
			}
		}
	}
	if len(lines) == 0 {
		return nil
	}
	slices.Sort(lines)
	return one(Cause{}.andAll(slices.Compact(lines)))
}

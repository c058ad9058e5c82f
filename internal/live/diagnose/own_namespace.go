package diagnose

import (
	"slices"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

var (
	noNamespace    = &explain.Kind{Reason: "no-namespace", Says: "does not exist"}
	chartNamespace = &explain.Kind{Reason: "own-namespace", Says: "is both the release's namespace and an object of its chart"}
)

// ownNamespace is for the namespace in which Helm keeps its record. That must exist before Helm creates any object.
func (s *situation) ownNamespace() []explain.Cause {
	ref := kube.Namespace.Named(s.history.Namespace, s.history.Namespace)
	isAbsent := s.errorHas(`namespaces "` + ref.Name + `" not found`)
	if !isAbsent && !s.errorHas(`namespaces "`+ref.Name+`" already exists`, `Namespace "`+ref.Name+`" in namespace "" exists`) {
		return nil
	}
	isInChart := s.Chart != nil && slices.ContainsFunc(objectsOf(s.Chart), func(a explain.Awaited) bool { return a.Type == ref.Type && a.Name == ref.Name })
	if !isInChart && isAbsent && s.last == nil {
		return []explain.Cause{noNamespace.Of(ref, "Helm keeps the release's record there").Then("Run the same command with --create-namespace.")}
	} else if !isInChart {
		return nil
	}
	found := chartNamespace.Of(ref, "Helm needs it for its record before it creates any object, and then cannot create it as one")
	if s.last == nil {
		return []explain.Cause{found.Then("Take it out of the chart, and pass --create-namespace.")}
	}
	place := s.Place
	label := place.Kubectl("label", ref, copies.ManagerLabel+"="+copies.Manager)
	annotate := place.Kubectl("annotate", ref, copies.ReleaseAnnotation+"="+s.history.Name, copies.NamespaceAnnotation+"="+ref.Name)
	return []explain.Cause{found.
		Then("Make it the release's with %s and %s. Then install again, with --replace.", label, annotate).
		Then("It is in Helm's record now. So an uninstall, or an upgrade to a chart without it, deletes it with all that it holds.")}
}

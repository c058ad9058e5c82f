package diagnose

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// errorWords has, for the rules whose fault Helm meets itself, the words of its error.
var errorWords = map[string][]string{
	"stuck-hook":       {"already exists", "field is immutable"},
	"immutable-job":    {"field is immutable"},
	"duplicate-object": {"already exists"},
}

// findings returns those of `check` that bear on the causes or on Helm's error.
func (x *examination) findings(causes []explain.Cause, failure string) []wording.Finding {
	options := x.setting.Options(x.revision.Name, x.revision.Namespace)
	options.Release, options.Namespace, options.FailOn, options.Target = x.revision.Name, x.revision.Namespace, "", ""
	var found []engine.Finding
	if previous := x.previous(); previous != nil && !previous.Stopped() && x.revision.Info.Status != release.StatusDeployed {
		asUpgrade := options
		asUpgrade.Previous = &engine.Revision{Manifests: previous.Stream()}
		found = x.check(asUpgrade, causes, failure)
	}
	// As an upgrade, a fault of every first install is none. It is one if the attempts before have failed too.
	if len(found) == 0 {
		found = slices.DeleteFunc(x.check(options, causes, failure), func(f engine.Finding) bool {
			return f.Rule == "late-dependency" && x.isUpgrade()
		})
	}
	for i, f := range found {
		found[i].Cure = wording.Brief(f)
	}
	worded := wording.Findings(found)
	for i := range worded {
		worded[i].Fix = observe.Cut(worded[i].Fix)
	}
	return worded
}

func (x *examination) check(options engine.Options, causes []explain.Cause, failure string) []engine.Finding {
	result, _ := engine.Check(options, strings.NewReader(x.revision.Stream()))
	if result == nil {
		return nil
	}
	return slices.DeleteFunc(result.Findings, func(f engine.Finding) bool { return !bears(f, causes, failure) })
}

func (x *examination) isUpgrade() bool {
	previous := x.previous()
	return previous != nil && !previous.Stopped() && x.revision.Info.Status != release.StatusUninstalling
}

func bears(f engine.Finding, causes []explain.Cause, failure string) bool {
	named := strings.Contains(failure, `"`+f.Object.Name+`"`) || strings.Contains(failure, "/"+f.Object.Name+" ")
	if named && slices.ContainsFunc(errorWords[f.Rule], func(words string) bool { return strings.Contains(failure, words) }) {
		return true
	}
	object := f.Object.String()
	return slices.ContainsFunc(causes, func(c explain.Cause) bool {
		about := c.Object() == object || slices.Contains(c.Related, object) || (f.Rule == "subject-namespace" && c.Awaited.Hook != "")
		return about && slices.Contains(c.Kind.Rules, f.Rule)
	})
}

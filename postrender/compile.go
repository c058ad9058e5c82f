package postrender

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// Validate reports every option that is wrong.
func (o Options) Validate() error {
	_, err := o.compile()
	return err
}

func (o Options) compile() (repair.Options, error) {
	var targets []Target
	for _, t := range target.All() {
		targets = append(targets, Target(t.Name))
	}
	errs := []error{
		oneOf("target", o.Target, append(targets, TargetAuto)...),
		oneOf("fallback", o.Fallback, targets...),
		oneOf("scope", o.Scope, ScopeAll, ScopeNeeded),
		oneOf("order", o.Order, OrderRolesFirst, OrderAccountsFirst),
		oneOf("fail-on", o.FailOn, SeverityError, SeverityWarning, SeverityNote, SeverityNone),
	}
	for _, flag := range o.HelmFlags {
		errs = append(errs, oneOf("helm-flag", flag, HelmFlags()...))
	}
	told := func(flag string) bool { return slices.Contains(o.HelmFlags, flag) }
	compiled := repair.Options{
		Graph: o.Graph(),
		Reach: target.Options{
			Owner: copies.Owner{Release: o.Release, Namespace: o.Namespace},
			// Helm forces no hook, so a copy would fail where its original does not.
			NeededOnly: o.Scope == ScopeNeeded || o.Scope == "" && (told(HelmForceConflicts) || o.Route == repair.EarlyCreation),
			AllAsked:   o.Scope == ScopeAll,
			ClientSide: o.ClientSide || told(HelmClientSide) || o.Route == repair.StaticChart,
			Static:     o.Route == repair.StaticChart,
			Early:      o.Route == repair.EarlyCreation,
			Run: helm.Run{
				Upgrade: told(HelmIsUpgrade), TakeOwnership: told(HelmTakeOwnership), Replace: told(HelmReplace),
				NoHooks: told(HelmNoHooks), HideSecret: told(HelmHideSecret),
			},
		},
	}
	compiled.Target, _ = target.Named(string(o.Target))
	for _, glob := range o.Deployers {
		if glob != "" {
			compiled.Deployers, errs = append(compiled.Deployers, glob), append(errs, checkGlob("deployer", glob))
		}
	}
	for _, fix := range o.Fixes {
		errs = append(errs, addFix(&compiled, fix))
	}
	for _, ignore := range o.ignores() {
		errs = append(errs, checkIgnore(ignore))
	}
	for _, spec := range compiled.Graph.PodSpecs {
		if spec.Kind == "" || len(spec.Path) == 0 {
			errs = append(errs, errors.New("podSpecs: each entry needs a kind and a path"))
		}
	}
	for _, maker := range compiled.Graph.SecretMakers {
		if maker.Kind == "" || len(maker.Path) == 0 {
			errs = append(errs, errors.New("secretMakers: each entry needs a kind and a path"))
		}
	}
	return compiled, errors.Join(errs...)
}

// Graph is for hookorder's own commands.
func (o Options) Graph() graph.Options {
	g := graph.Options{Namespace: o.Namespace, AccountsFirst: o.Order == OrderAccountsFirst}
	for _, spec := range o.PodSpecs {
		path := manifest.ParsePath(strings.TrimSuffix(strings.ReplaceAll(spec.Path, "[*]", "[]"), ".serviceAccountName"))
		g.PodSpecs = append(g.PodSpecs, graph.PodSpec{Type: graph.Type{Group: spec.Group, Kind: spec.Kind}, Path: path})
	}
	for _, maker := range o.SecretMakers {
		g.SecretMakers = append(g.SecretMakers, graph.SecretMaker{Type: graph.Type{Group: maker.Group, Kind: maker.Kind}, Path: manifest.ParsePath(maker.Path)})
	}
	return g
}

// liveFixes are made by `hookorder helm` in the cluster, and change no manifest.
var liveFixes = []string{FixEarlyWebhook, FixPendingRelease, FixStuckHook, FixWaitDeadlock}

func addFix(compiled *repair.Options, fix string) error {
	fixes := &compiled.Fixes
	switch name, resource, _ := strings.Cut(fix, "="); {
	case fix == FixDefaultAccount:
		fixes.DefaultAccount = true
	case fix == FixSubjectNamespace:
		fixes.SubjectNamespace = true
	case fix == FixFreshConfig:
		fixes.FreshConfig = true
	case fix == FixEarlyDatabase:
		compiled.Reach.EarlyDatabase = true
	case fix == FixImmutableJob:
		fixes.ImmutableJob = true
	case slices.Contains(liveFixes, fix):
	case name == FixFinalizers:
		if plural, group, _ := strings.Cut(resource, "."); plural == "" || group == "" || strings.ContainsAny(resource, "*/ ") {
			return fmt.Errorf("fix %q: write finalizers=RESOURCE.GROUP, such as finalizers=viewers.kubeflow.org", fix)
		}
		fixes.Finalizers = append(fixes.Finalizers, resource)
	default:
		return oneOf("fix", fix, FixDefaultAccount, FixSubjectNamespace, FixFreshConfig, FixEarlyDatabase, FixImmutableJob,
			FixEarlyWebhook, FixPendingRelease, FixStuckHook, FixWaitDeadlock, FixFinalizers+"=RESOURCE.GROUP")
	}
	return nil
}

func (o Options) ignores() []check.Ignore {
	var all []check.Ignore
	for _, ignore := range o.Ignore {
		all = append(all, check.Ignore(ignore))
	}
	return all
}

func checkIgnore(i check.Ignore) error {
	if i == (check.Ignore{}) {
		return errors.New("ignore: each entry needs a rule, an object or a source")
	}
	var names []string
	for _, rule := range check.Rules() {
		names = append(names, rule.Name)
	}
	return errors.Join(oneOf("ignore: rule", i.Rule, names...), checkGlob("ignore: object", i.Object), checkGlob("ignore: source", i.Source))
}

func checkGlob(option, glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("%s %q: %w", option, glob, err)
	}
	return nil
}

func oneOf[T ~string](option string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return fmt.Errorf("%s %q is not one of %s", option, value, strings.Join(words, ", "))
}

// unused returns a warning for each option that has no effect on a repair.
func (o Options) unused(compiled repair.Options) []string {
	var warnings []string
	warn := func(condition bool, option, why string) {
		if condition {
			warnings = append(warnings, option+" has no effect "+why)
		}
	}
	t := compiled.Target
	with := "with the target " + t.Name
	warn(compiled.Fixes.FreshConfig && !t.Support.Upgrades, "--fix "+FixFreshConfig, with)
	warn(compiled.Reach.EarlyDatabase && !compiled.Reach.Early && !t.Support.Databases, "--fix "+FixEarlyDatabase, "here: it needs `hookorder helm`, or the target argocd")
	for _, fix := range liveFixes {
		warn(slices.Contains(o.Fixes, fix) && o.Route == repair.PostRenderer, "--fix "+fix, "here: it needs `hookorder helm`")
	}
	warn(o.Scope != "" && !t.Scoped, "--scope", with)
	warn(o.ClientSide && !t.Support.Upgrades, "--client-side", with)
	warn(o.Scope == ScopeAll && t.Support.Helm && compiled.Reach.ClientSide, "--scope all", "without server-side apply")
	return warnings
}

// unusedByCheck is the same for a check, which repairs nothing.
func (o Options) unusedByCheck(compiled repair.Options) []string {
	var warnings []string
	for option, set := range map[string]bool{
		"--fix": strings.Join(o.Fixes, "") != "" && !compiled.Reach.Early, "--deployer": len(compiled.Deployers) > 0,
		"--scope": o.Scope != "", "--order": o.Order != "", "--client-side": o.ClientSide,
	} {
		if set {
			warnings = append(warnings, option+" has no effect on check, which repairs nothing: pass --repaired, or pipe the manifests through hookorder first")
		}
	}
	return slices.Sorted(slices.Values(warnings))
}

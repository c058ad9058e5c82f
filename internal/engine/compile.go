package engine

import (
	"cmp"
	"slices"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// This file turns the user's options into those of the repair and of the rules.

// target returns the one to write for.
func (o Options) target(stream *manifest.Stream) target.Target {
	if chosen, ok := target.Named(o.Target); ok {
		return chosen
	}
	if stream.FromHelm4() {
		return target.Helm4
	}
	fallback, _ := target.Named(cmp.Or(o.Fallback, target.Order.Name))
	return fallback
}

func (o Options) told(flag string) bool { return slices.Contains(o.HelmFlags, flag) }

// installer returns what the installer of a target can do, as this release is given to it.
func (o Options) installer(t target.Target, stream *manifest.Stream) installer.Installer {
	i := t.Installer
	if stream.FromHelm4() {
		i = i.With(installer.AppliesServerSide)
	}
	if o.ClientSide || o.told(clientSide) {
		i = i.Without(installer.AppliesServerSide)
	}
	i = i.By(o.Route)
	i.Told = helm.Run{
		Upgrade:       o.told(IsUpgrade),
		TakeOwnership: o.told(takeOwnership),
		Replace:       o.told(replace),
		NoHooks:       o.told(noHooks),
		HideSecret:    o.told(hideSecret),
	}
	fixes, _ := o.Fixes.For(i)
	for _, f := range fixes {
		i = i.With(f.Enables)
	}
	return i
}

func (o Options) forRepair(t target.Target, i installer.Installer) repair.Options {
	scope := o.Scope
	// Helm forces no hook, so a copy would fail where its original does not.
	if o.told(forceConflicts) || i.Can(installer.WritesToCluster) {
		scope = cmp.Or(scope, target.ScopeNeeded)
	}
	fixes, _ := o.Fixes.For(i)
	return repair.Options{
		Options:   target.Options{Installer: i, Owner: copies.Owner{Release: o.Release, Namespace: o.Namespace}, Scope: scope},
		Graph:     o.Graph(),
		Target:    t,
		Deployers: o.deployers(),
		Fixes:     fixes,
	}
}

func (o Options) forCheck(i installer.Installer) check.Options {
	options := check.Options{Options: o.Graph(), Release: o.Release, Installer: i, Ignore: o.Ignore}
	fixes, _ := o.Fixes.For(i)
	for _, f := range fixes {
		options.Cured = append(options.Cured, f.Cures)
	}
	return options
}

// deployers leaves out the empty glob, which means unset.
func (o Options) deployers() []string {
	return slices.DeleteFunc(slices.Clone(o.Deployers), func(glob string) bool { return glob == "" })
}

// Renames reports whether a repair is asked for that gives objects other names, so that leaving it out would replace them.
func (o Options) Renames() bool {
	return len(o.deployers()) > 0 || slices.ContainsFunc(o.Fixes, func(f fix.Request) bool { return f.Renames })
}

// unused returns a warning for each option that has no effect on a repair.
func (o Options) unused(t target.Target, i installer.Installer) []string {
	var warnings []string
	warn := func(option, why string) { warnings = append(warnings, option+" has no effect "+why) }
	_, idle := o.Fixes.For(i)
	for _, f := range idle {
		warn("--fix "+f.Name, "here: it needs "+f.WorksWith.Named)
	}
	if o.Scope != "" && !t.Scoped {
		warn("--scope", "with the target "+t.Name)
	}
	if o.ClientSide && !i.Can(installer.RunsUpgradeHooks) {
		warn("--client-side", "with the target "+t.Name)
	}
	if o.Scope == target.ScopeAll && i.Can(installer.AdoptsCopies) && !i.Can(installer.AppliesServerSide) {
		warn("--scope all", "without server-side apply")
	}
	return warnings
}

// unusedByCheck is the same for a check, which repairs nothing.
func (o Options) unusedByCheck() []string {
	var warnings []string
	for option, set := range map[string]bool{
		"--fix":         len(o.Fixes) > 0 && o.Route != installer.StandIn,
		"--deployer":    len(o.deployers()) > 0,
		"--scope":       o.Scope != "",
		"--order":       o.Order != "",
		"--client-side": o.ClientSide,
	} {
		if set {
			warnings = append(warnings, option+" has no effect on check, which repairs nothing: pass --repaired, or pipe the manifests through hookorder first")
		}
	}
	return slices.Sorted(slices.Values(warnings))
}

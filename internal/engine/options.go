package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// Options say how to repair and judge one release. An empty value means the default.
type Options struct {
	// Target names one. If it is "" or [Auto], input from Helm 4 gets helm4, and any other the Fallback, or else order.
	Target, Fallback string
	Route            installer.Route

	Release, Namespace string
	// HelmFlags are those of [HelmFlags] that Helm is given. ClientSide is short for one of them.
	HelmFlags  []string
	ClientSide bool

	Scope     target.Scope
	Order     string
	Deployers []string // globs
	Fixes     fix.Requests

	FailOn                 check.Severity
	Ignore                 []check.Ignore
	PodSpecs, SecretMakers []KindField

	// Baseline are known findings, which are left out wherever they have moved.
	Baseline []Finding
	// Previous is the revision that the input upgrades, or nil.
	Previous *Revision
}

// A KindField is a field of some custom resource.
type KindField struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	Path  string `json:"path"`
}

// A Revision is the manifests of an earlier revision.
type Revision struct {
	Manifests string
	// MayLackHooks is set if they may be what `helm get manifest` prints.
	MayLackHooks bool
}

// Values of the options.
const (
	Auto                         = "auto"
	RolesFirst                   = "roles-first"
	AccountsFirst                = "accounts-first"
	FailOnNone    check.Severity = "none"
)

// Those of Helm's flags that make some repair unsafe.
const (
	takeOwnership  = "take-ownership"
	replace        = "replace"
	noHooks        = "no-hooks"
	hideSecret     = "hide-secret"
	forceConflicts = "force-conflicts"
	clientSide     = "server-side=false"
	IsUpgrade      = "is-upgrade" // which the verb upgrade implies
)

// HelmFlags lists them.
func HelmFlags() []string {
	return []string{takeOwnership, replace, noHooks, hideSecret, forceConflicts, clientSide, IsUpgrade}
}

// Tell fills in what the user has left open from Helm's command line.
func (o *Options) Tell(command helm.Command) {
	o.Release = cmp.Or(o.Release, command.Release())
	if o.Namespace == "" {
		o.Namespace = command.Namespace()
	}
	implied := map[string]bool{clientSide: command.ClientSide(), IsUpgrade: command.Verb() == "upgrade"}
	for _, flag := range HelmFlags() {
		if command.On(flag) || implied[flag] {
			o.HelmFlags = append(slices.Clip(o.HelmFlags), flag)
		}
	}
}

// Graph returns the options with which the release's references are read.
func (o Options) Graph() graph.Options {
	g := graph.Options{Namespace: o.Namespace, AccountsFirst: o.Order == AccountsFirst}
	for _, spec := range o.PodSpecs {
		podPath := strings.TrimSuffix(strings.ReplaceAll(spec.Path, "[*]", "[]"), ".serviceAccountName")
		g.PodSpecs = append(g.PodSpecs, graph.PodSpec{Type: spec.kind(), Path: manifest.ParsePath(podPath)})
	}
	for _, maker := range o.SecretMakers {
		g.SecretMakers = append(g.SecretMakers, graph.SecretMaker{Type: maker.kind(), Path: manifest.ParsePath(maker.Path)})
	}
	return g
}

func (f KindField) kind() graph.Type { return graph.Type{Group: f.Group, Kind: f.Kind} }

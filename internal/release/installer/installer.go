// Package installer describes what installs a release, as one value that says what it can do.
// Repairs and rules ask that value, and not which program or command it stands for.
package installer

import "github.com/hookorder/hookorder/internal/host/helm"

// An Ability is something that an installer can do, or a set of such things.
type Ability uint

// The abilities.
const (
	// ShowsHooks lets hookorder see the chart's hooks. Helm 3 keeps them from a post-renderer.
	ShowsHooks Ability = 1 << iota
	// RunsHooks runs the install hooks that hookorder writes.
	RunsHooks
	// RunsUpgradeHooks runs the pre-upgrade hooks among them too.
	RunsUpgradeHooks
	// DeletesHooks deletes the hooks that have done their work.
	DeletesHooks
	// AdoptsCopies runs hookorder's copies as Helm does: it goes by ownership metadata, and takes no hook inside a List.
	AdoptsCopies
	// AppliesServerSide can apply an object over one that it has just created.
	AppliesServerSide
	// CopiesIfAbsent makes each pre-install and pre-upgrade copy only if its original is absent.
	CopiesIfAbsent
	// WritesToCluster works on the cluster beside Helm, and so creates early what hooks need.
	WritesToCluster
	// OrdersWorkloads can have an ordinary workload run before a hook.
	OrdersWorkloads
	// StartsDatabases does that for a database that a hook connects to. Only a fix turns it on.
	StartsDatabases
)

// A Family is the program whose rules of order an installer follows.
type Family int

// The families.
const (
	LikeHelm Family = iota
	LikeArgoCD
	LikeMarketplace
)

// An Installer is what installs a release.
type Installer struct {
	Family    Family
	Abilities Ability
	// Told is what Helm's command line says.
	Told helm.Run
}

// The installers that the targets write for. The zero Installer can do nothing for hookorder, like the controller of a wrapper.
var (
	Helm3       = Installer{}
	Helm4       = Installer{Abilities: ShowsHooks | RunsHooks | RunsUpgradeHooks | DeletesHooks | AdoptsCopies | AppliesServerSide}
	Reader      = Installer{Abilities: ShowsHooks | RunsHooks | RunsUpgradeHooks}
	ArgoCD      = Installer{Family: LikeArgoCD, Abilities: ShowsHooks | OrdersWorkloads}
	Marketplace = Installer{Family: LikeMarketplace, Abilities: ShowsHooks | RunsHooks | DeletesHooks}
)

// Can reports whether the installer has all of the abilities.
func (i Installer) Can(abilities Ability) bool { return i.Abilities&abilities == abilities }

// With returns an installer that has more abilities.
func (i Installer) With(abilities Ability) Installer {
	i.Abilities |= abilities
	return i
}

// Without returns an installer that has fewer.
func (i Installer) Without(abilities Ability) Installer {
	i.Abilities &^= abilities
	return i
}

// A Route is the way by which hookorder's output reaches its installer.
type Route int

// The routes.
const (
	PostRenderer Route = iota
	StaticChart        // `hookorder chart`
	StandIn            // `hookorder helm`
	UnderArgoCD        // whatever the target, Argo CD will sync the output
)

// By returns what the installer can do when it is reached by a route.
func (i Installer) By(route Route) Installer {
	switch route {
	case StaticChart:
		return i.With(CopiesIfAbsent).Without(AppliesServerSide)
	case StandIn:
		return i.With(WritesToCluster | OrdersWorkloads)
	case UnderArgoCD:
		i.Family = LikeArgoCD
	}
	return i
}

// Package fix holds the passes that run only on request: a file for each --fix,
// and for --deployer.
package fix

import (
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// Support is what a fix may rely on. Each target states its own.
type Support struct {
	// Hooks is set if the hooks that hookorder writes are run, and their needs met.
	Hooks bool
	// Upgrades is set if the pre-upgrade hooks among them are run too.
	Upgrades bool
	// Databases is set if the target can start a database before the hooks.
	Databases bool
	// Deletes is set if the installer deletes the hooks that have done their work.
	Deletes bool
	// Helm is set if Helm itself installs the output. It keeps track of what a
	// release owns, and takes no hook annotations inside a List.
	Helm bool
}

// A Setting is the release that fixes are made in.
type Setting struct {
	Support
	helm.Run
	// Early is set if ordinary objects are created early for the hooks, and EarlyDatabase if databases are too.
	Early, EarlyDatabase bool
	Owner                copies.Owner
	Scale                weight.Scale
}

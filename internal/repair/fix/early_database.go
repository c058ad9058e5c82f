package fix

import "github.com/hookorder/hookorder/internal/release/installer"

// EarlyDatabase has the installer run a bundled database before the hooks that connect to it.
// Each does that in its own way: Argo CD by waves, and `hookorder helm` by creating it early.
var EarlyDatabase = &Fix{
	Name:      "early-database",
	Help:      "start a bundled database before the hooks that connect to it",
	WorksWith: Installers{installer.OrdersWorkloads, "`hookorder helm`, or the target argocd"},
	Enables:   installer.StartsDatabases,
}

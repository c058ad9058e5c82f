package helm

import (
	"time"
)

// A Run is what Helm was told, as far as it bears on a repair.
type Run struct {
	Upgrade       bool
	TakeOwnership bool // it adopts any object that has the name of one of the release's
	Replace       bool // it may find the objects of a failed or uninstalled release
	NoHooks       bool
	HideSecret    bool
}

// Adopts reports whether an install is expected to find some of its objects there.
func (r Run) Adopts() bool { return r.TakeOwnership || r.Replace }

// Timeout returns how long Helm waits for each hook, and for the workloads.
func (c Command) Timeout(helm Abilities) time.Duration {
	const unstated, helm4Default, forEver = 5 * time.Minute, 30 * time.Second, 100 * 365 * 24 * time.Hour
	timeout, err := time.ParseDuration(c.Value("timeout"))
	switch {
	case err != nil:
		return unstated
	case timeout != 0:
		return timeout
	case helm.Major > 3:
		return helm4Default
	}
	return forEver // for a hook; see [Command.GivesUpAtOnce] for the workloads
}

// GivesUpAtOnce reports whether Helm 3's wait for the workloads has no time at all, as under --timeout 0.
func (c Command) GivesUpAtOnce(helm Abilities) bool {
	timeout, err := time.ParseDuration(c.Value("timeout"))
	return err == nil && timeout <= 0 && !c.WaitsByStatus(helm)
}

// WaitsByStatus reports whether --wait goes by the status of every object, as Helm 4's does, and not by Helm 3's rules.
func (c Command) WaitsByStatus(helm Abilities) bool {
	return helm.Major > 3 && c.Value("wait") != "legacy"
}

// Atomic reports whether Helm undoes the command if it fails.
func (c Command) Atomic() bool { return c.On("atomic") || c.On("rollback-on-failure") }

// Waits reports whether Helm waits for the workloads.
func (c Command) Waits() bool {
	return c.Atomic() || c.On("wait") || c.Value("wait") == "watcher" || c.Value("wait") == "legacy"
}

// AsInstall returns an upgrade as the install of the same chart, with the flags that both have.
func (c Command) AsInstall() Command {
	serverSide := c.Value("server-side")
	c = c.Without("install", "history-max", "cleanup-on-fail", "recreate-pods", "server-side")
	c = c.Without("reuse-values", "reset-values", "reset-then-reuse-values")
	if serverSide != "" && serverSide != "auto" {
		c = c.With("server-side", serverSide)
	}
	return c.WithVerb("install")
}

// Waiting returns the command with the --wait that --atomic implies.
func (c Command) Waiting(helm Abilities) Command {
	switch {
	case c.Waits():
		return c
	case helm.Major == 3:
		return c.With("wait", "true")
	}
	return c.With("wait", "watcher")
}

// WithoutUndoing returns an --atomic command as one that only waits, and any other as it is.
func (c Command) WithoutUndoing(helm Abilities) Command {
	if !c.Atomic() {
		return c
	}
	return c.Without("atomic", "rollback-on-failure").Waiting(helm)
}

package helm

import (
	"strings"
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
func (c Command) Timeout() time.Duration {
	const unstated = 5 * time.Minute
	if timeout, err := time.ParseDuration(c.Value("timeout")); err == nil && timeout > 0 {
		return timeout
	}
	return unstated
}

// Atomic reports whether Helm undoes the command if it fails.
func (c Command) Atomic() bool { return c.On("atomic") || c.On("rollback-on-failure") }

// Waits reports whether Helm waits for the workloads.
func (c Command) Waits() bool {
	return c.Atomic() || c.On("wait") || c.Value("wait") == "watcher" || c.Value("wait") == "legacy"
}

// Place returns the flags with which a user's next command reaches the same cluster and a namespace.
func (c Command) Place(namespace string) string {
	place := "-n " + namespace
	for _, flag := range []string{"kubeconfig", "kube-context"} {
		if value := c.Value(flag); value != "" {
			place += " --" + flag + " " + Quote(value)
		}
	}
	return place
}

// Quote returns a word as a shell must be given it.
func Quote(word string) string {
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@=,") == "" {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

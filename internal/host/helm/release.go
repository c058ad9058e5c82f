package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/time"

	"github.com/hookorder/hookorder/hooks"
)

// A Release is one revision, as Helm 3 and 4 both print it.
type Release struct {
	Name      string
	Namespace string
	Version   int
	Manifest  string
	Hooks     []*release.Hook
	// Chart is without its subcharts, and Config is the user's values.
	Chart, Config json.RawMessage
	// ApplyMethod is "" unless Helm 4 has made the revision.
	ApplyMethod string `json:"apply_method"`
	Info        struct {
		Status      release.Status
		Description string
		// LastDeployed is when the command began, by the clock of the machine that ran it.
		LastDeployed time.Time `json:"last_deployed"`
	}
}

// A File is one of a chart's.
type File struct {
	Name string
	Data []byte
}

// Contents are what a release holds of its chart.
type Contents struct {
	Metadata         struct{ Dependencies []json.RawMessage }
	Templates, Files []File
}

// Contents returns them, as far as they can be read.
func (r Release) Contents() (contents Contents) {
	_ = json.Unmarshal(r.Chart, &contents)
	return contents
}

// ErrNoRelease tells that Helm has no such release or revision.
var ErrNoRelease = errors.New("release: not found")

// AppliesServerSide reports whether the revision was made with Helm 4's server-side apply.
func (r Release) AppliesServerSide() bool { return r.ApplyMethod == "ssa" }

// Stream returns the ordinary objects and the hooks, as `helm template` would.
func (r Release) Stream() string { return r.HooksAfter(r.Manifest) }

// HooksAfter returns some manifests, and then the release's hooks.
func (r Release) HooksAfter(manifests string) string {
	var text strings.Builder
	text.WriteString(manifests)
	if !strings.HasSuffix(manifests, "\n") { // a second one would become part of a last block scalar
		text.WriteString("\n")
	}
	for _, hook := range r.Hooks {
		text.WriteString("---\n# Source: " + hook.Path + "\n" + hook.Manifest + "\n")
	}
	return text.String()
}

// Passed reports whether every hook of the event has succeeded.
func (r Release) Passed(event hooks.Event) bool {
	return !slices.ContainsFunc(r.Hooks, func(hook *release.Hook) bool {
		return slices.Contains(hook.Events, release.HookEvent(event)) && hook.LastRun.Phase != release.HookPhaseSucceeded
	})
}

// ReadRelease runs a command that prints a release as JSON.
func (c Command) ReadRelease(ctx context.Context) (Release, error) { return decode[Release](ctx, c) }

// Status returns a revision of a stored release, or for 0 the latest.
func (c Command) Status(ctx context.Context, name string, revision int) (Release, error) {
	return c.Aside("status", name, "--revision", strconv.Itoa(revision)).ReadRelease(ctx)
}

// A Revision is an entry of a release's history.
type Revision struct {
	Revision int
	Status   release.Status
}

// History returns the revisions of a release, the oldest first. There may be none.
func (c Command) History(ctx context.Context, name string) ([]Revision, error) {
	history, err := decode[[]Revision](ctx, c.Aside("history", name))
	if errors.Is(err, ErrNoRelease) {
		return nil, nil
	}
	return history, err
}

// decode reads the last line that Helm prints: a pull from a registry writes others before it.
func decode[T any](ctx context.Context, c Command) (T, error) {
	var value T
	out, err := c.Without("output", "debug").With("output", "json").Output(ctx)
	if err != nil && strings.Contains(err.Error(), ErrNoRelease.Error()) {
		return value, fmt.Errorf("helm %s: %w", c.Verb(), ErrNoRelease)
	} else if err != nil {
		return value, err
	}
	out = bytes.TrimSpace(out)
	if err := json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &value); err != nil {
		return value, fmt.Errorf("reading what helm %s printed: %w", c.Verb(), err)
	}
	return value, nil
}

// Deployed returns the revision that is in use, which is the zero Release if none is.
func (c Command) Deployed(ctx context.Context, name string) (Release, error) {
	history, err := c.History(ctx, name)
	for _, revision := range slices.Backward(history) {
		if revision.Status == release.StatusDeployed {
			return c.Status(ctx, name, revision.Revision)
		}
	}
	return Release{}, err
}

// A Listing is an entry of `helm list`.
type Listing struct{ Name, Namespace string }

// List returns the releases that have not been uninstalled.
func (c Command) List(ctx context.Context, allNamespaces bool) ([]Listing, error) {
	list := c.Aside("list", "--max=0", "--deployed", "--failed", "--pending", "--uninstalling", "--all-namespaces="+strconv.FormatBool(allNamespaces))
	return decode[[]Listing](ctx, list)
}

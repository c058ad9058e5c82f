package model

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/test/fakeapi"
)

// A helm3 is the model of Helm 3.19.
type helm3 struct {
	*cluster
	chart *chart
	// point is called between any two moves. It returns errCancelled or errKilled once a signal has come.
	point func() error
	// cutsShort has an uninstall end after its first delete.
	cutsShort bool
}

var (
	errCancelled = errors.New("context canceled")
	errKilled    = errors.New("killed")
)

func (helm3) Abilities() helm.Abilities { return helm.Abilities{Major: 3, DryRunsOnServer: true} }

func (helm3) Relays() error { return nil }

func (h helm3) Preview(_ context.Context, command helm.Command, render relay.Handler) (helm.Release, error) {
	next, _, err := h.prepare(command, render)
	if err != nil {
		return helm.Release{}, err
	}
	return helm.Release{Manifest: next.Manifest, Hooks: next.Hooks}, nil
}

func (h helm3) Run(command helm.Command, call standin.Call) (int, error) {
	var err error
	switch tick(); command.Verb() {
	case "rollback":
		version, _ := strconv.Atoi(append(command.Words(), "0")[2])
		err = h.rollback(command, version)
	case "uninstall":
		err = h.uninstall(command)
	default:
		err = h.deploy(command, call.Render)
	}
	if tick(); errors.Is(err, errKilled) {
		return helm.SignalStatus + 1, nil
	} else if err != nil {
		fmt.Fprintln(call.Stderr, "Error:", err)
		return 1, nil
	}
	return 0, nil
}

func (c *cluster) history() []*release.Release {
	var all []*release.Release
	for _, o := range c.All("Secret") {
		if r, err := record.Decode(o); err == nil {
			all = append(all, &release.Release{
				Name: r.Name, Namespace: r.Namespace, Version: r.Version, Manifest: r.Manifest, Hooks: r.Hooks,
				Info: &release.Info{Status: r.Info.Status, Description: r.Info.Description, LastDeployed: r.Info.LastDeployed},
			})
		}
	}
	slices.SortFunc(all, func(a, b *release.Release) int { return a.Version - b.Version })
	return all
}

func latest(history []*release.Release, statuses ...release.Status) *release.Release {
	for _, r := range slices.Backward(history) {
		if len(statuses) == 0 || slices.Contains(statuses, r.Info.Status) {
			return r
		}
	}
	return nil
}

// prepare renders the next revision, and returns it with the one that it upgrades, if any.
func (h helm3) prepare(command helm.Command, render relay.Handler) (next, current *release.Release, err error) {
	history := h.history()
	next = &release.Release{Name: "rel", Namespace: fakeapi.Namespace, Version: 1, Info: &release.Info{Status: release.StatusPendingInstall, LastDeployed: helmtime.Now()}}
	if last := latest(history); last != nil {
		switch status := last.Info.Status; {
		case status == release.StatusUninstalled || status == release.StatusFailed && command.Verb() == "install":
		case command.Verb() == "install":
			return nil, nil, errors.New("cannot re-use a name that is still in use")
		case status.IsPending():
			return nil, nil, errors.New("another operation (install/upgrade/rollback) is in progress")
		default:
			if current, next.Info.Status = latest(history, release.StatusDeployed), release.StatusPendingUpgrade; current == nil {
				current = last
			}
			if current.Info.Status == release.StatusUninstalling {
				return nil, nil, errors.New(`"rel" has no deployed releases`)
			}
		}
		next.Version = last.Version + 1
	}
	if next.Manifest, next.Hooks, err = h.chart.render(command.Values("set"), h.Get("Secret/rel-creds")); err == nil && render != nil {
		var out []byte
		out, err = render(relay.Request{Input: []byte(next.Manifest)})
		next.Manifest = string(out)
	}
	if err == nil {
		err = h.checkOwnership(next, current)
	}
	return next, current, err
}

// checkOwnership refuses an object that exists and is not the release's, unless the current revision has it.
func (h helm3) checkOwnership(next, current *release.Release) error {
	for _, name := range names(next.Manifest) {
		live := h.Get(name)
		known := current != nil && slices.Contains(names(current.Manifest), name)
		if live != nil && !known && live.GetAnnotations()["meta.helm.sh/release-name"] != next.Name {
			return fmt.Errorf("%s exists and cannot be imported into the current release", name)
		}
	}
	return nil
}

func (h helm3) store(r *release.Release, status release.Status, description string) {
	h.hasBeenDeployed = h.hasBeenDeployed || status == release.StatusDeployed
	r.SetStatus(status, description)
	h.Record(r)
}

func (h helm3) deploy(command helm.Command, render relay.Handler) error {
	tick()
	next, current, err := h.prepare(command, render)
	if tick(); err == nil {
		err = h.point()
	}
	if err != nil {
		return err
	}
	pre, post, base := hooks.PreInstall, hooks.PostInstall, ""
	words := [3]string{`Release "rel" failed: `, "failed pre-install: %w", "failed post-install: %w"}
	if history := h.history(); current != nil {
		pre, post, base, next.Info.LastDeployed = hooks.PreUpgrade, hooks.PostUpgrade, current.Manifest, helmtime.Now()
		words = [3]string{`Upgrade "rel" failed: `, "pre-upgrade hooks failed: %w", "post-upgrade hooks failed: %w"}
		if most, _ := strconv.Atoi(command.Value("history-max")); most > 0 {
			old := slices.DeleteFunc(slices.Clone(history), func(r *release.Release) bool { return r == latest(history, release.StatusDeployed) })
			for _, r := range old[:min(len(old), max(0, len(history)-most+1))] {
				h.Remove(fakeapi.RecordName("rel", r.Version))
			}
		}
	} else if last := latest(history); last != nil && last.Info.Status != release.StatusFailed {
		h.store(last, release.StatusSuperseded, "superseded by new release")
	}
	adopted := slices.DeleteFunc(names(next.Manifest), func(name string) bool { return h.Get(name) == nil })
	h.Record(next)
	var created []string
	if err = h.runHooks(command, next, pre, words[1]); err == nil {
		if created, err = h.update(slices.Concat(names(base), adopted), next); err == nil {
			if err = h.wait(command, next); err == nil {
				err = h.runHooks(command, next, post, words[2])
			}
		}
	}
	switch {
	case errors.Is(err, errKilled):
		return err
	case err == nil && current != nil:
		h.store(current, release.StatusSuperseded, current.Info.Description)
		fallthrough
	case err == nil:
		h.store(next, release.StatusDeployed, "complete")
		return nil
	}
	h.store(next, release.StatusFailed, words[0]+err.Error())
	if current != nil && command.On("cleanup-on-fail") && !errors.Is(err, errCancelled) {
		for _, name := range created {
			h.Remove(name)
		}
	}
	h.point = func() error { return nil }
	if good := latest(h.history(), release.StatusDeployed, release.StatusSuperseded); command.Atomic() && current == nil {
		_ = h.uninstall(command)
	} else if command.Atomic() && good != nil {
		_ = h.rollback(command, good.Version)
	}
	return err
}

func names(manifests string) []string {
	var all []string
	for _, o := range fakeapi.Parse(manifests) {
		all = append(all, nameOf(o))
	}
	return all
}

func (h helm3) runHooks(command helm.Command, r *release.Release, event hooks.Event, words string) error {
	var succeeded []string
	defer h.settle()
	defer func() {
		for _, name := range succeeded {
			h.Remove(name)
		}
	}()
	for _, hook := range slices.SortedStableFunc(slices.Values(r.Hooks), func(a, b *release.Hook) int { return a.Weight - b.Weight }) {
		if command.On("no-hooks") || !slices.Contains(hook.Events, release.HookEvent(event)) {
			continue
		} else if err := h.point(); err != nil {
			return err
		}
		job := hook.Kind + "/" + hook.Name
		if len(hook.DeletePolicies) == 0 || slices.Contains(hook.DeletePolicies, release.HookBeforeHookCreation) {
			h.Remove(job)
		}
		tick()
		hook.LastRun = release.HookExecution{StartedAt: helmtime.Now(), Phase: release.HookPhaseRunning}
		h.Record(r)
		exists := h.Get(job) != nil
		if !exists {
			h.Add(hook.Manifest)
		}
		if err := h.point(); err != nil {
			return err
		}
		h.settle()
		if hook.LastRun.CompletedAt, hook.LastRun.Phase = helmtime.Now(), release.HookPhaseFailed; exists {
			succeeded = nil // Helm returns at once
			return fmt.Errorf(words, fmt.Errorf("warning: Hook %s %s failed: %q already exists", event, hook.Path, hook.Name))
		} else if hook.Kind == "Job" && h.phase(job) != core.PodSucceeded {
			return fmt.Errorf(words, errors.New("job failed or timed out"))
		}
		if hook.LastRun.Phase = release.HookPhaseSucceeded; slices.Contains(hook.DeletePolicies, release.HookSucceeded) {
			succeeded = append(succeeded, job)
		}
	}
	return nil
}

// update writes a revision's objects over the known ones, and deletes the rest of those. It returns what it has created.
func (h helm3) update(known []string, r *release.Release) (created []string, err error) {
	defer h.settle()
	var refused error
	for i, o := range fakeapi.Parse(r.Manifest) {
		if i%3 == 0 {
			if err := h.point(); err != nil {
				return created, err
			}
		}
		live := h.Get(nameOf(o))
		annotations, labels := map[string]string{}, map[string]string{"app.kubernetes.io/managed-by": "Helm"}
		if live == nil {
			created = append(created, nameOf(o))
		} else if annotations = live.GetAnnotations(); !slices.Contains(known, nameOf(o)) { // a patch keeps what it does not name
			return created, fmt.Errorf("no %s with the name %q found", o.GetKind(), o.GetName())
		}
		if live != nil && fakeapi.ChangesFixedField(live, o) { // Helm goes on to the rest, and deletes nothing
			refused = fmt.Errorf("%s has a field that cannot change", nameOf(o))
			continue
		} else if annotations == nil {
			annotations = map[string]string{}
		}
		if delete(annotations, keep); o.GetAnnotations()[keep] != "" {
			annotations[keep] = "keep"
		}
		annotations["meta.helm.sh/release-name"], annotations["meta.helm.sh/release-namespace"] = r.Name, r.Namespace
		o.SetAnnotations(annotations)
		if o.SetLabels(labels); live != nil && live.Object["status"] != nil {
			o.Object["status"] = live.Object["status"]
		}
		stored, first := h.Put(o), h.step
		if before, was := h.applied[stored.GetUID()]; was {
			first = before.step
		}
		h.applied[stored.GetUID()] = application{stored, first}
		delete(h.edited, stored.GetUID())
	}
	if refused != nil {
		return created, refused
	}
	for _, name := range known {
		if live := h.Get(name); live != nil && !slices.Contains(names(r.Manifest), name) && live.GetAnnotations()[keep] == "" {
			h.Remove(name)
		}
	}
	return created, nil
}

const keep = "helm.sh/resource-policy"

func (h helm3) wait(command helm.Command, r *release.Release) error {
	if err := h.point(); err != nil || !command.Waits() {
		return err
	}
	for _, name := range names(r.Manifest) {
		if (strings.HasPrefix(name, kube.Deployment.Kind) || strings.HasPrefix(name, kube.StatefulSet.Kind)) && h.phase(name) != core.PodRunning {
			return errors.New("context deadline exceeded")
		}
	}
	return nil
}

func (h helm3) rollback(command helm.Command, version int) error {
	history := h.history()
	current := latest(history)
	i := slices.IndexFunc(history, func(r *release.Release) bool {
		return r.Version == version || version == 0 && r.Version == current.Version-1
	})
	if i < 0 {
		return errors.New("release has no such version")
	}
	next := *history[i]
	next.Version, next.Info = current.Version+1, &release.Info{LastDeployed: helmtime.Now()}
	description := fmt.Sprint("Rollback to ", history[i].Version)
	h.store(&next, release.StatusPendingRollback, description)
	if err := h.runHooks(command, &next, hooks.PreRollback, "%w"); err != nil { // which leaves the revision pending
		return killedBy(err)
	}
	_, err := h.update(names(current.Manifest), &next)
	if errors.Is(err, errKilled) || errors.Is(err, errCancelled) { // it catches no signal
		return errKilled
	} else if err != nil {
		h.store(current, release.StatusSuperseded, current.Info.Description)
		h.store(&next, release.StatusFailed, `Rollback "rel" failed: `+err.Error())
		return err
	}
	if h.point = func() error { return nil }; h.wait(command, &next) != nil {
		h.store(&next, release.StatusFailed, `Release "rel" failed: context deadline exceeded`)
		return errors.New("context deadline exceeded")
	}
	if err := h.runHooks(command, &next, hooks.PostRollback, "%w"); err != nil {
		return err
	}
	for _, r := range history {
		if r.Info.Status == release.StatusDeployed {
			h.store(r, release.StatusSuperseded, r.Info.Description)
		}
	}
	h.store(&next, release.StatusDeployed, description)
	return nil
}

// killedBy is for a command that catches no signal.
func killedBy(err error) error {
	if errors.Is(err, errCancelled) {
		return errKilled
	}
	return err
}

func (h helm3) uninstall(command helm.Command) (err error) {
	history, keepHistory := h.history(), command.On("keep-history")
	last := latest(history)
	if last == nil || keepHistory && last.Info.Status == release.StatusUninstalled {
		return errors.New("release: not found")
	}
	if h.point = func() error { return nil }; last.Info.Status != release.StatusUninstalled {
		last.Info.Status = release.StatusUninstalling
		if err := h.runHooks(command, last, hooks.PreDelete, "%w"); err != nil {
			return err
		}
	}
	if h.cutsShort && last.Info.Status != release.StatusUninstalled {
		h.store(last, release.StatusUninstalling, "Deletion in progress (or silently failed)")
		h.Remove(names(last.Manifest)[0])
		return errors.New("failed to delete release: rel")
	}
	for _, o := range fakeapi.Parse(last.Manifest) {
		if o.GetAnnotations()[keep] == "" && last.Info.Status != release.StatusUninstalled {
			h.Remove(nameOf(o))
		}
	}
	if last.Info.Status != release.StatusUninstalled {
		err = h.runHooks(command, last, hooks.PostDelete, "%w")
	}
	h.store(last, release.StatusUninstalled, "Uninstallation complete")
	for _, r := range history {
		if !keepHistory {
			h.Remove(fakeapi.RecordName("rel", r.Version))
			h.hasBeenDeployed = false
		}
	}
	return err
}

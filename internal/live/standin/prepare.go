package standin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/postrender"
)

var errInterrupted = errors.New("interrupted")

// prepare creates what the hooks need. It works from the bytes that Helm is about
// to install: a second rendering would have other random passwords.
func (i *install) prepare(ctx context.Context, options postrender.Options, manifests []byte) error {
	selector := i.newSelector(options, i.abilities.Major > 3)
	given, err := selector.survey(string(manifests))
	if err != nil {
		return err
	}
	// Helm 4 has shown us its hooks. Helm 3 shows them only to a dry run.
	if i.abilities.Major > 3 && selector.choose(given, hooks.PreInstall).empty() &&
		(i.command.Verb() == "install" || selector.choose(given, hooks.PreUpgrade).empty()) {
		return nil
	}
	known, unknown, err := splitUnknownKinds(given, manifests)
	if err != nil {
		return err
	}
	i.replay.Store(&known)
	planned, err := i.dryRun(ctx)
	if ctx.Err() != nil {
		return errInterrupted
	} else if err != nil { // Helm is about to meet the same fault
		i.sayf("creating nothing early, since Helm's dry run fails: %v", err)
		return nil
	}
	event := hooks.PreUpgrade
	if planned.Info.Status == release.StatusPendingInstall {
		event = hooks.PreInstall
	}
	whole, err := selector.survey(planned.Stream() + unknown)
	if err != nil {
		return err
	}
	chosen := selector.choose(whole, event)
	i.dropRandomHooks(ctx, chosen, whole, planned)
	if i.abilities.Major == 3 {
		if err := i.Check(options, planned.Stream()+unknown); err != nil {
			return err
		}
	}
	for _, warning := range chosen.warnings {
		i.Say("warning: " + warning)
	}
	if len(chosen.objects) == 0 {
		return nil
	}
	i.journal = &journal{run: i.run, release: planned, event: event}
	err = i.journal.provide(ctx, whole, chosen)
	if err == nil && ctx.Err() != nil {
		err = errInterrupted
	}
	i.journal.abandoned = err != nil
	return err
}

// dryRun repeats the command, replaying the manifests. That runs Helm's
// validation and ownership check, and tells what Helm will do.
func (i *install) dryRun(ctx context.Context) (helm.Release, error) {
	mode := "true"
	if i.abilities.DryRunsOnServer {
		mode = "server"
	}
	return i.through("replay").Without("dry-run", "dependency-update").With("dry-run", mode).ReadRelease(ctx)
}

// splitUnknownKinds takes out of the manifests the ordinary resources whose CRD
// is among them, on which a dry run would fail.
func splitUnknownKinds(t *timeline.Helm, manifests []byte) (known []byte, unknown string, err error) {
	taken := map[*manifest.Object]bool{}
	for _, n := range t.Nodes {
		if _, defined := n.Definition(); defined && t.Ordinary(n) {
			taken[cmp.Or(n.List, n.Object)] = true
		}
	}
	if len(taken) == 0 {
		return manifests, "", nil
	}
	text := func(wanted bool) (string, error) {
		stream := manifest.Stream{Objects: slices.DeleteFunc(slices.Clone(t.Documents), func(o *manifest.Object) bool { return taken[o] != wanted })}
		pieces, err := stream.Text()
		return "---\n" + strings.Join(pieces, "") + "\n", err
	}
	rest, err := text(false)
	unknown, unknownErr := text(true)
	return []byte(rest), unknown, errors.Join(err, unknownErr)
}

// dropRandomHooks leaves out each hook Secret or ConfigMap that renders differently
// each time. Helm 3 has its own rendering, and the pod would get another.
func (i *install) dropRandomHooks(ctx context.Context, chosen *selection, t *timeline.Helm, first helm.Release) {
	isHookConfig := func(n *graph.Node) bool { return !t.Ordinary(n) && n.Class() == graph.Config }
	if !slices.ContainsFunc(chosen.objects, isHookConfig) {
		return
	}
	second, _ := i.dryRun(ctx) // if it fails, no hook is known to be stable
	chosen.objects = slices.DeleteFunc(chosen.objects, func(n *graph.Node) bool {
		if !isHookConfig(n) || slices.Equal(renderings(first, n), renderings(second, n)) {
			return false
		}
		chosen.warnings = append(chosen.warnings, fmt.Sprintf(
			"%s is a hook with random content, so it cannot be created early: give it a weight below that of %s", n, chosen.causes[n]))
		return true
	})
}

func renderings(r helm.Release, n *graph.Node) []string {
	var texts []string
	for _, hook := range r.Hooks {
		if hook.Kind == n.Kind && hook.Name == n.Name {
			texts = append(texts, hook.Manifest)
		}
	}
	return texts
}

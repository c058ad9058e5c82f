package source

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
)

// A Cluster reads live releases with the user's Helm.
type Cluster struct {
	// Helm has the flags for the cluster and the namespace.
	Helm          helm.Command
	AllNamespaces bool
}

// Releases returns a loader for each release whose name matches a glob.
func (c Cluster) Releases(ctx context.Context, glob string) ([]Loader, error) {
	if c.NamesOne(glob) {
		return []Loader{load(c.Helm, glob)}, nil
	}
	if _, err := path.Match(glob, ""); err != nil {
		return nil, fmt.Errorf("--live %q: %w", glob, err)
	}
	listed, err := c.Helm.List(ctx, c.AllNamespaces)
	if err != nil {
		return nil, err
	}
	var loaders []Loader
	for _, entry := range listed {
		if matches, _ := path.Match(glob, entry.Name); matches {
			loaders = append(loaders, load(c.Helm.Without("namespace").With("namespace", entry.Namespace), entry.Name))
		}
	}
	if len(loaders) == 0 {
		return nil, fmt.Errorf("--live %q matches no release: name the namespace with -n, or pass -A", glob)
	}
	return loaders, nil
}

// load gets the latest revision. If that is an upgrade which has not succeeded,
// it is judged as the upgrade that it is.
func load(command helm.Command, name string) Loader {
	return func(ctx context.Context) (Release, error) {
		stored, err := latestRevision(ctx, command, name)
		if err != nil {
			return Release{}, err
		}
		r := Release{Manifests: stored.Stream(), Name: stored.Name, Namespace: stored.Namespace, Stored: &stored}
		if status := stored.Info.Status; stored.Version > 1 && (status == release.StatusPendingUpgrade || status == release.StatusFailed) {
			r.Previous, err = installed(ctx, command, stored)
		}
		return r, err
	}
}

// Installed returns the release as an upgrade would find it.
func (c Cluster) Installed(ctx context.Context, name string) (*Release, error) {
	stored, err := latestRevision(ctx, c.Helm, name)
	if err != nil {
		return nil, err
	}
	return installed(ctx, c.Helm, stored)
}

// installed returns the revision that is in the cluster. After an install
// that never got past its hooks, that has no manifests.
func installed(ctx context.Context, command helm.Command, latest helm.Release) (*Release, error) {
	with := func(manifests string) *Release {
		return &Release{Manifests: manifests, Name: latest.Name, Namespace: latest.Namespace, Recorded: true}
	}
	if latest.Info.Status == release.StatusDeployed {
		return with(latest.Stream()), nil
	}
	deployed, err := command.Deployed(ctx, latest.Name)
	if err == nil && deployed.Version == 0 {
		if deployed, err = command.Status(ctx, latest.Name, 1); errors.Is(err, helm.ErrNoRelease) || !deployed.Passed(hooks.PreInstall) {
			return with(""), nil
		}
	}
	return with(deployed.Stream()), err
}

// NamesOne reports whether a glob can match only the release of that name.
func (c Cluster) NamesOne(glob string) bool {
	return !c.AllNamespaces && !strings.ContainsAny(glob, "*?[")
}

func latestRevision(ctx context.Context, command helm.Command, name string) (helm.Release, error) {
	stored, err := command.Status(ctx, name, 0)
	if err != nil {
		err = fmt.Errorf("--live %s: %w", name, err)
	}
	return stored, err
}

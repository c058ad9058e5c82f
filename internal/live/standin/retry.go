package standin

import (
	"context"
	"errors"
	"fmt"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// retryAsInstall is --fix failed-install. To Helm, the retry of a failed install is an upgrade, which skips the install hooks.
func (d *deploy) retryAsInstall(ctx context.Context) {
	r := d.rescuer.run
	if d.user.Verb() != "upgrade" || !r.Asked(rescue.FixFailedInstall) || !r.HasOnlyFailed(ctx) {
		return
	}
	install, err := d.asInstall(ctx)
	if err != nil {
		d.tell.Warn("--fix failed-install does not act, so this upgrade skips the install hooks: %v", err)
		return
	}
	d.tell.Say("%s has never been deployed, so this runs as an install, with its hooks", r.Name)
	d.user, d.renderer.user, r.Command = install, install, install
	d.rescuer.readHistory(ctx)
}

// asInstall returns the install that does what the user's upgrade would, or why there is none.
func (d *deploy) asInstall(ctx context.Context) (helm.Command, error) {
	r := d.rescuer.run
	if err := d.world.Helm.Relays(); err != nil {
		return d.user, err
	}
	// An install's --atomic would uninstall the release. The upgrade's has no revision to go back to, and removes nothing.
	install := d.user.AsInstall().With("replace", "true").WithoutUndoing(r.Helm)
	failed, err := r.History.Load(ctx, r.History.Last().Version)
	if err != nil {
		return install, err
	}
	if r.Helm.Major > 3 && install.Value("server-side") == "" && !failed.AppliesServerSide() {
		install = install.With("server-side", "false")
	}
	// An upgrade may take values from the last revision. Helm knows when.
	upgrade, err := d.renderer.preview(ctx, d.user)
	if err != nil {
		return install, fmt.Errorf("its dry run fails: %w", err)
	}
	if len(upgrade.Config) > 0 && !d.user.On("reset-values") {
		install = install.WithBaseValues(upgrade.Config)
	}

	planned, err := d.renderer.preview(ctx, install)
	if err != nil {
		return install, fmt.Errorf("the dry run of an install fails: %w", err)
	}
	objects, err := record.Survey(planned.Stream(), graph.Options{Namespace: r.Namespace})
	if err != nil {
		return install, err
	}
	if obstacle := r.ObstacleToInstall(ctx, objects, r.Helm.Major > 3 && !install.ClientSide()); obstacle != "" {
		return install, errors.New(obstacle)
	}
	return install, nil
}

package cli

import (
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/host/plugin"
)

func (a *app) pluginCommand() *cobra.Command {
	var dir string
	var force bool
	dirs := func(cmd *cobra.Command) ([]string, error) {
		if dir != "" {
			return []string{dir}, nil
		}
		return plugin.Dirs(cmd.Context())
	}
	install := &cobra.Command{
		Use:   "install",
		Short: "Register this binary as the Helm 4 post-renderer hookorder",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			candidates, err := dirs(cmd)
			if err != nil {
				return err
			}
			return a.installPlugin(candidates, force)
		},
	}
	install.Flags().BoolVar(&force, "force", false, "install beside Helm 3's plugins, which Helm 3 will then not load")
	uninstall := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove the Helm 4 plugin",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			candidates, err := dirs(cmd)
			if err != nil {
				return err
			}
			return a.uninstallPlugin(candidates)
		},
	}
	cmd := &cobra.Command{
		Use:   "plugin install|uninstall",
		Short: "Register this binary with Helm 4, or remove it",
		Example: `  hookorder plugin install
  helm install shop ./chart -n shop --post-renderer hookorder`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return errors.New("plugin needs install or uninstall") },
	}
	cmd.PersistentFlags().StringVar(&dir, "dir", "", "the plugin `folder` (default: helm env HELM_PLUGINS)")
	cmd.AddCommand(install, uninstall)
	return cmd
}

func (a *app) installPlugin(candidates []string, force bool) error {
	dir, err := plugin.Choose(candidates)
	if err != nil && force {
		dir, err = candidates[0], nil
	}
	if err != nil {
		return err
	}
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	if err := plugin.Install(dir, binary, Version()); err != nil {
		return err
	}
	a.say("installed in " + dir + "; use it with Helm 4 as --post-renderer hookorder")
	a.say("Helm 3 needs no plugin, and loads none from that folder while this one is there")
	return nil
}

func (a *app) uninstallPlugin(candidates []string) error {
	if !slices.ContainsFunc(candidates, plugin.Installed) {
		a.say("the plugin is not installed")
	}
	for _, dir := range candidates {
		if plugin.Installed(dir) {
			if err := plugin.Uninstall(dir); err != nil {
				return err
			}
			a.say("removed from " + dir)
		}
	}
	return nil
}

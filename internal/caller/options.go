package caller

import (
	"cmp"
	"os"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/plugin"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// AsPlugin reports whether Helm 4 runs this process as its plugin.
func AsPlugin() bool { return os.Getenv("HELM_PLUGIN_NAME") == plugin.Name }

// Complete fills in what the user left open from what the caller was told.
func (c Caller) Complete(o *engine.Options) {
	if c.ArgoCD { // moving hooks on a live Application is the user's choice
		o.Target, o.Route = cmp.Or(o.Target, target.Order.Name), installer.UnderArgoCD
	}
	// Helm 3 would skip annotated objects at uninstall, so any doubt means order.
	if o.Target == "" && !c.MayInstall() {
		o.Fallback = target.Annotate.Name
	}
	if c.Helm == nil {
		return
	}
	o.Tell(*c.Helm)
	mayCopyAll := o.Scope == "" && cmp.Or(o.Target, target.Helm4.Name) == target.Helm4.Name && !o.ClientSide && !c.Helm.ClientSide()
	if mayCopyAll && AsPlugin() && c.Helm.IsHelm() {
		if abilities, _ := c.Helm.Abilities(); abilities.RefusesCopies {
			o.Scope = target.ScopeNeeded
		}
	}
}

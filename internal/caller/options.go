package caller

import (
	"cmp"
	"os"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/plugin"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/postrender"
)

// AsPlugin reports whether Helm 4 runs this process as its plugin.
func AsPlugin() bool { return os.Getenv("HELM_PLUGIN_NAME") == plugin.Name }

// Complete fills in what the user left open from what the caller was told.
func (c Caller) Complete(o *postrender.Options) {
	if c.ArgoCD { // moving hooks on a live Application is the user's choice
		o.Target, o.Route = cmp.Or(o.Target, postrender.TargetOrder), repair.UnderArgoCD
	}
	// Helm 3 would skip annotated objects at uninstall, so any doubt means order.
	if o.Target == "" && !c.MayInstall() {
		o.Fallback = postrender.TargetAnnotate
	}
	if c.Helm == nil {
		return
	}
	Told(*c.Helm, o)
	mayCopyAll := o.Scope == "" && cmp.Or(o.Target, postrender.TargetHelm4) == postrender.TargetHelm4 && !o.ClientSide && !c.Helm.ClientSide()
	if mayCopyAll && AsPlugin() && c.Helm.IsHelm() {
		if abilities, _ := c.Helm.Abilities(); abilities.RefusesCopies {
			o.Scope = postrender.ScopeNeeded
		}
	}
}

// Told adds to the options what Helm's command line says.
func Told(command helm.Command, o *postrender.Options) {
	o.Release = cmp.Or(o.Release, command.Release())
	if o.Namespace == "" {
		o.Namespace = command.Namespace()
	}
	for _, flag := range postrender.HelmFlags() {
		if command.On(flag) || flag == postrender.HelmClientSide && command.ClientSide() || flag == postrender.HelmIsUpgrade && command.Verb() == "upgrade" {
			o.HelmFlags = append(o.HelmFlags, flag)
		}
	}
}

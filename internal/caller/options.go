package caller

import (
	"cmp"
	"os"

	"github.com/hookorder/hookorder/internal/plugin"
	"github.com/hookorder/hookorder/postrender"
)

// AsPlugin reports whether Helm 4 runs this process as its plugin.
func AsPlugin() bool { return os.Getenv("HELM_PLUGIN_NAME") == plugin.Name }

// Complete fills in what the user left open from what the caller was told.
func (c Caller) Complete(o *postrender.Options) {
	if o.Target == "" && os.Getenv("ARGOCD_APP_NAME") != "" {
		o.Target = postrender.TargetOrder
	}
	// Helm 3 would skip annotated objects at uninstall, so any doubt means order.
	if c.Helm == nil && !c.Unknown {
		o.Fallback = postrender.TargetAnnotate
	}
	if helm := c.Helm; helm != nil {
		o.Release, o.Namespace = cmp.Or(o.Release, helm.Release), cmp.Or(o.Namespace, helm.Namespace)
		o.ClientSide = o.ClientSide || helm.ClientSide
		if o.Scope == "" && helm.WantsOnlyNeededCopies(AsPlugin()) {
			o.Scope = postrender.ScopeNeeded
		}
	}
}

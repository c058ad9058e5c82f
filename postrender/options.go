package postrender

import (
	"github.com/hookorder/hookorder/internal/engine"
)

// A Target is the installer that the output is for.
type Target string

// The targets.
const (
	TargetAuto        Target = "auto"        // helm4 if Helm 4 wrote the input, else [Options.Fallback]
	TargetAnnotate    Target = "annotate"    // hook annotations in place, for reading and for kubectl
	TargetHelm4       Target = "helm4"       // hook copies
	TargetOrder       Target = "order"       // documents in install order, for Helm 3
	TargetMarketplace Target = "marketplace" // hooks flattened into stages
	TargetArgoCD      Target = "argocd"      // sync waves
)

// The values of [Options.Scope].
const (
	ScopeAll    = "all"    // every role, binding and account comes forward
	ScopeNeeded = "needed" // only what a hook needs
)

// The values of [Options.Order].
const (
	OrderRolesFirst    = "roles-first"
	OrderAccountsFirst = "accounts-first"
)

// The values of [Options.Fixes].
const (
	FixDefaultAccount   = "default-account"
	FixSubjectNamespace = "subject-namespace"
	FixFreshConfig      = "fresh-config"
	FixEarlyDatabase    = "early-database"
	FixImmutableJob     = "immutable-job"
	FixFinalizers       = "finalizers" // followed by "=RESOURCE.GROUP"
)

// The values of [Options.HelmFlags].
const (
	HelmTakeOwnership  = "take-ownership"
	HelmReplace        = "replace"
	HelmNoHooks        = "no-hooks"
	HelmHideSecret     = "hide-secret"
	HelmForceConflicts = "force-conflicts"
	HelmClientSide     = "server-side=false"
	HelmIsUpgrade      = "is-upgrade" // which the verb upgrade implies
)

// HelmFlags lists the values of [Options.HelmFlags].
func HelmFlags() []string { return engine.HelmFlags() }

// Options configure a [Renderer]. An empty value means the default. The JSON
// names are the command's flags and the keys of its config file.
type Options struct {
	Target Target `json:"target,omitempty"`
	// Fallback is what [TargetAuto] picks for input that is not Helm 4's. The
	// default is [TargetOrder], which is safe under every installer.
	Fallback Target `json:"-"`

	// Release and Namespace let copies carry Helm's ownership metadata.
	// Namespace is also that of objects which state none.
	Release   string `json:"release,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// ClientSide must be set if Helm 4 installs without server-side apply.
	ClientSide bool `json:"client-side,omitempty"`

	// Scope is [ScopeAll] (the default) or [ScopeNeeded].
	Scope string `json:"scope,omitempty"`
	// Order is [OrderRolesFirst] (the default) or [OrderAccountsFirst].
	Order string `json:"order,omitempty"`
	// Deployers are globs for the names of Jobs to turn into hooks.
	Deployers []string `json:"deployer,omitempty"`
	// Fixes are any of [FixDefaultAccount] and the constants beside it.
	Fixes []string `json:"fix,omitempty"`

	// FailOn is the least severity that is a failure. The default is none.
	FailOn   Severity  `json:"fail-on,omitempty"`
	Ignore   []Ignore  `json:"ignore,omitempty"`
	PodSpecs []PodSpec `json:"podSpecs,omitempty"`

	// SecretMakers name more kinds from which a controller makes a Secret.
	SecretMakers []SecretMaker `json:"secretMakers,omitempty"`

	// Baseline are known findings, which are left out wherever they have moved.
	Baseline []Finding `json:"-"`
	// Previous is the manifests of the revision that the input upgrades, hooks
	// included. The input is then judged as that upgrade, and not as an install.
	Previous *string `json:"-"`

	// HelmFlags are those of Helm's flags that make some repairs unsafe, if it was given them.
	HelmFlags []string `json:"helm-flag,omitempty"`
}

// Validate reports every option that is wrong.
func (o Options) Validate() error {
	_, err := o.forEngine()
	return err
}

// An Ignore silences the findings that match all of its fields. An empty field matches any.
type Ignore struct {
	Rule string `json:"rule,omitempty"`
	// Object is a glob for NAME, KIND/NAME or KIND/NAMESPACE/NAME.
	Object string `json:"object,omitempty"`
	// Source is a glob for a template or a folder above it, such as "charts/redis".
	Source string `json:"source,omitempty"`
}

// A PodSpec tells where a custom resource holds a pod spec.
type PodSpec struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Path is like "spec.template.spec" or "spec.workers[].podSpec".
	Path string `json:"path"`
}

// A SecretMaker is a custom resource from which a controller makes a Secret.
type SecretMaker struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Path holds the Secret's name, like "spec.target.name". If an object has
	// nothing there, the Secret has the object's own name.
	Path string `json:"path"`
}

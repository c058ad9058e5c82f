package postrender

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/check"
	"github.com/hookorder/hookorder/internal/copies"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
	"github.com/hookorder/hookorder/internal/repair"
	"github.com/hookorder/hookorder/internal/target"
)

// A Target is the installer that the output is for.
type Target string

// The targets.
const (
	TargetAuto        Target = "auto"        // helm4 if Helm 4 wrote the input, else [Options.Fallback]
	TargetAnnotate    Target = "annotate"    // hook annotations in place, for reading and for kubectl
	TargetHelm4       Target = "helm4"       // hook copies
	TargetOrder       Target = "order"       // documents in install order, for Helm 3 and Argo CD
	TargetMarketplace Target = "marketplace" // hooks flattened into stages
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
	FixFinalizers       = "finalizers" // followed by "=RESOURCE.GROUP"
)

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
}

// An Ignore silences a rule, objects, or a rule on objects.
type Ignore struct {
	Rule string `json:"rule,omitempty"`
	// Object is a glob for NAME, KIND/NAME or KIND/NAMESPACE/NAME.
	Object string `json:"object,omitempty"`
}

// A PodSpec tells where a custom resource holds a pod spec.
type PodSpec struct {
	Group string `json:"group"`
	Kind  string `json:"kind"`
	// Path is like "spec.template.spec" or "spec.workers[].podSpec".
	Path string `json:"path"`
}

// Validate reports every option that is wrong.
func (o Options) Validate() error {
	_, err := o.compile()
	return err
}

func (o Options) compile() (repair.Options, error) {
	var targets []Target
	for _, t := range target.All() {
		targets = append(targets, Target(t.Name))
	}
	errs := []error{
		oneOf("target", o.Target, append(targets, TargetAuto)...),
		oneOf("fallback", o.Fallback, targets...),
		oneOf("scope", o.Scope, ScopeAll, ScopeNeeded),
		oneOf("order", o.Order, OrderRolesFirst, OrderAccountsFirst),
		oneOf("fail-on", o.FailOn, SeverityError, SeverityWarning, SeverityNote, SeverityNone),
	}
	compiled := repair.Options{
		Graph: graph.Options{Namespace: o.Namespace, AccountsFirst: o.Order == OrderAccountsFirst},
		Reach: target.Options{
			Owner:      copies.Owner{Release: o.Release, Namespace: o.Namespace},
			NeededOnly: o.Scope == ScopeNeeded, ClientSide: o.ClientSide,
		},
	}
	compiled.Target, _ = target.Named(string(o.Target))
	for _, glob := range o.Deployers {
		if glob != "" {
			compiled.Deployers, errs = append(compiled.Deployers, glob), append(errs, checkGlob("deployer", glob))
		}
	}
	for _, fix := range o.Fixes {
		errs = append(errs, addFix(&compiled.Fixes, fix))
	}
	for _, ignore := range o.Ignore {
		errs = append(errs, ignore.check())
	}
	for _, spec := range o.PodSpecs {
		field := manifest.ParsePath(strings.TrimSuffix(strings.ReplaceAll(spec.Path, "[*]", "[]"), ".serviceAccountName"))
		if spec.Kind == "" || len(field) == 0 {
			errs = append(errs, errors.New("podSpecs: each entry needs a kind and a path"))
		}
		compiled.Graph.PodSpecs = append(compiled.Graph.PodSpecs, graph.PodSpec{Type: graph.Type{Group: spec.Group, Kind: spec.Kind}, Path: field})
	}
	return compiled, errors.Join(errs...)
}

func addFix(fixes *repair.Fixes, fix string) error {
	switch name, resource, _ := strings.Cut(fix, "="); {
	case fix == FixDefaultAccount:
		fixes.DefaultAccount = true
	case fix == FixSubjectNamespace:
		fixes.SubjectNamespace = true
	case fix == FixFreshConfig:
		fixes.FreshConfig = true
	case name == FixFinalizers:
		if plural, group, _ := strings.Cut(resource, "."); plural == "" || group == "" || strings.ContainsAny(resource, "*/ ") {
			return fmt.Errorf("fix %q: write finalizers=RESOURCE.GROUP, such as finalizers=viewers.kubeflow.org", fix)
		}
		fixes.Finalizers = append(fixes.Finalizers, resource)
	default:
		return oneOf("fix", fix, FixDefaultAccount, FixSubjectNamespace, FixFreshConfig, FixFinalizers+"=RESOURCE.GROUP")
	}
	return nil
}

func (i Ignore) check() error {
	if i == (Ignore{}) {
		return errors.New("ignore: each entry needs a rule, an object or both")
	}
	var names []string
	for _, rule := range check.Rules() {
		names = append(names, rule.Name)
	}
	return errors.Join(oneOf("ignore: rule", i.Rule, names...), checkGlob("ignore: object", i.Object))
}

func checkGlob(option, glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("%s %q: %w", option, glob, err)
	}
	return nil
}

func oneOf[T ~string](option string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return fmt.Errorf("%s %q is not one of %s", option, value, strings.Join(words, ", "))
}

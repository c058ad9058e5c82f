package fix

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/installer"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/release/weight"
	"github.com/hookorder/hookorder/internal/repair/copies"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// DefaultAccount gives each pod that names no account one of its own, with
// what the release gave to default and nothing more.
var DefaultAccount = &Fix{
	Name:       "default-account",
	Help:       "give each pod that runs as default an account of its own",
	Edit:       Setting.giveAccounts,
	InWrappers: true,
	Renames:    true,
}

// partSuffixes name the accounts of a KMM Module's two workloads.
var partSuffixes = map[string]string{"moduleLoader": "-module-loader", "devicePlugin": "-device-plugin"}

// A grant is a subject through which a binding, or a security constraint, covers the account default by name.
type grant struct {
	binding *graph.Node
	subject manifest.Value
	graph.Subject
}

func (s Setting) giveAccounts(t *timeline.Helm, script *edit.Script) error {
	names := newNamer(t)
	grantsOf := map[*graph.Referent][]grant{}
	subjects := map[*graph.Node][]manifest.Value{}
	for _, n := range t.Nodes {
		for _, pod := range n.Pods {
			if !pod.Unnamed || timeline.LeftAlone(n) || t.Hook(n).Dropped() {
				continue
			}
			grants, known := grantsOf[pod.Account.To]
			if !known {
				grants = grantsByName(pod.Account.To)
				grantsOf[pod.Account.To] = grants
			}
			if obstacle := s.obstacle(t, n, grants); obstacle != "" {
				script.Warn("%s keeps the account default: %s", n, obstacle)
				continue
			}
			suffixes := []string{"", "-" + strings.ToLower(n.Kind)}
			if len(pod.Spec) > 0 && partSuffixes[pod.Spec[len(pod.Spec)-1]] != "" {
				suffixes = []string{partSuffixes[pod.Spec[len(pod.Spec)-1]]}
			}
			if s.needsHookAccount(t, n) {
				suffixes = []string{suffixes[0] + s.Owner.Mark(n)}
			}
			name := names.name(graph.ServiceAccount, n.DisplayName(), suffixes...)
			account, ops := s.newAccount(t, name, n, pod)
			ops = append(ops, edit.Set{Object: n.Object, Field: pod.Spec.Join("serviceAccountName"), Value: manifest.Text(name)})
			if n.MirrorsAccount() { // a mirror that no manifest states survives a rollback, and refills the field
				ops = append(ops, edit.Set{Object: n.Object, Field: pod.Spec.Join("serviceAccount"), Value: manifest.Text(name)})
			}
			script.Do(edit.Change{Action: edit.Fix, Object: account, Cause: pod.Account, Detail: "new, instead of default"}, ops...)
			for _, g := range grants {
				subjects[g.binding] = append(subjects[g.binding], g.subjectFor(name))
				script.Do(edit.Change{Action: edit.Fix, Object: g.binding.Object, Cause: pod.Account, Detail: "also binds " + account.String()})
			}
		}
	}
	for _, binding := range t.Nodes { // once for each, since a binding may gain thousands
		if added := subjects[binding]; added != nil {
			field := manifest.Path{"subjects"}
			if binding.Is(graph.SCC) {
				field = manifest.Path{"users"}
			}
			script.Quietly(edit.Append{Object: binding.Object, Field: field, Items: added})
		}
	}
	return nil
}

// grantsByName returns the subjects that name an account. Groups cover a new
// account as they did the old one.
func grantsByName(account *graph.Referent) []grant {
	var grants []grant
	seen := map[*graph.Node]bool{}
	for _, set := range account.Refs {
		for _, ref := range set.To.Refs {
			if seen[ref.From] {
				continue
			}
			seen[ref.From] = true
			for path, s := range ref.From.Grantees() {
				if s.Name == account.Key.Name && (s.Namespace == account.Key.Namespace || s.Namespace == "" || account.Key.Namespace == "") {
					grants = append(grants, grant{ref.From, ref.From.Get(path...), s})
				}
			}
		}
	}
	return grants
}

func (g grant) subjectFor(name string) manifest.Value {
	if g.binding.Is(graph.SCC) {
		return manifest.Text(graph.AccountUser + g.Namespace + ":" + name)
	}
	subject := manifest.Map().With("kind", manifest.Text("ServiceAccount")).With("name", manifest.Text(name))
	if g.subject.Get("kind").Text() == "User" || g.subject.Get("namespace").Text() != "" {
		subject = subject.With("namespace", manifest.Text(g.Namespace))
	}
	return subject
}

// obstacle tells why a workload could lose rights along with default, if it could.
func (s Setting) obstacle(t *timeline.Helm, n *graph.Node, grants []grant) string {
	for _, g := range grants {
		switch {
		case timeline.LeftAlone(g.binding):
			return g.binding.String() + " binds it and is marked " + timeline.SkipAnnotation
		case s.needsHookAccount(t, n) && t.Ordinary(g.binding) && t.Hook(n).RunsAt(hooks.PreUpgrade, hooks.PreRollback):
			return "it runs before an upgrade can add a new account to " + g.binding.String()
		}
	}
	return ""
}

// needsHookAccount reports whether an ordinary account could be missing when
// the workload runs, with no copy to stand in for it.
func (s Setting) needsHookAccount(t *timeline.Helm, n *graph.Node) bool {
	hook := t.Hook(n)
	return !t.Outlives(n) && (hook.RunsAt(hooks.PreUpgrade, hooks.PreRollback) ||
		hook.RunsAt(hooks.PreInstall, hooks.PostDelete) && (!s.Can(installer.RunsHooks) || t.InOwnNamespace(n)))
}

// newAccount returns the account, and the operations that add it.
func (s Setting) newAccount(t *timeline.Helm, name string, workload *graph.Node, pod graph.Pod) (*manifest.Object, []edit.Op) {
	metadata := manifest.Map().With("name", manifest.Text(name))
	if workload.Namespace != "" {
		metadata = metadata.With("namespace", manifest.Text(workload.Namespace))
	}
	content := manifest.Map().
		With("apiVersion", manifest.Text("v1")).
		With("kind", manifest.Text("ServiceAccount")).
		With("metadata", metadata)
	if defaults := pod.Account.To.Nodes; len(defaults) > 0 {
		old := defaults[max(0, slices.IndexFunc(defaults, func(n *graph.Node) bool { return n.Key == pod.Account.To.Key }))]
		for _, key := range []string{"automountServiceAccountToken", "imagePullSecrets"} {
			content = content.With(key, old.Get(key))
		}
	}
	account := manifest.New(content, workload.Source)
	ops := append(copies.InheritFilename(account, workload.Object), edit.Add{Object: account})
	if hook := t.Hook(workload); s.needsHookAccount(t, workload) {
		hook.Weight, hook.Policies = weight.Add(hook.Weight, weight.OfType(t.Options, graph.ServiceAccount)), copies.Transient
		ops = append(ops, edit.AsHook(account, hook)...)
	}
	return account, ops
}

package plan

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

// partSuffixes name the accounts of a KMM Module's two workloads.
var partSuffixes = map[string]string{"moduleLoader": "-module-loader", "devicePlugin": "-device-plugin"}

// A grant is a subject through which a binding covers the account default by name.
type grant struct {
	binding *graph.Node
	subject manifest.Value
	graph.Subject
}

// fixDefaultAccounts gives each pod that names no account one of its own, with
// what the release gave to default and nothing more.
func (p *planner) fixDefaultAccounts() {
	p.survey()
	names := p.newNamer()
	grantsOf := map[*graph.Target][]grant{}
	subjects := map[*graph.Node][]manifest.Value{}
	for _, n := range p.Nodes {
		for _, pod := range n.Pods {
			if !pod.Unnamed || leftAlone(n) || p.Hook(n).Dropped() {
				continue
			}
			grants, known := grantsOf[pod.Account.To]
			if !known {
				grants = grantsByName(pod.Account.To)
				grantsOf[pod.Account.To] = grants
			}
			if obstacle := p.obstacle(n, grants); obstacle != "" {
				p.warn("%s keeps the account default: %s", n, obstacle)
				continue
			}
			suffixes := []string{"", "-" + strings.ToLower(n.Kind)}
			if len(pod.Spec) > 0 && partSuffixes[pod.Spec[len(pod.Spec)-1]] != "" {
				suffixes = []string{partSuffixes[pod.Spec[len(pod.Spec)-1]]}
			}
			name := names.name(graph.ServiceAccount, n.DisplayName(), suffixes...)
			n.Set(pod.Spec.Join("serviceAccountName"), manifest.Text(name))
			account := p.newAccount(name, n, pod)
			p.add(account)
			p.record("fix", account, pod.Account, "new, instead of default")
			for _, g := range grants {
				subjects[g.binding] = append(subjects[g.binding], g.subjectFor(name))
				p.record("fix", g.binding.Object, pod.Account, "also binds "+account.String())
			}
		}
	}
	for binding, added := range subjects {
		binding.Append(manifest.Path{"subjects"}, added...)
	}
}

// grantsByName returns the subjects that name an account. Groups cover a new
// account as they did the old one.
func grantsByName(account *graph.Target) []grant {
	var grants []grant
	seen := map[*graph.Node]bool{}
	for _, set := range account.Refs {
		for _, ref := range set.To.Refs {
			if seen[ref.From] {
				continue
			}
			seen[ref.From] = true
			for path, s := range ref.From.Subjects() {
				if s.Name == account.Key.Name && (s.Namespace == account.Key.Namespace || s.Namespace == "" || account.Key.Namespace == "") {
					grants = append(grants, grant{ref.From, ref.From.Get(path...), s})
				}
			}
		}
	}
	return grants
}

func (g grant) subjectFor(name string) manifest.Value {
	subject := manifest.Map().With("kind", manifest.Text("ServiceAccount")).With("name", manifest.Text(name))
	if g.subject.Get("kind").Text() == "User" || g.subject.Get("namespace").Text() != "" {
		subject = subject.With("namespace", manifest.Text(g.Namespace))
	}
	return subject
}

// obstacle tells why a workload could lose rights along with default, if it could.
func (p *planner) obstacle(n *graph.Node, grants []grant) string {
	for _, g := range grants {
		switch {
		case leftAlone(g.binding):
			return g.binding.String() + " binds it and is marked " + SkipAnnotation
		case p.needsHookAccount(n) && p.Managed(g.binding) && p.Hook(n).RunsAt(hooks.PreUpgrade, hooks.PreRollback):
			return "it runs before an upgrade can add a new account to " + g.binding.String()
		}
	}
	return ""
}

// needsHookAccount reports whether an ordinary account could be missing when
// the workload runs, with no copy to stand in for it.
func (p *planner) needsHookAccount(n *graph.Node) bool {
	hook := p.Hook(n)
	return !p.Outlives(n) && (hook.RunsAt(hooks.PreUpgrade, hooks.PreRollback) ||
		hook.RunsAt(hooks.PreInstall, hooks.PostDelete) && (p.options.Target == Order || p.InOwnNamespace(n)))
}

func (p *planner) newAccount(name string, workload *graph.Node, pod graph.Pod) *manifest.Object {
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
	inheritFilename(account, workload.Object)
	if hook := p.Hook(workload); p.needsHookAccount(workload) {
		weight := sum(hook.Weight, p.classWeight(graph.ServiceAccount))
		writeHook(account, hooks.Hook{Events: hook.Events, Weight: weight, Policies: transient})
	}
	return account
}

// Package script reads the plain kubectl commands of a pod, and tells which
// rights they need. It passes over any command that it cannot be sure of.
package script

import (
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Call is one command on one resource.
type Call struct {
	Field           manifest.Path // of its container
	Command         string        // such as "rollout restart"
	Group, Resource string
	verbs           []string
	// waits is set for a delete that waits for an object which does not go at once.
	waits bool
}

// String names the call without its arguments, which may hold a password.
func (c Call) String() string { return "kubectl " + c.Command + " " + c.Resource }

// waitVerbs are what a delete waits with. If it may not even get, kubectl does without waiting.
var waitVerbs = []string{"get", "list", "watch"}

// Rights lists the rights that bear on the call.
func (c Call) Rights() []graph.Right {
	var rights []graph.Right
	for _, verb := range slices.Concat(c.verbs, waitVerbs) {
		rights = append(rights, graph.Right{Verb: verb, Group: c.Group, Resource: c.Resource})
	}
	return rights
}

// Lacks returns the verbs that the call needs, given which of its [Call.Rights] are held.
func (c Call) Lacks(held func(i int) bool) []string {
	var lacking []string
	for i, verb := range slices.Concat(c.verbs, waitVerbs) {
		needed := i < len(c.verbs) || c.waits && held(len(c.verbs))
		if needed && !held(i) && !slices.Contains(lacking, verb) {
			lacking = append(lacking, verb)
		}
	}
	return lacking
}

// Calls returns the calls in the containers of a workload's first pod.
func Calls(n *graph.Node) []Call {
	var calls []Call
	for _, list := range []string{"initContainers", "containers"} {
		for field, container := range n.Get().Find(n.Pods[0].Spec.Join(list, "[]")) {
			for _, args := range commandLines(container) {
				for _, call := range parse(args) {
					call.Field = field
					calls = append(calls, call)
				}
			}
		}
	}
	return calls
}

// commandLines returns the arguments of each kubectl that a container is sure to run as its pod's account.
func commandLines(container manifest.Value) [][]string {
	if slices.ContainsFunc(container.Get("env").Items(), func(env manifest.Value) bool { return env.Get("name").Text() == "KUBECONFIG" }) {
		return nil
	}
	line := container.Get("command").Texts()
	if image, _, _ := strings.Cut(path.Base(container.Get("image").Text()), ":"); len(line) == 0 && image == "kubectl" {
		line = []string{"kubectl"}
	}
	line = append(line, container.Get("args").Texts()...)
	if len(line) > 0 && path.Base(line[0]) == "env" {
		line = line[1:]
	}
	if len(line) > 1 && path.Base(line[0]) == "kubectl" {
		return [][]string{line[1:]}
	}
	at := slices.IndexFunc(line, func(arg string) bool {
		return strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.Contains(arg, "c")
	})
	if at > 0 && at+1 < len(line) && strings.HasSuffix(line[0], "sh") {
		return scriptLines(line[at+1])
	}
	return nil
}

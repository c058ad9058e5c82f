// Package script reads the plain kubectl commands of a pod, and tells which
// rights they need. It passes over any command that it cannot be sure of.
package script

import (
	"cmp"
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
				if call, ok := parse(args); ok {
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
	switch line = append(line, container.Get("args").Texts()...); {
	case len(line) > 1 && path.Base(line[0]) == "kubectl":
		return [][]string{line[1:]}
	case len(line) > 2 && strings.HasSuffix(line[0], "sh") && strings.HasPrefix(line[len(line)-2], "-") && strings.HasSuffix(line[len(line)-2], "c"):
		return scriptLines(line[len(line)-1])
	}
	return nil
}

// scriptLines reads a script up to the first place where it could branch.
func scriptLines(script string) [][]string {
	var lines [][]string
	for line := range strings.Lines(strings.NewReplacer("\\\n", " ", "&&", "\n", ";", "\n").Replace(script)) {
		switch words := strings.Fields(line); {
		case len(words) == 0 || strings.HasPrefix(words[0], "#"):
		case slices.Contains([]string{"if", "case", "for", "while", "until", "function", "exit", "[", "[[", "test"}, words[0]),
			strings.Contains(line, "()") || strings.Contains(line, "<<") || strings.Contains(line, "||") || strings.Contains(line, "KUBECONFIG"):
			return lines
		case path.Base(words[0]) == "kubectl" && !strings.ContainsAny(line, "|`<>"):
			lines = append(lines, words[1:])
		}
	}
	return lines
}

var (
	valueFlags = strings.Fields("n namespace l selector field-selector o output p patch type timeout for grace-period request-timeout")
	switches   = strings.Fields("A all all-namespaces ignore-not-found wait cascade force now overwrite no-headers w watch from-literal from-file cert key")
)

func parse(args []string) (Call, bool) {
	var words []string
	flags := map[string]string{}
	for i := 0; i < len(args); i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch {
		case !strings.HasPrefix(args[i], "-"):
			words = append(words, strings.Trim(args[i], `"'`))
		case slices.Contains(valueFlags, name) && !joined:
			flags[name] = "given"
			i++
		case slices.Contains(valueFlags, name), slices.Contains(switches, name):
			flags[name] = cmp.Or(value, "true")
		default: // it may name a file, another user or a dry run
			return Call{}, false
		}
	}
	if len(words) > 2 && words[0] == "rollout" {
		words = append([]string{"rollout " + words[1]}, words[2:]...)
	}
	if len(words) < 2 {
		return Call{}, false
	}
	kind, _, named := strings.Cut(words[1], "/")
	selected := flags["all"]+flags["l"]+flags["selector"]+flags["field-selector"] != "" || !named && len(words) == 2
	read := "get"
	if selected {
		read = "list"
	}
	call := Call{Command: words[0]}
	call.verbs = map[string][]string{
		"get": {read}, "create": {"create"}, "delete": {"delete"}, "wait": {read}, "rollout status": {"list", "watch"},
		"patch": {read, "patch"}, "label": {read, "patch"}, "annotate": {read, "patch"}, "rollout restart": {read, "patch"},
	}[call.Command]
	var ok bool
	call.Group, call.Resource, ok = resource(strings.ToLower(kind))
	if call.Command == "delete" {
		lingers := flags["cascade"] == "foreground" || slices.Contains([]string{"namespaces", "persistentvolumeclaims"}, call.Resource)
		if call.waits = lingers && flags["wait"] != "false"; selected {
			call.verbs = append(call.verbs, read)
		}
	}
	return call, ok && call.verbs != nil
}

// builtIn has each resource's group and plural, and then its other names.
var builtIn = []string{
	" pods pod po", " secrets secret", " configmaps configmap cm", " services service svc", " serviceaccounts serviceaccount sa",
	" namespaces namespace ns", " nodes node no", " persistentvolumeclaims persistentvolumeclaim pvc", " persistentvolumes persistentvolume pv",
	"apps deployments deployment deploy", "apps statefulsets statefulset sts", "apps daemonsets daemonset ds", "apps replicasets replicaset rs",
	"batch jobs job", "batch cronjobs cronjob cj", "networking.k8s.io ingresses ingress ing", "storage.k8s.io storageclasses storageclass sc",
	"rbac.authorization.k8s.io roles role", "rbac.authorization.k8s.io rolebindings rolebinding",
	"rbac.authorization.k8s.io clusterroles clusterrole", "rbac.authorization.k8s.io clusterrolebindings clusterrolebinding",
	"apiextensions.k8s.io customresourcedefinitions customresourcedefinition crd crds", "apiregistration.k8s.io apiservices apiservice",
	"admissionregistration.k8s.io validatingwebhookconfigurations validatingwebhookconfiguration",
	"admissionregistration.k8s.io mutatingwebhookconfigurations mutatingwebhookconfiguration",
}

func resource(typed string) (group, plural string, ok bool) {
	name, typedGroup, _ := strings.Cut(typed, ".")
	for _, row := range builtIn {
		if names := strings.Split(row, " "); slices.Contains(names[1:], name) && (typedGroup == "" || typedGroup == names[0]) {
			return names[0], names[1], true
		}
	}
	// A custom resource can be known only by its plural and whole group.
	return typedGroup, name, strings.HasSuffix(name, "s") && !strings.HasSuffix(name, "ss") && strings.Contains(typedGroup, ".") &&
		!strings.ContainsAny(typed, ",$") && !strings.HasPrefix(typedGroup, "v1") && !strings.HasPrefix(typedGroup, "v2")
}

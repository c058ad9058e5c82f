package script

import (
	"cmp"
	"slices"
	"strings"
)

var (
	valueFlags = strings.Fields("n namespace l selector field-selector o output p patch type timeout for grace-period request-timeout replicas c container tail template from-literal from-file cert key")
	switches   = strings.Fields("A all all-namespaces ignore-not-found wait cascade force now overwrite no-headers w watch i t it")
)

// commands has the verbs that kubectl asks for after it has read the object, which takes get or, for a selection, list.
// A slash leads to a subresource.
var commands = map[string][]string{
	"get": {}, "describe": {},
	"patch": {"patch"}, "label": {"patch"}, "annotate": {"patch"},
	"rollout restart": {"patch"}, "rollout pause": {"patch"}, "rollout resume": {"patch"},
	"wait": {"list", "watch"}, "rollout status": {"list", "watch"},
	"scale": {"patch/scale"}, "logs": {"get/log"}, "exec": {"create/exec"},
	"create": {"create"}, "delete": {"delete"}, // these two read nothing that is named
}

// lingering are the resources whose objects do not go at once.
var lingering = []string{"namespaces", "persistentvolumeclaims", "pods"}

// parse returns a call for each resource of a command line, or none if it is not sure of the line.
func parse(args []string) []Call {
	words, flags := split(args)
	if len(words) > 2 && words[0] == "rollout" {
		words = append([]string{"rollout " + words[1]}, words[2:]...)
	}
	if len(words) < 2 || commands[words[0]] == nil {
		return nil
	}
	command, kinds, named := words[0], strings.Split(words[1], ","), len(words) > 2
	switch onPod := command == "logs" || command == "exec"; {
	case onPod && !strings.Contains(words[1], "/"):
		kinds, named = []string{"pods"}, true
	case strings.Contains(words[1], "/"):
		kinds, named = nil, true
		for _, word := range words[1:] {
			if kind, _, ok := strings.Cut(word, "/"); ok && !strings.Contains(word, "=") && !slices.Contains(kinds, kind) && (!onPod || strings.HasPrefix(kind, "po")) {
				kinds = append(kinds, kind)
			}
		}
	}
	var verbs []string
	switch {
	case command == "create":
	case !named || flags["all"]+flags["l"]+flags["selector"]+flags["field-selector"] != "":
		verbs = []string{"list"}
	case command != "delete":
		verbs = []string{"get"}
	}
	if verbs = append(verbs, commands[command]...); command == "get" && flags["w"]+flags["watch"] == "true" {
		verbs = append(verbs, "watch")
	}
	var calls []Call
	for _, kind := range kinds {
		group, plural, ok := resource(strings.ToLower(kind))
		if !ok {
			continue
		}
		waits := command == "delete" && flags["wait"] != "false" && (flags["cascade"] == "foreground" || slices.Contains(lingering, plural))
		call := Call{Command: command, Group: group, Resource: plural, waits: waits}
		for _, verb := range verbs {
			if verb, subresource, ok := strings.Cut(verb, "/"); ok {
				calls = append(calls, Call{Command: command, Group: group, Resource: plural + "/" + subresource, verbs: []string{verb}})
			} else {
				call.verbs = append(call.verbs, verb)
			}
		}
		calls = append(calls, call)
	}
	return calls
}

// split returns no words if a flag is not known: it may name a file, another user or a dry run.
func split(args []string) (words []string, flags map[string]string) {
	flags = map[string]string{}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, value, joined := strings.Cut(strings.TrimLeft(args[i], "-"), "=")
		switch {
		case !strings.HasPrefix(args[i], "-"):
			words = append(words, args[i])
		case slices.Contains(valueFlags, name) && !joined:
			flags[name] = "given"
			i++
		case slices.Contains(valueFlags, name), slices.Contains(switches, name):
			flags[name] = cmp.Or(value, "true")
		case !strings.HasPrefix(args[i], "--") && strings.ContainsAny(name[:min(1, len(name))], "nlo"): // as in -ojson
			flags[name[:1]] = "given"
		default:
			return nil, nil
		}
	}
	return words, flags
}

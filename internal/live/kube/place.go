package kube

import (
	"cmp"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
)

// A Place returns the flags with which kubectl reaches a namespace of the user's cluster, as the same user.
type Place func(namespace string) string

// Kubectl returns a command for the user to run on an object, such as `kubectl delete pod db-0 -n shop`.
func (p Place) Kubectl(verb string, object Ref, flags ...string) string {
	resource := strings.ToLower(object.Type.Kind)
	if group := object.Type.Group(); strings.Contains(group, ".") { // another group may have a kind of that name
		resource += "." + group
	}
	words := []string{"kubectl", verb, resource, helm.Quote(object.Name), p(cmp.Or(object.Namespace, "default"))}
	return "`" + strings.Join(append(words, flags...), " ") + "`"
}

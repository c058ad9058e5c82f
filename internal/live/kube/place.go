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
	// Two CRDs may have a kind of one name, and the group of each has a dot.
	if group := object.Type.Group(); strings.Contains(group, ".") && group != "rbac.authorization.k8s.io" {
		resource += "." + group
	}
	words := []string{"kubectl", verb, resource, helm.Quote(object.Name), p(cmp.Or(object.Namespace, "default"))}
	return "`" + strings.Join(append(words, flags...), " ") + "`"
}

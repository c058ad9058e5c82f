package script

import (
	"slices"
	"strings"
)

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

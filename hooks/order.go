package hooks

import (
	"cmp"
	"slices"
)

// installOrder is Helm 3's releaseutil.InstallOrder, restated because that
// package would add some 200 others to the binary. A test holds the two equal.
var installOrder = []string{
	"PriorityClass", "Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange",
	"PodSecurityPolicy", "PodDisruptionBudget", "ServiceAccount", "Secret", "SecretList",
	"ConfigMap", "StorageClass", "PersistentVolume", "PersistentVolumeClaim",
	"CustomResourceDefinition", "ClusterRole", "ClusterRoleList", "ClusterRoleBinding",
	"ClusterRoleBindingList", "Role", "RoleList", "RoleBinding", "RoleBindingList",
	"Service", "DaemonSet", "Pod", "ReplicationController", "ReplicaSet", "Deployment",
	"HorizontalPodAutoscaler", "StatefulSet", "Job", "CronJob", "IngressClass", "Ingress",
	"APIService",
}

// KindRank is a kind's place in Helm's install order. Kinds that Helm does not
// know share the last place.
func KindRank(kind string) int {
	if i := slices.Index(installOrder, kind); i >= 0 {
		return i
	}
	return len(installOrder)
}

// A Turn is what decides when a hook runs within an event.
type Turn struct {
	Weight int
	Name   string
	Kind   string
}

// Compare orders two hooks as Helm runs them: by weight, then name, then kind.
func (a Turn) Compare(b Turn) int {
	if c := cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name)); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(KindRank(a.Kind), KindRank(b.Kind)), cmp.Compare(a.Kind, b.Kind))
}

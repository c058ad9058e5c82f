package graph

import "github.com/hookorder/hookorder/hooks"

// A Type is an API group and a kind. The kind alone is not enough: Knative has
// a Service too.
type Type struct{ Group, Kind string }

const rbacGroup = "rbac.authorization.k8s.io"

// The types that references lead to, or that get special treatment.
var (
	Namespace             = Type{"", "Namespace"}
	ServiceAccount        = Type{"", "ServiceAccount"}
	Secret                = Type{"", "Secret"}
	ConfigMap             = Type{"", "ConfigMap"}
	Service               = Type{"", "Service"}
	BarePod               = Type{"", "Pod"}
	Job                   = Type{"batch", "Job"}
	StatefulSet           = Type{"apps", "StatefulSet"}
	Role                  = Type{rbacGroup, "Role"}
	ClusterRole           = Type{rbacGroup, "ClusterRole"}
	RoleBinding           = Type{rbacGroup, "RoleBinding"}
	ClusterRoleBinding    = Type{rbacGroup, "ClusterRoleBinding"}
	CRD                   = Type{"apiextensions.k8s.io", "CustomResourceDefinition"}
	SCC                   = Type{"security.openshift.io", "SecurityContextConstraints"}
	claim                 = Type{"", "PersistentVolumeClaim"}
	volume                = Type{"", "PersistentVolume"}
	priorityClass         = Type{"scheduling.k8s.io", "PriorityClass"}
	podGroup              = Type{"scheduling.k8s.io", "PodGroup"}
	runtimeClass          = Type{"node.k8s.io", "RuntimeClass"}
	storageClass          = Type{"storage.k8s.io", "StorageClass"}
	volumeAttributesClass = Type{"storage.k8s.io", "VolumeAttributesClass"}
	podSecurityPolicy     = Type{"policy", "PodSecurityPolicy"}
	deviceClass           = Type{"resource.k8s.io", "DeviceClass"}
	resourceClaim         = Type{"resource.k8s.io", "ResourceClaim"}
	resourceClaimTemplate = Type{"resource.k8s.io", "ResourceClaimTemplate"}
	secretProviderClass   = Type{"secrets-store.csi.x-k8s.io", "SecretProviderClass"}
)

// A Class is a group of types that are installed together.
type Class int

// The classes, in the default install order.
const (
	Foundations   Class = iota + 1 // Namespaces and CRDs
	Prerequisites                  // cluster-wide classes and constraints
	Config                         // Secrets, ConfigMaps and the like
	Roles
	Bindings
	Accounts
	Rest
)

var types = map[Type]struct {
	class       Class
	clusterWide bool
}{
	Namespace:                               {Foundations, true},
	CRD:                                     {Foundations, true},
	priorityClass:                           {Prerequisites, true},
	runtimeClass:                            {Prerequisites, true},
	storageClass:                            {Prerequisites, true},
	volumeAttributesClass:                   {Prerequisites, true},
	deviceClass:                             {Prerequisites, true},
	podSecurityPolicy:                       {Prerequisites, true},
	SCC:                                     {Prerequisites, true},
	Secret:                                  {Config, false},
	ConfigMap:                               {Config, false},
	resourceClaimTemplate:                   {Config, false},
	secretProviderClass:                     {Config, false},
	ClusterRole:                             {Roles, true},
	Role:                                    {Roles, false},
	ClusterRoleBinding:                      {Bindings, true},
	RoleBinding:                             {Bindings, false},
	ServiceAccount:                          {Accounts, false},
	volume:                                  {Rest, true},
	{externalSecrets, "ClusterSecretStore"}: {Rest, true},
	{generators, "ClusterGenerator"}:        {Rest, true},
	{certManager, "ClusterIssuer"}:          {Rest, true},
}

// Class returns the type's class.
func (t Type) Class() Class {
	if info, ok := types[t]; ok {
		return info.class
	}
	return Rest
}

// IsAccess reports whether the type is a role, a binding or an account.
func (t Type) IsAccess() bool { return Roles <= t.Class() && t.Class() <= Accounts }

// Stateless reports whether an object of the type can be deleted and created
// again from its manifest, losing no data and stopping nothing.
func (t Type) Stateless() bool { return t.Class() != Foundations && t.Class() != Rest }

// Place is the position of a type's class in the install order, from 1.
func (o Options) Place(t Type) int {
	class := t.Class()
	switch {
	case !o.AccountsFirst || !t.IsAccess():
		return int(class)
	case class == Accounts:
		return int(Roles)
	default:
		return int(class) + 1
	}
}

// rank orders types: by class, and the rest as Helm does.
func (o Options) rank(t Type) int {
	if t.Class() == Rest {
		return int(Rest) + hooks.KindRank(t.Kind)
	}
	return o.Place(t)
}

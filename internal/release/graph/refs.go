package graph

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// objectFields are references outside of pod specs.
var objectFields = map[Type][]field{
	claim:                 claimFields("spec"),
	StatefulSet:           claimFields("spec.volumeClaimTemplates[].spec"),
	resourceClaim:         deviceFields("spec"),
	resourceClaimTemplate: deviceFields("spec.spec"),
}

func deviceFields(spec string) []field {
	return []field{
		at(spec+".devices.requests[].deviceClassName", deviceClass), // v1beta1
		at(spec+".devices.requests[].exactly.deviceClassName", deviceClass),
		at(spec+".devices.requests[].firstAvailable[].deviceClassName", deviceClass),
	}
}

var (
	namespaceField = manifest.Path{"metadata", "namespace"}
	tokenField     = manifest.Path{"metadata", "annotations", "kubernetes.io/service-account.name"}
	dependsOnField = manifest.Path{"metadata", "annotations", "config.kubernetes.io/depends-on"}
)

// IsToken reports whether the object is a service-account-token Secret, which
// Kubernetes deletes if its account does not exist.
func (n *Node) IsToken() bool {
	return n.Is(Secret) && n.Get("type").Text() == "kubernetes.io/service-account-token"
}

// IsClaim reports whether the object is a PersistentVolumeClaim.
func (n *Node) IsClaim() bool { return n.Is(claim) }

// IsStorage reports whether the object is a claim or a volume.
func (n *Node) IsStorage() bool { return n.Is(claim) || n.Is(volume) }

// IsCustom reports whether the object is a custom resource.
func (n *Node) IsCustom() bool {
	return strings.Contains(n.Group, ".") && !strings.HasSuffix(n.Group, ".k8s.io")
}

// HoldsData reports whether deleting the object loses data: it is a claim, a volume, a Namespace, or by its kind a database of some operator.
func (n *Node) HoldsData() bool {
	kind := strings.ToLower(n.Kind)
	return n.IsStorage() || n.Is(Namespace) || n.IsCustom() && slices.ContainsFunc(dataKinds, func(end string) bool { return strings.HasSuffix(kind, end) })
}

// dataKinds are how the kinds of operators' databases end.
var dataKinds = strings.Fields("database cluster postgresql postgres mariadb mysql mongodb redis elasticsearch kafka topic bucket")

// IsWebhook reports whether the object registers admission webhooks.
func (n *Node) IsWebhook() bool {
	return n.Group == "admissionregistration.k8s.io" && strings.HasSuffix(n.Kind, "WebhookConfiguration")
}

// InOwnNamespace reports whether the release creates the object's Namespace.
func (g *Graph) InOwnNamespace(n *Node) bool {
	return n.Key.Namespace != "" && len(g.Find(Key{Type: Namespace, Name: n.Key.Namespace})) > 0
}

func (g *Graph) linkObject(n *Node) {
	// Helm keeps the release in its namespace, so that one exists already.
	if n.Key.Namespace != g.Namespace && g.InOwnNamespace(n) {
		g.link(n, Requires, namespaceField, Namespace, n.Key.Namespace)
	}
	switch {
	case n.Class() == Bindings:
		if name := n.Get("roleRef", "name").Text(); name != "" {
			g.link(n, Requires, manifest.Path{"roleRef", "name"}, Type{rbacGroup, n.Get("roleRef", "kind").Text()}, name)
		}
	case n.Class() == Roles:
		g.linkConstraints(n)
		g.linkAggregation(n)
	case n.IsToken():
		g.link(n, Requires, tokenField, ServiceAccount, n.Get(tokenField...).Text())
	}
	g.linkFields(n, nil, objectFields[n.Key.Type])
	g.linkSources(n)
	g.linkDependsOn(n)
}

// link adds a reference to an object in n's namespace.
func (g *Graph) link(n *Node, relation Relation, field manifest.Path, to Type, name string) Ref {
	ref := Ref{Relation: relation, From: n, Field: field, To: g.referent(key(to, n.Key.Namespace, name))}
	n.Refs = append(n.Refs, ref)
	return ref
}

func (g *Graph) linkFields(n *Node, base manifest.Path, fields []field) {
	within := n.Get(base...)
	for _, f := range fields {
		for path, name := range within.Find(f.path) {
			if name.Text() != "" {
				g.link(n, Uses, base.Join(path...), f.to, name.Text())
				n.Refs[len(n.Refs)-1].Optional = within.Get(path[:len(path)-1]...).Get("optional").Text() == "true"
			}
		}
	}
}

// linkConstraints ties a role to the security constraints whose use it grants.
func (g *Graph) linkConstraints(role *Node) {
	for path, rule := range role.Get().Find(rulesField) {
		if !rule.Get("resourceNames").Exists() {
			continue
		}
		resources := rule.Get("resources").Texts()
		for namePath, name := range rule.Find(manifest.Path{"resourceNames", "[]"}) {
			if slices.Contains(resources, "securitycontextconstraints") {
				g.link(role, Uses, path.Join(namePath...), SCC, name.Text())
			}
			if slices.Contains(resources, "podsecuritypolicies") {
				g.link(role, Uses, path.Join(namePath...), podSecurityPolicy, name.Text())
			}
		}
	}
}

// linkDependsOn reads GROUP/KIND/NAME and GROUP/namespaces/NS/KIND/NAME.
func (g *Graph) linkDependsOn(n *Node) {
	for entry := range strings.SplitSeq(n.Get(dependsOnField...).Text(), ",") {
		var k Key
		switch p := strings.Split(strings.TrimSpace(entry), "/"); {
		case len(p) == 3:
			k = key(Type{p[0], p[1]}, "", p[2])
		case len(p) == 5 && p[1] == "namespaces":
			k = key(Type{p[0], p[3]}, p[2], p[4])
		default:
			continue
		}
		n.Refs = append(n.Refs, Ref{Relation: Follows, From: n, Field: dependsOnField, To: g.referent(k)})
	}
}

// BuiltIn reports whether every cluster has the account or role.
func (k Key) BuiltIn() bool {
	switch k.Type {
	case ServiceAccount:
		return k.Name == "default"
	case ClusterRole:
		return strings.HasPrefix(k.Name, "system:") || slices.Contains([]string{"cluster-admin", "admin", "edit", "view"}, k.Name)
	case Role:
		return strings.HasPrefix(k.Name, "system:") || k.Name == "extension-apiserver-authentication-reader"
	}
	return false
}

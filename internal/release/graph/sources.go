package graph

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A source is a reference from what makes a Secret to its store, issuer, generator, template or
// login. It is a NAME, a NAMESPACE/NAME, or a mapping with a name, which may also say its type.
type source struct {
	path manifest.Path
	to   Type // unless it says otherwise
}

// sources has them by API group.
var sources = sync.OnceValue(func() map[string][]source {
	from := func(to Type, paths ...string) (list []source) {
		for _, path := range paths {
			list = append(list, source{manifest.ParsePath("spec." + path), to})
		}
		return list
	}
	return map[string][]source{
		externalSecrets: slices.Concat(
			from(Type{externalSecrets, "SecretStore"}, "secretStoreRef", "data[].sourceRef.storeRef", "dataFrom[].sourceRef.storeRef"),
			from(Type{Group: generators}, "data[].sourceRef.generatorRef", "dataFrom[].sourceRef.generatorRef"),
			from(ConfigMap, "target.template.templateFrom[].configMap"),
			from(Secret, "target.template.templateFrom[].secret"),
		),
		certManager: slices.Concat(from(Type{certManager, "Issuer"}, "issuerRef"), from(Secret, "ca.secretName")),
		vault: slices.Concat(
			from(Type{vault, "VaultAuth"}, "vaultAuthRef"),
			from(Type{vault, "VaultAuthGlobal"}, "vaultAuthGlobalRef"),
			from(Type{vault, "VaultConnection"}, "vaultConnectionRef"),
			from(Type{vault, "HCPAuth"}, "hcpAuthRef"),
			from(Type{vault, "SecretTransformation"}, "destination.transformation.transformationRefs[]"),
			from(ServiceAccount, "kubernetes.serviceAccount", "jwt.serviceAccount", "aws.irsaServiceAccount", "gcp.workloadIdentityServiceAccount"),
			from(Secret, "jwt.secretRef", "appRole.secretRef", "aws.secretRef", "servicePrincipal.secretRef", "caCertSecretRef"),
		),
	}
})

// linkSources ties what makes a Secret to its sources, and those to their credentials.
func (g *Graph) linkSources(n *Node) {
	if !n.IsCustom() {
		return
	}
	for _, s := range sources()[n.Group] {
		for field, v := range n.Get().Find(s.path) {
			group, _, _ := strings.Cut(v.Get("apiVersion").Text(), "/")
			g.linkNamed(n, field, Type{cmp.Or(v.Get("group").Text(), group, s.to.Group), cmp.Or(v.Get("kind").Text(), s.to.Kind)})
		}
	}
	switch {
	case n.Group == externalSecrets:
		g.linkCredentials(n, manifest.Path{"spec", "provider"}, "")
	case n.Group == generators, n.Group == certManager, strings.HasSuffix(n.Kind, "Issuer"): // an external issuer has a group of its own
		g.linkCredentials(n, manifest.Path{"spec"}, "")
	}
}

// linkNamed adds the reference that stands in a field.
func (g *Graph) linkNamed(n *Node, field manifest.Path, to Type) {
	v := n.Get(field...)
	namespace, name := v.Get("namespace").Text(), v.Get("name").Text()
	if name != "" {
		field = field.Join("name")
	} else if before, after, both := strings.Cut(v.Text(), "/"); both {
		namespace, name = before, after
	} else {
		name = before
	}
	if namespace == "" && !strings.Contains(to.Kind, "Cluster") {
		namespace = n.Key.Namespace
	}
	if name != "" {
		n.Refs = append(n.Refs, Ref{Relation: Uses, From: n, Field: field, To: g.referent(key(to, namespace, name))})
	}
}

// linkCredentials finds the Secrets, accounts and CA bundles of a store, generator or issuer. Each
// of their many providers has fields of its own for them, and all have one of a few shapes.
func (g *Graph) linkCredentials(n *Node, path manifest.Path, field string) {
	v, field := n.Get(path...), strings.ToLower(field)
	switch named := v.Get("name").Text() != "" && !v.Get("kind").Exists(); {
	case field == "privatekeysecretref" && n.Group == certManager: // which the issuer creates
	case v.Get("secretRef").Exists() && named: // the name is the provider's own label
		g.linkCredentials(n, path.Join("secretRef"), "secretRef")
	case named && strings.HasPrefix(field, "serviceaccount") && !v.Get("key").Exists() && !strings.Contains(field, "secret"):
		g.linkNamed(n, path, ServiceAccount)
	case named && (v.Get("type").Text() == ConfigMap.Kind || strings.Contains(field, "configmap")):
		g.linkNamed(n, path, ConfigMap)
	case named && (v.Get("key").Exists() || v.Get("type").Text() == Secret.Kind || strings.Contains(field, "secret") || strings.Contains(field, "credentials")):
		g.linkNamed(n, path, Secret)
	default:
		for step := range v.Entries() {
			g.linkCredentials(n, path.Join(step), step)
		}
		for i := range v.Items() {
			g.linkCredentials(n, path.Join("["+strconv.Itoa(i)+"]"), field)
		}
	}
}

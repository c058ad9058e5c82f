package graph

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A SecretMaker is a type from which a controller makes a Secret.
type SecretMaker struct {
	Type
	// Path holds the Secret's name. If the object has nothing there, it is the object's own.
	Path manifest.Path
}

const (
	externalSecrets = "external-secrets.io"
	certManager     = "cert-manager.io"
	vault           = "secrets.hashicorp.com"
)

var secretMakers = []SecretMaker{
	{Type{externalSecrets, "ExternalSecret"}, manifest.ParsePath("spec.target.name")},
	{Type{"bitnami.com", "SealedSecret"}, manifest.ParsePath("metadata.name")},
	{Type{certManager, "Certificate"}, manifest.ParsePath("spec.secretName")},
	{Type{vault, "VaultStaticSecret"}, manifest.ParsePath("spec.destination.name")},
	{Type{vault, "VaultDynamicSecret"}, manifest.ParsePath("spec.destination.name")},
	{Type{vault, "VaultPKISecret"}, manifest.ParsePath("spec.destination.name")},
}

// indexMakers notes which object each controller-made Secret comes from.
func (g *Graph) indexMakers() {
	paths := map[Type]manifest.Path{}
	for _, maker := range slices.Concat(secretMakers, g.SecretMakers) {
		paths[maker.Type] = maker.Path
	}
	for _, n := range g.Nodes {
		if path, makes := paths[n.Key.Type]; makes {
			g.makers.add(Key{Secret, n.Key.Namespace, cmp.Or(n.Get(path...).Text(), n.Name)}, n)
			g.makerFields[n] = path
		}
	}
}

// makersOf returns references to what a Secret is made from.
func (g *Graph) makersOf(secret Key) []Ref {
	var refs []Ref
	for _, n := range g.makers.find(secret) {
		refs = append(refs, Ref{Relation: Makes, From: n, Field: g.makerFields[n], To: g.referent(n.Key)})
	}
	return refs
}

// linkSources ties what makes a Secret to its store, issuer or login, and that
// to its own credentials.
func (g *Graph) linkSources(n *Node) {
	source := func(path, defaultKind string) {
		field := manifest.ParsePath(path)
		if ref := n.Get(field...); ref.Get("name").Text() != "" {
			g.link(n, Uses, field.Join("name"), Type{n.Group, cmp.Or(ref.Get("kind").Text(), defaultKind)}, ref.Get("name").Text())
		}
	}
	switch n.Group {
	case externalSecrets:
		source("spec.secretStoreRef", "SecretStore")
		g.linkCredentials(n, manifest.Path{"spec", "provider"})
	case certManager:
		source("spec.issuerRef", "Issuer")
		g.linkFields(n, nil, []field{at("spec.ca.secretName", Secret)})
	case vault:
		g.linkFields(n, nil, []field{
			at("spec.vaultAuthRef", Type{vault, "VaultAuth"}),
			at("spec.vaultConnectionRef", Type{vault, "VaultConnection"}),
			at("spec.kubernetes.serviceAccount", ServiceAccount),
		})
	}
}

// linkCredentials finds a store's Secrets and account. Each provider has fields
// of its own for them, and all have one of two shapes.
func (g *Graph) linkCredentials(n *Node, path manifest.Path) {
	v := n.Get(path...)
	name, namespace := v.Get("name").Text(), cmp.Or(v.Get("namespace").Text(), n.Key.Namespace)
	var to Type
	switch {
	case name != "" && strings.EqualFold(path[len(path)-1], "serviceAccountRef"):
		to = ServiceAccount
	case name != "" && v.Get("key").Exists() && v.Get("type").Text() != ConfigMap.Kind:
		to = Secret
	default:
		for step := range v.Entries() {
			g.linkCredentials(n, path.Join(step))
		}
		return
	}
	n.Refs = append(n.Refs, Ref{Relation: Uses, From: n, Field: path.Join("name"), To: g.referent(Key{to, namespace, name})})
}

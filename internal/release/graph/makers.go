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
	generators      = "generators.external-secrets.io"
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
	{Type{vault, "HCPVaultSecretsApp"}, manifest.ParsePath("spec.destination.name")},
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

// HasMaker reports whether a controller writes to a Secret that the release also has itself.
func (g *Graph) HasMaker(n *Node) bool { return len(g.makers.find(n.Key)) > 0 }

// fillingWords are in the labels and annotations that ask a controller to add keys, as for a CA bundle or a replica.
var fillingWords = []string{"inject", "generat", "replicat", "reflect", "kubernetes.io/service-account.name"}

// FilledIn reports whether a controller adds keys to a Secret or ConfigMap.
func (g *Graph) FilledIn(n *Node) bool {
	for _, list := range []string{"labels", "annotations"} {
		for name := range n.Get("metadata", list).Entries() {
			if slices.ContainsFunc(fillingWords, func(word string) bool { return strings.Contains(name, word) }) {
				return true
			}
		}
	}
	return g.HasMaker(n)
}

package graph

import (
	"slices"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A PodSpec tells where objects of a type hold a pod spec, or something with
// the same field names.
type PodSpec struct {
	Type
	Path manifest.Path
}

// A Pod is one pod spec of a workload.
type Pod struct {
	Spec    manifest.Path
	Account Ref  // to an account with no name, if a template elsewhere chooses it
	Unnamed bool // it names no account, so it runs as default
}

// A field is a place that holds the name of another object.
type field struct {
	path manifest.Path
	to   Type
}

func at(path string, to Type) field { return field{manifest.ParsePath(path), to} }

// podFields are the references of a pod spec, but for its account. A test holds
// them against k8s.io/api.
var podFields = slices.Concat(
	[]field{
		at("priorityClassName", priorityClass),
		at("runtimeClassName", runtimeClass),
		at("schedulingGroup.podGroupName", podGroup),
		at("imagePullSecrets[].name", Secret),
		at("resourceClaims[].resourceClaimName", resourceClaim),
		at("resourceClaims[].resourceClaimTemplateName", resourceClaimTemplate),
	},
	containerFields("initContainers[]"), containerFields("containers[]"), containerFields("ephemeralContainers[]"),
	under("volumes[]", volumeFields),
)

var volumeFields = slices.Concat(
	[]field{
		at("secret.secretName", Secret),
		at("configMap.name", ConfigMap),
		at("projected.sources[].secret.name", Secret),
		at("projected.sources[].configMap.name", ConfigMap),
		at("persistentVolumeClaim.claimName", claim),
		at("csi.nodePublishSecretRef.name", Secret),
		at("csi.volumeAttributes.secretProviderClass", secretProviderClass),
		at("azureFile.secretName", Secret),
		at("cephfs.secretRef.name", Secret),
		at("cinder.secretRef.name", Secret),
		at("flexVolume.secretRef.name", Secret),
		at("iscsi.secretRef.name", Secret),
		at("rbd.secretRef.name", Secret),
		at("scaleIO.secretRef.name", Secret),
		at("storageos.secretRef.name", Secret),
	},
	claimFields("ephemeral.volumeClaimTemplate.spec"),
)

func containerFields(container string) []field {
	return []field{
		at(container+".env[].valueFrom.secretKeyRef.name", Secret),
		at(container+".env[].valueFrom.configMapKeyRef.name", ConfigMap),
		at(container+".envFrom[].secretRef.name", Secret),
		at(container+".envFrom[].configMapRef.name", ConfigMap),
	}
}

func claimFields(spec string) []field {
	return []field{
		at(spec+".storageClassName", storageClass),
		at(spec+".volumeAttributesClassName", volumeAttributesClass),
		at(spec+".volumeName", volume),
	}
}

// LongRunning reports whether the object keeps pods running until it is deleted.
func (n *Node) LongRunning() bool { return len(n.Pods) > 0 && !workloads[n.Key.Type].finishes }

// KeepsRunning reports whether the object goes on starting pods for as long as it exists.
func (n *Node) KeepsRunning() bool { return n.LongRunning() || n.Is(Type{"batch", "CronJob"}) }

// HasHealth reports whether the object is unhealthy for as long as its pods cannot start.
func (n *Node) HasHealth() bool {
	return n.Awaited() || n.LongRunning() && (n.Group == "apps" || n.Kind == "Rollout")
}

// Awaited reports whether Helm, given the object as a hook, waits for it to finish.
func (n *Node) Awaited() bool { return n.Is(Job) || n.Is(BarePod) }

// MirrorsAccount reports whether the API server copies the serviceAccountName
// of the object's pods into the older field serviceAccount.
func (n *Node) MirrorsAccount() bool {
	return slices.Contains([]string{"", "apps", "batch", "extensions", "apps.openshift.io"}, n.Group)
}

func (g *Graph) linkPods(n *Node) {
	paths := slices.Clip(workloads[n.Key.Type].paths)
	for _, extra := range g.PodSpecs {
		if extra.Type == n.Key.Type && !slices.ContainsFunc(paths, func(p manifest.Path) bool { return slices.Equal(p, extra.Path) }) {
			paths = append(paths, extra.Path)
		}
	}
	for _, pattern := range paths {
		for path, spec := range n.Get().Find(pattern) {
			g.linkPod(n, path, spec)
		}
	}
}

func (g *Graph) linkPod(n *Node, path manifest.Path, spec manifest.Value) {
	accountField := "serviceAccountName"
	if spec.Get(accountField).Text() == "" && spec.Get("serviceAccount").Text() != "" {
		accountField = "serviceAccount"
	}
	account := spec.Get(accountField).Text()
	kind := workloads[n.Key.Type]
	inherits := kind.accountFrom != nil && !spec.Get(kind.accountFrom...).IsNull()
	pod := Pod{Spec: path, Unnamed: account == "" && !inherits}
	if pod.Unnamed {
		account = "default"
	}
	pod.Account = g.link(n, Uses, path.Join(accountField), ServiceAccount, account)
	n.Pods = append(n.Pods, pod)

	if len(spec.Get("imagePullSecrets").Items()) == 0 {
		n.Refs = append(n.Refs, Ref{From: n, Field: pod.Account.Field, To: g.pullSecretsOf(pod.Account.To)})
	}
	g.linkFields(n, path, podFields)
	if kind.fields != nil {
		g.linkFields(n, path, kind.fields())
	}
	if len(path) > 0 {
		required := path[:len(path)-1].Join("metadata", "annotations", "openshift.io/required-scc")
		if scc := n.Get(required...).Text(); scc != "" {
			g.link(n, Uses, required, SCC, scc)
		}
	}
}

// pullSecretsOf returns the Secrets that an account gives to pods that list none.
func (g *Graph) pullSecretsOf(account *Referent) *Referent {
	set := g.pulls[account]
	if set != nil {
		return set
	}
	set = g.newReferent()
	g.pulls[account] = set
	for _, n := range account.Nodes {
		for path, name := range n.Get().Find(manifest.Path{"imagePullSecrets", "[]", "name"}) {
			set.Refs = append(set.Refs, Ref{From: n, Field: path, To: g.referent(Key{Secret, n.Key.Namespace, name.Text()})})
		}
	}
	return set
}

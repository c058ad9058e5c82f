package graph

import (
	"slices"

	"github.com/hookorder/hookorder/internal/manifest"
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
	Account Ref
	Unnamed bool // it names no account, so it runs as default
}

// A workload says where a type keeps its pods, and whether they come to an end.
type workload struct {
	paths    []manifest.Path
	finishes bool
}

func runs(paths ...string) workload {
	var w workload
	for _, p := range paths {
		w.paths = append(w.paths, manifest.ParsePath(p))
	}
	return w
}

func finishes(path string) workload { return workload{runs(path).paths, true} }

const template = "spec.template.spec"

var workloads = map[Type]workload{
	BarePod:                       finishes("spec"),
	Job:                           finishes(template),
	{"batch", "CronJob"}:          finishes("spec.jobTemplate." + template),
	{"", "ReplicationController"}: runs(template),
	{"apps", "ReplicaSet"}:        runs(template),
	{"apps", "Deployment"}:        runs(template),
	{"apps", "DaemonSet"}:         runs(template),
	StatefulSet:                   runs(template),
	{"extensions", "ReplicaSet"}:  runs(template),
	{"extensions", "Deployment"}:  runs(template),
	{"extensions", "DaemonSet"}:   runs(template),

	{"argoproj.io", "Rollout"}:                runs(template),
	{"argoproj.io", "Workflow"}:               finishes("spec"),
	{"argoproj.io", "CronWorkflow"}:           finishes("spec.workflowSpec"),
	{"serving.knative.dev", "Service"}:        runs(template),
	{"serving.knative.dev", "Configuration"}:  runs(template),
	{"apps.openshift.io", "DeploymentConfig"}: runs(template),
	{"", "DeploymentConfig"}:                  runs(template),
	{"apps.kruise.io", "CloneSet"}:            runs(template),
	{"apps.kruise.io", "StatefulSet"}:         runs(template),
	{"apps.kruise.io", "DaemonSet"}:           runs(template),
	{"apps.kruise.io", "BroadcastJob"}:        finishes(template),
	{"keda.sh", "ScaledJob"}:                  finishes("spec.jobTargetRef.template.spec"),
	{"jobset.x-k8s.io", "JobSet"}:             finishes("spec.replicatedJobs[].template." + template),
	{"kubeflow.org", "Viewer"}:                runs("spec.podTemplateSpec.spec"),
	{"monitoring.coreos.com", "Prometheus"}:   runs("spec"),
	{"monitoring.coreos.com", "Alertmanager"}: runs("spec"),
	{"monitoring.coreos.com", "ThanosRuler"}:  runs("spec"),
	{"tekton.dev", "TaskRun"}:                 finishes("spec"),
	{"kmm.sigs.k8s.io", "Module"}:             runs("spec.moduleLoader", "spec.devicePlugin"),
	{"kmm.sigs.x-k8s.io", "Module"}:           runs("spec.moduleLoader", "spec.devicePlugin"),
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
	containerFields("initContainers"), containerFields("containers"), containerFields("ephemeralContainers"),
	[]field{
		at("volumes[].secret.secretName", Secret),
		at("volumes[].configMap.name", ConfigMap),
		at("volumes[].projected.sources[].secret.name", Secret),
		at("volumes[].projected.sources[].configMap.name", ConfigMap),
		at("volumes[].persistentVolumeClaim.claimName", claim),
		at("volumes[].csi.nodePublishSecretRef.name", Secret),
		at("volumes[].csi.volumeAttributes.secretProviderClass", secretProviderClass),
		at("volumes[].azureFile.secretName", Secret),
		at("volumes[].cephfs.secretRef.name", Secret),
		at("volumes[].cinder.secretRef.name", Secret),
		at("volumes[].flexVolume.secretRef.name", Secret),
		at("volumes[].iscsi.secretRef.name", Secret),
		at("volumes[].rbd.secretRef.name", Secret),
		at("volumes[].scaleIO.secretRef.name", Secret),
		at("volumes[].storageos.secretRef.name", Secret),
	},
	claimFields("volumes[].ephemeral.volumeClaimTemplate.spec"),
)

func containerFields(list string) []field {
	return []field{
		at(list+"[].env[].valueFrom.secretKeyRef.name", Secret),
		at(list+"[].env[].valueFrom.configMapKeyRef.name", ConfigMap),
		at(list+"[].envFrom[].secretRef.name", Secret),
		at(list+"[].envFrom[].configMapRef.name", ConfigMap),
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

// Awaited reports whether Helm, given the object as a hook, waits for it to finish.
func (n *Node) Awaited() bool { return n.Is(Job) || n.Is(BarePod) }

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
	pod := Pod{Spec: path, Unnamed: account == ""}
	if pod.Unnamed {
		account = "default"
	}
	pod.Account = g.link(n, Uses, path.Join(accountField), ServiceAccount, account)
	n.Pods = append(n.Pods, pod)

	if len(spec.Get("imagePullSecrets").Items()) == 0 {
		n.Refs = append(n.Refs, Ref{From: n, Field: pod.Account.Field, To: g.pullSecretsOf(pod.Account.To)})
	}
	g.linkFields(n, path, podFields)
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

package graph

import (
	"slices"
	"sync"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A workload says where a type keeps its pods, and whether they come to an end.
type workload struct {
	paths    []manifest.Path
	finishes bool
	// fields returns references that a pod spec does not have, from each of the paths.
	// Few releases hold such a type, so its table is not built at start-up.
	fields func() []field
	// accountFrom is a field whose presence means that an unnamed account is
	// chosen elsewhere, and need not be default. An empty path means always.
	accountFrom manifest.Path
}

func (w workload) with(fields func() []field) workload {
	w.fields = sync.OnceValue(fields)
	return w
}

func (w workload) inheriting(from string) workload {
	w.accountFrom = append(manifest.Path{}, manifest.ParsePath(from)...)
	return w
}

func runs(paths ...string) workload {
	var w workload
	for _, p := range paths {
		w.paths = append(w.paths, manifest.ParsePath(p))
	}
	return w
}

func finishes(path string) workload { return workload{paths: runs(path).paths, finishes: true} }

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
	{"argoproj.io", "Workflow"}:               finishes("spec").with(workflowFields).inheriting("workflowTemplateRef"),
	{"argoproj.io", "CronWorkflow"}:           finishes("spec.workflowSpec").with(workflowFields).inheriting("workflowTemplateRef"),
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
	{"monitoring.coreos.com", "Prometheus"}:   runs("spec").with(prometheusFields),
	{"monitoring.coreos.com", "Alertmanager"}: runs("spec").with(prometheusFields),
	{"monitoring.coreos.com", "ThanosRuler"}:  runs("spec"),
	{"tekton.dev", "TaskRun"}:                 finishes("spec").with(taskRunFields),
	{"tekton.dev", "PipelineRun"}:             finishes("spec").with(pipelineRunFields).inheriting(""),
	{"kmm.sigs.k8s.io", "Module"}:             runs("spec.moduleLoader", "spec.devicePlugin"),
	{"kmm.sigs.x-k8s.io", "Module"}:           runs("spec.moduleLoader", "spec.devicePlugin"),
}

// under returns the fields as they are below a path.
func under(path string, fields []field) []field {
	moved := make([]field, len(fields))
	for i, f := range fields {
		moved[i] = field{manifest.ParsePath(path).Join(f.path...), f.to}
	}
	return moved
}

func prometheusFields() []field {
	return []field{at("secrets[]", Secret), at("configMaps[]", ConfigMap)}
}

func workflowFields() []field {
	return slices.Concat(
		[]field{at("podPriorityClassName", priorityClass), at("executor.serviceAccountName", ServiceAccount)},
		under("templates[]", slices.Concat(
			[]field{at("serviceAccountName", ServiceAccount)}, podFields,
			containerFields("container"), containerFields("script"), containerFields("sidecars[]"), containerFields("containerSet.containers[]"),
		)),
	)
}

func taskRunFields() []field {
	return slices.Concat(under("workspaces[]", volumeFields), tektonPodFields("podTemplate"))
}

func pipelineRunFields() []field {
	return slices.Concat(
		under("workspaces[]", volumeFields),
		[]field{at("taskRunTemplate.serviceAccountName", ServiceAccount), at("taskRunSpecs[].serviceAccountName", ServiceAccount)},
		tektonPodFields("taskRunTemplate.podTemplate"), tektonPodFields("taskRunSpecs[].podTemplate"),
		tektonPodFields("podTemplate"), // v1beta1
	)
}

func tektonPodFields(path string) []field {
	return under(path, slices.Concat(podFields, containerFields("")))
}

package graph

import (
	"slices"

	"github.com/hookorder/hookorder/internal/manifest"
)

// A workload says where a type keeps its pods, and whether they come to an end.
type workload struct {
	paths    []manifest.Path
	finishes bool
	// fields are references that a pod spec does not have, from each of the paths.
	fields []field
	// accountFrom is a field whose presence means that an unnamed account is
	// chosen elsewhere, and need not be default. An empty path means always.
	accountFrom manifest.Path
}

func (w workload) with(fields ...[]field) workload {
	w.fields = slices.Concat(fields...)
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
	{"tekton.dev", "TaskRun"}:                 finishes("spec").with(workspaceFields, under("podTemplate", tektonPodFields)),
	{"tekton.dev", "PipelineRun"}:             finishes("spec").with(workspaceFields, pipelineFields).inheriting(""),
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

var (
	prometheusFields = []field{at("secrets[]", Secret), at("configMaps[]", ConfigMap)}

	workflowFields = slices.Concat(
		[]field{at("podPriorityClassName", priorityClass), at("executor.serviceAccountName", ServiceAccount)},
		under("templates[]", slices.Concat(
			[]field{at("serviceAccountName", ServiceAccount)}, podFields,
			containerFields("container"), containerFields("script"), containerFields("sidecars[]"), containerFields("containerSet.containers[]"),
		)),
	)

	workspaceFields = under("workspaces[]", volumeFields)
	tektonPodFields = slices.Concat(podFields, containerFields(""))
	pipelineFields  = slices.Concat(
		[]field{at("taskRunTemplate.serviceAccountName", ServiceAccount), at("taskRunSpecs[].serviceAccountName", ServiceAccount)},
		under("taskRunTemplate.podTemplate", tektonPodFields), under("taskRunSpecs[].podTemplate", tektonPodFields),
		under("podTemplate", tektonPodFields), // v1beta1
	)
)

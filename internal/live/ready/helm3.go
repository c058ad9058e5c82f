package ready

import (
	"slices"

	apps "k8s.io/api/apps/v1"
	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// helm3Rules has the only kinds that Helm 3 waits for. A test holds each against Helm's own code.
var helm3Rules = map[kube.Kind]func(*kube.Object, Lister) Verdict{
	kube.Pod:         func(live *kube.Object, _ Lister) Verdict { return readyIf(kube.IsReady(kube.As[core.Pod](live))) },
	kube.Claim:       claim,
	kube.Service:     service,
	kube.Job:         job,
	kube.Deployment:  deployment,
	kube.DaemonSet:   daemonSet,
	kube.StatefulSet: statefulSet,
	kube.ReplicaSet:  replicaSet,

	{APIVersion: "v1", Kind: "ReplicationController"}:                         replicationController,
	{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition"}: definition,
}

func claim(live *kube.Object, _ Lister) Verdict {
	return readyIf(kube.Text(live, "status", "phase") == string(core.ClaimBound))
}

func service(live *kube.Object, _ Lister) Verdict {
	spec := kube.As[core.Service](live).Spec
	return readyIf(spec.Type == core.ServiceTypeExternalName || (spec.ClusterIP != "" && kube.HasAddress(live)))
}

// job counts pods, and does not read the Job's conditions.
func job(live *kube.Object, _ Lister) Verdict {
	const defaultBackoffLimit = 6
	j := kube.As[batch.Job](live)
	if j.Status.Failed > ptr.Deref(j.Spec.BackoffLimit, defaultBackoffLimit) {
		return Failed
	}
	return readyIf(j.Status.Succeeded >= ptr.Deref(j.Spec.Completions, 0))
}

func deployment(live *kube.Object, list Lister) Verdict {
	d := kube.As[apps.Deployment](live)
	if !isObserved(live) {
		return Waiting
	}
	needed := ptr.Deref(d.Spec.Replicas, 1) - mayBeDown(d)
	sets, _ := list(kube.Query{Type: kube.ReplicaSet, Namespace: d.Namespace, Labels: metav1.FormatLabelSelector(d.Spec.Selector)})
	return readyIf(slices.ContainsFunc(sets, func(set *kube.Object) bool {
		const revision = "deployment.kubernetes.io/revision"
		current := metav1.IsControlledBy(set, live) && set.GetAnnotations()[revision] == d.Annotations[revision]
		return current && isObserved(set) && kube.As[apps.ReplicaSet](set).Status.ReadyReplicas >= needed
	}))
}

// mayBeDown returns how many pods a rolling update may take away.
func mayBeDown(d *apps.Deployment) int32 {
	rolling := d.Spec.Strategy.RollingUpdate
	if rolling == nil {
		return 0
	}
	replicas := int(ptr.Deref(d.Spec.Replicas, 1))
	down, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, replicas, false)
	surge, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxSurge, replicas, true)
	if down == 0 && surge == 0 { // or it could not start
		down = 1
	}
	return int32(min(down, replicas))
}

func daemonSet(live *kube.Object, _ Lister) Verdict {
	set := kube.As[apps.DaemonSet](live)
	rolling, state := set.Spec.UpdateStrategy.RollingUpdate, set.Status
	if set.Spec.UpdateStrategy.Type != apps.RollingUpdateDaemonSetStrategyType || rolling == nil {
		return readyIf(isObserved(live))
	}
	down, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, int(state.DesiredNumberScheduled), true)
	updated := state.UpdatedNumberScheduled == state.DesiredNumberScheduled
	return readyIf(isObserved(live) && updated && int(state.NumberReady)+down >= int(state.DesiredNumberScheduled))
}

func statefulSet(live *kube.Object, _ Lister) Verdict {
	set := kube.As[apps.StatefulSet](live)
	if set.Spec.UpdateStrategy.Type != apps.RollingUpdateStatefulSetStrategyType {
		return readyIf(isObserved(live))
	}
	var leftOut int32 // of the update
	if rolling := set.Spec.UpdateStrategy.RollingUpdate; rolling != nil {
		leftOut = ptr.Deref(rolling.Partition, 0)
	}
	replicas, state := ptr.Deref(set.Spec.Replicas, 1), set.Status
	updated := state.UpdatedReplicas >= replicas-leftOut && (leftOut > 0 || state.CurrentRevision == state.UpdateRevision)
	return readyIf(isObserved(live) && updated && state.ReadyReplicas == replicas)
}

func replicaSet(live *kube.Object, list Lister) Verdict {
	return podsOf(live, metav1.FormatLabelSelector(kube.As[apps.ReplicaSet](live).Spec.Selector), list)
}

func replicationController(live *kube.Object, list Lister) Verdict {
	return podsOf(live, labels.FormatLabels(kube.As[core.ReplicationController](live).Spec.Selector), list)
}

// podsOf wants each pod that is there to be ready, however few there are.
func podsOf(live *kube.Object, selector string, list Lister) Verdict {
	pods, listed := list(kube.Query{Type: kube.Pod, Namespace: live.GetNamespace(), Labels: selector})
	unready := slices.ContainsFunc(pods, func(pod *kube.Object) bool { return !kube.IsReady(kube.As[core.Pod](pod)) })
	return readyIf(isObserved(live) && listed && !unready)
}

// definition also accepts a CRD whose names are taken, since waiting would not help it.
func definition(live *kube.Object, _ Lister) Verdict {
	established := kube.ConditionOf(live, "Established").Status == core.ConditionTrue
	return readyIf(established || kube.ConditionOf(live, "NamesAccepted").Status == core.ConditionFalse)
}

// isObserved reports whether the object's controller has seen its last change.
func isObserved(live *kube.Object) bool {
	observed, _, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration")
	return observed == live.GetGeneration()
}

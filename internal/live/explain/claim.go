package explain

import (
	"cmp"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

var _ = register(&Kind{
	Reason:   "unbound-claim",
	Says:     cannotStart,
	Rank:     lacksSomething,
	Rules:    []string{"late-dependency", "lasting-hook"},
	InPod:    (*look).inClaimsOf,
	About:    only(kube.Claim),
	InObject: (*look).unbound,
})

// inClaimsOf examines the claims of a pod that has no node, up to the first with a cause.
func (l *look) inClaimsOf(pod *core.Pod) []Cause {
	if pod.Spec.NodeName != "" {
		return nil
	}
	for _, name := range claimsOf(pod) {
		claim, _ := l.Get(kube.Claim.Named(pod.Namespace, name))
		if claim == nil {
			continue
		}
		if causes := l.unbound(claim); len(causes) > 0 {
			return causes
		}
	}
	return nil
}

func claimsOf(pod *core.Pod) []string {
	var names []string
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		} else if volume.Ephemeral != nil {
			names = append(names, pod.Name+"-"+volume.Name)
		}
	}
	return names
}

// ofClaim starts a cause with the name of a claim.
func ofClaim(claim *kube.Object, format string, args ...any) Cause {
	name := kube.RefOf(claim).String()
	found := cause("%s %s", name, fmt.Sprintf(format, args...))
	found.Key, found.Related = classOf(claim), []string{name}
	return found
}

// classOf returns a claim's class. The annotation is older than the field, and still wins.
func classOf(claim *kube.Object) string {
	return cmp.Or(claim.GetAnnotations()[core.BetaStorageClassAnnotation], kube.Text(claim, "spec", "storageClassName"))
}

// noProvisioner is what a class names if somebody makes its volumes by hand.
const noProvisioner = "kubernetes.io/no-provisioner"

// unbound returns why a claim has no volume. One that only waits for its first pod has no cause.
func (l *look) unbound(live *kube.Object) []Cause {
	claim, class := kube.As[core.PersistentVolumeClaim](live), classOf(live)
	switch {
	case claim.DeletionTimestamp != nil:
		return one(ofClaim(live, "is being deleted, and goes with its data once no pod mounts it"))
	case claim.Status.Phase == core.ClaimBound:
		return nil
	case claim.Spec.VolumeName != "":
		e := l.warning(live, "FailedBinding", "VolumeMismatch", "ClaimLost")
		return one(ofClaim(live, "is not bound to its volume %s%s", claim.Spec.VolumeName, colon(e)).quietIf(e == nil && l.isYoung(live)))
	case class == "":
		return l.lacksVolume(live, "it names no StorageClass, and the cluster has no default one")
	}
	stored, err := l.fetch(kube.StorageClass.Named("", class))
	failure := l.warning(live, "ProvisioningFailed")
	switch {
	case stored == nil && err == nil:
		return l.lacksVolume(live, "its StorageClass "+class+" does not exist")
	case stored != nil && kube.Text(stored, "provisioner") == noProvisioner:
		return l.lacksVolume(live, "its StorageClass "+class+" has no provisioner")
	case failure != nil:
		return one(ofClaim(live, "has no volume of StorageClass %s: %s", class, failure.Message))
	case stored == nil || (bindsLate(stored) && live.GetAnnotations()["volume.kubernetes.io/selected-node"] == ""):
		return nil
	}
	found := ofClaim(live, "has no volume yet: it waits for %s, the provisioner of StorageClass %s", kube.Text(stored, "provisioner"), class)
	return one(found.quietIf(l.isYoung(live)))
}

// lacksVolume is for a claim whose volume nobody will make. It may yet be bound to one that exists.
func (l *look) lacksVolume(claim *kube.Object, why string) []Cause {
	volumes, _ := l.listIfAllowed(kube.Query{Type: kube.Volume})
	for _, volume := range volumes {
		holder := kube.Text(volume, "spec", "claimRef", "name")
		if classOf(volume) == classOf(claim) && (holder == "" || holder == claim.GetName()) {
			found := ofClaim(claim, "has no volume yet: %s. It is bound to %s if that fits", why, kube.RefOf(volume))
			return one(found.quietIf(l.isYoung(claim)))
		}
	}
	return one(ofClaim(claim, "has no volume: %s", why))
}

// isYoung reports whether a claim has waited no longer than it may take to make and bind a volume.
func (l *look) isYoung(claim *kube.Object) bool {
	return l.Now.Sub(claim.GetCreationTimestamp().Time) < time.Minute
}

// bindsLate reports whether a class gives a claim its volume only once a pod uses it.
func bindsLate(class *kube.Object) bool {
	return kube.Text(class, "volumeBindingMode") == "WaitForFirstConsumer"
}

package explain

import (
	"fmt"

	core "k8s.io/api/core/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// claim returns why a claim has no volume. One that only waits for its first pod has no cause.
func (x *examiner) claim(live *kube.Object) []Cause {
	claim := kube.As[core.PersistentVolumeClaim](live)
	lead, class := kube.RefOf(live).String(), kube.Text(live, "spec", "storageClassName")
	unbound := func(format string, args ...any) []Cause {
		return []Cause{{Reason: Claim, key: class, Detail: []string{lead + fmt.Sprintf(format, args...)}, outlook: mayPass, related: []string{lead}}}
	}
	switch {
	case claim.DeletionTimestamp != nil:
		return unbound(" is being deleted, and goes with its data once no pod mounts it")
	case claim.Status.Phase == core.ClaimBound:
		return nil
	case claim.Spec.VolumeName != "":
		return unbound(" is not bound to its volume %s%s", claim.Spec.VolumeName, colon(x.warning(live, "FailedBinding", "VolumeMismatch", "ClaimLost")))
	case class == "":
		return unbound(" has no volume: it names no StorageClass, the cluster has no default one, and no free volume fits")
	}
	stored, err := x.fetch(kube.StorageClass.Named("", class))
	if stored == nil && err == nil {
		return unbound(" has no volume: its StorageClass %s does not exist", class)
	} else if e := x.warning(live, "ProvisioningFailed"); e != nil {
		return unbound(" has no volume of StorageClass %s: %s", class, e.Message)
	} else if stored == nil || kube.Text(stored, "volumeBindingMode") == "WaitForFirstConsumer" {
		return nil
	}
	return unbound(" has no volume yet: it waits for %s, the provisioner of StorageClass %s", kube.Text(stored, "provisioner"), class)
}

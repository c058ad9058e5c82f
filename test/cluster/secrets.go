package cluster

import (
	"context"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// startSecretsController stands in for the External Secrets Operator, once a test
// has defined its CRD. Each ExternalSecret gets the Secret that it names.
func (c *Cluster) startSecretsController() {
	ctx, cancel := context.WithCancel(context.Background())
	c.stops = append(c.stops, cancel)
	sources := c.Dynamic.Resource(schema.GroupVersionResource{Group: "external-secrets.io", Version: "v1", Resource: "externalsecrets"})
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		list, err := sources.List(ctx, metav1.ListOptions{})
		if err != nil {
			return
		}
		for _, source := range list.Items {
			name, _, _ := unstructured.NestedString(source.Object, "spec", "target", "name")
			secret := &core.Secret{ObjectMeta: metav1.ObjectMeta{
				Name: name, OwnerReferences: []metav1.OwnerReference{{APIVersion: source.GetAPIVersion(), Kind: source.GetKind(), Name: source.GetName(), UID: source.GetUID()}},
			}}
			if source.Object["status"] != nil {
				continue
			}
			if _, err := c.Client.CoreV1().Secrets(source.GetNamespace()).Create(ctx, secret, metav1.CreateOptions{}); err == nil {
				const ready = `{"status": {"conditions": [{"type": "Ready", "status": "True", "message": "synced"}]}}`
				_, _ = sources.Namespace(source.GetNamespace()).Patch(ctx, source.GetName(), types.MergePatchType, []byte(ready), metav1.PatchOptions{})
			}
		}
	}, time.Second)
}

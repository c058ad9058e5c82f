package cluster

import (
	"context"
	"fmt"
	"time"

	core "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
)

// startSecretsController stands in for the External Secrets Operator, once a test
// has defined its CRD. Each ExternalSecret gets the Secret and the keys that it
// names, unless its store is called "sealed".
func (c *Cluster) startSecretsController() {
	ctx, cancel := context.WithCancel(context.Background())
	c.stops = append(c.stops, cancel)
	sources := c.Dynamic.Resource(schema.GroupVersionResource{Group: "external-secrets.io", Version: "v1", Resource: "externalsecrets"})
	synced := map[types.UID]string{}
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
			if fmt.Sprint(source.Object["spec"]) == synced[source.GetUID()] {
				continue
			}
			synced[source.GetUID()] = fmt.Sprint(source.Object["spec"])
			items, _, _ := unstructured.NestedSlice(source.Object, "spec", "data")
			secret.StringData = map[string]string{}
			for _, item := range items {
				secret.StringData[item.(map[string]any)["secretKey"].(string)] = "from-the-store"
			}
			status := `{"status": {"conditions": [{"type": "Ready", "status": "True", "message": "synced"}]}}`
			if store, _, _ := unstructured.NestedString(source.Object, "spec", "secretStoreRef", "name"); store == "sealed" {
				status = `{"status": {"conditions": [{"type": "Ready", "status": "False", "reason": "SecretSyncedError", "message": "could not get secret data from provider"}]}}`
			} else if _, err := c.Client.CoreV1().Secrets(source.GetNamespace()).Create(ctx, secret, metav1.CreateOptions{}); err != nil {
				_, _ = c.Client.CoreV1().Secrets(source.GetNamespace()).Update(ctx, secret, metav1.UpdateOptions{})
			}
			_, _ = sources.Namespace(source.GetNamespace()).Patch(ctx, source.GetName(), types.MergePatchType, []byte(status), metav1.PatchOptions{})
		}
	}, time.Second)
}

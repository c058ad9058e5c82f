package record

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// A Replacement is a StatefulSet that is being deleted and created again. It is saved
// beside Helm's records before the delete, so that any later run can finish the work.
type Replacement struct {
	// Object is what is created. Its metadata is still that of the one which it replaces.
	Object *kube.Object `json:"object"`
	// Claims has the new size of each claim that grows.
	Claims map[string]string `json:"claims,omitempty"`
	// Revision and Record are the number and the UID of the release's last record at the time.
	Revision int       `json:"revision"`
	Record   types.UID `json:"record"`
}

const (
	replacementType = "hookorder/replacement.v1"
	replacementKey  = "replacement"
)

// ReplacementRef names the Secret of a release's replacement. It has one at a time.
func ReplacementRef(namespace, name string) kube.Ref {
	return kube.Secret.Named(namespace, "hookorder."+name+".replacement")
}

// AsSecret returns the replacement as it is saved.
func (r Replacement) AsSecret(ref kube.Ref) *kube.Object {
	text, _ := json.Marshal(r) // it has come from JSON
	secret := ref.New()
	secret.Object["type"] = replacementType
	_ = unstructured.SetNestedField(secret.Object, base64.StdEncoding.EncodeToString(text), "data", replacementKey)
	return secret
}

// LoadReplacement returns a release's unfinished replacement, or nil if none can be seen.
func LoadReplacement(ctx context.Context, cluster *kube.Reader, namespace, name string) (*Replacement, error) {
	ref := ReplacementRef(namespace, name)
	secret, _ := cluster.Get(ctx, ref) // whoever may not read it has not saved it
	if secret == nil || kube.Text(secret, "type") != replacementType {
		return nil, nil
	}
	r := &Replacement{}
	err := json.Unmarshal([]byte(kube.Data(secret)[replacementKey]), r)
	if err == nil && (r.Object == nil || kube.RefOf(r.Object).Type != kube.StatefulSet) {
		err = errors.New("it holds no StatefulSet")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", ref, err)
	}
	return r, nil
}

// IsCurrent reports whether no revision has come or gone since the replacement began.
func (r Replacement) IsCurrent(history *History) bool {
	last := history.Last()
	isLeaving := last.Status == release.StatusUninstalling || last.Status == release.StatusUninstalled
	return last.Version == r.Revision && last.UID == r.Record && !isLeaving
}

// IsOutdatedBy reports whether somebody has changed the old object since it was saved, so that replacing it would undo that.
func (r Replacement) IsOutdatedBy(live *kube.Object) bool {
	if live == nil || live.GetUID() != r.Object.GetUID() || live.GetDeletionTimestamp() != nil {
		return false
	}
	sameMetadata := maps.Equal(live.GetLabels(), r.Object.GetLabels()) && maps.Equal(live.GetAnnotations(), r.Object.GetAnnotations())
	return live.GetGeneration() != r.Object.GetGeneration() || !sameMetadata || len(live.GetFinalizers()) > 0
}

// Fresh returns the object without what the API server has given the old one.
func (r Replacement) Fresh() *kube.Object {
	fresh := r.Object.DeepCopy()
	delete(fresh.Object, "status")
	for _, field := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(fresh.Object, "metadata", field)
	}
	return fresh
}

// Growth returns the patch that gives a claim its new size.
func (r Replacement) Growth(claim string) *kube.Object {
	patch := kube.Claim.Named(r.Object.GetNamespace(), claim).New()
	_ = unstructured.SetNestedField(patch.Object, r.Claims[claim], "spec", "resources", "requests", "storage")
	return patch
}

package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// A Writer changes the cluster. Each method sends one request.
type Writer struct {
	reader  *Reader
	manager string // or "" for Helm's
}

// As returns a writer with another field manager.
func (w *Writer) As(manager string) *Writer { return &Writer{w.reader, manager} }

// FieldManager is Helm's. Under any other name, or by any other verb than apply,
// our fields would conflict with Helm's at a later upgrade.
const FieldManager = "helm"

const plainJSON = "application/json"

func write[T any](ctx context.Context, w *Writer, verb string, ref Ref, mediaType types.PatchType, body T) (*Object, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	request, err := w.reader.request(ctx, verb, ref)
	if err != nil {
		return nil, err
	}
	if verb != http.MethodDelete {
		request.Param("fieldManager", cmp.Or(w.manager, FieldManager))
	}
	if mediaType == types.ApplyYAMLPatchType {
		request.Param("force", "true")
	}
	stored := &Object{}
	if err := send(ctx, request.SetHeader("Content-Type", string(mediaType)).Body(data), writeTimeout, stored); err != nil {
		return nil, err
	}
	return stored, nil
}

// Apply writes an object by server-side apply, if its resourceVersion is still the given one.
func (w *Writer) Apply(ctx context.Context, o *Object, version string) (*Object, error) {
	o = o.DeepCopy()
	o.SetResourceVersion(version)
	return write(ctx, w, http.MethodPatch, RefOf(o), types.ApplyYAMLPatchType, o)
}

// Create makes an object that must be absent.
func (w *Writer) Create(ctx context.Context, o *Object) (*Object, error) {
	return write(ctx, w, http.MethodPost, RefOf(o).Type.Named(o.GetNamespace(), ""), plainJSON, o)
}

// Update replaces an object that must be unchanged since it was read.
func (w *Writer) Update(ctx context.Context, o *Object) (*Object, error) {
	return write(ctx, w, http.MethodPut, RefOf(o), plainJSON, o)
}

// Merge changes the fields that a patch has, and removes those that are null in it.
// A UID or resourceVersion in the patch must be the live object's.
func (w *Writer) Merge(ctx context.Context, patch *Object) (*Object, error) {
	return write(ctx, w, http.MethodPatch, RefOf(patch), types.MergePatchType, patch)
}

// Delete removes that very object, and no later one of its name.
func (w *Writer) Delete(ctx context.Context, live *Object, policy metav1.DeletionPropagation) error {
	err := w.delete(ctx, live, metav1.NewUIDPreconditions(string(live.GetUID())), policy)
	if apierrors.IsConflict(err) {
		return nil
	}
	return err
}

// DeleteUnchanged removes an object. If that has changed since it was read, the error is a conflict.
func (w *Writer) DeleteUnchanged(ctx context.Context, live *Object) error {
	unchanged := metav1.NewRVDeletionPrecondition(live.GetResourceVersion()).Preconditions
	return w.delete(ctx, live, unchanged, metav1.DeletePropagationBackground)
}

// Orphan is [Writer.DeleteUnchanged] that leaves all that the object owns.
func (w *Writer) Orphan(ctx context.Context, live *Object) error {
	unchanged := metav1.NewRVDeletionPrecondition(live.GetResourceVersion()).Preconditions
	return w.delete(ctx, live, unchanged, metav1.DeletePropagationOrphan)
}

func (w *Writer) delete(ctx context.Context, live *Object, only *metav1.Preconditions, policy metav1.DeletionPropagation) error {
	options := metav1.DeleteOptions{Preconditions: only, PropagationPolicy: &policy}
	_, err := write(ctx, w, http.MethodDelete, RefOf(live), plainJSON, options)
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

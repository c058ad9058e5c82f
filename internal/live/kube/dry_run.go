package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// A Verb is a way to write an object, as a role's rules name it.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Update Verb = "update"
	Patch  Verb = "patch"
	Delete Verb = "delete"
)

var methods = map[Verb]string{Create: http.MethodPost, Update: http.MethodPut, Patch: http.MethodPatch, Delete: http.MethodDelete}

// A Request is a write that is only asked about.
type Request struct {
	Verb Verb
	Ref  Ref
	// Body is JSON. A delete has none.
	Body      []byte
	PatchType types.PatchType
	// Manager is the field manager, or "" for Helm's.
	Manager string
	// Force lets an apply take the fields of other managers. Strict has an unknown field refused, and not dropped.
	Force, Strict bool
}

// Creating returns the request to create an object.
func Creating(o *Object) Request {
	body, _ := json.Marshal(o) // it has come from JSON
	return Request{Verb: Create, Ref: RefOf(o), Body: body}
}

// Merging returns the request to change the fields that a patch has.
func Merging(patch *Object) Request {
	request := Creating(patch)
	request.Verb, request.PatchType = Patch, types.MergePatchType
	return request
}

// An Answer is what the API server would do with a request.
type Answer struct {
	// Object is as it would be stored. It is nil after an error, and for a delete.
	Object *Object
	// Created is set if the cluster has no such object yet.
	Created  bool
	Warnings []string
	Err      error
}

// Try sends a request as a dry run. It backs off for as long as the server has too many requests.
func (r *Reader) Try(ctx context.Context, request Request) Answer {
	const firstPause, longestPause = 200 * time.Millisecond, 3 * time.Second
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		answer := r.tryOnce(ctx, request)
		if !apierrors.IsTooManyRequests(answer.Err) || !Sleep(ctx, pause) {
			return answer
		}
	}
}

func (r *Reader) tryOnce(ctx context.Context, request Request) Answer {
	call, err := r.dryRun(ctx, request)
	if err != nil {
		return Answer{Err: err}
	}
	result := call.Do(ctx)
	answer := Answer{Err: result.Error()}
	for _, warning := range result.Warnings() {
		answer.Warnings = append(answer.Warnings, warning.Text)
	}
	if answer.Err != nil || request.Verb == Delete {
		return answer
	}
	stored := &Object{}
	data, _ := result.Raw()
	if answer.Err = utiljson.Unmarshal(data, &stored.Object); answer.Err == nil {
		answer.Object = stored
		result.WasCreated(&answer.Created)
	}
	return answer
}

func (r *Reader) dryRun(ctx context.Context, request Request) (*rest.Request, error) {
	ref := request.Ref
	if request.Verb == Create {
		ref.Name = ""
	}
	call, err := r.request(ctx, methods[request.Verb], ref)
	if err != nil {
		return nil, err
	}
	call.Param("dryRun", metav1.DryRunAll)
	if request.Verb == Delete { // with a body, the server would take its options from there, and really delete
		return call, nil
	}
	call.Param("fieldManager", cmp.Or(request.Manager, FieldManager))
	if request.PatchType == types.ApplyYAMLPatchType {
		call.Param("force", strconv.FormatBool(request.Force))
	}
	if request.Strict {
		call.Param("fieldValidation", metav1.FieldValidationStrict)
	}
	return call.SetHeader("Content-Type", string(cmp.Or(request.PatchType, plainJSON))).Body(request.Body), nil
}

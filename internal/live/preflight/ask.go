package preflight

import (
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// This file asks about each step. It judges nothing.

var errNoDryRuns = errors.New("its server may not know dry runs")

func (q *inquiry) ask(s *step) {
	if s.resource, s.err = q.Cluster.Resource(q.ctx, s.ref.Type); s.err != nil {
		return
	}
	if !s.resource.Namespaced {
		s.ref.Namespace = ""
	}
	switch s.deed {
	case writes:
		s.err = q.askToWrite(s)
	case runsHook:
		s.err = q.askToRunHook(s)
	case deletes:
		s.err = q.askToDelete(s)
	}
}

func (q *inquiry) askToWrite(s *step) (err error) {
	if s.wanted, err = asBuilt(s.node, s.ref.Namespace); err != nil {
		return err
	}
	q.Stamp(s.wanted)
	isLikelyNew := q.base == nil && !q.Command.On("take-ownership")
	if isLikelyNew && q.isCreated(s) {
		return nil
	}
	if err := q.read(s); err != nil || q.isForeign(s) {
		return err
	}
	request, err := q.writeRequest(s)
	if err != nil {
		return err
	}
	if request.Verb == "" {
		s.after = s.live
		return nil
	}
	answer := q.try(s, request)
	if conflicts := conflictsIn(answer.Err); len(conflicts) > 0 { // which hide all else that the server would say
		s.conflicts = slices.DeleteFunc(conflicts, func(c conflict) bool { return q.method.migrates && c.manager == request.Manager })
		request.Force = true
		answer = q.try(s, request)
	}
	s.after, s.warnings = answer.Object, answer.Warnings
	return answer.Err
}

// isCreated asks to create an object. A yes also shows that it is absent, which spares a read.
func (q *inquiry) isCreated(s *step) bool {
	request, _ := q.writeRequest(s) // only a patch can fail
	answer := q.try(s, request)
	if answer.Created {
		s.isAbsent, s.after, s.warnings = true, answer.Object, answer.Warnings
	}
	return answer.Created
}

func (q *inquiry) askToRunHook(s *step) (err error) {
	if s.wanted, err = asBuilt(s.node, s.ref.Namespace); err != nil {
		return err
	}
	s.isAbsent = s.ref.Name == ""
	isReplaced := false
	if q.Release.Hook(s.node).Deletes(hooks.BeforeCreation) && !s.node.Is(graph.CRD) && s.ref.Name != "" {
		err := q.try(s, kube.Request{Verb: kube.Delete, Ref: s.ref}).Err
		s.isAbsent, isReplaced = apierrors.IsNotFound(err), err == nil
		if !s.isAbsent && !isReplaced {
			return err
		}
	}
	request := kube.Creating(s.wanted)
	request.Strict = q.method.applies
	if q.method.applies && !isReplaced { // else an apply would be laid over the old hook
		request = applying(s.wanted)
	}
	answer := q.try(s, request)
	s.after, s.warnings = answer.Object, answer.Warnings
	if apierrors.IsAlreadyExists(answer.Err) { // the server looks for that last
		return nil
	}
	return answer.Err
}

func (q *inquiry) askToDelete(s *step) error {
	if err := q.read(s); err != nil || !q.isDeleted(s) {
		return err
	}
	err := q.try(s, kube.Request{Verb: kube.Delete, Ref: s.ref}).Err
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// isDeleted reports whether Helm deletes an object that the release no longer has. Newer Helms leave one that is not the release's.
func (q *inquiry) isDeleted(s *step) bool {
	if s.deed != deletes || s.live == nil || !q.Owns(s.live) {
		return false
	}
	return q.Event == hooks.PreDelete || s.live.GetAnnotations()[timeline.ResourcePolicyAnnotation] != "keep"
}

func (q *inquiry) read(s *step) (err error) {
	if s.ref.Name != "" {
		s.live, err = q.Cluster.Get(q.ctx, s.ref)
	}
	s.isAbsent = s.live == nil && err == nil
	return err
}

func (q *inquiry) try(s *step, request kube.Request) kube.Answer {
	if !isBuiltIn(s.ref.Type) && !s.resource.Stored {
		return kube.Answer{Err: errNoDryRuns}
	}
	return q.Cluster.Try(q.ctx, request)
}

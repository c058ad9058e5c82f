package observe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// This file keeps track of what could not be read, so that nothing unseen is called healthy.

// logRequest stands for all reading of logs.
var logRequest = explain.Request{Query: kube.Query{Type: kube.Kind{Kind: "log"}}}

// noteBlindness keeps the failure of a list until that list succeeds.
func (o *Observer) noteBlindness(snapshot *explain.Snapshot) {
	for request := range snapshot.Asked {
		err := snapshot.Answers[request].Err
		if err == nil {
			delete(o.blind, request)
		} else if request.Name == "" && !request.Optional && o.ctx.Err() == nil {
			o.blind[request] = err
		}
	}
}

// Blindness has a line for each kind of thing that could not be read.
func (o *Observer) Blindness() []string {
	lines := map[string]string{}
	for request, err := range o.blind {
		what := request.Type.Kind + "s"
		lines[what] = fmt.Sprintf("cannot read %s, so a cause may go unseen: %v", what, err)
		if apierrors.IsForbidden(err) {
			lines[what] = fmt.Sprintf("you may not read %s, so a cause may go unseen", strings.ToLower(what))
		}
	}
	return slices.Sorted(maps.Values(lines))
}

// MissesObjects reports whether more than logs could not be read.
func (o *Observer) MissesObjects() bool {
	return len(o.blind) > 1 || (len(o.blind) == 1 && o.blind[logRequest] == nil)
}

// ForgetBlindness starts anew, for another release.
func (o *Observer) ForgetBlindness() { clear(o.blind) }

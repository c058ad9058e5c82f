package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/observe"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

// explain returns why the Jobs of a stage have not succeeded. It must come before the clean-up, which deletes the Secrets that their logs may show.
func (a Applier) explain(ctx context.Context, p *Rollout, stage []*graph.Node, succeeded map[*graph.Node]bool) []explain.Cause {
	const patience = 20 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	quiet := *a.Kubectl
	quiet.stderr, quiet.patience = io.Discard, 0
	observer := observe.New(ctx, kube.Over(&quiet, "").Reader(), &mask.Mask{}, quiet.place, a.LogLines)

	var causes []explain.Cause
	for _, job := range stage {
		if !timeline.HoldsStage(job) || succeeded[job] || len(causes) >= event.MostShown {
			continue
		}
		// Only kubectl knows the namespace of what states none.
		live, _ := quiet.get(ctx, job)
		if live == nil {
			continue
		}
		chart := timeline.NewHelm(p.objects, graph.Options{Namespace: live.GetNamespace()})
		observer.Mask.AddObjects(chart.Nodes)
		q := explain.Question{Chart: chart, Awaited: []explain.Awaited{explain.Await(chart.Nodes[job.Index], "")}, Place: quiet.place, Waits: true}
		for _, c := range observer.Explain(q)[0].Causes {
			c = observer.Reveal(c)
			observer.AttachLog(&c, 0)
			causes = append(causes, c)
		}
	}
	return explain.Ranked(causes)
}

// RoundTrip reads through kubectl, and so from the same cluster as the same user, whatever its flags and plugins are.
func (k *Kubectl) RoundTrip(request *http.Request) (*http.Response, error) {
	status := http.StatusOK
	body, err := k.command(request.Context(), "get", "--raw", request.URL.RequestURI()).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		_, reason, _ := strings.Cut(string(failed.Stderr), "Error from server (")
		reason, _, _ = strings.Cut(reason, ")")
		status = map[string]int{"NotFound": http.StatusNotFound, "Forbidden": http.StatusForbidden, "BadRequest": http.StatusBadRequest}[reason]
	}
	if err != nil && (status == 0 || status == http.StatusOK) {
		return nil, fmt.Errorf("kubectl get: %w", err)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(bytes.NewReader(body))}, nil
}

// place returns the flags for a command that the user is given. It leaves out those that may hold a credential.
func (k *Kubectl) place(namespace string) string {
	words := []string{"-n", helm.Quote(namespace)}
	for i, arg := range k.globalFlags {
		name, value, joined := strings.Cut(arg, "=")
		if !joined && i+1 < len(k.globalFlags) {
			value = k.globalFlags[i+1]
		}
		if slices.Contains([]string{"--kubeconfig", "--context", "--cluster", "--user", "--as", "--as-group"}, name) {
			words = append(words, name, helm.Quote(value))
		}
	}
	return strings.Join(words, " ")
}

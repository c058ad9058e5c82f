package observe

import (
	"fmt"
	"strings"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// This file makes what containers and controllers have written fit to be shown.

// maxLine is the most that is shown of a line.
const maxLine = 500

// Reveal masks a cause's lines. A quotation becomes part of its line if the pod's Secrets can be read, and is else left out.
func (o *Observer) Reveal(c explain.Cause) explain.Cause {
	if c.Pod != nil {
		_ = o.learnSecretsOf(c.Pod, "") // whatever quotes the pod asks again, and holds back if this fails
	}
	c.Gist = o.Clean(c.Detail[0].Text)
	var detail []explain.Line
	for _, line := range c.Detail {
		quotable := line.Quote != "" && o.learnSecretsOf(c.Pod, line.Quote) == nil
		if line.FromLog && (!quotable || o.logLines == 0) {
			continue
		}
		if quotable {
			line.Text += ": " + strings.TrimSuffix(strings.TrimSpace(o.Mask.HideLog(line.Quote)), ":")
		}
		detail = append(detail, explain.Line{Text: o.Clean(line.Text)})
	}
	c.Detail = detail
	return c
}

// Clean masks a message, and only then shortens it. It keeps the end, where a chain of errors has its cause.
func (o *Observer) Clean(message string) string {
	const start = maxLine / 2
	line := strings.Join(strings.Fields(o.Mask.Hide(message)), " ")
	if len(line) <= maxLine {
		return line
	}
	return strings.ToValidUTF8(line[:start]+" ... "+line[len(line)-(maxLine-start):], "")
}

// Cut shortens a line that is too long to read.
func Cut(line string) string {
	if len(line) > maxLine {
		return strings.ToValidUTF8(line[:maxLine], "") + " ..."
	}
	return line
}

// learnSecretsOf is [Observer.readSecretsOf], once for all pods of a kind and for each text that is to be shown.
func (o *Observer) learnSecretsOf(pod *core.Pod, text string) error {
	siblings := pod.Namespace + "/" + pod.GenerateName + pod.Labels["controller-revision-hash"]
	if pod.GenerateName == "" {
		siblings = string(pod.UID)
	}
	if !kube.HasStarted(pod) { // a Secret may be yet to come
		siblings += " unstarted"
	}
	occasion := [2]string{siblings, text}
	err, known := o.unmaskable[occasion]
	if !known || (err != nil && !apierrors.IsForbidden(err)) {
		err = o.readSecretsOf(pod)
		o.unmaskable[occasion] = err
	}
	return err
}

// readSecretsOf has the mask know a pod's settings, and the Secrets and ConfigMaps
// that it uses, as they are now. It returns why one of the Secrets cannot be read.
func (o *Observer) readSecretsOf(pod *core.Pod) error {
	object, err := kube.AsManifest(pod)
	if err != nil {
		return err
	}
	nodes := graph.New([]*manifest.Object{object}, graph.Options{}).Nodes
	o.Mask.AddObjects(nodes)
	done := map[graph.Key]bool{}
	for _, ref := range nodes[0].Refs {
		key := ref.To.Key
		// No container sees a pull Secret.
		if key.Class() != graph.Config || key.BuiltIn() || done[key] || ref.ToPullSecret() {
			continue
		}
		done[key] = true
		live, readErr := o.cluster.Get(o.ctx, kube.Kind{APIVersion: "v1", Kind: key.Kind}.Named(pod.Namespace, key.Name))
		if live != nil {
			o.learnKeys(live)
		} else if readErr != nil && key.Type == graph.Secret {
			err = fmt.Errorf("%s cannot be read: %w", key, readErr)
		}
	}
	return err
}

func (o *Observer) learnKeys(live *kube.Object) {
	for key, value := range kube.Data(live) {
		if kube.RefOf(live).Type == kube.Secret {
			o.Mask.Add(value)
		} else {
			o.Mask.AddSetting(key, value)
		}
	}
}

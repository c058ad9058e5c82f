package explain

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file makes what containers and controllers have written fit to be shown.

const (
	// maxLog is the most that is read of a log, and maxLine the most that is shown of a line.
	maxLog, maxLine = 1 << 20, 500
	// lookBack is how many lines are read for each that is shown, since repeats collapse.
	lookBack   = 10
	logTimeout = 4 * time.Second
)

// learn has the mask know the Secrets of this revision and the one before, once there is something to show.
func (x *examiner) learn() {
	if x.learnt {
		return
	}
	x.learnt = true
	x.Mask.AddObjects(x.release.Nodes)
	if previous := x.previous(); previous != nil {
		if t, err := previous.Timeline(); err == nil {
			x.Mask.AddObjects(t.Nodes)
		}
	}
}

// learnSecretsOf is [examiner.readSecretsOf], once for all pods of a kind and for each text that is to be shown.
func (x *examiner) learnSecretsOf(pod *core.Pod, text string) error {
	siblings := pod.Namespace + "/" + pod.GenerateName + pod.Labels["controller-revision-hash"]
	if pod.GenerateName == "" {
		siblings = string(pod.UID)
	}
	if !kube.HasStarted(pod) { // a Secret may be yet to come
		siblings += " unstarted"
	}
	occasion := [2]string{siblings, text}
	err, known := x.pods[occasion]
	if !known || (err != nil && !apierrors.IsForbidden(err)) {
		err = x.readSecretsOf(pod)
		x.pods[occasion] = err
	}
	return err
}

// readSecretsOf has the mask know a pod's settings, and the Secrets and ConfigMaps
// that it uses, as they are now. It returns why one of the Secrets cannot be read.
func (x *examiner) readSecretsOf(pod *core.Pod) error {
	text, _ := json.Marshal(pod)
	t, err := record.Survey(string(text), graph.Options{})
	if err != nil {
		return err
	}
	x.Mask.AddObjects(t.Nodes)
	done := map[graph.Key]bool{}
	for _, ref := range t.Nodes[0].Refs {
		key := ref.To.Key
		// No container sees a pull Secret.
		if key.Class() != graph.Config || key.BuiltIn() || done[key] || slices.Contains(ref.Field, "imagePullSecrets") {
			continue
		}
		done[key] = true
		live, readErr := x.cluster.Get(x.ctx, kube.Kind{APIVersion: "v1", Kind: key.Kind}.Named(pod.Namespace, key.Name))
		if live != nil {
			x.learnKeys(live)
		} else if readErr != nil && key.Type == graph.Secret {
			err = fmt.Errorf("%s cannot be read: %w", key, readErr)
		}
	}
	return err
}

func (x *examiner) learnKeys(live *kube.Object) {
	for key, value := range journal.KeysOf(live) {
		if kube.RefOf(live).Type != kube.Secret {
			x.Mask.AddSetting(key.Name, value)
			continue
		}
		decoded, _ := base64.StdEncoding.DecodeString(value)
		x.Mask.Add(string(decoded))
	}
}

// hideLog masks what a container has written.
func (x *examiner) hideLog(text string) string {
	x.learn()
	return x.Mask.HideLog(text)
}

// unlessSecret returns a message that may quote a container, or words of our own if it could not be masked.
func (x *examiner) unlessSecret(pod *core.Pod, message, instead string) string {
	if x.learnSecretsOf(pod, message) != nil {
		return instead
	}
	return strings.TrimSuffix(strings.TrimSpace(x.hideLog(message)), ":")
}

// clean masks lines, and only then cuts them.
func (x *examiner) clean(lines []string) []string {
	x.learn()
	cleaned := make([]string, len(lines))
	for i, line := range lines {
		cleaned[i] = cut(strings.Join(strings.Fields(x.Mask.Hide(line)), " "))
	}
	return cleaned
}

func cut(line string) string {
	if len(line) > maxLine {
		return strings.ToValidUTF8(line[:maxLine], "") + " ..."
	}
	return line
}

// A captured log is the end of one run of a container, or the line that stands for it.
type captured struct {
	run     string
	at      time.Time
	lines   []string
	last    string // without its count
	instead string
}

// attachLog gives a cause the end of its container's log. One that has ended is read once, and kept when its pod is deleted.
func (x *examiner) attachLog(c *Cause, maxAge time.Duration) captured {
	if c.container == nil || x.LogLines == 0 {
		return captured{}
	}
	log, from := x.logs[c.key], c.container
	run := fmt.Sprint(from.pod.UID, from.status.RestartCount)
	if growing := from.status.State.Running != nil && !from.previous; (log.run != run || growing) && time.Since(log.at) >= maxAge || log.at.IsZero() {
		log.at = time.Now()
		if fresh, ok := x.readLog(from); ok {
			fresh.run, fresh.at = run, log.at
			log = fresh
		}
		x.logs[c.key] = log
	}
	if c.Log = log.lines; log.instead != "" && !slices.Contains(c.Detail, log.instead) {
		c.Detail = append(slices.Clip(c.Detail), log.instead)
	}
	return log
}

func (x *examiner) readLog(c *container) (captured, bool) {
	if x.learnSecretsOf(c.pod, "") != nil {
		return x.withheld(c), true
	} else if apierrors.IsForbidden(x.blind["logs"]) {
		return captured{}, true
	}
	ctx, cancel := context.WithTimeout(x.ctx, logTimeout)
	defer cancel()
	q := kube.LogQuery{Namespace: c.pod.Namespace, Pod: c.pod.Name, Container: c.status.Name, Previous: c.previous, Lines: x.LogLines * lookBack, Bytes: maxLog}
	text, err := x.cluster.Log(ctx, q)
	if err == nil && len(text) >= maxLog { // the limit keeps the start, and the end is what matters
		q.Lines = x.LogLines
		text, err = x.cluster.Log(ctx, q)
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsBadRequest(err) && x.ctx.Err() == nil { // else the pod or that run has just gone
		x.blind["logs"] = err
	}
	if err != nil || strings.HasPrefix(text, "unable to retrieve container logs") {
		return captured{}, false
	}
	// A Secret may have been filled in or changed since it was last read.
	if x.readSecretsOf(c.pod) != nil {
		return x.withheld(c), true
	}
	return tailOf(x.hideLog(text), len(text) >= maxLog, x.LogLines), true
}

// withheld stands for a log that cannot be masked.
func (x *examiner) withheld(c *container) captured {
	command := fmt.Sprintf("kubectl logs %s -c %s %s", c.pod.Name, c.status.Name, x.Command.KubectlPlace(c.pod.Namespace))
	if c.previous {
		command += " --previous"
	}
	return captured{instead: "The log may hold a Secret that cannot be read, and so not masked. To see it: " + command}
}

// tailOf returns the last lines of a masked log, each with its repeats.
func tailOf(text string, truncated bool, most int) captured {
	var log captured
	var lines []string
	var counts []int
	all := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	if truncated { // the last line may end in half a password
		all[len(all)-1] = "(the log goes on)"
	}
	for _, line := range all {
		line = cut(strings.ReplaceAll(strings.TrimRight(line, " \t\r"), "\t", "    "))
		if line == "" {
			continue
		} else if len(lines) == 0 || line != log.last {
			lines, counts = append(lines, line), append(counts, 0)
		}
		log.last = line
		counts[len(counts)-1]++
	}
	for i := max(0, len(lines)-most); i < len(lines); i++ {
		if counts[i] > 1 {
			lines[i] += fmt.Sprintf("  (%d times)", counts[i])
		}
		log.lines = append(log.lines, lines[i])
	}
	return log
}

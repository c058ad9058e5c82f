package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

const (
	// maxLog is the most that is read of a log.
	maxLog = 1 << 20
	// lookBack is how many lines are read for each that is shown, since repeats collapse.
	lookBack   = 10
	logTimeout = 4 * time.Second
)

// A Log is the end of one run of a container, or the line that stands for it.
type Log struct {
	// Last is its last line, without a count.
	Last string

	run     string
	at      time.Time
	lines   []string
	instead string
}

// AttachLog gives a cause the end of its container's log. One that has ended is read once, and kept when its pod is deleted.
func (o *Observer) AttachLog(c *explain.Cause, maxAge time.Duration) Log {
	if c.Container == nil || o.LogLines == 0 {
		return Log{}
	}
	log, from := o.logs[c.Key], c.Container
	run := fmt.Sprint(from.Pod.UID, from.Status.RestartCount)
	growing := from.Status.State.Running != nil && !from.Previous
	outdated := log.run != run || growing
	if log.at.IsZero() || (outdated && time.Since(log.at) >= maxAge) {
		log.at = time.Now()
		if fresh, ok := o.readLog(from); ok {
			fresh.run, fresh.at = run, log.at
			log = fresh
		}
		o.logs[c.Key] = log
	}
	c.Log = log.lines
	if instead := (explain.Line{Text: log.instead}); log.instead != "" && !slices.Contains(c.Detail, instead) {
		c.Detail = append(slices.Clip(c.Detail), instead)
	}
	return log
}

func (o *Observer) readLog(c *explain.Container) (Log, bool) {
	if o.learnSecretsOf(c.Pod, "") != nil {
		return o.withheld(c), true
	} else if apierrors.IsForbidden(o.blind[logRequest]) {
		return Log{}, true
	}
	ctx, cancel := context.WithTimeout(o.ctx, logTimeout)
	defer cancel()
	q := kube.LogQuery{Namespace: c.Pod.Namespace, Pod: c.Pod.Name, Container: c.Status.Name, Previous: c.Previous, Lines: o.LogLines * lookBack, Bytes: maxLog}
	text, err := o.Cluster.Log(ctx, q)
	if err == nil && len(text) >= maxLog { // the limit keeps the start, and the end is what matters
		q.Lines = o.LogLines
		text, err = o.Cluster.Log(ctx, q)
	}
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsBadRequest(err) && o.ctx.Err() == nil { // else the pod or that run has just gone
		o.blind[logRequest] = err
	}
	if err != nil || strings.HasPrefix(text, "unable to retrieve container logs") {
		return Log{}, false
	}
	// A Secret may have been filled in or changed since it was last read.
	if o.readSecretsOf(c.Pod) != nil {
		return o.withheld(c), true
	}
	return tailOf(o.Mask.HideLog(text), len(text) >= maxLog, o.LogLines), true
}

// withheld stands for a log that cannot be masked.
func (o *Observer) withheld(c *explain.Container) Log {
	command := fmt.Sprintf("kubectl logs %s -c %s %s", c.Pod.Name, c.Status.Name, o.Command.KubectlPlace(c.Pod.Namespace))
	if c.Previous {
		command += " --previous"
	}
	return Log{instead: "The log may hold a Secret that cannot be read, and so not masked. To see it: " + command}
}

// tailOf returns the last lines of a masked log, each with its repeats.
func tailOf(text string, truncated bool, most int) Log {
	var log Log
	var lines []string
	var counts []int
	all := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	if truncated { // the last line may end in half a password
		all[len(all)-1] = "(the log goes on)"
	}
	for _, line := range all {
		line = Cut(strings.ReplaceAll(strings.TrimRight(line, " \t\r"), "\t", "    "))
		if line == "" {
			continue
		} else if len(lines) == 0 || line != log.Last {
			lines, counts = append(lines, line), append(counts, 0)
		}
		log.Last = line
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

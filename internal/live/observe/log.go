package observe

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/hookorder/hookorder/internal/live/explain"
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
	if c.Container == nil || o.logLines == 0 {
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
		} else if log.run == "" && o.blind[logRequest] == nil {
			log.instead = "Its log cannot be read just now. To see it: " + o.logCommand(from)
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
	text, ok := o.fetchLog(ctx, c, c.Previous)
	if !ok && o.blind[logRequest] == nil { // it may just have been started again, or have ended again
		text, ok = o.fetchLog(ctx, c, !c.Previous)
		ok = ok && text != ""
	}
	if !ok {
		return Log{}, false
	}
	// A Secret may have been filled in or changed since it was last read.
	if o.readSecretsOf(c.Pod) != nil {
		return o.withheld(c), true
	}
	return tailOf(o.Mask.HideLog(text), len(text) >= maxLog, o.logLines), true
}

func (o *Observer) fetchLog(ctx context.Context, c *explain.Container, previous bool) (text string, ok bool) {
	read := func(lines int) (string, error) {
		return o.cluster.Log(ctx, c.Pod, core.PodLogOptions{
			Container: c.Status.Name, Previous: previous, TailLines: new(int64(lines)), LimitBytes: new(int64(maxLog)),
		})
	}
	text, err := read(o.logLines * lookBack)
	if err == nil && len(text) >= maxLog { // the limit keeps the start, and the end is what matters
		text, err = read(o.logLines)
	}
	hasGone := apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) // the pod, or that run
	if err != nil && !hasGone && o.ctx.Err() == nil {
		o.blind[logRequest] = err
	}
	// The kubelet may have begun its answer when it finds that, and then writes its error in the log's place.
	isError := strings.HasPrefix(text, "unable to retrieve container logs") || strings.HasPrefix(text, "failed to try resolving symlinks")
	return text, err == nil && !isError
}

// withheld stands for a log that cannot be masked.
func (o *Observer) withheld(c *explain.Container) Log {
	return Log{instead: "The log may hold a Secret that cannot be read, and so not masked. To see it: " + o.logCommand(c)}
}

func (o *Observer) logCommand(c *explain.Container) string {
	command := fmt.Sprintf("kubectl logs %s -c %s %s", c.Pod.Name, c.Status.Name, o.Place(c.Pod.Namespace))
	if c.Previous {
		command += " --previous"
	}
	return command
}

// tailOf returns the last lines of a masked log, with repeats collapsed.
func tailOf(text string, truncated bool, most int) Log {
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if line = Cut(strings.ReplaceAll(strings.TrimRight(line, " \t\r"), "\t", "    ")); line != "" {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return Log{}
	}
	if truncated { // the last line may end in half a password
		lines[len(lines)-1] = "(the log goes on)"
	}
	shown := collapse(lines)
	return Log{Last: lines[len(lines)-1], lines: shown[max(0, len(shown)-most):]}
}

// collapse shows a line, or a loop of a few, once and with a count.
func collapse(lines []string) []string {
	var shown []string
	for len(lines) > 0 {
		length, times := loopAt(lines)
		shown = append(shown, lines[:length]...)
		switch {
		case length > 1:
			shown[len(shown)-1] += fmt.Sprintf("  (these %d lines, %d times)", length, times)
		case times > 1:
			shown[len(shown)-1] += fmt.Sprintf("  (%d times)", times)
		}
		lines = lines[length*times:]
	}
	return shown
}

// loopAt returns the shortest run of lines that repeats at the start, or else the first line, once.
func loopAt(lines []string) (length, times int) {
	const longest = 4
	for length = 1; length <= longest; length++ {
		times = 1
		for (times+1)*length <= len(lines) && slices.Equal(lines[:length], lines[times*length:(times+1)*length]) {
			times++
		}
		if times > 1 {
			return length, times
		}
	}
	return 1, 1
}

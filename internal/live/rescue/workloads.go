package rescue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/ready"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// This file is Helm's --wait, for when hookorder does it in Helm's place.

// A Wait has what has been seen of the objects that Helm would wait for.
type Wait struct {
	*Run
	mutex sync.Mutex
	// wereReady is set once Helm's wait would have ended well. What happens after that does not count.
	wereReady bool
	// failed has the objects that had failed when they were last seen. A Job may have deleted itself since.
	failed map[graph.Key]bool
}

// NewWait prepares one.
func NewWait(r *Run) *Wait { return &Wait{Run: r, failed: map[graph.Key]bool{}} }

// awaited returns the objects of a revision that can hold Helm up.
func (w *Wait) awaited(revision *record.Revision) ([]*graph.Node, error) {
	t, err := revision.Timeline()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(t.Nodes), func(n *graph.Node) bool {
		return !t.Ordinary(n) || n.Name == "" || n.Key.Stateless() || !w.WaitRules().Awaits(record.RefOf(n).Type)
	}), nil
}

// Watch judges the objects while Helm runs its last hooks, which is when Helm would have waited for them.
func (w *Wait) Watch(ctx context.Context, revision *record.Revision) {
	awaited, err := w.awaited(revision)
	for err == nil && w.judge(ctx, awaited) != ready.Ready && kube.Sleep(ctx, time.Second) {
		continue
	}
}

// judge looks once, and returns whether Helm's wait would have ended by now.
func (w *Wait) judge(ctx context.Context, awaited []*graph.Node) ready.Verdict {
	rules := w.WaitRules()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.wereReady {
		return ready.Ready
	}
	list := func(q kube.Query) ([]*kube.Object, bool) {
		objects, err := w.Cluster.List(ctx, q)
		return objects, err == nil
	}
	verdicts := make([]ready.Verdict, len(awaited))
	live, errs := w.getAll(ctx, awaited)
	for i, n := range awaited {
		switch {
		case errs[i] != nil:
			verdicts[i] = ready.Waiting
		case live[i] != nil:
			verdicts[i] = rules.Judge(live[i], list)
			w.failed[n.Key] = verdicts[i] == ready.Failed
		case w.failed[n.Key]:
			verdicts[i] = ready.Failed
		default: // Helm has created it, and it has ended or a hook has removed it
			verdicts[i] = ready.Ready
		}
	}
	verdict := rules.Together(verdicts)
	w.wereReady = verdict == ready.Ready
	return verdict
}

func (w *Wait) awaitWorkloads(awaited []*graph.Node) journal.Action {
	verdict := ready.Waiting
	return journal.Action{Vital: true, Op: journal.Wait{
		Limit: w.Timeout(), Afresh: true, Otherwise: errors.New("timed out waiting for the workloads"),
		Until: func(ctx context.Context) bool {
			verdict = w.judge(ctx, awaited)
			return verdict == ready.Ready
		},
		Fails: func() error {
			if verdict != ready.Failed {
				return nil
			}
			return fmt.Errorf("%s is not ready: it has failed", w.failedAmong(awaited))
		},
	}}
}

func (w *Wait) failedAmong(awaited []*graph.Node) string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	var names []string
	for _, n := range awaited {
		if w.failed[n.Key] {
			names = append(names, n.String())
		}
	}
	return strings.Join(names, ", ")
}

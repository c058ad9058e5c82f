package standin

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// Unlock frees a release's revision that is pending or uninstalling. It changes nothing if there is none. command has the flags for the cluster.
func Unlock(ctx context.Context, cluster *kube.Cluster, command helm.Command, name string, tell event.Sink) error {
	r := &rescue.Run{Command: command, Name: name, Namespace: cluster.Namespace, Cluster: cluster.Reader(), Store: record.NewStore(cluster.Reader(), command)}
	err := r.Store.Changeable()
	if err != nil {
		return err
	}
	if r.History, err = r.Store.History(ctx, r.Namespace, name); err != nil {
		return fmt.Errorf("reading Helm's records: %w", err)
	} else if r.History.Last().Version == 0 {
		return fmt.Errorf("there is no release %s in the namespace %s", name, r.Namespace)
	}
	// Helm goes by the payload, and someone may have changed the label alone.
	last, err := r.History.Load(ctx, r.History.Last().Version)
	if err != nil {
		return err
	} else if !rescue.IsStuck(last.Info.Status) {
		tell.Say("%s is %s at revision %d, and not pending: there is nothing to unlock", name, last.Info.Status, last.Version)
		return nil
	}
	j := journal.New(cluster, name, rand.Text(), tell)
	r.Holder, r.LockDoubt = j.Lock(ctx)
	defer func() {
		ctx, cancel := journal.Linger(ctx)
		defer cancel()
		j.Unlock(ctx)
	}()
	return (&rescuer{run: r, journal: j}).act(ctx, rescue.Unlock)
}

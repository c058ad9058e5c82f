package observe

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
)

// A table is the objects of one request. A watch writes to it while they are read.
type table struct {
	opened time.Time
	listed chan struct{} // closed at the first answer

	mutex   sync.Mutex
	items   map[kube.Ref]*explain.Item
	err     error
	indexed *explain.Answer // nil after a change
}

func newTable() *table { return &table{opened: time.Now(), listed: make(chan struct{})} }

// reset takes a whole list. After an error, what was known before stays.
func (t *table) reset(objects []*kube.Object, err error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.items == nil {
		defer close(t.listed)
	}
	if err == nil || t.items == nil {
		t.items = map[kube.Ref]*explain.Item{}
	}
	for _, o := range objects {
		t.items[kube.RefOf(o)] = &explain.Item{Object: o}
	}
	t.err, t.indexed = err, nil
}

func (t *table) put(o *kube.Object, gone bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.items[kube.RefOf(o)], t.indexed = &explain.Item{Object: o}, nil
	if gone {
		delete(t.items, kube.RefOf(o))
	}
}

func (t *table) answer() *explain.Answer {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.indexed == nil {
		t.indexed = explain.NewAnswer(slices.Collect(maps.Values(t.items)), t.err)
	}
	return t.indexed
}

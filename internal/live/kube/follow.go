package kube

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
)

// A Follower is told what a query chooses, and then of each change.
type Follower struct {
	// Keep chooses the objects to tell of. If it is nil, all are.
	Keep func(*Object) bool
	// Listed gets all objects, or why there are none: at the start, and whenever a watch cannot be resumed.
	Listed func([]*Object, error)
	// Changed gets an object that is new, changed or gone.
	Changed func(o *Object, gone bool)
}

// Follow lists and watches until the context ends, or listing is forbidden. A
// broken watch is resumed. Without the right to watch, it lists every two seconds.
func (r *Reader) Follow(ctx context.Context, q Query, f Follower) {
	const pause = 2 * time.Second
	for {
		var objects []*Object
		version, err := r.each(ctx, q, func(o *Object) {
			if f.Keep == nil || f.Keep(o) {
				objects = append(objects, o)
			}
		})
		if ctx.Err() != nil {
			return
		}
		if f.Listed(objects, err); apierrors.IsForbidden(err) {
			return
		}
		for err == nil {
			if version, err = r.watch(ctx, q, version, f); !Sleep(ctx, pause/8) {
				return
			}
		}
		if !Sleep(ctx, pause) {
			return
		}
	}
}

var errExpired = errors.New("the watch has expired")

// watch passes on changes until the stream ends, and returns from where to resume it.
func (r *Reader) watch(ctx context.Context, q Query, version string, f Follower) (string, error) {
	const lifetime = time.Minute // after which a connection that has gone silent is given up
	ctx, cancel := context.WithTimeout(ctx, lifetime)
	defer cancel()
	request, err := r.query(ctx, q, "PartialObjectMetadata")
	if err != nil {
		return "", err
	}
	stream, err := request.Param("watch", "true").Param("allowWatchBookmarks", "true").Param("resourceVersion", version).Stream(ctx)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   watch.EventType
			Object Object
		}
		if decoder.Decode(&event) != nil {
			return version, nil // however the stream has ended, it can be resumed
		}
		if event.Type == watch.Error {
			return "", errExpired
		}
		version = event.Object.GetResourceVersion()
		if o := q.complete(&event.Object); event.Type != watch.Bookmark && (f.Keep == nil || f.Keep(o)) {
			f.Changed(o, event.Type == watch.Deleted)
		}
	}
}

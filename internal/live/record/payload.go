package record

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"time"

	"helm.sh/helm/v3/pkg/release"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/live/kube"
)

// maxPayload bounds what the 1 MiB of a record may unpack to.
const maxPayload = 128 << 20

// Decode reads a record's Secret or ConfigMap.
func Decode(stored *kube.Object) (*Revision, error) {
	entry := entryOf(stored)
	r := &Revision{UID: entry.UID, Created: entry.Created, Stored: stored}
	payload, err := unpack(stored)
	if err == nil {
		err = json.Unmarshal(payload, &r.Release)
	}
	if err == nil && (r.Info.Status == "" || r.Version != entry.Version || slices.Contains(r.Hooks, nil)) {
		err = errors.New("it is not the revision that its labels name")
	}
	if err != nil {
		return nil, fmt.Errorf("Helm's record %s is damaged: %w", kube.RefOf(stored), err) //nolint:staticcheck // Helm is a name
	}
	return r, nil
}

// layers returns how often the payload is in base64: once for Helm, and in a Secret once more.
func layers(stored *kube.Object) int {
	if kube.RefOf(stored).Type == kube.Secret {
		return 2
	}
	return 1
}

func unpack(stored *kube.Object) (payload []byte, err error) {
	payload = []byte(kube.Text(stored, "data", "release"))
	for range layers(stored) {
		if payload, err = base64.StdEncoding.AppendDecode(nil, payload); err != nil {
			return nil, err
		}
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(unzipped, maxPayload))
}

// Pack puts a payload into a record's Secret or ConfigMap.
func Pack(stored *kube.Object, payload []byte) error {
	var zipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // as Helm does, or a large record would no longer fit
	_, err := zipper.Write(payload)
	err = errors.Join(err, zipper.Close())
	payload = zipped.Bytes()
	for range layers(stored) {
		payload = base64.StdEncoding.AppendEncode(nil, payload)
	}
	return errors.Join(err, unstructured.SetNestedField(stored.Object, string(payload), "data", "release"))
}

// fields is a JSON object whose unknown fields survive an edit. So does their order, on which its compressed size depends.
type fields struct {
	keys   []string
	values map[string]json.RawMessage
}

func (f *fields) UnmarshalJSON(text []byte) error {
	f.values = map[string]json.RawMessage{}
	decoder := json.NewDecoder(bytes.NewReader(text))
	_, err := decoder.Token() // the opening brace
	for err == nil && decoder.More() {
		var key json.Token
		var value json.RawMessage
		if key, err = decoder.Token(); err == nil {
			err = decoder.Decode(&value)
		}
		f.put(fmt.Sprint(key), value)
	}
	return err
}

func (f *fields) MarshalJSON() ([]byte, error) {
	entries := make([][]byte, len(f.keys))
	for i, key := range f.keys {
		name, _ := json.Marshal(key)
		entries[i] = slices.Concat(name, []byte(":"), f.values[key])
	}
	return slices.Concat([]byte("{"), bytes.Join(entries, []byte(",")), []byte("}")), nil
}

func (f *fields) put(key string, value json.RawMessage) {
	if _, known := f.values[key]; !known {
		f.keys = append(f.keys, key)
	}
	f.values[key] = value
}

func set[T any](f *fields, key string, value T) error {
	text, err := json.Marshal(value)
	f.put(key, text)
	return err
}

// edited returns the record with its payload changed.
func (r *Revision) edited(edit func(*fields) error) (*kube.Object, error) {
	payload, err := unpack(r.Stored)
	if err != nil {
		return nil, err
	}
	all := &fields{}
	if err := json.Unmarshal(payload, all); err != nil {
		return nil, err
	}
	if err := edit(all); err != nil {
		return nil, err
	}
	stored := r.Stored.DeepCopy()
	payload, err = json.Marshal(all)
	return stored, errors.Join(err, Pack(stored, payload))
}

// WithStatus returns the record with another status, in its payload and in its label.
func (r *Revision) WithStatus(status release.Status, description string) (*kube.Object, error) {
	stored, err := r.edited(func(all *fields) error {
		info := &fields{}
		if err := json.Unmarshal(all.values["info"], info); err != nil {
			return err
		}
		return errors.Join(set(info, "status", status), set(info, "description", description), set(all, "info", info))
	})
	if err != nil {
		return nil, err
	}
	labels := stored.GetLabels()
	labels["status"], labels["modifiedAt"] = string(status), strconv.FormatInt(time.Now().Unix(), 10)
	stored.SetLabels(labels)
	return stored, nil
}

// WithHooks returns the record without the hooks that drop chooses, and with some more.
func (r *Revision) WithHooks(drop func(*release.Hook) bool, more ...*release.Hook) (*kube.Object, error) {
	return r.edited(func(all *fields) error {
		var stored, kept []json.RawMessage
		if len(r.Hooks) > 0 {
			if err := json.Unmarshal(all.values["hooks"], &stored); err != nil {
				return err
			}
		}
		for i, hook := range r.Hooks {
			if !drop(hook) {
				kept = append(kept, stored[i])
			}
		}
		for _, hook := range more {
			text, err := json.Marshal(hook)
			if err != nil {
				return err
			}
			kept = append(kept, text)
		}
		return set(all, "hooks", kept)
	})
}

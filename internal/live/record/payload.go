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

	jsonpatch "github.com/evanphx/json-patch/v5"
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

// An edit is one operation of a JSON patch. Its value is a text or a hook.
type edit[T any] struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value T      `json:"value"`
}

// edited returns the record with its payload changed. Unknown fields survive that.
// So does the order of all fields, on which the compressed size depends.
func edited[T any](r *Revision, edits []edit[T]) (*kube.Object, error) {
	payload, err := unpack(r.Stored)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(edits) // its values have come from JSON
	patch, _ := jsonpatch.DecodePatch(text)
	if payload, err = patch.Apply(payload); err != nil {
		return nil, err
	}
	stored := r.Stored.DeepCopy()
	return stored, Pack(stored, payload)
}

// WithStatus returns the record with another status, in its payload and in its label.
func (r *Revision) WithStatus(status release.Status, description string) (*kube.Object, error) {
	stored, err := edited(r, []edit[string]{{"add", "/info/status", string(status)}, {"add", "/info/description", description}})
	if err != nil {
		return nil, err
	}
	labels := stored.GetLabels()
	labels["status"], labels["modifiedAt"] = string(status), strconv.FormatInt(time.Now().Unix(), 10)
	stored.SetLabels(labels)
	return stored, nil
}

// WithHooks returns a record that has hooks without those that drop chooses, and with some more.
func (r *Revision) WithHooks(drop func(*release.Hook) bool, more ...*release.Hook) (*kube.Object, error) {
	var edits []edit[*release.Hook]
	for i, hook := range slices.Backward(r.Hooks) {
		if drop(hook) {
			edits = append(edits, edit[*release.Hook]{Op: "remove", Path: "/hooks/" + strconv.Itoa(i)})
		}
	}
	for _, hook := range more {
		edits = append(edits, edit[*release.Hook]{"add", "/hooks/-", hook})
	}
	return edited(r, edits)
}

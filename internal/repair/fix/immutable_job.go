package fix

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/edit"
)

// ImmutableJob puts a hash of its pod template in each ordinary Job's name. A changed template
// then makes another Job, which upgrade and rollback both handle, where a change to one is refused.
var ImmutableJob = &Fix{
	Name:    "immutable-job",
	Help:    "name each ordinary Job after its pod template, so that it can change",
	Edit:    renameJobs,
	Renames: true,
}

func renameJobs(_ Setting, t *timeline.Helm, script *edit.Script) error {
	for _, job := range t.Nodes {
		if _, done := job.Annotation(timeline.ChartNameAnnotation); done || !job.Is(graph.Job) || !t.Ordinary(job) || job.Name == "" || timeline.LeftAlone(job) {
			continue
		}
		if referrer := t.ReferrerOfJob(job.Name, job); referrer != nil {
			script.Warn("%s keeps its name, since %s may refer to it", job, referrer)
			continue
		}
		hash := sha256.New()
		fmt.Fprintln(hash, job.Name) // which may be cut short
		describe(hash, job.Get("spec", "template"))
		suffix := fmt.Sprintf("-%x", hash.Sum(nil)[:4])
		name := strings.TrimRight(job.Name[:min(len(job.Name), validation.LabelValueMaxLength-len(suffix))], "-.") + suffix // it becomes a label of the pods
		script.Do(edit.Change{Action: edit.Fix, Object: job.Object, Detail: "named after its pod template, and no longer " + job.Name},
			edit.Annotate{Object: job.Object, Key: timeline.ChartNameAnnotation, Value: job.Name},
			edit.Set{Object: job.Object, Field: nameField, Value: manifest.Text(name)})
	}
	return nil
}

// describe writes a value in a form that does not depend on its layout, which Helm 4 changes and Helm 3 does not.
func describe(w io.Writer, v manifest.Value) {
	fmt.Fprintf(w, "(%q", v.Text())
	entries := maps.Collect(v.Entries())
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		fmt.Fprintf(w, "%q", key)
		describe(w, entries[key])
	}
	for _, item := range v.Items() {
		describe(w, item)
	}
	fmt.Fprint(w, ")")
}

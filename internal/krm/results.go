package krm

import (
	"cmp"
	"strconv"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// A Result is one entry of a list's results.
type Result struct {
	Message  string                   `yaml:"message"`
	Severity string                   `yaml:"severity"`
	Object   *yaml.ResourceIdentifier `yaml:"resourceRef,omitempty"`
	Field    *field                   `yaml:"field,omitempty"`
	File     *file                    `yaml:"file,omitempty"`
	Tags     map[string]string        `yaml:"tags,omitempty"`
}

type field struct {
	Path string `yaml:"path"`
}

type file struct {
	Path  string `yaml:"path"`
	Index int    `yaml:"index,omitempty"`
}

// Failure is the result for what has stopped the function.
func Failure(err error) Result { return Result{Message: err.Error(), Severity: "error"} }

// Results returns the warnings and the findings of a repair.
func (l *List) Results(repaired *engine.Result) []Result {
	var results []Result
	for _, warning := range repaired.Warnings {
		results = append(results, Result{Message: warning, Severity: "warning"})
	}
	items := map[manifest.ID]*yaml.RNode{}
	for _, item := range l.items {
		name := manifest.ID{Kind: item.GetKind(), Namespace: item.GetNamespace(), Name: item.GetName()}
		items[name] = cmp.Or(items[name], item)
	}
	for _, f := range wording.Findings(repaired.Findings) {
		result := Result{Message: f.Message + " Fix: " + f.Fix, Severity: string(f.Severity), Tags: map[string]string{"rule": f.Rule}}
		if f.Severity == check.Note {
			result.Severity = "info"
		}
		if f.Field != "" {
			result.Field = &field{f.Field}
		}
		if item := items[f.Object]; item != nil {
			result.locate(item)
		}
		results = append(results, result)
	}
	return results
}

func (r *Result) locate(item *yaml.RNode) {
	r.Object = &yaml.ResourceIdentifier{
		TypeMeta: yaml.TypeMeta{APIVersion: item.GetApiVersion(), Kind: item.GetKind()},
		NameMeta: yaml.NameMeta{Name: item.GetName(), Namespace: item.GetNamespace()},
	}
	annotations := item.GetAnnotations()
	told := func(what string) string {
		return cmp.Or(annotations["internal."+group+"/"+what], annotations[group+"/"+what])
	}
	if path := told("path"); path != "" {
		index, _ := strconv.Atoi(told("index"))
		r.File = &file{path, index}
	}
}

// Package chart writes rendered manifests as a static chart, so that Helm 3,
// which hides hooks from a post-renderer, runs the repaired ones.
package chart

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	helm "helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/copies"
)

// filesAnnotation, in Chart.yaml, lists the files that hookorder wrote. It
// replaces a folder only if that holds no others.
const filesAnnotation = "hookorder/files"

const chartFile = "Chart.yaml"

// A Chart is the files of a static chart.
type Chart struct {
	files   map[string]string // by slash-separated path
	Secrets int               // how many it holds
}

// New makes a chart of the stream, a file for each document. With no version
// it gets one that changes with its content: Terraform upgrades for nothing less.
func New(stream *manifest.Stream, name, version string) (*Chart, error) {
	if len(stream.Objects) == 0 {
		return nil, errors.New("no objects for a chart: did `helm template` fail?")
	}
	c := &Chart{files: map[string]string{}}
	var list strings.Builder
	content := sha256.New()
	digits := len(fmt.Sprint(len(stream.Objects)))
	for i, o := range stream.Objects {
		text, err := o.YAML()
		if err != nil {
			return nil, err
		}
		folder := "crds" // whose files Helm does not treat as templates
		if _, isHook := o.Annotation(hooks.EventAnnotation); isHook || !manifest.InCRDs(o.Source) {
			if strings.Contains(text, "<no value>") {
				return nil, fmt.Errorf(`%s holds the text "<no value>", which Helm removes from whatever it renders`, o)
			}
			folder, text = "templates", guard(o, strings.ReplaceAll(text, "{{", `{{ "{{" }}`))
		}
		file := path.Join(folder, fmt.Sprintf("%0*d-%s.yaml", digits, i+1, Slug(o.String())))
		c.files[file] = text
		list.WriteString(file + "\n")
		content.Write([]byte(file + "\n" + text))
	}
	for _, n := range graph.New(stream.Objects, graph.Options{}).Nodes {
		if n.Is(graph.Secret) {
			c.Secrets++
		}
	}
	metadata := helm.Metadata{
		APIVersion: helm.APIVersionV2, Name: name, Version: cmp.Or(version, fmt.Sprint("0.0.", binary.BigEndian.Uint32(content.Sum(nil))>>1)),
		Description: "Rendered manifests, repaired by hookorder. It has no values.",
		Annotations: map[string]string{filesAnnotation: list.String()},
	}
	if err := metadata.Validate(); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(metadata)
	c.files[chartFile] = string(text)
	return c, err
}

// guard has Helm render a temporary copy only if its object is absent, so that
// it never stands in for a live one. What will be there at uninstall cannot be
// looked up in advance.
func guard(o *manifest.Object, text string) string {
	fate, _ := o.Annotation(timeline.CopyAnnotation)
	if copies.Fate(fate) != copies.Temporary || hooks.Parse(o.Annotation).RunsAt(hooks.PostDelete) {
		return text
	}
	namespace := ".Release.Namespace" // which lookup ignores for a cluster-wide kind
	if o.Namespace != "" {
		namespace = strconv.Quote(o.Namespace)
	}
	return fmt.Sprintf("{{ if not (lookup %q %q %s %q) }}\n%s{{ end }}\n", o.Get("apiVersion").Text(), o.Kind, namespace, o.Name, text)
}

// Slug makes a name that is safe in a path on any system.
func Slug(name string) string {
	const maxSlug = 60
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		return "release"
	}
	name = strings.Join(words, "-")
	return strings.TrimRight(name[:min(len(name), maxSlug)], "-")
}

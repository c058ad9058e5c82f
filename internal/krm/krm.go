// Package krm reads and writes the ResourceList in which kustomize and kpt give a function its objects.
// kyaml handles that envelope. Its package kio is not used, since that annotates and reformats every object.
package krm

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
)

const (
	group = "config.kubernetes.io"
	kind  = "ResourceList"
)

// A List is one call of the function.
type List struct {
	envelope *yaml.RNode
	items    []*yaml.RNode
}

// Read returns the list that an input is, or nil if the input is ordinary manifests.
func Read(text string) (*List, error) {
	if !strings.Contains(text, kind) || !strings.Contains(text, group+"/v1") {
		return nil, nil
	}
	stream, err := manifest.Read(strings.NewReader(text)) // which holds the input to its limits
	if err != nil || len(stream.Objects) != 1 || stream.Objects[0].Kind != kind || stream.Objects[0].Group != group {
		return nil, err
	}
	document, err := stream.Objects[0].YAML()
	if err != nil {
		return nil, err
	}
	l := &List{}
	if l.envelope, err = yaml.Parse(document); err != nil {
		return nil, err
	}
	if stream.Objects[0].ItemsShareAnchors() { // each is about to become a document of its own
		if err := l.envelope.DeAnchor(); err != nil {
			return nil, err
		}
	}
	unfold(l.envelope.YNode())
	if items := l.envelope.Field("items"); !items.IsNilOrEmpty() {
		if l.items, err = items.Value.Elements(); err != nil {
			return nil, errors.New("the items of the ResourceList are not a list")
		}
	}
	return l, nil
}

// unfold has folded text written as literal text. Each time that kyaml writes a
// folded one with an indented line, it adds a newline to the value.
func unfold(n *yaml.Node) {
	if n.Style&yaml.FoldedStyle != 0 && strings.Contains(strings.TrimSuffix(n.Value, "\n"), "\n") {
		n.Style = n.Style&^yaml.FoldedStyle | yaml.LiteralStyle
	}
	for _, child := range n.Content {
		unfold(child)
	}
}

// Manifests returns the items as a stream of documents.
func (l *List) Manifests() (string, error) {
	var text strings.Builder
	for _, item := range l.items {
		document, err := item.String()
		if err != nil {
			return "", err
		}
		text.WriteString("---\n" + document)
	}
	return text.String(), nil
}

// Replace takes repaired manifests for the items.
func (l *List) Replace(manifests string) error {
	l.items = nil
	for decoder := yaml.NewDecoder(strings.NewReader(manifests)); ; {
		document := &yaml.Node{}
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("reading the repaired items: %w", err)
		}
		item := yaml.NewRNode(document.Content[0])
		if item.IsNilOrEmpty() {
			continue
		}
		if err := forgetIdentity(item); err != nil {
			return err
		}
		l.items = append(l.items, item)
	}
}

// identityAnnotations are those by which the caller knows an item again.
var identityAnnotations = []string{"internal.config.kubernetes.io/id", "config.k8s.io/id", "kustomize.config.k8s.io/id"}

// forgetIdentity keeps the caller from taking a copy for its original.
func forgetIdentity(item *yaml.RNode) error {
	if _, isCopy := item.GetAnnotations()[timeline.CopyAnnotation]; !isCopy {
		return nil
	}
	for _, key := range identityAnnotations {
		if err := item.PipeE(yaml.ClearAnnotation(key)); err != nil {
			return err
		}
	}
	return nil
}

// Write writes the list, with its items as they are now, and the results.
func (l *List) Write(w io.Writer, results []Result) error {
	items := &yaml.Node{Kind: yaml.SequenceNode}
	for _, item := range l.items {
		items.Content = append(items.Content, item.YNode())
	}
	err := l.envelope.PipeE(yaml.Clear("results"))
	if err == nil && len(results) > 0 {
		written := &yaml.Node{}
		err = errors.Join(written.Encode(results), l.envelope.PipeE(yaml.SetField("results", yaml.NewRNode(written))))
	}
	if err = errors.Join(err, l.envelope.PipeE(yaml.SetField("items", yaml.NewRNode(items)))); err != nil {
		return err
	}
	text, err := l.envelope.String()
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

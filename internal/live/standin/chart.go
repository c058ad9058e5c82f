package standin

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// A renderedChart tells the preflight what a rendering does not.
type renderedChart struct {
	*renderer
	rendered rendering
	// locator is nil unless the chart is a folder.
	locator *source.Locator
}

func (r *renderer) chartOf(rendered rendering) *renderedChart {
	c := &renderedChart{renderer: r, rendered: rendered}
	words := r.user.Words()
	if folder, err := os.Stat(words[len(words)-1]); err == nil && folder.IsDir() {
		c.locator = new(source.Release{Chart: words[len(words)-1], Manifests: rendered.wholeText}.Locator(""))
	}
	return c
}

// locate returns the template of an object and its line there, or nothing. The chart may be nil.
func (c *renderedChart) locate(n *graph.Node) (template string, line int) {
	if c == nil || c.locator == nil || c.rendered.whole == nil || n.Source == "" || !slices.Contains(c.rendered.whole.Nodes, n) {
		return "", 0
	}
	return c.locator.Locate(n.Source, n.Line)
}

func (c *renderedChart) Record() helm.Release {
	planned := c.previewed
	planned.Manifest = string(c.rendered.manifests)
	if c.world.Helm.Abilities().Major > 3 { // whose post-renderer has the hooks too
		planned.Hooks = nil
	}
	return planned
}

func (c *renderedChart) RenderAgain(ctx context.Context) *timeline.Helm {
	again, err := c.preview(ctx, c.command)
	if err != nil {
		return nil
	}
	return c.objectsOf(again.Stream())
}

// CRDs has Helm render the chart once more only if a subchart may define one of its resources.
func (c *renderedChart) CRDs(ctx context.Context) []*graph.Node {
	var loaded struct {
		Metadata struct{ Dependencies []json.RawMessage }
		Files    []struct {
			Name string
			Data []byte
		}
	}
	_ = json.Unmarshal(c.previewed.Chart, &loaded) // else nothing is known of it
	var manifests strings.Builder
	for _, file := range loaded.Files {
		if strings.HasPrefix(file.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file.Name)) {
			fmt.Fprintf(&manifests, "\n---\n# Source: chart/%s\n%s", file.Name, file.Data)
		}
	}
	all := manifests.String()
	mayHaveMore := c.previewed.Chart == nil || len(loaded.Metadata.Dependencies) > 0
	if mayHaveMore && slices.ContainsFunc(c.rendered.given.Nodes, (*graph.Node).IsCustom) {
		template := c.command.AsInstall().WithVerb("template").Without("dry-run", "post-renderer", "post-renderer-args", "output")
		if printed, err := c.world.Helm.Preview(ctx, template.With("include-crds", "true"), nil); err == nil {
			all = printed.Manifest
		}
	}
	objects := c.objectsOf(all)
	if objects == nil {
		return nil
	}
	return slices.DeleteFunc(objects.Nodes, func(n *graph.Node) bool { return n.Source != "" && !timeline.Preinstalled(n) })
}

func (r *renderer) objectsOf(manifests string) *timeline.Helm {
	objects, _ := record.Survey(manifests, graph.Options{Namespace: r.world.Cluster.Namespace})
	return objects
}

// preview returns what a command renders, before any post-renderer. Helm is given no object back, so it checks none.
func (r *renderer) preview(ctx context.Context, command helm.Command) (helm.Release, error) {
	var rendered string
	planned, err := r.world.Helm.Preview(ctx, r.asDryRun(command), func(request relay.Request) ([]byte, error) {
		rendered = string(request.Input)
		return []byte(target.Helm4.Empty), nil
	})
	planned.Manifest = rendered
	return planned, err
}

package standin

import (
	"cmp"
	"context"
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

// This file tells the preflight what the manifests of a rendering do not.

// locator returns one if the chart is a folder, and else nil.
func (c *rendering) locator() *source.Locator {
	words := c.user.Words()
	if folder, err := os.Stat(words[len(words)-1]); err != nil || !folder.IsDir() {
		return nil
	}
	return new(source.Release{Chart: words[len(words)-1], Manifests: c.wholeText}.Locator(""))
}

func (c *rendering) Record() helm.Release {
	planned := c.previewed
	planned.Manifest = string(c.manifests)
	if c.world.Helm.Abilities().Major > 3 { // whose post-renderer has the hooks too
		planned.Hooks = nil
	}
	return planned
}

func (c *rendering) RenderAgain(ctx context.Context) *timeline.Helm {
	again, _ := c.preview(ctx, c.command) // which then has no objects
	return c.objectsOf(again.Stream())
}

// CRDs has Helm render the chart once more only if a subchart may define one of its resources.
func (c *rendering) CRDs(ctx context.Context) []*graph.Node {
	loaded := c.previewed.Contents()
	var manifests strings.Builder
	for _, file := range loaded.Files {
		if strings.HasPrefix(file.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file.Name)) {
			fmt.Fprintf(&manifests, "\n---\n# Source: chart/%s\n%s", file.Name, file.Data)
		}
	}
	all := manifests.String()
	mayHaveMore := c.previewed.Chart == nil || len(loaded.Metadata.Dependencies) > 0
	if mayHaveMore && slices.ContainsFunc(c.given.Nodes, (*graph.Node).IsCustom) {
		template := c.command.AsInstall().WithVerb("template").Without("dry-run", "post-renderer", "post-renderer-args", "output")
		if printed, err := c.world.Helm.Preview(ctx, template.With("include-crds", "true"), nil); err == nil {
			all = printed.Manifest
		}
	}
	return slices.DeleteFunc(c.objectsOf(all).Nodes, func(n *graph.Node) bool { return n.Source != "" && !timeline.Preinstalled(n) })
}

// objectsOf returns those of some manifests, or none if they cannot be read.
func (r *renderer) objectsOf(manifests string) *timeline.Helm {
	objects, _ := record.Survey(manifests, graph.Options{Namespace: r.world.Cluster.Namespace})
	return cmp.Or(objects, timeline.NewHelm(nil, graph.Options{}))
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

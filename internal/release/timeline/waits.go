package timeline

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Wait is a workload that cannot become ready before a hook has run.
type Wait struct {
	Workload, Hook *graph.Node
	Field          manifest.Path // of the workload
	// For is the Secret or ConfigMap that the hook is or creates. It is zero if
	// an init container waits for the hook itself.
	For graph.Key
}

// waits finds the workloads that wait for one of the late hooks, which the
// installer starts only once the workloads are ready. What is early, it has
// started before that.
func waits(g *graph.Graph, isWorkload, isEarly, isLate func(*graph.Node) bool) []Wait {
	if !slices.ContainsFunc(g.Nodes, isLate) {
		return nil
	}
	jobs, creators := map[string]*graph.Node{}, map[graph.Key][]*graph.Node{}
	var migration *graph.Node
	for _, n := range g.Nodes {
		for _, k := range createdBy(n) {
			creators[k] = append(creators[k], n)
		}
		if n.Is(graph.Job) && isLate(n) {
			if jobs[n.Name] = n; migration == nil && migrates(n) {
				migration = n
			}
		}
	}
	var found []Wait
	for _, n := range g.Nodes {
		if !isWorkload(n) || !n.LongRunning() {
			continue
		}
		seen := map[*graph.Node]bool{}
		for _, w := range awaitedJobs(n, jobs, migration) {
			if !seen[w.Hook] {
				found, seen[w.Hook] = append(found, w), true
			}
		}
		for _, ref := range n.Refs {
			k := ref.To.Key
			sources := slices.Concat(ref.To.Nodes, creators[k])
			late := slices.IndexFunc(sources, isLate)
			if k.Class() == graph.Config && ref.Blocks() && late >= 0 && len(ref.To.Refs) == 0 && !slices.ContainsFunc(sources, isEarly) && !seen[sources[late]] {
				found, seen[sources[late]] = append(found, Wait{n, sources[late], ref.Field, k}), true
			}
		}
	}
	return found
}

// creation matches `kubectl create` of a Secret or ConfigMap, and the same by kube-webhook-certgen.
var creation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\bcreate +(?:(?:secret +(?:generic|tls|docker-registry)|(configmap|cm)) +|[^\n;|&]*--secret-name[= ])["']?([a-z0-9][a-z0-9.-]*)`)
})

// createdBy returns the Secrets and ConfigMaps that a pod's commands create.
func createdBy(n *graph.Node) []graph.Key {
	var keys []graph.Key
	for s := range n.Settings("initContainers", "containers") {
		if !strings.Contains(s.Text, "create") {
			continue
		}
		for _, match := range creation().FindAllStringSubmatch(s.Text, -1) {
			k := graph.Key{Type: graph.Secret, Namespace: n.Key.Namespace, Name: match[2]}
			if match[1] != "" {
				k.Type = graph.ConfigMap
			}
			keys = append(keys, k)
		}
	}
	return keys
}

func migrates(job *graph.Node) bool {
	for s := range job.Settings("containers") {
		if !s.IsVariable() && strings.Contains(strings.ToLower(s.Text), "migrat") {
			return true
		}
	}
	return strings.Contains(job.Name, "migrat")
}

// awaitedJobs returns the Jobs that the init containers of n wait for, with where they say so.
func awaitedJobs(n *graph.Node, jobs map[string]*graph.Node, migration *graph.Node) []Wait {
	var named, guessed []Wait
	for s := range n.Settings("initContainers") {
		// A container's name and a variable's are in the text.
		text := strings.ToLower(n.Get(s.Field...).Get("name").Text() + " " + s.Text)
		waits := strings.Contains(text, "wait") || strings.Contains(text, "job") || strings.Contains(text, "until")
		before := len(named)
		for _, word := range graph.Words(s.Text) {
			if job := jobs[word]; job != nil && waits {
				named = append(named, Wait{Workload: n, Hook: job, Field: s.Field})
			}
		}
		if migration != nil && len(named) == before && !s.IsVariable() && waitsForMigrations(text) {
			guessed = append(guessed, Wait{Workload: n, Hook: migration, Field: s.Field})
		}
	}
	return append(named, guessed...)
}

// waitsForMigrations looks for one word or flag that says so. "wait-and-migrate"
// does not: it waits for a database, and then migrates that itself.
func waitsForMigrations(text string) bool {
	for _, word := range graph.Words(strings.NewReplacer("wait for ", "wait-", "waiting for ", "wait-", "migrate --check", "check-migrat").Replace(text)) {
		before, _, found := strings.Cut(word, "migrat")
		parts := strings.FieldsFunc(before, func(r rune) bool { return r == '-' || r == '_' || r == '.' })
		itself := slices.Contains(parts, "and") || slices.Contains(parts, "then") || strings.HasSuffix(before, "and")
		if found && !itself && (strings.Contains(word, "wait") || strings.Contains(word, "check")) {
			return true
		}
	}
	return false
}

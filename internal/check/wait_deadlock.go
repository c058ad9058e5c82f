package check

import (
	"fmt"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/graph"
	"github.com/hookorder/hookorder/internal/manifest"
)

var waitDeadlock = Rule{
	Name:      "wait-deadlock",
	Severity:  Warning,
	Summary:   "A workload waits for a post-install Job, which --wait starts only once the workload is ready.",
	aboutHelm: true,
	run: func(p *pass) {
		jobs := map[string]*graph.Node{}
		var migration *graph.Node
		for _, n := range p.HooksAt(hooks.PostInstall) {
			if n.Is(graph.Job) && !p.Hook(n).RunsAt(hooks.PreInstall) {
				jobs[n.Name] = n
				if migration == nil && migrates(n) {
					migration = n
				}
			}
		}
		for _, n := range p.Nodes {
			if len(jobs) == 0 || !p.Ordinary(n) || !n.LongRunning() {
				continue
			}
			if job, field := awaitedJob(n, jobs, migration); job != nil {
				p.report(Finding{
					Object: n, Field: field, other: job,
					Message: fmt.Sprintf("waits (%s) for %s, a post-install hook: with --wait or --atomic Helm starts that only when this is ready, so the install will time out.",
						field, job),
					Fix: "make the Job ordinary, with the revision in its name, or a pre-install hook; or install without --wait and --atomic",
				})
			}
		}
	},
}

func migrates(job *graph.Node) bool {
	for s := range job.Settings("containers") {
		if !strings.Contains(s.Field.String(), ".env[") && strings.Contains(strings.ToLower(s.Text), "migrat") {
			return true
		}
	}
	return strings.Contains(job.Name, "migrat")
}

// awaitedJob returns the Job that an init container of n waits for, and where it says so.
func awaitedJob(n *graph.Node, jobs map[string]*graph.Node, migration *graph.Node) (*graph.Node, manifest.Path) {
	for s := range n.Settings("initContainers") {
		// A container's name and a variable's are in the text.
		text := strings.ToLower(n.Get(s.Field...).Get("name").Text() + " " + s.Text)
		waits := strings.Contains(text, "wait") || strings.Contains(text, "job") || strings.Contains(text, "until")
		for _, word := range graph.Words(s.Text) {
			if job := jobs[word]; job != nil && waits {
				return job, s.Field
			}
		}
		if migration != nil && !strings.Contains(s.Field.String(), ".env[") && waitsForMigrations(text) {
			return migration, s.Field
		}
	}
	return nil, nil
}

// waitsForMigrations looks for one word or flag that says so: a script that
// waits for a database and then migrates it does not count.
func waitsForMigrations(text string) bool {
	for _, word := range graph.Words(strings.NewReplacer("wait for ", "wait-", "waiting for ", "wait-", "migrate --check", "check-migrat").Replace(text)) {
		before, _, found := strings.Cut(word, "migrat")
		if found && !strings.Contains(before, "and") && (strings.Contains(word, "wait") || strings.Contains(word, "check")) {
			return true
		}
	}
	return false
}

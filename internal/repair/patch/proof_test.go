package patch

import (
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/timeline"
	"github.com/hookorder/hookorder/test/fixture"
)

func TestWhatTheProofRefuses(t *testing.T) {
	const (
		originals = "ServiceAccount/a\nSecret/s stringData: {k: v}\n"
		before    = originals + `Job/j [hook: "pre-install,post-upgrade"] pod: {serviceAccountName: a, volumes: [secret: {secretName: s}]}
Job/j-2 [hook: pre-install] pod: {}`
		good = originals + `ServiceAccount/a-hook [hook: pre-install, weight: -1, hookorder/stands-in-for: a]
Secret/s-hook [hook: pre-install, weight: -1, hookorder/stands-in-for: s] stringData: {k: v} 
Job/j--pre [hook: pre-install, hookorder/stands-in-for: j] pod: {serviceAccountName: a-hook, volumes: [secret: {secretName: s-hook}]}
Job/j [hook: post-upgrade] pod: {serviceAccountName: a, volumes: [secret: {secretName: s}]}
Job/j-2 [hook: pre-install] pod: {}`
	)
	survey := func(objects string) *timeline.Helm {
		stream, err := manifest.Read(strings.NewReader(fixture.Expand(objects)))
		if err != nil {
			t.Fatal(err)
		}
		return timeline.NewHelm(stream.Objects, graph.Options{Namespace: "demo"})
	}
	for _, c := range []struct{ old, changed, want string }{
		{"", "", ""},
		{"pod: {serviceAccountName: a,", "pod: {serviceAccountName: a-hook,", "serviceAccountName of Job/j has changed at post-upgrade"},
		{"[hook: post-upgrade]", "[hook: post-rollback]", "0 of the chart's objects at post-upgrade"},
		{"{k: v} ", "{k: other}", "Secret/s-hook is no true copy"},
		{"Secret/s stringData: {k: v}", "Secret/s stringData: {k: v, more: v}", "stringData.more of Secret/s has changed"},
		{"{serviceAccountName: a-hook,", "{serviceAccountName: a-hook, hostPID: true,", "hostPID of Job/j has changed at pre-install"},
		{"Job/j--pre", "Job/j-pre", "of Job/j has changed at pre-install"}, // it would run after j-2
		{"[hook: post-upgrade]", "[hook: post-upgrade, argocd.argoproj.io/hook: PreSync]", "Argo CD would run a hook in other phases"},
		{"ServiceAccount/a-hook", "RoleBinding/b [hook: pre-install, hookorder/stands-in-for: none] binds Role/r to a\nServiceAccount/a-hook", "RoleBinding/b is no true copy"},
	} {
		got := proof{before: survey(before), again: survey(before), after: survey(strings.Replace(good, c.old, c.changed, 1))}.differs()
		if !strings.Contains(got, c.want) || (c.want == "" && got != "") {
			t.Errorf("with %q: got %q, want %q", c.changed, got, c.want)
		}
	}
}

package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/report"
)

func crash(log ...string) explain.Cause {
	c := (&explain.Kind{Reason: "exited", Says: "is not ready"}).Of(kube.Deployment.Named("demo", "web"), "it says <img src=x> [a](b) @all")
	c.Log = log
	return c.Then("Run `kubectl logs web`.")
}

func TestASummaryRepeatsOnlyWhatIsOutOfSightOrNew(t *testing.T) {
	for name, c := range map[string]struct {
		linesSince int
		log        string
		repeats    bool
	}{
		"just now":    {3, "boom", false},
		"long ago":    {300, "boom", true},
		"another log": {3, "bang", true},
	} {
		var transcript report.Transcript
		transcript.Messages(event.Trouble{Cause: crash("boom")})
		transcript.Lines += c.linesSince
		said := fmt.Sprint(transcript.Messages(event.Summary{Causes: []explain.Cause{crash(c.log)}}))
		if strings.Contains(said, c.log) != c.repeats || !strings.Contains(said, "kubectl logs") {
			t.Errorf("%s: %s", name, said)
		}
	}
}

func TestTextFromTheClusterStaysTextInAStepSummary(t *testing.T) {
	deploy := &report.Deploy{}
	deploy.Add(event.Summary{Causes: []explain.Cause{crash("```", "# x\n</pre>")}})
	deploy.Add(event.End{Release: "rel", Namespace: "demo", Command: "upgrade", ExitStatus: 1})
	var out strings.Builder
	if err := (report.Report{Deploy: deploy}).DeploySummary(&out); err != nil {
		t.Fatal(err)
	}
	want := "### hookorder: the upgrade of demo/rel has failed\n\nDeployment/web is not ready\n\n" +
		"- it says \\<img src=x\\> \\[a\\](b) \\@all\n\n" +
		"```text\n| ```\n| " + report.Plain("# x\n</pre>") + "\n```\n\n" +
		"- Run `kubectl logs web`.\n\n"
	if out.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", &out, want)
	}
}

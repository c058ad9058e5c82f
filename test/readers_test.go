package test

import (
	"encoding/json"
	"fmt"
	"strings"
)

// readerTests are for those who do not see hookorder's stderr.
func readerTests() map[string]func(*release) {
	return map[string]func(*release){"reader: a report and a step summary": reportAndStepSummary, "reader: a terminal under helmfile": warningUnderHelmfile}
}

// A deployReport is what the manual promises of --report.
type deployReport struct {
	Outcome, Command string
	ExitStatus       int
	Causes, Warnings []struct{ Object, Reason string }
	Writes           []struct{ Verb, What string }
	Next             []string
}

func (r *release) deployReport(file string) deployReport {
	r.Helper()
	var report struct{ Deploy deployReport }
	must(r, json.Unmarshal([]byte(readFile(r, r.home, file)), &report))
	return report.Deploy
}

func reportAndStepSummary(r *release) {
	r.useWeek()
	r.env = append(r.env, "GITHUB_STEP_SUMMARY=summary.md")
	r.early("--report '{namespace}.{release}.json'")
	file := r.name + "." + r.name + ".json"

	r.helmFails("install --set accepts=nothing")
	failed, summary := r.deployReport(file), readFile(r, r.home, "summary.md")
	r.Log(readFile(r, r.home, file), summary)
	equal(r, "the outcome", fmt.Sprint(failed.Command, " ", failed.Outcome, " ", failed.ExitStatus), "install failed 1")
	equal(r, "the causes", fmt.Sprint(failed.Causes), r.own("[{Job/rel-migrate exited}]"))
	contains(r, fmt.Sprint(failed.Writes), r.own("{created Secret/rel-login early"))
	contains(r, fmt.Sprint(failed.Next), "--replace")
	contains(r, summary, "has failed\n", "```text\n| login refused\n```")
	lacks(r, summary+readFile(r, r.home, file), "monday-word")

	r.helm("install --replace")
	equal(r, "the outcome", r.deployReport(file).Outcome, "succeeded")
	equal(r, "the summary after a deploy with no warning", readFile(r, r.home, "summary.md"), summary)

	r.early("--report absent/report.json")
	contains(r, r.expect(0, r.command("upgrade --no-hooks"), "").stderr, "warning: writing the report")
}

func warningUnderHelmfile(r *release) {
	r.useManifests(settings + barePod("post-install", "false"))
	r.helmFails("install")
	r.write("helmfile.yaml", fmt.Sprintf("helmBinary: hookorder-helm\nreleases: [{name: %s, namespace: %[1]s, chart: ./chart}]\n", r.name))
	r.run("mkdir -p bin; ln -s $(command -v hookorder) bin/hookorder-helm")
	shown := r.onTerminal("PATH=$PWD/bin:$PATH GITHUB_STEP_SUMMARY=$PWD/summary.md helmfile sync")
	r.Log(shown)
	equal(r, "times shown", strings.Count(shown, "has not run its install hooks"), 1)
	contains(r, readFile(r, r.home, "summary.md"), "has succeeded", "has not run its install hooks")
}

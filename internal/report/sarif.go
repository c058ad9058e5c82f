package report

import (
	"cmp"
	"io"
	"net/url"
	"strings"

	"github.com/hookorder/hookorder/internal/check"
)

// The parts of SARIF 2.1.0 that code scanning needs.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
		Default     struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolConfigurationNotifications,omitempty"`
	}
	sarifResult struct {
		RuleID    string          `json:"ruleId,omitempty"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

// SARIF writes the findings for code scanning.
func (r Report) SARIF(w io.Writer) error {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: r.Err == nil}}}
	run.Tool.Driver = sarifDriver{Name: "hookorder", Version: r.Version}
	for _, rule := range check.Rules() {
		entry := sarifRule{ID: rule.Name, Description: sarifText{rule.Summary}}
		entry.Default.Level = string(rule.Severity)
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, entry)
	}
	if skipped := r.skipped(); len(skipped) > 0 {
		run.Invocations[0].Notifications = []sarifResult{{Level: "note", Message: sarifText{skippedNotice(skipped)}}}
	}
	// In a message, [text](target) is a link and {0} a placeholder.
	literal := strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}")
	for _, release := range r.Releases {
		for _, f := range release.Findings {
			file, line := r.locate(release, f)
			var location sarifLocation
			location.Physical.Artifact.URI = (&url.URL{Path: cmp.Or(file, "stdin")}).String()
			location.Physical.Region.StartLine = max(line, 1)
			run.Results = append(run.Results, sarifResult{
				RuleID: f.Rule, Level: string(f.Severity), Locations: []sarifLocation{location},
				Message: sarifText{literal.Replace(Plain(f.Message + " Fix: " + f.Fix))},
			})
		}
	}
	return writeJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

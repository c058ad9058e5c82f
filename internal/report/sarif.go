package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/report/wording"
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
		Name        string    `json:"name"`
		Full        sarifText `json:"fullDescription"`
		Help        sarifText `json:"help"`
		Default     struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		Notifications []sarifResult `json:"toolConfigurationNotifications,omitempty"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId,omitempty"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations,omitempty"`
		Fingerprints map[string]string `json:"fingerprints,omitempty"`
		Partial      map[string]string `json:"partialFingerprints,omitempty"`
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

// uri is relative to the repository where it can be, as code scanning requires.
func uri(file string) string {
	u := url.URL{Path: fromHere(file)}
	if filepath.IsAbs(u.Path) {
		u.Scheme = "file"
	}
	return u.String()
}

// lineHash is the only fingerprint that GitHub reads, in the form that it gives its own.
// Left to itself it hashes the text of the line, and an edit there would make a new alert.
func lineHash(fingerprint string, occurrence int) string {
	sum := sha256.Sum256([]byte(fingerprint))
	return fmt.Sprintf("%x:%d", sum[:8], occurrence)
}

// SARIF writes the findings for code scanning.
func (r Report) SARIF(w io.Writer) error {
	run := sarifRun{Results: []sarifResult{}, Invocations: []sarifInvocation{{Successful: r.Err == nil}}}
	run.Tool.Driver = sarifDriver{Name: "hookorder", Version: r.Version}
	for _, rule := range check.Rules() {
		entry := sarifRule{
			ID: rule.Name, Name: rule.Name, Description: sarifText{rule.Summary}, Full: sarifText{rule.Summary + " " + rule.Help},
			Help: sarifText{rule.Help},
		}
		entry.Default.Level = string(rule.Severity)
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, entry)
	}
	// In a message, [text](target) is a link and {0} a placeholder.
	literal := strings.NewReplacer("](", `\](`, "{", "{{", "}", "}}")
	for _, notice := range r.notices() {
		run.Invocations[0].Notifications = append(run.Invocations[0].Notifications, sarifResult{Level: "note", Message: sarifText{literal.Replace(Plain(notice))}})
	}
	occurrences := map[[2]string]int{}
	for _, release := range r.Releases {
		for _, f := range wording.Findings(release.Findings) {
			file, line := release.locate(f.Finding)
			var location sarifLocation
			location.Physical.Artifact.URI = uri(cmp.Or(file, "stdin"))
			location.Physical.Region.StartLine = max(line, 1)
			fingerprints := map[string]string{"hookorder/v1": f.Fingerprint}
			occurrences[[2]string{file, f.Fingerprint}]++
			partial := map[string]string{
				"hookorder/v1":            f.Fingerprint,
				"primaryLocationLineHash": lineHash(f.Fingerprint, occurrences[[2]string{file, f.Fingerprint}]),
			}
			run.Results = append(run.Results, sarifResult{
				RuleID: f.Rule, Level: string(f.Severity), Locations: []sarifLocation{location}, Fingerprints: fingerprints, Partial: partial,
				Message: sarifText{literal.Replace(Plain(f.Message + " Fix: " + release.remedy(f)))},
			})
		}
	}
	return writeJSON(w, sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}

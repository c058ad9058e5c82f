package postrender

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestABaselineHidesWhatItHasAndNothingElse(t *testing.T) {
	const (
		secret = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}}\n"
		job    = "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: j, annotations: {helm.sh/hook: post-install}}, spec: {template: {spec: {containers: [%]}}}}\n"
		plain  = "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: %}, spec: {template: {spec: {}}}}\n"
	)
	fill := func(text, with string) string { return strings.Replace(text, "%", with, 1) }
	reads := func(keys ...string) string {
		return secret + fill(job, "env: [valueFrom: {secretKeyRef: {name: s, key: "+strings.Join(keys, "}}, valueFrom: {secretKeyRef: {name: s, key: ")+"}}]")
	}
	asX := func(name string) string {
		return strings.Replace(fill(plain, name), "spec: {}", "spec: {serviceAccountName: x}", 1)
	}
	runs := func(script string) string { return fill(job, `command: [sh, -c, "`+script+`"]`) }
	for name, c := range map[string]struct {
		before, after string
		left          int
	}{
		"another key":                 {reads("a"), reads("b", "a"), 1},
		"a key that has moved":        {reads("b", "a"), reads("a"), 0},
		"another resource":            {runs("kubectl get pods"), runs("kubectl get pods; kubectl get jobs"), 1},
		"another verb":                {runs("kubectl get job a"), runs("kubectl wait job a"), 1},
		"one verb less":               {runs("kubectl wait job a"), runs("kubectl get job a"), 0},
		"another workload":            {fill(plain, "a"), fill(plain, "a") + fill(plain, "b"), 1},
		"an account's other user":     {asX("b"), asX("a") + asX("b"), 0},
		"the first workload has gone": {fill(plain, "a") + fill(plain, "b"), fill(plain, "b"), 0},
	} {
		saved, _ := json.Marshal(judge(t, demo(""), c.before).Findings)
		options := demo("")
		if err := json.Unmarshal(saved, &options.Baseline); err != nil {
			t.Fatal(err)
		}
		for i := range options.Baseline {
			options.Baseline[i].Message = "in other words"
		}
		equal(t, name, len(judge(t, options, c.after).Findings), c.left)
	}
}

// Users' baselines hold fingerprints, so no release may compute another.
func TestAFingerprintNeverChanges(t *testing.T) {
	equal(t, "the fingerprint", judge(t, demo(""), string(earlyJob+accountA)).Findings[0].Fingerprint, "06e5f6298c99aee2")
}

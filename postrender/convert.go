package postrender

import (
	"errors"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/repair/fix"
	"github.com/hookorder/hookorder/internal/repair/target"
	"github.com/hookorder/hookorder/internal/report/wording"
)

// This package's types are a promise to other programs, and the engine's change freely. This file converts between them.

func (o Options) forEngine() (engine.Options, error) {
	fixes, err := fix.Parse(o.Fixes, fix.All())
	options := engine.Options{
		Target:       string(o.Target),
		Fallback:     string(o.Fallback),
		Release:      o.Release,
		Namespace:    o.Namespace,
		HelmFlags:    o.HelmFlags,
		ClientSide:   o.ClientSide,
		Scope:        target.Scope(o.Scope),
		Order:        o.Order,
		Deployers:    o.Deployers,
		Fixes:        fixes,
		FailOn:       check.Severity(o.FailOn),
		Ignore:       each(o.Ignore, func(i Ignore) check.Ignore { return check.Ignore(i) }),
		PodSpecs:     each(o.PodSpecs, func(s PodSpec) engine.KindField { return engine.KindField(s) }),
		SecretMakers: each(o.SecretMakers, func(m SecretMaker) engine.KindField { return engine.KindField(m) }),
		Baseline:     each(o.Baseline, Finding.forEngine),
	}
	if o.Previous != nil {
		options.Previous = &engine.Revision{Manifests: *o.Previous}
	}
	return options, errors.Join(err, options.Validate())
}

// forEngine returns what a baseline is matched by.
func (f Finding) forEngine() engine.Finding {
	return engine.Finding{
		Rule: f.Rule, Severity: check.Severity(f.Severity), Message: f.Message,
		Object: manifest.ID(f.Object), Field: f.Field, Fingerprint: f.Fingerprint,
	}
}

func publicResult(r *engine.Result) *Result {
	return &Result{
		Target:        Target(r.Target),
		Findings:      publicFindings(r.Findings),
		Skipped:       r.Skipped,
		Changes:       each(r.Changes, publicChange),
		Warnings:      r.Warnings,
		Hookless:      r.Hookless,
		UnusedIgnores: r.UnusedIgnores,
		Phases:        each(r.Phases, publicPhase),
		rendered:      r,
	}
}

func publicFindings(findings []engine.Finding) []Finding {
	return each(wording.Findings(findings), func(f wording.Finding) Finding {
		return Finding{
			Rule: f.Rule, Severity: Severity(f.Severity), Message: f.Message, Fix: f.Fix,
			Object: Object(f.Object), Source: f.Source, Field: f.Field, Line: f.Line, Fingerprint: f.Fingerprint,
		}
	})
}

func publicChange(c engine.Change) Change {
	return Change{Action: string(c.Action), Object: Object(c.Object), Detail: c.Detail, For: Object(c.For), Field: c.Field}
}

func publicPhase(p engine.Phase) Phase {
	return Phase{Name: p.Name, Steps: each(p.Steps, func(s engine.Step) Step {
		return Step{Object: Object(s.Object), Weight: s.Weight, Policy: s.Policy, Copy: s.Copy}
	})}
}

// each converts the items of a list. A nil list stays nil.
func each[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

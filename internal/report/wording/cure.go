// Package wording puts cures into words, for every format and for the library.
package wording

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Cure returns a cure as one sentence.
func Cure(c *cure.Cure) string {
	return strings.TrimSpace(Lead(c) + " " + strings.Join(Steps(c), "; "))
}

// Lead returns what stands before a cure's steps.
func Lead(c *cure.Cure) string {
	choices := each(c.Ways, action)
	if len(c.Steps) > 0 {
		choices = append(choices, "in the chart,")
	}
	return strings.Join(choices, ", or ")
}

// Steps returns a cure's changes to the chart.
func Steps(c *cure.Cure) []string { return each(c.Steps, action) }

func action(a cure.Action) string {
	switch a := a.(type) {
	case cure.StandIn:
		if a.Fix == "" {
			return "put `hookorder` in front of your helm command"
		}
		return "install with `hookorder --fix " + a.Fix + " helm`"
	case cure.PostRenderer:
		return "install with --post-renderer hookorder (Helm 4) or through `hookorder chart` (Helm 3)"
	case cure.Patch:
		return "run `hookorder patch" + unlessEmpty(" --target ", a.Target) + "` on the chart"
	case cure.TakeOwnership:
		return "upgrade each live release once with --take-ownership"
	case cure.Fix:
		return "pass --fix " + string(a)
	case cure.Replace:
		return "run it as `hookorder --fix immutable-field=" + string(a) + " helm ...`, which keeps its pods and claims"
	case cure.Deployer:
		return "make it a hook (--deployer " + string(a) + " does)"
	case cure.Target:
		return target(a)
	case cure.Without:
		return "install without --" + strings.Join(a, " and --")
	case cure.With:
		return "pass --" + strings.Join(a.Flags, " --") + ", which " + a.Effect
	case cure.Run:
		return "first run " + a.Command + unlessEmpty(": ", a.Effect)
	case cure.Annotate:
		return fmt.Sprintf("annotate %s with {%s}", strings.Join(each(a.Objects, object), " and "), strings.Join(each(a.Annotations, annotation), ", "))
	case cure.UseCopies:
		return "use the new names in " + strings.Join(each(a.In, manifest.ID.String), ", ") + " and the copies"
	case cure.MakeOrdinary:
		return makeOrdinary(a)
	case cure.Grant:
		rule := fmt.Sprintf("{apiGroups: [%q], resources: [%s], verbs: [%s]}", a.Group, a.Resource, strings.Join(a.Verbs, ", "))
		return "give " + cmp.Or(a.User, "that account") + " the rule " + rule
	case cure.Provided:
		return "if " + a.Condition + ", " + action(a.Action)
	case cure.Advice:
		return string(a)
	}
	panic(fmt.Sprintf("no words for %T", a))
}

func target(t cure.Target) string {
	if t.Name == "marketplace" {
		return "run hookorder --target marketplace in the deployer image"
	}
	return "turn on hookorder's target " + t.Name + unlessEmpty(" with --fix ", t.Fix)
}

// makeOrdinary names only the first object, since the finding has named the rest.
func makeOrdinary(m cure.MakeOrdinary) string {
	text := "remove the hook annotations of " + m.Objects[0].String()
	if len(m.Objects) > 1 {
		text += " and of the others"
	}
	return text
}

func object(o cure.Object) string {
	if o.Copy {
		return "a renamed copy of " + o.String()
	}
	return o.String()
}

func annotation(a cure.Annotation) string { return a.Key + ": " + strconv.Quote(a.Value) }

func unlessEmpty(lead, value string) string {
	if value == "" {
		return ""
	}
	return lead + value
}

func each[T any](items []T, word func(T) string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = word(item)
	}
	return words
}

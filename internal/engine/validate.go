package engine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/repair/target"
)

// Validate reports every option that is wrong.
func (o Options) Validate() error {
	errs := []error{
		oneOf("target", o.Target, append(target.Names(), Auto)...),
		oneOf("fallback", o.Fallback, target.Names()...),
		oneOf("scope", o.Scope, target.ScopeAll, target.ScopeNeeded),
		oneOf("order", o.Order, RolesFirst, AccountsFirst),
		oneOf("fail-on", o.FailOn, append(check.Severities(), FailOnNone)...),
	}
	for _, flag := range o.HelmFlags {
		errs = append(errs, oneOf("helm-flag", flag, HelmFlags()...))
	}
	for _, glob := range o.Deployers {
		errs = append(errs, checkGlob("deployer", glob))
	}
	for _, ignore := range o.Ignore {
		errs = append(errs, checkIgnore(ignore))
	}
	g := o.Graph()
	for _, spec := range g.PodSpecs {
		if spec.Kind == "" || len(spec.Path) == 0 {
			errs = append(errs, errors.New("podSpecs: each entry needs a kind and a path"))
		}
	}
	for _, maker := range g.SecretMakers {
		if maker.Kind == "" || len(maker.Path) == 0 {
			errs = append(errs, errors.New("secretMakers: each entry needs a kind and a path"))
		}
	}
	return errors.Join(errs...)
}

func checkIgnore(i check.Ignore) error {
	if i == (check.Ignore{}) {
		return errors.New("ignore: each entry needs a rule, an object or a source")
	}
	var names []string
	for _, rule := range check.Rules() {
		names = append(names, rule.Name)
	}
	return errors.Join(oneOf("ignore: rule", i.Rule, names...), checkGlob("ignore: object", i.Object), checkGlob("ignore: source", i.Source))
}

func checkGlob(option, glob string) error {
	if _, err := path.Match(glob, ""); err != nil {
		return fmt.Errorf("%s %q: %w", option, glob, err)
	}
	return nil
}

func oneOf[T ~string](option string, value T, choices ...T) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return fmt.Errorf("%s %q is not one of %s", option, value, strings.Join(words, ", "))
}

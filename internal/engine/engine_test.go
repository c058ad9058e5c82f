package engine_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/test/fixture"
)

func TestAPreviousRevisionThatMayLackItsHooksGivesNoErrorForThem(t *testing.T) {
	manifests := fixture.Expand(`ServiceAccount/stays [hook: pre-install]
Secret/brief [hook: pre-install, brief]
Secret/new
Job/j [hook: pre-upgrade] pod: {serviceAccountName: stays, volumes: [secret: {secretName: brief}, secret: {secretName: new}]}`)
	for mayLackHooks, want := range map[bool][]string{
		false: {"Secret/brief", "Secret/new", "ServiceAccount/stays"},
		true:  {"Secret/brief", "Secret/new"},
	} {
		previous := &engine.Revision{Manifests: fixture.Expand("ConfigMap/c"), MayLackHooks: mayLackHooks}
		result, err := engine.Check(engine.Options{Previous: previous}, strings.NewReader(manifests))
		if err != nil {
			t.Fatal(err)
		}
		var late []string
		for _, f := range result.Findings {
			if f.Rule == "late-dependency" {
				late = append(late, f.Entry.Rows[0].Name)
			}
		}
		slices.Sort(late)
		if !slices.Equal(late, want) {
			t.Errorf("may lack hooks %t: got %q", mayLackHooks, late)
		}
		if result.PreviousHooksUnknown != mayLackHooks {
			t.Errorf("may lack hooks %t: the result says otherwise", mayLackHooks)
		}
	}
}

package cli

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/krm"
	"github.com/hookorder/hookorder/internal/release/source"
	"github.com/hookorder/hookorder/postrender"
)

// runFunction is the post-renderer as kustomize and kpt call it. If it fails, the items come back as they were.
func (a *app) runFunction(cmd *cobra.Command, list *krm.List) error {
	result, err := a.repairItems(cmd, list)
	var results []krm.Result
	if result != nil {
		results = list.Results(result)
	}
	if err != nil && !isFindings(err) {
		results = append(results, krm.Failure(err))
	}
	if writeErr := errors.Join(list.Write(a.stdout, results), a.stdout.Close()); writeErr != nil {
		return fmt.Errorf("writing the ResourceList: %w", writeErr)
	}
	return err
}

func (a *app) repairItems(cmd *cobra.Command, list *krm.List) (*postrender.Result, error) {
	s, err := a.functionSettings(cmd, list)
	if err != nil {
		return nil, s.writeReport(nil, err)
	}
	manifests, err := list.Manifests()
	if err != nil {
		return nil, s.writeReport(nil, err)
	}
	// With no fallback, the target is order: the result may be written back to the source.
	result, err := postrender.Renderer{Options: s.forOwnRelease().Options}.Render(strings.NewReader(manifests))
	if err = a.show(s, source.Release{}, result, err); err != nil {
		return result, err
	}
	return result, list.Replace(result.Manifests())
}

// functionSettings takes the functionConfig in the place of a config file.
func (a *app) functionSettings(cmd *cobra.Command, list *krm.List) (settings, error) {
	types := keysOf(reflect.TypeFor[config]())
	text, err := list.Config(func(key string) bool { return types[key] == nil || types[key].Kind() == reflect.String })
	if err != nil {
		return settings{}, fmt.Errorf("functionConfig: %w", err)
	} else if strings.Trim(text, "{}\n") == "" {
		return a.settings(cmd)
	}
	s, err := parseConfig("functionConfig", []byte(text))
	return a.withFlags(cmd, s, err)
}

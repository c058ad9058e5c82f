package cli

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/krm"
	"github.com/hookorder/hookorder/internal/release/source"
)

// runFunction is the post-renderer as kustomize and kpt call it. If it fails, the items come back as they were.
func (a *app) runFunction(cmd *cobra.Command, s settings, list *krm.List) error {
	result, err := a.repairItems(cmd, s, list)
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

func (a *app) repairItems(cmd *cobra.Command, s settings, list *krm.List) (*engine.Result, error) {
	s, err := a.functionSettings(cmd, s, list)
	if err != nil {
		return nil, s.writeReport(nil, err)
	}
	manifests, err := list.Manifests()
	if err != nil {
		return nil, s.writeReport(nil, err)
	}
	// With no fallback, the target is order: the result may be written back to the source.
	result, err := engine.Render(s.statedOptions(), strings.NewReader(manifests))
	if err = a.show(s, source.Release{}, result, err); err != nil {
		return result, err
	}
	return result, list.Replace(result.Manifests())
}

// functionSettings takes the functionConfig in the place of a config file.
func (a *app) functionSettings(cmd *cobra.Command, fromFile settings, list *krm.List) (settings, error) {
	types := keysOf(reflect.TypeFor[settings]())
	text, err := list.Config(func(key string) bool { return types[key] == nil || types[key].Kind() == reflect.String })
	if err != nil {
		return settings{}, fmt.Errorf("functionConfig: %w", err)
	} else if strings.Trim(text, "{}\n") == "" {
		return fromFile, nil
	}
	config, err := parseConfig("functionConfig", []byte(text))
	s := a.merge(cmd, config)
	return s, cmp.Or(err, s.validate())
}

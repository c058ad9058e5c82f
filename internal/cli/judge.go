package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hookorder/hookorder/internal/caller"
	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/report"
)

// A judge shows what `hookorder helm` cannot repair, and hands on all that a run has said to those who do not see its stderr.
type judge struct {
	*app
	settings settings
	command  helm.Command
	parents  func() caller.Caller

	mutex sync.Mutex
	// report is that of the release at hand. rendered is its result, or nil.
	report   report.Report
	rendered *engine.Result
	hasEnded bool
}

func (j *judge) render(options engine.Options, manifests []byte) ([]byte, error) {
	result, err := engine.Render(options, bytes.NewReader(manifests))
	if result != nil {
		j.alertOf(only(result)[0], err)
	}
	j.keep(result, err)
	if err != nil {
		return nil, err
	}
	return []byte(result.Manifests()), nil
}

// check follows render with the hooks that Helm 3 has kept from it.
func (j *judge) check(options engine.Options, manifests string) error {
	whole, err := engine.Check(options, strings.NewReader(manifests))
	if whole == nil {
		return nil // it has no objects
	}
	shown := map[string]check.Severity{}
	for _, f := range j.rendered.Findings {
		shown[f.Fingerprint] = f.Severity
	}
	news := engine.Result{Findings: slices.DeleteFunc(slices.Clone(whole.Findings), func(f engine.Finding) bool {
		return shown[f.Fingerprint] == f.Severity
	})}
	j.alertOf(only(&news)[0], err)
	j.rendered.Findings = whole.Findings
	return err
}

func (j *judge) keep(result *engine.Result, err error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.rendered = result; result != nil {
		j.report.Releases = only(result)
	}
	if !isFindings(err) {
		j.report.Err = err
	}
}

// listen returns a sink that also keeps each event, and publishes them at the end of a release.
func (j *judge) listen(next event.Sink) event.Sink {
	return func(e event.Event) {
		next(e)
		j.mutex.Lock()
		defer j.mutex.Unlock()
		j.report.Deploy = cmp.Or(j.report.Deploy, &report.Deploy{})
		j.report.Deploy.Add(e)
		if _, ends := e.(event.End); !ends {
			return
		}
		// The deploy is done, and its exit status must say how that went.
		if err := j.publish(); err != nil {
			next.Warn("%v", err)
		}
		j.report, j.hasEnded = report.Report{}, true
	}
}

func (j *judge) publish() error {
	d, alerts := j.report.Deploy, j.report.Alerts()
	if d.ExitStatus == 0 && len(alerts) > 0 && j.parents().HidesStderr {
		text := message([]string{fmt.Sprintf("the %s of %s/%s has succeeded, with warnings", d.Command, d.Namespace, d.Release)})
		for _, lines := range alerts {
			text += message(lines)
		}
		toTerminal(text)
	}
	err := j.settings.reportOn(d.Release, known(d.Namespace)).saveReport(j.report)
	if (d.ExitStatus != 0 || len(alerts) > 0) && !d.DryRun {
		err = errors.Join(err, addToStepSummary(j.report.DeploySummary))
	}
	return err
}

// close writes the report of a command that has deployed nothing, and returns the error that the run ends with.
func (j *judge) close(runErr error) error {
	if j.hasEnded || (j.rendered == nil && j.report.Err == nil && runErr == nil) {
		return runErr
	}
	j.report.Deploy = nil
	if !isFindings(runErr) {
		j.report.Err = cmp.Or(j.report.Err, runErr)
	}
	return errors.Join(runErr, j.settings.reportOn(j.command.Release(), j.command.Namespace).saveReport(j.report))
}

package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/report"
)

// writeReport writes the --report file, if one is asked for, and returns the
// error that the run ends with.
func (s settings) writeReport(releases []report.Release, runErr error) error {
	r := report.Report{Releases: releases}
	if !isFindings(runErr) {
		r.Err = runErr
	}
	if err := s.saveReport(r); err != nil {
		return errors.Join(r.Err, err)
	}
	return runErr
}

func (s settings) saveReport(r report.Report) error {
	if s.Report == "" {
		return nil
	}
	file, err := os.Create(s.Report)
	if err == nil {
		err = errors.Join(r.JSON(file), file.Close())
	}
	if err != nil {
		return fmt.Errorf("writing the report: %w", err)
	}
	return nil
}

// reportOn fills a release into the name of the report. Finding the namespace may cost a run of Helm.
func (s settings) reportOn(release string, namespace func() string) settings {
	if strings.Contains(s.Report, "{namespace}") {
		s.Report = strings.ReplaceAll(s.Report, "{namespace}", namespace())
	}
	s.Report = strings.ReplaceAll(s.Report, "{release}", release)
	return s
}

// addToStepSummary appends to the summary of the step, under GitHub Actions.
func addToStepSummary(write func(io.Writer) error) error {
	name := os.Getenv("GITHUB_STEP_SUMMARY")
	if name == "" {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		err = errors.Join(write(file), file.Close())
	}
	if err != nil {
		return fmt.Errorf("writing the step summary: %w", err)
	}
	return nil
}

func isFindings(err error) bool {
	var findings *engine.FindingsError
	return errors.As(err, &findings)
}

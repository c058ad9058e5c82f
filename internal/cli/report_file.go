package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/report"
)

// writeReport writes the --report file, if one is asked for, and returns the
// error that the run ends with.
func (s settings) writeReport(releases []report.Release, runErr error) error {
	if s.Report == "" {
		return runErr
	}
	r := report.Report{Releases: releases}
	if !isFindings(runErr) {
		r.Err = runErr
	}
	file, err := os.Create(s.Report)
	if err == nil {
		err = errors.Join(r.JSON(file), file.Close())
	}
	if err != nil {
		return errors.Join(r.Err, fmt.Errorf("writing the report: %w", err))
	}
	return runErr
}

func isFindings(err error) bool {
	var findings *engine.FindingsError
	return errors.As(err, &findings)
}

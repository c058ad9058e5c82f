package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/engine"
	"github.com/hookorder/hookorder/internal/live/event"
	"github.com/hookorder/hookorder/internal/live/standin"
	"github.com/hookorder/hookorder/internal/release/manifest"
	"github.com/hookorder/hookorder/internal/release/source"
)

// preflightMode is the value of --preflight, and of its key in the config file.
type preflightMode standin.Preflight

func (p *preflightMode) String() string { return string(*p) }

func (*preflightMode) Type() string { return "mode" }

func (p *preflightMode) Set(text string) error {
	if !slices.Contains([]standin.Preflight{standin.PreflightStop, standin.PreflightWarn, standin.PreflightOff}, standin.Preflight(text)) {
		return fmt.Errorf("preflight %q is not one of stop, warn, off", text)
	}
	*p = preflightMode(text)
	return nil
}

// UnmarshalJSON also takes a switch, since YAML reads a bare `off` as false.
func (p *preflightMode) UnmarshalJSON(data []byte) error {
	switches := map[string]standin.Preflight{"false": standin.PreflightOff, "true": standin.PreflightStop, "null": standin.PreflightStop}
	return p.Set(cmp.Or(string(switches[string(data)]), strings.Trim(string(data), `"`)))
}

var errPreflightNeeds = errors.New("--preflight needs a chart, and --live with the release that it upgrades")

// askCluster is `check --preflight`. It runs the upgrade as a dry run, so that its verdict is the deploy's.
func askCluster(ctx context.Context, options engine.Options, input source.Release) (event.Verdict, error) {
	if input.Upgrade == nil {
		return event.Verdict{}, errPreflightNeeds
	}
	var verdict *event.Verdict
	var said bytes.Buffer
	options.FailOn, options.Previous, options.Target = engine.FailOnNone, nil, ""
	_, err := standin.StandIn{
		Options: options, Version: Version(), Preflight: standin.PreflightWarn, AsLastInstaller: true,
		Render: func(options engine.Options, manifests []byte) ([]byte, error) {
			result, err := engine.Render(options, bytes.NewReader(manifests))
			if err != nil {
				return nil, err
			}
			return []byte(result.Manifests()), nil
		},
		Check:   func(engine.Options, string) error { return nil },
		Signals: func() (context.Context, <-chan os.Signal) { return ctx, nil },
		Console: standin.Console{Stdout: io.Discard, Stderr: io.Discard, Tell: func(e event.Event) {
			switch e := e.(type) {
			case event.Verdict:
				verdict = &e
			case event.Notice:
				fmt.Fprintln(&said, e.Lines[0])
			}
		}},
	}.Run(*input.Upgrade)
	if verdict == nil {
		return event.Verdict{}, cmp.Or(err, fmt.Errorf("the cluster could not be asked. To see why, run the upgrade with --dry-run=server. %s", bytes.TrimSpace(said.Bytes())))
	}
	return *verdict, nil
}

// findingsIn returns those of a verdict, with the lines that their objects have in the input.
func findingsIn(verdict event.Verdict, input source.Release) []engine.Finding {
	lines := map[manifest.ID]int{}
	if stream, err := manifest.Read(strings.NewReader(input.Manifests)); err == nil {
		for _, o := range stream.Objects {
			lines[o.ID()] = o.Line
		}
	}
	findings := make([]engine.Finding, len(verdict.Findings))
	for i, f := range verdict.Findings {
		findings[i] = f.Finding.Finding
		findings[i].Line = lines[f.Object]
	}
	return findings
}

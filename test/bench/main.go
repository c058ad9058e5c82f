//go:build unix

// Bench times whole processes side by side, and prints Markdown tables.
// `make bench` runs it; docs/benchmark.md has the method.
//
// It is a program of its own, and a small one, because a child's peak memory
// is never reported as less than its parent's at the fork.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: bench HOOKORDER")
	}
	dir, err := os.MkdirTemp("", "hookorder-bench-")
	if err == nil {
		err = errors.Join(compare(os.Args[1], dir), againstHelm(os.Args[1]), scale(os.Args[1], dir), os.RemoveAll(dir))
	}
	if err != nil {
		log.Fatal(err)
	}
}

// tool returns the path of a program that make has installed.
func tool(name string) string {
	for program := range strings.FieldsSeq(os.Getenv("HOOKORDER_PROGRAMS")) {
		if strings.HasPrefix(program, name+"-") {
			return filepath.Join(os.Getenv("HOOKORDER_TOOLS"), program, "bin", name)
		}
	}
	return name
}

// againstHelm shows what `check CHART` adds to the `helm template` that it runs.
func againstHelm(hookorder string) error {
	fmt.Println("\n| Chart | Command | CPU | Wall | Peak memory | Wall against Helm |\n|---|---|--:|--:|--:|--:|")
	if err := os.Setenv("HELM_BIN", tool("helm")); err != nil {
		return err
	}
	charts := append([]string{"charts/testchart"}, filepath.SplitList(os.Getenv("HOOKORDER_BENCH_CHARTS"))...)
	for _, chart := range charts {
		costs := measure([]command{
			{os.DevNull, []string{tool("helm"), "template", chart, "--include-crds", "--skip-schema-validation"}},
			{os.DevNull, []string{hookorder, "check", chart, "--fail-on", "none", "--skip-schema-validation"}},
		}, usualRounds)
		for i, name := range []string{"helm template", "hookorder check"} {
			if costs[i].err != nil {
				return costs[i].err
			}
			fmt.Printf("| %s | `%s` | %s | %.2fx |\n", filepath.Base(chart), name, costs[i], costs[i].wall/costs[0].wall)
		}
	}
	return nil
}

//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// The rivals add the annotations that --target annotate adds, and do not sort.
var weights = [][2]string{{"^(Cluster)?Role$", "-30"}, {"^(Cluster)?RoleBinding$", "-20"}, {"^ServiceAccount$", "-10"}}

func yqExpression() string {
	var steps []string
	for _, w := range weights {
		steps = append(steps, fmt.Sprintf(`with(select(.kind // "" | test(%q)).metadata.annotations; .["helm.sh/hook"] = "pre-install" | .["helm.sh/hook-weight"] = %q)`, w[0], w[1]))
	}
	return strings.Join(steps, " | ")
}

func kustomization() string {
	text := "resources: [input.yaml]\npatches:\n"
	for _, w := range weights {
		text += fmt.Sprintf("- target: {kind: %q}\n  patch: |\n    kind: Any\n    metadata: {name: any, annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: %q}}\n", w[0], w[1])
	}
	return text
}

// compare gives each chart a process of its own, as an install does.
func compare(hookorder, dir string) error {
	charts, err := chartFiles(dir)
	if err != nil {
		return err
	}
	input := filepath.Join(dir, "input.yaml")
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization()), 0o600); err != nil {
		return err
	}
	commands := []command{
		{input, []string{hookorder, "--target", "annotate"}},
		{input, []string{tool("yq"), yqExpression()}},
		{input, []string{"cat"}},
	}
	fmt.Println("| Input | Program | CPU | Wall | Peak memory | CPU against hookorder |\n|---|---|--:|--:|--:|--:|")
	total := make([]cost, len(commands))
	for _, chart := range charts {
		if err := create(input, func(w io.Writer) error { return copyFile(w, chart) }); err != nil {
			return err
		}
		name, run := filepath.Base(chart), commands
		shown := name == "kyverno.yaml" || name == "ingress-nginx.yaml" || len(charts) == 1
		if shown { // kustomize refuses some of the others: it cannot take two objects of one name
			run = append(run, command{input, []string{tool("kustomize"), "build", dir}})
		}
		costs := measure(run, usualRounds)
		for i, c := range costs {
			if c.err != nil {
				return fmt.Errorf("%s: %w", name, c.err)
			}
			if i < len(total) {
				total[i] = total[i].plus(c)
			}
		}
		if shown {
			printRows(name, run, costs)
		}
	}
	if len(charts) > 1 {
		printRows(fmt.Sprintf("%d charts, summed", len(charts)), commands, total)
	}
	return nil
}

func printRows(input string, commands []command, costs []cost) {
	for i, c := range costs {
		fmt.Printf("| %s | %s | %s | %.1fx |\n", input, filepath.Base(commands[i].args[0]), c, c.cpu/costs[0].cpu)
	}
}

// chartFiles returns the rendered charts of the corpus, or else one generated release.
func chartFiles(dir string) ([]string, error) {
	corpus := os.Getenv("HOOKORDER_CORPUS")
	if corpus == "" {
		fmt.Println("HOOKORDER_CORPUS is not set, so the comparison uses a generated release.")
		name := filepath.Join(dir, "generated")
		return []string{name}, create(name, func(w io.Writer) error { return generate(w, "group", 200) })
	}
	pattern := filepath.Join(corpus, "charts", "*.yaml")
	if names, _ := filepath.Glob(pattern); len(names) > 0 {
		return names, nil
	}
	return nil, fmt.Errorf("no file matches %s", pattern)
}

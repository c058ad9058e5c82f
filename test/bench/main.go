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
	"io"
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
		err = errors.Join(compare(os.Args[1], dir), scale(os.Args[1], dir), os.RemoveAll(dir))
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

func compare(hookorder, dir string) error {
	inputs := []string{"*.yaml", "kyverno.yaml", "ingress-nginx.yaml"}
	corpus := os.Getenv("HOOKORDER_CORPUS")
	if corpus == "" {
		fmt.Println("HOOKORDER_CORPUS is not set, so the comparison uses a generated release.")
		inputs = []string{"generated"}
	}
	input := filepath.Join(dir, "input.yaml")
	if err := os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization()), 0o600); err != nil {
		return err
	}
	fmt.Println("| Input | Program | CPU | Wall | Peak memory | CPU against hookorder |\n|---|---|--:|--:|--:|--:|")
	for _, name := range inputs {
		err := create(input, func(w io.Writer) error {
			if corpus == "" {
				return generate(w, "group", 200)
			}
			return concatenate(w, filepath.Join(corpus, "charts", name))
		})
		if err != nil {
			return err
		}
		commands := []command{
			{input, []string{hookorder, "--target", "annotate"}},
			{input, []string{tool("yq"), yqExpression()}},
			{input, []string{tool("kustomize"), "build", dir}},
			{input, []string{"cat"}},
		}
		costs := measure(commands)
		for i, c := range costs {
			program := filepath.Base(commands[i].args[0])
			if c.err != nil && program != "kustomize" { // it cannot take two objects of one name
				return c.err
			} else if c.err != nil {
				fmt.Printf("| %s | %s | refuses the input | | | |\n", name, program)
				continue
			}
			fmt.Printf("| %s | %s | %s | %.1fx |\n", name, program, c, c.cpu/costs[0].cpu)
		}
	}
	return nil
}

func scale(hookorder, dir string) error {
	fmt.Println("\n| Command | Shape | Objects | CPU | Wall | Peak memory | Growth in CPU, wall, memory |\n|---|---|--:|--:|--:|--:|--:|")
	sizes := []int{2000, 20000}
	const repair, check = "--target helm4 --release rel -n demo", "check --fail-on none -n demo"
	for _, c := range []struct{ args, shape string }{
		{repair, "group"}, {check, "group"}, {repair, "shared aggregate"}, {check, "shared aggregate"}, {repair, "chain"}, {check, "chain"},
	} {
		args, shape := c.args, c.shape
		var commands []command
		for _, size := range sizes {
			input := filepath.Join(dir, fmt.Sprint(size))
			if err := create(input, func(w io.Writer) error { return generate(w, shape, size) }); err != nil {
				return err
			}
			commands = append(commands, command{input, append([]string{hookorder}, strings.Fields(args)...)})
		}
		costs := measure(commands)
		for i, c := range costs {
			if c.err != nil {
				return c.err
			}
			fmt.Printf("| `%s` | %s | %d | %s | %.1fx, %.1fx, %.1fx |\n", args, shape, sizes[i], c, c.cpu/costs[0].cpu, c.wall/costs[0].wall, c.memory/costs[0].memory)
		}
	}
	return nil
}

//go:build unix

package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// scaleRounds is low, since a round takes minutes.
const scaleRounds = 1

// scaled has each command, and the most objects that it is given. It also runs on a tenth of those.
var scaled = []struct {
	args    string
	objects int
}{
	{"check --fail-on none --format text", 100_000},
	{"check --fail-on none --format json", 100_000},
	{"check --fail-on none --format sarif", 100_000},
	{"check --fail-on none --format github", 100_000},
	{"--target order", 100_000},
	{"--target helm4", 50_000},
	{"--target annotate", 50_000},
	{"--target argocd", 50_000},
	{"--target marketplace", 50_000},
	{"plan --format json", 50_000},
}

// scale prints, for each command, the worst of each figure among the shapes.
func scale(hookorder, dir string) error {
	fmt.Println("\n| Command | Objects | Wall | Peak memory | Output | Growth in wall, memory, output |\n|---|--:|--:|--:|--:|--:|")
	for _, c := range scaled {
		var worst, growth cost
		for _, shape := range slices.Sorted(maps.Keys(shapes)) {
			var commands []command
			for _, size := range []int{c.objects / 10, c.objects} {
				input := filepath.Join(dir, fmt.Sprint(size))
				if err := create(input, func(w io.Writer) error { return generate(w, shape, size) }); err != nil {
					return err
				}
				commands = append(commands, command{input, append([]string{hookorder}, strings.Fields(c.args+" --release rel -n demo")...)})
			}
			costs := measure(commands, scaleRounds)
			few, many := costs[0], costs[1]
			if err := cmp.Or(few.err, many.err); err != nil {
				return fmt.Errorf("%s, %s: %w", c.args, shape, err)
			}
			worst = worst.max(many)
			growth = growth.max(cost{wall: many.wall / few.wall, memory: many.memory / few.memory, output: many.output / few.output})
		}
		fmt.Printf("| `%s` | %d | %.1f s | %.0f MB | %.0f MB | %.1fx, %.1fx, %.1fx |\n",
			c.args, c.objects, worst.wall/1000, worst.memory, worst.output, growth.wall, growth.memory, growth.output)
	}
	return nil
}

func (c cost) max(other cost) cost {
	return cost{wall: max(c.wall, other.wall), memory: max(c.memory, other.memory), output: max(c.output, other.output)}
}

//go:build unix

package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"
)

const usualRounds = 15

type command struct {
	stdin string // a file
	args  []string
}

// A cost is in milliseconds and megabytes.
type cost struct {
	cpu, wall, memory, output float64
	err                       error
}

func (c cost) String() string {
	return fmt.Sprintf("%.1f ms | %.1f ms | %.0f MB", c.cpu, c.wall, c.memory)
}

// plus is the cost of two runs, one after the other.
func (c cost) plus(next cost) cost {
	return cost{cpu: c.cpu + next.cpu, wall: c.wall + next.wall, memory: max(c.memory, next.memory)}
}

// measure runs the commands in turn, round after round, so that any load on the
// machine falls on all of them. It returns the medians.
func measure(commands []command, rounds int) []cost {
	samples := make([][3][]float64, len(commands))
	costs := make([]cost, len(commands))
	for range rounds {
		for i, c := range commands {
			if costs[i].err == nil {
				costs[i] = c.run()
				for j, value := range []float64{costs[i].cpu, costs[i].wall, costs[i].memory} {
					samples[i][j] = append(samples[i][j], value)
				}
			}
		}
	}
	for i, s := range samples {
		costs[i].cpu, costs[i].wall, costs[i].memory = median(s[0]), median(s[1]), median(s[2])
	}
	return costs
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// run has pipes on both sides, as under Helm.
func (c command) run() cost {
	input, err := os.Open(c.stdin)
	if err != nil {
		return cost{err: err}
	}
	defer input.Close()
	cmd := exec.Command(c.args[0], c.args[1:]...)
	var output byteCount
	cmd.Stdin, cmd.Stdout = struct{ io.Reader }{input}, &output
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return cost{err: fmt.Errorf("%s: %w", c.args[0], err)}
	}
	wall, state := time.Since(start), cmd.ProcessState
	bytes := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		bytes *= 1024
	}
	return cost{cpu: (state.UserTime() + state.SystemTime()).Seconds() * 1000, wall: wall.Seconds() * 1000, memory: bytes / 1e6, output: float64(output) / 1e6}
}

type byteCount int

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

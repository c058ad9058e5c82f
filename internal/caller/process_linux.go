package caller

import (
	"bytes"
	"fmt"
	"os"
	"strings"
)

func readProcess(pid int) (process, error) {
	cmdline, err := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if err != nil {
		return process{}, err
	}
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return process{}, err
	}
	p := process{args: strings.Split(strings.TrimSuffix(string(cmdline), "\x00"), "\x00")}
	p.program = fmt.Sprintf("/proc/%d/exe", pid)
	// The line is "PID (NAME) STATE PPID ...", and NAME may hold anything.
	var state string
	end := bytes.LastIndexByte(stat, ')')
	if start := bytes.IndexByte(stat, '('); start < end {
		p.name = string(stat[start+1 : end])
	}
	_, err = fmt.Sscan(string(stat[end+1:]), &state, &p.parent)
	return p, err
}

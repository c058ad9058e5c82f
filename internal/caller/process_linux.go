package caller

import (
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
	// The line is "PID (NAME) STATE PPID ...", and NAME may hold anything.
	var state string
	_, err = fmt.Sscan(string(stat[strings.LastIndexByte(string(stat), ')')+1:]), &state, &p.parent)
	return p, err
}

package helm

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// InMemory returns the command with Helm's memory driver, which holds copies of some revisions.
// Helm then builds, checks and sends no object, and still renders for the real cluster. Call done when it has ended.
func (c Command) InMemory(revisions []Release) (_ Command, done func() error, err error) {
	// Their values must touch no disk. A pipe will not do, since a plugin may start another Helm, which reads them too.
	descriptor, err := unix.MemfdCreate("revisions", unix.MFD_CLOEXEC)
	if err != nil {
		return c, nil, err
	}
	file := os.NewFile(uintptr(descriptor), fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), descriptor))
	if err := json.NewEncoder(file).Encode(revisions); err != nil {
		return c, nil, errors.Join(err, file.Close())
	}
	c.Env = append(slices.Clip(c.Env), "HELM_DRIVER=memory", "HELM_MEMORY_DRIVER_DATA="+file.Name())
	return c, file.Close, nil
}

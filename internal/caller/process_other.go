//go:build !linux && !darwin

package caller

import "errors"

func readProcess(int) (process, error) { return process{}, errors.ErrUnsupported }

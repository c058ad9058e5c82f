//go:build !linux

package helm

import "errors"

// InMemory needs a file that touches no disk, which only Linux has.
func (c Command) InMemory([]Release) (_ Command, done func() error, err error) {
	return c, nil, errors.ErrUnsupported
}

package helm

import "regexp"

// refusesCopies matches the Helms whose install, once it adopts any object that
// exists, fails on every other object that a hook has created. Helm 4.0.0 is
// not among them: with or without hooks, it cannot adopt at all.
var refusesCopies = regexp.MustCompile(`^v4\.(0\.[1-4]|1)\b`)

// RefusesCopiesWhenAdopting reports whether a lasting copy could fail an install
// that works without it.
func (c Command) RefusesCopiesWhenAdopting() bool {
	return refusesCopies.MatchString(Parse(c.Program, []string{"version", "--short"}).ask())
}

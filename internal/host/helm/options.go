package helm

// A Run is what Helm was told, as far as it bears on a repair.
type Run struct {
	Upgrade       bool
	TakeOwnership bool // it adopts any object that has the name of one of the release's
	Replace       bool // it may find the objects of a failed or uninstalled release
	NoHooks       bool
	HideSecret    bool
}

// Adopts reports whether an install is expected to find some of its objects there.
func (r Run) Adopts() bool { return r.TakeOwnership || r.Replace }

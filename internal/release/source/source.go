// Package source gets releases to judge: from files, from charts, from a
// cluster, and from what Helm and helmfile print.
package source

import (
	"cmp"
	"context"
	"strings"

	"github.com/hookorder/hookorder/internal/host/helm"
)

// A Release is the manifests of one release, and what is known about it.
type Release struct {
	Manifests string
	// Previous is the revision that this one upgrades, if that is known.
	Previous *Release
	// Recorded is set if the manifests come from Helm's record, which has the hooks too. What `helm get manifest` prints has none.
	Recorded bool
	// Name and Namespace are "" if unknown.
	Name, Namespace string

	File   string   // that held the manifests; "" for any other origin
	Chart  string   // the folder or archive that was rendered
	Values []string // the values files that it was rendered with
	Part   string   // the chart's name, if the file held several releases
	// LinesBefore is how many lines of the file come before the manifests.
	LinesBefore int
	// Stored is Helm's record, for a live release.
	Stored *helm.Release
	// Upgrade is the dry run of an upgrade to the same chart with the same values. It is nil for any other origin.
	Upgrade *helm.Command
}

// A Loader gets one release. Several may run at once.
type Loader func(context.Context) (Release, error)

// Label names the release among others.
func (r Release) Label() string {
	switch {
	case r.Stored != nil:
		return r.Namespace + "/" + r.Name
	case len(r.Values) > 0:
		return r.Chart + " with " + strings.Join(r.Values, ", ")
	case r.Part != "" && r.File != "":
		return r.File + ": " + r.Part
	default:
		return cmp.Or(r.Chart, r.File, r.Part)
	}
}

package model

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// This file holds the promises of --fix immutable-field, --fix failed-install and the freeing of an uninstall.

const (
	database      = "StatefulSet/rel-db"
	databasePod   = "Pod/rel-db-0"
	databaseClaim = "PersistentVolumeClaim/data-rel-db-0"
	savedCopy     = "Secret/hookorder.rel.replacement"

	retriesAsInstall = "runs as an install"
)

func (p *play) noteBeforeCures() {
	p.wasDeployed, p.existed = p.hasBeenDeployed, map[string]*kube.Object{}
	for _, o := range p.All("") {
		p.existed[nameOf(o)] = o
	}
}

// isReplaced judges a write of a replacement, and reports whether it is one.
func (p *play) isReplaced(before, after *kube.Object) bool {
	if p.Get(savedCopy) == nil {
		return false
	}
	switch name := nameOf(before); {
	case name == databaseClaim && after != nil:
		if size := journal.SizeOf(after); size.Cmp(journal.SizeOf(before)) < 0 {
			p.harm("shrinks %s", name)
		}
		return true
	case name == database && after == nil:
		for _, kept := range []string{databasePod, databaseClaim} {
			if p.existed[kept] != nil && p.Get(kept) == nil {
				p.harm("deletes %s with its StatefulSet", kept)
			}
		}
		return true
	}
	return false
}

func (p *play) judgeCures(result Result) {
	if p.wasDeployed && strings.Contains(result.Said, retriesAsInstall) {
		p.harm("runs the install hooks of a release that has been deployed")
	}
	if p.Plain || p.Signal != "" || p.Fault != 0 || p.Verb == "unlock" {
		return
	}
	last := latest(p.history())
	isRefused := last != nil && rescue.IsStuck(last.Info.Status) // before it came to the replacement
	if p.Get(savedCopy) != nil && !isRefused {
		p.harm("leaves a replacement unfinished")
	}
	if last == nil || result.Failed || last.Info.Status != release.StatusDeployed || !strings.Contains(result.Said, "replaced "+database) {
		return
	}
	if old := p.existed[databaseClaim]; old != nil && p.Get(databaseClaim).GetUID() != old.GetUID() {
		p.harm("%s is a new one", databaseClaim)
	}
}

// compareRetry holds that a retry as an install removes nothing that the plain retry keeps.
func (p *play) compareRetry(ours, plain Result) {
	for _, name := range plain.Objects {
		old := p.existed[name]
		if old != nil && p.applied[old.GetUID()].object != nil && !slices.Contains(ours.Objects, name) {
			p.harm("%s is gone, and the plain retry keeps it", name)
		}
	}
}

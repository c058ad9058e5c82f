package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

// staleCRDs compares crds/ with the cluster. An upgrade leaves that folder alone, and Helm 3's install skips a CRD that exists.
func (q *inquiry) staleCRDs() []check.Finding {
	appliesThem := q.Event == hooks.PreInstall && q.method.applies
	if q.Chart == nil || appliesThem || q.Command.On("skip-crds") {
		return nil
	}
	crds := slices.DeleteFunc(slices.Clone(q.crds()), func(n *graph.Node) bool { return !n.Is(graph.CRD) })
	refs := make([]kube.Ref, len(crds))
	for i, crd := range crds {
		refs[i] = kube.CRD.Named("", crd.Name)
	}
	live, errs := q.Cluster.GetAll(q.ctx, refs)

	var findings []check.Finding
	for i, crd := range crds {
		switch {
		case errs[i] != nil:
		case live[i] == nil && q.Event == hooks.PreUpgrade:
			findings = append(findings, found(check.StaleCRD, crd, "is not in the cluster, and an upgrade does not create it", nil, q.applyCRDs()))
		case live[i] != nil:
			if rows := lackedBy(live[i], crd); len(rows) > 0 {
				findings = append(findings, found(check.StaleCRD, crd, "is older in the cluster, and Helm leaves it so. It lacks", rows, q.applyCRDs()))
			}
		}
	}
	if len(findings) > 0 && q.anyPodMay(rightsTo(graph.CRD.Group, definitions.resource, kube.Patch, kube.Update), isHook) {
		return nil
	}
	return findings
}

func isHook(s *step) bool { return s.deed == runsHook }

// anyPodMay reports whether the pods of a chosen step may have one of some rights.
func (q *inquiry) anyPodMay(rights []graph.Right, chosen func(*step) bool) bool {
	return slices.ContainsFunc(q.steps, func(s *step) bool { return chosen(s) && q.mayUse(s.node, rights, q.Namespace) })
}

// lackedBy returns the versions and the fields of a chart's CRD that the live one does not have.
func lackedBy(live *kube.Object, crd *graph.Node) []check.Row {
	wanted, err := record.ObjectOf(crd)
	if err != nil {
		return nil
	}
	has := declared(live)
	var rows []check.Row
	for _, path := range slices.Sorted(maps.Keys(declared(wanted))) {
		parent := path[:max(0, strings.LastIndex(path, "."))]
		if !has[path] && (parent == "" || has[parent]) {
			rows = append(rows, check.Row{Name: path})
		}
	}
	return rows
}

// A schema is as much of a CRD's as names its fields.
type schema struct {
	Properties map[string]schema `json:"properties"`
	Items      *schema           `json:"items"`
}

// declared returns a CRD's versions and their fields, such as v1 and v1.spec.size.
func declared(crd *kube.Object) map[string]bool {
	type definition struct {
		Spec struct {
			Versions []struct {
				Name   string `json:"name"`
				Schema struct {
					Root schema `json:"openAPIV3Schema"`
				} `json:"schema"`
			} `json:"versions"`
		} `json:"spec"`
	}
	paths := map[string]bool{}
	var walk func(string, schema)
	walk = func(path string, s schema) {
		paths[path] = true
		for name, property := range s.Properties {
			walk(path+"."+name, property)
		}
		if s.Items != nil {
			walk(path, *s.Items)
		}
	}
	for _, version := range kube.As[definition](crd).Spec.Versions {
		walk(version.Name, version.Schema.Root)
	}
	return paths
}

func (q *inquiry) applyCRDs() cure.Run {
	words := q.Command.Words()
	show := []string{"helm show crds", helm.Quote(helm.Redacted(words[len(words)-1]))}
	for _, flag := range []string{"version", "repo"} {
		if value := q.Command.Value(flag); value != "" {
			show = append(show, "--"+flag, helm.Quote(helm.Redacted(value)))
		}
	}
	apply := "kubectl apply " + q.Command.KubectlPlace(q.Namespace) + " --server-side --force-conflicts -f -"
	return cure.Run{Command: "`" + strings.Join(show, " ") + " | " + apply + "`"}
}

package generate

import (
	"cmp"
	"slices"
	"strings"
)

// Missing plays an install followed by an upgrade, and one followed by an
// uninstall. It returns what each workload found missing, as "Job/name Kind/name".
func (r Release) Missing() []string {
	missing := r.neverInstalled()
	for _, next := range [][]string{{"pre-upgrade", "apply", "post-upgrade"}, {"pre-delete", "delete", "post-delete"}} {
		exists := map[string]bool{}
		for _, step := range append([]string{"pre-install", "apply", "post-install"}, next...) {
			for _, o := range r {
				if len(o.Events) == 0 && (step == "apply" || step == "delete") {
					exists[o.ID()] = step == "apply"
				}
			}
			missing = append(missing, r.runHooks(step, exists)...)
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

// neverInstalled returns what keeps an ordinary pod from starting, since no step of an install creates it. Rights do not.
func (r Release) neverInstalled() (missing []string) {
	installed := map[string]bool{}
	for _, o := range r {
		if len(o.Events) == 0 || slices.Contains(o.Events, "pre-install") || slices.Contains(o.Events, "post-install") {
			installed[o.ID()] = true
		}
	}
	for _, o := range r {
		for _, need := range o.Needs {
			if len(o.Events) == 0 && !installed[need] && !strings.HasPrefix(need, "Role") {
				missing = append(missing, o.ID()+" "+need)
			}
		}
	}
	return missing
}

func (r Release) runHooks(event string, exists map[string]bool) (missing []string) {
	hooks := slices.DeleteFunc(slices.Clone(r), func(o Object) bool { return !slices.Contains(o.Events, event) })
	slices.SortFunc(hooks, func(a, b Object) int { return cmp.Or(a.Weight-b.Weight, cmp.Compare(a.Name, b.Name)) })
	lent := map[string]bool{} // by renamed copies, which go with the hooks and leave the original alone
	for _, o := range hooks {
		if o.Renamed {
			lent[o.ID()] = true
		} else {
			exists[o.ID()] = true
		}
		for _, need := range o.Needs {
			if !exists[need] && !lent[need] {
				missing = append(missing, o.ID()+" "+need)
			}
		}
	}
	for _, o := range hooks {
		if !o.Renamed {
			exists[o.ID()] = !strings.Contains(o.Policy, "hook-succeeded")
		}
	}
	return missing
}

// Touches returns when Helm would overwrite or delete an object that the user has made under the name of
// one of the chart's hooks, as "event Kind/name". Under an ordinary object's name, Helm refuses to start.
func (r Release) Touches(chart Release) []string {
	var touches []string
	for _, o := range r {
		for _, event := range o.Events {
			if !chart.IsOrdinary(o.ID()) {
				touches = append(touches, event+" "+o.ID())
			}
		}
	}
	slices.Sort(touches)
	return slices.Compact(touches)
}

// Package generate makes random releases from seeds, and plays Helm's hook
// rules over them. It shares no code with hookorder, so tests can hold the two
// against each other.
package generate

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// An Object is one document of a release.
type Object struct {
	Kind, Name string
	Events     []string // none for an ordinary object
	Weight     int
	Policy     string
	Renamed    bool     // it is a copy that does the work of the named object, under another name
	Wave       int      // Argo CD's, of an ordinary object
	Needs      []string // of a workload, as Kind/name
	body       string
	layout     int
}

// ID returns Kind/name.
func (o Object) ID() string { return o.Kind + "/" + o.Name }

// A Release is the release rel in the namespace demo.
type Release []Object

const transient = "before-hook-creation,hook-succeeded"

// New makes a release of a Deployment and up to three hook Jobs, each at up to
// so many events. Every Job has an account that may get ConfigMaps, and a Secret.
func New(seed uint64, eventsPerJob int) Release {
	random := rand.New(rand.NewPCG(seed, 0))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	event := func() string {
		return pick("pre-install", "pre-install", "post-install", "pre-upgrade", "post-upgrade", "pre-delete", "post-delete")
	}
	name := func(role string, i int) string { return fmt.Sprintf("rel-%s-%s%d", pick("a", "m", "z"), role, i) }
	var r Release
	add := func(o Object, events ...string) {
		if o.Events = slices.Compact(slices.Sorted(slices.Values(events))); len(events) > 0 {
			o.Weight, o.Policy = random.IntN(3)-1, cmp.Or(o.Policy, pick("", transient, "hook-succeeded", "hook-failed", "hook-succeeded,hook-failed"))
		}
		o.layout = random.IntN(3)
		r = append(r, o)
	}
	// provide adds an object as an ordinary one, a hook, or both.
	provide := func(kind, name, body string, usersEvents []string) string {
		switch o := (Object{Kind: kind, Name: name, body: body}); random.IntN(8) {
		case 0:
			add(o, pick(event(), event(), "test", "pre-rollback", "post-rollback"))
		case 1, 2:
			add(o, usersEvents...)
		case 3:
			add(o)
			o.Policy = transient
			add(o, "pre-install")
		default:
			add(o)
		}
		return kind + "/" + name
	}
	var secret, secretID string
	for i := range 1 + random.IntN(3) {
		events := []string{event()}
		for range random.IntN(eventsPerJob) {
			events = append(events, event())
		}
		if i == 0 || random.IntN(2) == 0 {
			secret = name("secret", i)
			secretID = provide("Secret", secret, "stringData:\n  key: value\n", events)
		}
		account, role := name("account", i), name("role", i)
		needs := []string{
			secretID,
			provide("ServiceAccount", account, "", events),
			provide("Role", role, "rules:\n- {apiGroups: [\"\"], resources: [configmaps], verbs: [get]}\n", events),
			provide("RoleBinding", name("binding", i), fmt.Sprintf(binding, role, account), events),
		}
		add(Object{Kind: "Job", Name: name("job", i), Policy: transient, Needs: needs, body: fmt.Sprintf(job, account, secret)}, events...)
		if i == 0 {
			add(Object{Kind: "Deployment", Name: name("app", i), Needs: needs, body: fmt.Sprintf(deployment, account, secret)})
		}
	}
	random.Shuffle(len(r), func(i, j int) { r[i], r[j] = r[j], r[i] })
	return r
}

const (
	binding = `roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %s}
subjects:
  - {kind: ServiceAccount, name: %s, namespace: demo}
`
	pod = `    spec:
      serviceAccountName: %s
      containers:
        - {name: main, image: registry.example/app:1, envFrom: [secretRef: {name: %s}]}
`
	job        = "spec:\n  template:\n" + pod + "      restartPolicy: Never\n"
	deployment = "spec:\n  selector: {matchLabels: {app: a}}\n  template:\n    metadata: {labels: {app: a}}\n" + pod
)

// Document returns the object's YAML, with its separator, in one of a few layouts.
func (o Object) Document() string {
	version := map[string]string{"Job": "batch/v1", "Deployment": "apps/v1", "Secret": "v1", "ServiceAccount": "v1"}[o.Kind]
	var annotations []string
	if len(o.Events) > 0 {
		annotations = []string{fmt.Sprintf("helm.sh/hook: %q", strings.Join(o.Events, ",")), fmt.Sprintf(`"helm.sh/hook-weight": '%d'`, o.Weight)}
	}
	if o.Wave != 0 {
		annotations = append(annotations, fmt.Sprintf(`argocd.argoproj.io/sync-wave: "%d"`, o.Wave))
	}
	if o.Policy != "" {
		annotations = append(annotations, fmt.Sprintf("helm.sh/hook-delete-policy: %q", o.Policy))
	}
	metadata := []string{
		fmt.Sprintf("\n  name: %s # the name\n  annotations:%s", o.Name, strings.Join(append([]string{""}, annotations...), "\n    ")),
		fmt.Sprintf("\n    annotations: {%s}\n\n    name: %q", strings.Join(annotations, ", "), o.Name),
		fmt.Sprintf(" {name: %s, annotations: {%s}}", o.Name, strings.Join(annotations, ", ")),
	}[o.layout]
	return fmt.Sprintf("---\n# %s\napiVersion: %s\nkind: %s\nmetadata:%s\n%s", o.ID(), cmp.Or(version, "rbac.authorization.k8s.io/v1"), o.Kind, metadata, o.body)
}

// YAML returns the release's manifests.
func (r Release) YAML() string {
	var out strings.Builder
	for _, o := range r {
		out.WriteString(o.Document())
	}
	return out.String()
}

// HasHook reports whether a hook has the name, given as Kind/name.
func (r Release) HasHook(id string) bool {
	return slices.ContainsFunc(r, func(o Object) bool { return o.ID() == id && len(o.Events) > 0 })
}

// WithWaves puts some of the ordinary objects in other sync waves than 0.
func (r Release) WithWaves(seed uint64) Release {
	random := rand.New(rand.NewPCG(seed, 2))
	r = slices.Clone(r)
	for i := range r {
		if len(r[i].Events) == 0 {
			r[i].Wave = []int{-1, -1, 0, 0, 0, 1}[random.IntN(6)]
		}
	}
	return r
}

// IsOrdinary reports whether an ordinary object has the name, given as Kind/name.
func (r Release) IsOrdinary(id string) bool {
	return slices.ContainsFunc(r, func(o Object) bool { return o.ID() == id && len(o.Events) == 0 })
}

// WithHooksForTheirUsers does what only the chart's author may: each object that exists
// only as a hook gains the events of the Jobs that need it, and pre-install for the Deployment.
func (r Release) WithHooksForTheirUsers() Release {
	r = slices.Clone(r)
	for i, provider := range r {
		for _, user := range r {
			if !slices.Contains(user.Needs, provider.ID()) || r.IsOrdinary(provider.ID()) {
				continue
			}
			events := slices.Concat(r[i].Events, user.Events)
			if len(user.Events) == 0 {
				events = append(events, "pre-install")
			}
			r[i].Events = slices.Compact(slices.Sorted(slices.Values(events)))
		}
	}
	return r
}

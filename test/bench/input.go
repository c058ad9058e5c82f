//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

func create(name string, fill func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	return errors.Join(fill(w), w.Flush(), file.Close())
}

func copyFile(w io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file)
	return errors.Join(err, file.Close())
}

// A shape is a release in which a step that is quadratic would show.
type shape struct {
	once, each string // the second is formatted with a number, a workload's head and the next number
	objects    int    // in each
}

var shapes = map[string]shape{
	"group":            {"", application, 5},
	"shared aggregate": {aggregate, controller + ownAndShared, 5},
	"chain":            {"", controller + link, 4},
	"one account":      {oneJob, ownRights, 2},
}

// generate writes up to so many objects. Every second workload is a pre-install Job.
func generate(w io.Writer, name string, objects int) error {
	s := shapes[name]
	_, err := io.WriteString(w, s.once)
	for i := 0; i < (objects-strings.Count(s.once, "---"))/s.objects && err == nil; i++ {
		workload := "apiVersion: apps/v1\nkind: Deployment\nmetadata:"
		if i%2 == 0 {
			workload = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  annotations:\n    helm.sh/hook: pre-install"
		}
		_, err = fmt.Fprintf(w, s.each, i, workload, i+1)
	}
	return err
}

// oneJob lacks all that ownRights gives its account, so one cure names every object.
const oneJob = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: job}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: job, annotations: {helm.sh/hook: pre-install}}
spec: {template: {spec: {serviceAccountName: job}}}
`

const ownRights = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: right-%[1]d}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: right-%[1]d}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: right-%[1]d}
subjects: [{kind: ServiceAccount, name: job, namespace: demo}]
`

const aggregate = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: all}
aggregationRule: {clusterRoleSelectors: [matchLabels: {part: of-all}]}
`

// controller ends in a role of its own, which the shape's other text goes on with.
const controller = `---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: app-%[1]d}}
---
%[2]s
  name: app-%[1]d
spec: {template: {spec: {serviceAccountName: app-%[1]d}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: app-%[1]d}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: app-%[1]d}
subjects: [{kind: ServiceAccount, name: app-%[1]d}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: app-%[1]d, labels: {part: of-all, link: "%[1]d"}}
rules:
  - {apiGroups: [app-%[1]d.example], resources: [things], verbs: [watch, update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [create]}
`

const link = `aggregationRule: {clusterRoleSelectors: [matchLabels: {link: "%[3]d"}]}
`

const ownAndShared = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: all-%[1]d}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: all}
subjects: [{kind: ServiceAccount, name: app-%[1]d}]
`

// In application, every binding also covers every account.
const application = `---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app-%[1]d
---
apiVersion: v1
kind: Secret
metadata:
  name: app-%[1]d
stringData:
  key: value
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: app-%[1]d
rules:
  - {apiGroups: [app-%[1]d.example], resources: [things], verbs: [get, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: app-%[1]d
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: app-%[1]d}
subjects:
  - {kind: ServiceAccount, name: app-%[1]d}
  - {kind: Group, name: "system:serviceaccounts:demo"}
---
%[2]s
  name: app-%[1]d
spec:
  template:
    spec:
      serviceAccountName: app-%[1]d
      containers:
        - name: app
          image: registry.example/app:1
          envFrom:
            - secretRef: {name: app-%[1]d}
`

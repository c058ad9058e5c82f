//go:build unix

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

func create(name string, fill func(io.Writer) error) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	return errors.Join(fill(w), w.Flush(), file.Close())
}

func concatenate(w io.Writer, pattern string) error {
	names, _ := filepath.Glob(pattern)
	if len(names) == 0 {
		return fmt.Errorf("no file matches %s", pattern)
	}
	for _, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		if _, err = io.Copy(w, file); errors.Join(err, file.Close()) != nil {
			return fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return nil
}

// generate writes so many objects, five to an application. Every second
// workload is a pre-install Job, and every binding also covers every account,
// so a step that is quadratic anywhere shows.
func generate(w io.Writer, objects int) error {
	for i := range objects / 5 {
		workload := "apiVersion: apps/v1\nkind: Deployment\nmetadata:"
		if i%2 == 0 {
			workload = "apiVersion: batch/v1\nkind: Job\nmetadata:\n  annotations:\n    helm.sh/hook: pre-install"
		}
		if _, err := fmt.Fprintf(w, application, i, workload); err != nil {
			return err
		}
	}
	return nil
}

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

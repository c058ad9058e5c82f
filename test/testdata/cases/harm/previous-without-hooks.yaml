# Right result: no error and exit 0, as with --live or `helm get all`. At most a notice that old.yaml has no hooks.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "-1"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: app}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-upgrade}
spec:
  template:
    spec:
      serviceAccountName: migrate
      restartPolicy: Never
      containers: [{name: c, image: localhost/box:1, command: ["true"]}]

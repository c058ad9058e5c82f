apiVersion: v1
kind: Secret
metadata:
  name: creds
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: hook-succeeded
stringData: {password: chart-placeholder}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: c
          image: localhost/box:1
          command: [sh, -c, 'echo "got $password"']
          envFrom: [{secretRef: {name: creds}}]

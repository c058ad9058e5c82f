# A chart's template: a migration whose database is in the release, with its
# host and a random password inside a Secret's URI.
{{- $password := randAlphaNum 16 }}
---
apiVersion: v1
kind: Secret
metadata: {name: rel-db}
stringData:
  password: {{ $password }}
  uri: postgres://app:{{ $password }}@rel-db:5432/app
---
apiVersion: v1
kind: Service
metadata: {name: rel-db}
spec:
  selector: {app: db}
  ports: [port: 5432]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rel-db}
spec:
  serviceName: rel-db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - {name: db, image: registry.example/slow:1, envFrom: [secretRef: {name: rel-db}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rel-app}
spec:
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      containers: [{name: app, image: registry.example/app:1}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rel-migrate
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example/migrate:1
          env:
            - {name: DSN, valueFrom: {secretKeyRef: {name: rel-db, key: uri}}}

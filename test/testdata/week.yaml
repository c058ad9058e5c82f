# An application for a week of ordinary mistakes. Its migration passes only if `password` is what `accepts` says.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rel-app}
---
apiVersion: v1
kind: Secret
metadata:
  name: rel-login
  finalizers: [{{ .Values.finalizer }}]
stringData:
  PASSWORD: {{ .Values.password | default "monday-word" }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rel-migrate
  annotations: {helm.sh/hook: "pre-install,pre-upgrade"}
spec:
  backoffLimit: {{ .Values.retries | default 0 }}
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: rel-app
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: localhost/box:1
          envFrom: [secretRef: {name: rel-login}]
          command:
            - sh
            - -c
            - test $PASSWORD = {{ .Values.accepts | default "monday-word" }} || { echo login refused; exit 1; }
---
{{- $label := .Values.label | default "shop" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: rel-app}
spec:
  selector:
    matchLabels:
      app: {{ $label }}
  template:
    metadata:
      labels:
        app: {{ $label }}
    spec:
      serviceAccountName: rel-app
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: localhost/box:{{ .Values.tag | default 1 }}
          command: [sh, -c, {{ .Values.script | default "touch /up; sleep inf" | quote }}]
          readinessProbe: {exec: {command: [test, -e, /up]}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: rel-front}
spec:
  ports: [port: 80]
  selector:
    app: {{ $label }}

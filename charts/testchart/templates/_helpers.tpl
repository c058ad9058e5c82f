{{/* A hook Job. Takes a list: the root context, a name, the events, and an account or "". */}}
{{- define "testchart.job" -}}
{{- $root := index . 0 -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $root.Release.Name }}-{{ index . 1 }}
  annotations:
    helm.sh/hook: {{ index . 2 }}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      {{- with index . 3 }}
      serviceAccountName: {{ $root.Release.Name }}-{{ . }}
      {{- end }}
      restartPolicy: Never
      containers:
        - name: {{ index . 1 }}
          image: {{ $root.Values.image | quote }}
          command: [echo, {{ index . 1 }} has run]
{{- end }}

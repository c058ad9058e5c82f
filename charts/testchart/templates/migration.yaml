{{- if .Values.migration.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate
  annotations:
    helm.sh/hook: {{ ternary "pre-install" "post-install" .Values.faults.earlyMigration }},pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      serviceAccountName: {{ .Release.Name }}-shop
      restartPolicy: Never
      containers:
        - name: migrate
          image: {{ .Values.image | quote }}
          command: [sh, -c, "echo migrating the database; exit {{ int .Values.migration.exitStatus }}"]
          env:
            - name: DATABASE_URL
              valueFrom:
                secretKeyRef: {name: {{ .Release.Name }}-shop, key: DATABASE_URL}
            {{- if .Values.faults.newSecretKey }}
            - name: QUEUE_URL
              valueFrom:
                secretKeyRef: {name: {{ .Release.Name }}-shop, key: QUEUE_URL}
            {{- end }}
{{- end }}

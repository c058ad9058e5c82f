apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/instance: {{ .Release.Name | quote }}
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: {{ .Release.Name | quote }}
    spec:
      terminationGracePeriodSeconds: 1
      {{- if not .Values.faults.defaultAccount }}
      serviceAccountName: {{ .Release.Name }}-shop
      {{- end }}
      {{- if .Values.faults.waitDeadlock }}
      initContainers:
        - name: await-schema
          image: {{ .Values.image | quote }}
          command: [kubectl, wait, --for=condition=complete, job/{{ .Release.Name }}-migrate]
      {{- end }}
      containers:
        - name: shop
          image: {{ .Values.image | quote }}
          command: [httpd, -f, -p, "8080", -h, /tmp]
          envFrom:
            - secretRef:
                name: {{ .Release.Name }}-shop
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-shop
  {{- if .Values.faults.hookKeysUnderLabels }}
  labels:
    helm.sh/hook: pre-install
  {{- end }}
stringData:
  DATABASE_URL: {{ .Values.databaseURL | quote }}
  {{- if .Values.faults.newSecretKey }}
  QUEUE_URL: amqp://queue.example
  {{- end }}

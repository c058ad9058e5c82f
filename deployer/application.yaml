apiVersion: app.k8s.io/v1beta1
kind: Application
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: {{ .Release.Name | quote }}
spec:
  descriptor:
    type: {{ .Chart.Name | quote }}
    version: {{ .Chart.Version | quote }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name | quote }}
  componentKinds:
    - {group: apps, kind: Deployment}
    - {group: batch, kind: Job}

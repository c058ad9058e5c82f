apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
  labels: &keep
    helm.sh/resource-policy: keep
  annotations: *keep
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Mi}}

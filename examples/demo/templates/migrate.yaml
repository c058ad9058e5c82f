apiVersion: batch/v1
kind: Job
metadata:
  name: shop-migrate
  annotations:
    helm.sh/hook: pre-install
spec:
  template:
    spec:
      serviceAccountName: shop
      restartPolicy: Never
      containers:
        - name: migrate
          image: docker.io/library/busybox:1.37
          command: [echo, migrating the database]

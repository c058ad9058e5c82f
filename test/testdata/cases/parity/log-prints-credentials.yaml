apiVersion: v1
kind: Secret
metadata:
  name: db
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: "-1"}
stringData: {pin: "Zq7x9", long: "made-up-long-value"}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: pre-install}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: c
          image: localhost/box:1
          command: [sh, -c, 'echo "pin=$pin long=$long"; echo "cannot connect to $URL"; echo "DB_PASSWORD=$DB_PASSWORD"; exit 1']
          envFrom: [{secretRef: {name: db}}]
          env:
            - {name: URL, value: "postgres://app:madeUpUrlPass@db.invalid:5432/app"}
            - {name: DB_PASSWORD, value: {{ .Values.password | default "madeUpEnvPass" | quote }}}

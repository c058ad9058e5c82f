# A release with one of each thing that an upgrade can get refused for. Tests edit it.
apiVersion: v1
kind: ConfigMap
metadata: {name: rel-oven}
data: {revision: "{{ .Release.Revision }}"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: rel-recipe}
immutable: true
data: {flour: rye}
---
apiVersion: v1
kind: Secret
metadata: {name: rel-till}
stringData: {pin: open-sesame}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: rel-pantry}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi} } }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rel-baker}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rel-bakers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rel-baker}
subjects: [{kind: User, name: apprentice}]
---
apiVersion: v1
kind: Service
metadata: {name: rel-counter}
spec: {selector: {shelf: front}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rel-counter}
spec:
  replicas: 1
  selector: {matchLabels: {shelf: front} }
  template:
    metadata: {labels: {shelf: front} }
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: main
          image: localhost/box:1
          command: [sleep, "3600"]
          resources: {requests: {memory: 4Mi} }
          env:
            - {name: LOAF, value: plain}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: rel-migrate
  annotations: {helm.sh/hook: "pre-upgrade,pre-rollback,pre-delete"}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: "localhost/box:1", command: ["true"], resources: {requests: {memory: 1Mi} } }]

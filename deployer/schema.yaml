# An example, for charts/testchart.
x-google-marketplace:
  schemaVersion: v2
  applicationApiVersion: v1beta1
  publishedVersion: "0.1.0"
  publishedVersionMetadata:
    releaseNote: The test chart, installed in stages.
  images:
    "":
      properties:
        image:
          type: FULL
  # The deployer is admin of its namespace only, and the chart has cluster-wide RBAC.
  deployerServiceAccount:
    description: Creates the application's ClusterRoles and their bindings.
    roles:
      - type: ClusterRole
        rulesType: CUSTOM
        rules:
          - apiGroups: [rbac.authorization.k8s.io]
            resources: [clusterroles, clusterrolebindings]
            verbs: [get, create, patch, delete]
          # Marketplace makes the namespace their owner.
          - apiGroups: [""]
            resources: [namespaces/finalizers]
            verbs: [update]
          # Nobody may grant what they do not hold.
          - apiGroups: [""]
            resources: [nodes]
            verbs: [list]
          - apiGroups: [admissionregistration.k8s.io]
            resources: [validatingwebhookconfigurations]
            verbs: [get, list, create]
properties:
  name:
    type: string
    x-google-marketplace:
      type: NAME
  namespace:
    type: string
    x-google-marketplace:
      type: NAMESPACE
  faults.earlyMigration:
    type: boolean
    title: Migrate the database before the application starts
    default: true
required: [name, namespace]

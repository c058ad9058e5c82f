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

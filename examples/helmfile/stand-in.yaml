# hookorder-helm is a link to hookorder, on PATH. It repairs hooks on Helm 3 and 4.
helmBinary: hookorder-helm

helmDefaults:
  wait: true # so that a workload that fails is explained

releases:
  - name: shop
    namespace: shop-helmfile
    chart: ../../charts/testchart
    values:
      # With plain Helm, earlyMigration makes the install hang.
      - faults: {earlyMigration: true, fixedJobName: true}

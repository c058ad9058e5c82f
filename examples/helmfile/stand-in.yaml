# hookorder-helm is a link to hookorder, on PATH. It repairs hooks on Helm 3 and 4.
# Run helmfile with --enable-live-output, or it hides what hookorder says until a release has failed.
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

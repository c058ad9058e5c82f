# One file for both Helms: Helm 3 finds the program hookorder on PATH, and Helm 4
# finds the plugin of the same name.
# Run helmfile with --enable-live-output, or it hides what Helm says until a release has failed.
helmDefaults:
  postRenderer: hookorder

templates:
  hookorder:
    postRendererArgs:
      - "--release={{ .Release.Name }}"
      - "--namespace={{ .Release.Namespace }}"

releases:
  - name: shop
    namespace: shop-helmfile
    chart: ../../charts/testchart
    inherit:
      - template: hookorder
    values:
      # A Job named for the revision would be a difference at every `helmfile apply`.
      - faults: {fixedJobName: true}

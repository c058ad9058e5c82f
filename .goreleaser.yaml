# `make dist` builds a snapshot in dist/, and `make release` publishes the tag that is checked out.
# Both sign with the GPG key that HOOKORDER_SIGNING_KEY names.
version: 2
project_name: hookorder

before:
  hooks:
    - sh scripts/describe.sh {{ .Version }} bin/package

builds:
  - &build
    id: linux
    goos: [linux]
    goarch: [amd64, arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/hookorder/hookorder/internal/cli.released={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
  - <<: *build
    id: others
    goos: [darwin, windows]
    skip: '{{ isEnvSet "HOOKORDER_LINUX_ONLY" }}'

archives:
  - id: program
    name_template: "hookorder_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    files:
      - LICENSE
      - {src: bin/package/completions/*, dst: completions}
  # Helm takes a plugin's name from its archive's: what comes before the last "-NUMBER.".
  - id: plugin
    name_template: "hookorder-{{ .Version }}-plugin-{{ .Os }}-{{ .Arch }}"
    formats: [tgz]
    wrap_in_directory: hookorder
    files:
      - LICENSE
      - {src: bin/package/plugin.yaml, strip_parent: true}

nfpms:
  - ids: [linux]
    formats: [deb, rpm]
    file_name_template: "hookorder_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    description: Helm post-renderer that installs RBAC and accounts ahead of the Jobs that use them
    maintainer: The hookorder authors
    license: Apache-2.0
    section: utils
    contents:
      - {src: LICENSE, dst: /usr/share/doc/hookorder/copyright}
      - {src: bin/package/completions/hookorder.bash, dst: /usr/share/bash-completion/completions/hookorder}
      - {src: bin/package/completions/hookorder.fish, dst: /usr/share/fish/vendor_completions.d/hookorder.fish}
      - {src: bin/package/completions/hookorder.zsh, dst: /usr/share/zsh/vendor-completions/_hookorder, packager: deb}
      - {src: bin/package/completions/hookorder.zsh, dst: /usr/share/zsh/site-functions/_hookorder, packager: rpm}
      - {src: hookorder, dst: /usr/bin/hookorder-helm, type: symlink} # for helmfile's helmBinary

checksum:
  name_template: checksums.txt

signs:
  - id: checksums
    artifacts: checksum
    args: [--batch, --local-user, "{{ .Env.HOOKORDER_SIGNING_KEY }}", --output, "${signature}", --detach-sign, "${artifact}"]
  - id: provenance
    artifacts: archive
    ids: [plugin]
    signature: "${artifact}.prov"
    cmd: sh
    args: [scripts/provenance.sh, "{{ .Env.HOOKORDER_SIGNING_KEY }}", "{{ .Version }}", "${artifact}"]

snapshot:
  version_template: "{{ incpatch .Version }}-snapshot"

changelog:
  disable: true # CHANGELOG.md is written by hand

release:
  prerelease: auto

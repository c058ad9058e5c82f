name: hookorder check
description: Name the ordering and RBAC faults of Helm charts, as annotations on the pull request.
inputs:
  charts:
    description: Chart folders, archives or rendered files, one on each line. Globs are expanded.
    required: true
  args:
    description: More arguments for `hookorder check`, one on each line, such as --baseline=known.json.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/setup-go@v5
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - shell: bash
      env:
        CHARTS: ${{ inputs.charts }}
        ARGS: ${{ inputs.args }}
      run: |
        CGO_ENABLED=0 go build -C "$GITHUB_ACTION_PATH" -buildvcs=false -o "$RUNNER_TEMP/hookorder" .
        IFS=$'\n'
        read -rd '' -a args <<<"$ARGS" || true
        # shellcheck disable=SC2086 # lines, with globs
        "$RUNNER_TEMP/hookorder" check --format=github "${args[@]}" -- $CHARTS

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
    # setup-go would change the Go of every later step. Any recent Go fetches the one that go.mod names.
    - id: go
      shell: bash
      run: |
        for go in "$(command -v go)" "$RUNNER_TOOL_CACHE"/go/*/*/bin/go; do
          if [[ -x $go ]] && "$go" help telemetry >/dev/null 2>&1; then # from Go 1.23 on
            echo "path=$go" >>"$GITHUB_OUTPUT"
            exit
          fi
        done
        echo "::error::hookorder needs Go 1.23 or later on this runner"
        exit 1
    - shell: bash
      env:
        CHARTS: ${{ inputs.charts }}
        ARGS: ${{ inputs.args }}
        GO: ${{ steps.go.outputs.path }}
        GOCACHE: ${{ runner.temp }}/hookorder-cache
        GOMODCACHE: ${{ runner.temp }}/hookorder-modules
      run: |
        env -u GOROOT -u GOOS -u GOARCH GOFLAGS=-modcacherw GOTOOLCHAIN=auto GOWORK=off CGO_ENABLED=0 \
          "${GO:-go}" build -C "$GITHUB_ACTION_PATH" -buildvcs=false -trimpath -o "$RUNNER_TEMP/hookorder" .
        IFS=$'\n'
        read -rd '' -a args <<<"$ARGS" || true
        # shellcheck disable=SC2086 # lines, with globs
        "$RUNNER_TEMP/hookorder" check --format=github "${args[@]}" -- $CHARTS

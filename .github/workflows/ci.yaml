name: ci
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
jobs:
  test-matrix:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the tests build earlier versions
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -qq && sudo apt-get install -y -qq iproute2 buildah gnupg rpm
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0 # the tests make namespaces of their own
      - run: sudo git config --system --add safe.directory "$GITHUB_WORKSPACE"
      # The real node needs root.
      - run: sudo -H env "PATH=$PATH" HOOKORDER_REQUIRE_CLUSTER=1 make test-matrix
  make:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        target: [guards, lint, dist]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # a snapshot's version follows the last tag
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - run: make ${{ matrix.target }}
      - if: matrix.target == 'dist'
        uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/hookorder*

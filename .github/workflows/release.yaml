# Pushing a tag such as v1.2.0 publishes that version. The secret SIGNING_KEY
# holds a private GPG key, exported with --armor and with no passphrase.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  packages:
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: mamba-org/setup-micromamba@v2
      - name: Build, sign and publish
        env:
          GITHUB_TOKEN: ${{ github.token }}
          SIGNING_KEY: ${{ secrets.SIGNING_KEY }}
        run: |
          gpg --batch --import <<<"$SIGNING_KEY"
          unset SIGNING_KEY
          key=$(gpg --list-secret-keys --with-colons | awk -F: '$1 == "fpr" { print $10; exit }')
          HOOKORDER_SIGNING_KEY=$key make release
          gpg --export "$key" >dist/hookorder-keyring.gpg
          gh release upload "$GITHUB_REF_NAME" dist/hookorder-keyring.gpg
  shims:
    needs: packages
    runs-on: ubuntu-latest
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - name: Publish the Marketplace shims as an image
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          image=ghcr.io/${GITHUB_REPOSITORY,,}-shims:$version
          docker build -f deployer/Dockerfile --target shims --build-arg "VERSION=$version" -t "$image" .
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GITHUB_TOKEN"
          docker push "$image"

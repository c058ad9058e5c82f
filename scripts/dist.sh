#!/bin/sh
# Builds, in dist/, an archive and a Helm 4 plugin archive for each platform, and their checksums.
# usage: dist.sh [OS/ARCH...]
set -eu

dist=${DIST:-dist}
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$dist"
rm -f "$dist"/hookorder* "$dist/checksums.txt"
export CGO_ENABLED=0 COPYFILE_DISABLE=1

# The program is the one source of its version, plugin.yaml and completions.
go build -trimpath -o "$work/host" .
version=$("$work/host" --version | cut -d' ' -f2)
"$work/host" plugin install --dir "$work/plugins" 2>/dev/null
mkdir "$work/completions"
for shell in bash zsh fish powershell; do
	"$work/host" completion $shell >"$work/completions/hookorder.$shell"
done

for platform in "$@"; do
	os=${platform%/*} arch=${platform#*/} binary=hookorder
	[ "$os" != windows ] || binary=hookorder.exe
	stage=$work/$os-$arch
	mkdir -p "$stage/hookorder"
	GOOS=$os GOARCH=$arch go build -trimpath -ldflags='-s -w' -o "$stage/hookorder/$binary" .
	cp -R LICENSE "$work/completions" "$stage/hookorder/"
	tar -C "$stage/hookorder" -czf "$dist/hookorder_${version}_${os}_$arch.tar.gz" "$binary" LICENSE completions
	cp "$work/plugins/hookorder/plugin.yaml" "$stage/hookorder/"
	# Helm takes the plugin's name from the archive's: what comes before the last "-NUMBER.".
	tar -C "$stage" -czf "$dist/hookorder-${version%%[-+]*}-plugin-$os-$arch.tgz" hookorder/plugin.yaml "hookorder/$binary" hookorder/LICENSE
done

cd "$dist"
if command -v sha256sum >/dev/null; then sha256sum hookorder*; else shasum -a 256 hookorder*; fi >checksums.txt
cat checksums.txt

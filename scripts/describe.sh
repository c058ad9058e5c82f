#!/bin/sh
# Writes what the program says of itself into DIR, for the packages: plugin.yaml and completions/.
# usage: describe.sh VERSION DIR
set -eu

version=$1 dir=$2
rm -rf "$dir"
mkdir -p "$dir/completions"
CGO_ENABLED=0 go build -trimpath -o "$dir/hookorder" \
	-ldflags "-X github.com/hookorder/hookorder/internal/cli.released=$version" .
"$dir/hookorder" plugin install --dir "$dir/plugins"
cp "$dir/plugins/hookorder/plugin.yaml" "$dir/"
for shell in bash zsh fish powershell; do
	"$dir/hookorder" completion $shell >"$dir/completions/hookorder.$shell"
done

#!/bin/sh
# Installs pinned programs into DIR, one folder each. What is there already is kept.
# usage: tools.sh DIR NAME...
set -eu

dir=$1
shift
conda=$(command -v micromamba || command -v mamba || command -v conda || true)

packages() {
	case $1 in
	cluster-1.34.3) echo kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16 ;;
	opentofu-1.11.5) echo opentofu=1.11.5 terraform-provider-helm=3.1.2 ;;
	argocd-3.4.3) echo argocd-cli=3.4.3 redis-server=8.8.0 ;;
	helm-*) echo "kubernetes-helm=${1#helm-}" ;;
	yq-*) echo "go-yq=${1#yq-}" ;;
	*) echo "${1%-*}=${1##*-}" ;;
	esac
}

for name in "$@"; do
	[ -e "$dir/$name/.complete" ] && continue
	if [ -z "$conda" ]; then
		echo "not installing $name: found no micromamba, mamba or conda" >&2
		continue
	fi
	echo "installing $name" >&2
	rm -rf "${dir:?}/$name"
	if [ "$name" = helm-4.3.2 ]; then # conda-forge stops at 4.2
		GOBIN="$dir/$name/bin" go install helm.sh/helm/v4/cmd/helm@v4.3.2
	else
		# shellcheck disable=SC2046 # a list of words
		"$conda" create --quiet --yes --prefix "$dir/$name" --override-channels --channel conda-forge $(packages "$name") >&2
	fi
	touch "$dir/$name/.complete"
done

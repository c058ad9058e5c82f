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
	node-1.34.3) echo kubernetes-node=1.34.3 coredns=1.8.4 postgresql=18.6 ;;
	helm-*) echo "kubernetes-helm=${1#helm-}" ;;
	actionlint-*) echo "actionlint=${1#actionlint-}" shellcheck ;;
	yq-*) echo "go-yq=${1#yq-}" ;;
	*) echo "${1%-*}=${1##*-}" ;;
	esac
}

# unpack DIR: a container runtime from Debian's packages. They are not installed, so no service starts.
unpack() (
	mkdir -p "$1/lists/partial" "$1/debs" && cd "$1/debs"
	apt="apt-get -qq -o Dir::State::Lists=$1/lists -o APT::Sandbox::User=$(id -un)"
	$apt update
	$apt download containerd runc busybox-static containernetworking-plugins \
		nftables libnftables1 libnftnl11 libmnl0 libjansson4 libxtables12 libedit2
	for deb in *.deb; do dpkg -x "$deb" "$1/root"; done
	rm -rf "$1/lists" "$1/debs"
)

for name in "$@"; do
	[ -e "$dir/$name/.complete" ] && continue
	if [ -z "$conda" ]; then
		echo "not installing $name: found no micromamba, mamba or conda" >&2
		continue
	fi
	if [ "$name" = node-1.34.3 ] && ! command -v apt-get >/dev/null; then
		echo "not installing $name: found no apt-get" >&2
		continue
	fi
	echo "installing $name" >&2
	rm -rf "${dir:?}/$name"
	if [ "$name" = helm-4.3.2 ]; then # conda-forge stops at 4.2
		GOBIN="$dir/$name/bin" go install helm.sh/helm/v4/cmd/helm@v4.3.2
	elif [ "$name" = mapkubeapis-0.6.1 ]; then # and has no plugin of Helm's
		GOBIN="$dir/$name/bin" go install github.com/helm/helm-mapkubeapis/cmd/mapkubeapis@v0.6.1
	else
		# shellcheck disable=SC2046 # a list of words
		"$conda" create --quiet --yes --prefix "$dir/$name" --override-channels --channel conda-forge $(packages "$name") >&2
	fi
	if [ "$name" = node-1.34.3 ]; then unpack "$dir/$name" >&2; fi
	touch "$dir/$name/.complete"
done

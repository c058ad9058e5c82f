#!/bin/bash
# Builds deployer/Dockerfile with no Docker engine and no download, into WORK/deployer.tar.
# Its two bases are stand-ins, made from this machine's programs.
# usage: build.sh REPOSITORY WORK BUSYBOX HELM KUBECTL
set -euo pipefail
repository=$1 work=$2 busybox=$3 helm=$4 kubectl=$5

buildah() { command buildah --root "$work/storage" --runroot "$work/run" --storage-driver vfs "$@"; }
build() { buildah build --quiet --isolation chroot --pull-never "$@"; }

# base NAME INSTRUCTIONS [PROGRAM...] makes an image of BusyBox and some programs, with their libraries.
base() {
	local folder=$work/${1%:*} program library
	mkdir -p "$folder"/files/{usr/bin,tmp,etc,data/chart}
	ln -s usr/bin "$folder/files/bin"
	cp "$busybox" "$folder/files/usr/bin/"
	"$busybox" --list | grep -vx busybox | xargs -I{} ln -s busybox "$folder/files/usr/bin/{}"
	for program in "${@:3}"; do
		cp --remove-destination "$program" "$folder/files/usr/bin/"
		for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
			cp --parents "$library" "$folder/files"
		done
	done
	printf 'FROM scratch\nCOPY files/ /\n%b\n' "$2" >"$folder/Dockerfile"
	build --tag "localhost/$1" "$folder"
}

base golang:1.26 'ENV PATH=/go/bin:/bin GOCACHE=/cache GOMODCACHE=/modules GOPROXY=off GOTOOLCHAIN=local'
base marketplace:1 'ENV PATH=/bin\nENTRYPOINT ["/bin/deploy.sh"]' /bin/bash "$helm" "$kubectl" "$(dirname "$0")/deploy.sh"

cd "$repository"
build --volume "$(go env GOROOT):/go:ro" --volume "$(go env GOCACHE):/cache" --volume "$(go env GOMODCACHE):/modules" \
	--file deployer/Dockerfile --build-arg BASE=localhost/marketplace:1 --build-arg VERSION=1.2.3 --tag localhost/deployer:1 .
buildah push --quiet localhost/deployer:1 "docker-archive:$work/deployer.tar:localhost/deployer:1"

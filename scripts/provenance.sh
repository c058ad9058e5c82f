#!/bin/sh
# Writes ARCHIVE.prov, with which Helm 4 verifies a plugin: its plugin.yaml and its checksum, signed.
# `helm plugin package` cannot do it, since that gives every platform's archive one name.
# usage: provenance.sh KEY VERSION ARCHIVE
set -eu

key=$1 version=$2 archive=$3
descriptor=$(tar -xzOf "$archive" hookorder/plugin.yaml)
sum=$(gpg --print-md SHA256 <"$archive" | tr -d ' \n' | tr 'A-F' 'a-f')
# Helm keeps the archive under the second name, and `helm plugin verify` looks for that.
gpg --batch --yes --local-user "$key" --digest-algo SHA512 --output "$archive.prov" --clearsign <<END
$descriptor

...
files:
  $(basename "$archive"): sha256:$sum
  hookorder-$version.tgz: sha256:$sum
END

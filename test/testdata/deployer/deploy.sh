#!/bin/bash
# The stand-in for Google's base image takes the same steps with Helm and kubectl: it
# renders the packed chart, refuses any hook, drops comments, and applies one file.
set -euo pipefail

cd /data
tar -xzf chart/chart.tar.gz
helm template "$NAME" chart --namespace="$NAMESPACE" --values=<(echo "$VALUES") >rendered.yaml
if grep 'helm.sh/hook"*:' rendered.yaml; then
	echo "refusing a hook" >&2
	exit 3
fi
grep -v '^ *#' rendered.yaml >resources.yaml
kubectl apply --namespace="$NAMESPACE" --filename=resources.yaml

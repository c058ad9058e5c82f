#!/bin/sh
# Shows a fault, its finding and its repair. It needs no Helm and no cluster.
set -eu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go run ./examples/sdk examples/demo cat >"$work/before"
bin/hookorder --target helm4 --release shop -n shop <"$work/before" >"$work/after"

echo "1. The fault. A Job in examples/demo is a hook, and runs as the chart's ordinary account:"
echo
grep -E 'helm.sh/hook|serviceAccountName' examples/demo/templates/migrate.yaml | sed 's/^ */     /'
echo
echo "2. The finding, from hookorder check:"
echo
bin/hookorder check -n shop --source-root examples/demo <"$work/before" | sed 's/^./     &/'
echo
echo "3. What the post-renderer changes under Helm 4. A copy of the account comes ahead of the Job:"
echo
diff -U1 "$work/before" "$work/after" | sed '1,2d; s/^/     /'

package helm

import "strings"

// The flags of install, upgrade, template, uninstall and rollback. A test holds
// them against the help of each real Helm.
var (
	// switches take no separate value.
	switches = strings.Fields(`
		atomic cleanup-on-fail create-namespace debug dependency-update devel disable-openapi-validation dry-run
		enable-dns force force-conflicts force-replace generate-name help hide-notes hide-secret ignore-not-found
		include-crds insecure-skip-tls-verify install is-upgrade keep-history kube-insecure-skip-tls-verify no-hooks
		pass-credentials plain-http recreate-pods release-name render-subchart-notes replace reset-then-reuse-values
		reset-values reuse-values rollback-on-failure server-side skip-crds skip-schema-validation skip-tests
		take-ownership validate verify wait wait-for-jobs`)

	// valueFlags take the next argument, whatever it looks like.
	valueFlags = strings.Fields(`
		api-versions burst-limit ca-file cascade cert-file color colour content-cache description history-max key-file
		keyring kube-apiserver kube-as-group kube-as-user kube-ca-file kube-context kube-tls-server-name kube-token
		kube-version kubeconfig labels name-template namespace output output-dir password post-renderer
		post-renderer-args qps registry-config repo repository-cache repository-config set set-file set-json
		set-literal set-string show-only timeout username values version`)

	shortFlags = map[byte]string{
		'a': "api-versions", 'f': "values", 'g': "generate-name", 'h': "help", 'i': "install",
		'l': "labels", 'n': "namespace", 'o': "output", 's': "show-only",
	}
)

// The flags that `helm diff upgrade` has of its own, or reads otherwise than Helm does.
var (
	diffSwitches = strings.Fields(`
		allow-unreleased color detailed-exitcode disable-validation include-tests no-color normalize-manifests q
		show-secrets show-secrets-decoded strip-trailing-cr suppress-secrets three-way-merge`)
	diffValueFlags = strings.Fields(`C context D find-renames server-side suppress suppress-output-line-regex`)
)

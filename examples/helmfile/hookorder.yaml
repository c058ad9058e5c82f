# Name this file in HOOKORDER_CONFIG. It holds for every release of the helmfile.
fail-fast: true
fix: [pending-release, failed-install, stuck-hook]

# Pinned programs for the tests, from conda-forge. See scripts/tools.sh.
TOOLS  ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/hookorder
RELEASER = goreleaser-2.11.2
CLUSTER = cluster-1.34.3 node-1.34.3 helmfile-1.5.2 opentofu-1.11.5 argocd-3.4.3 pre-commit-4.7.0 kustomize-5.8.1 mapkubeapis-0.6.1 $(RELEASER)
HELMS   = helm-3.19.0 helm-4.2.0
MATRIX  = helm-3.9.0 $(HELMS) helm-4.0.0 helm-4.1.3 helm-4.3.2
LINTER  = golangci-lint-2.12.2
WORKFLOW_LINTER = actionlint-1.7.12
RIVALS  = yq-4.53.2 kustomize-5.8.1
FUZZTIME ?= 10m

# As in a release. The tests build one, the action and the image too, and so all share what Go has compiled.
export CGO_ENABLED = 0
export GOFLAGS += -trimpath

# $(call with,NAMES) installs the programs, and starts a command that is told where they are.
with = sh scripts/tools.sh "$(TOOLS)" $(1) && HOOKORDER_TOOLS="$(TOOLS)" HOOKORDER_PROGRAMS="$(1)"

.PHONY: build demo test test-matrix test-slow guards lint fuzz bench dist release

build:
	go build -o bin/hookorder .

demo: build
	@sh scripts/demo.sh

# Collecting less garbage saves a quarter of the CPU time of compiling and of the tests.
test test-matrix test-slow guards: export GOGC = 400
test-matrix test-slow: export HOOKORDER_SLOW = 1
test-matrix: HELMS := $(MATRIX)
test test-matrix:
	$(call with,$(CLUSTER) $(HELMS)) go test -count=1 -parallel 8 -timeout 120m ./...
	@test -e "$(TOOLS)/$(firstword $(CLUSTER))/.complete" || printf '\n%s\n%s\n' \
		'THE CLUSTER TESTS DID NOT RUN: they need Helm, etcd and kube-apiserver from conda-forge.' \
		'Put micromamba, mamba or conda on PATH and run make $@ again.'
	@unshare -rn ip link set lo up 2>/dev/null || printf '\n%s\n' \
		'THE ARGO CD TESTS DID NOT RUN: they need Linux, unshare and ip, for a network namespace of their own.'
	@test -e "$(TOOLS)/node-1.34.3/.complete" && test "$$(id -u)" = 0 && unshare -rmnpf true 2>/dev/null || printf '\n%s\n' \
		'THE TESTS WITH REAL CONTAINERS DID NOT RUN: they need root on Debian or Ubuntu, with user namespaces.'
	@for program in buildah gpg rpm; do command -v $$program >/dev/null || printf '\n%s\n' \
		"THE TESTS OF THE IMAGE OR THE PACKAGES DID NOT RUN: they need $$program on PATH."; done

# The corpus has a cluster to itself, since the charts' webhooks and CRDs would get in the way of other tests.
test-slow:
	$(call with,$(CLUSTER) $(HELMS)) go test -count=1 -parallel 4 -timeout 40m ./test -run '^TestSlow'
	$(call with,$(CLUSTER) $(HELMS)) HOOKORDER_INSTALL_CORPUS=1 go test -count=1 -timeout 30m ./test -run TestThePreflightLetsTheCorpusThrough

guards:
	go run ./test/guards

lint:
	sh scripts/tools.sh "$(TOOLS)" $(LINTER) $(WORKFLOW_LINTER)
	go vet ./...
	GOOS=darwin go vet ./internal/caller ./internal/host/helm
	GOOS=windows go vet ./internal/caller ./internal/host/helm
	"$(TOOLS)/$(LINTER)/bin/golangci-lint" run
	PATH="$(TOOLS)/$(WORKFLOW_LINTER)/bin:$$PATH" actionlint

fuzz:
	for target in FuzzSplit FuzzHeader FuzzEdit; do \
		go test ./internal/release/manifest -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) || exit; \
	done

bench: build
	$(call with,$(RIVALS) $(lastword $(HELMS))) go run ./test/bench bin/hookorder
	$(call with,$(CLUSTER) $(HELMS)) go test ./test -run '^$$' -bench . -benchtime 7x -timeout 30m

# Without HOOKORDER_SIGNING_KEY, a snapshot is not signed.
dist:
	sh scripts/tools.sh "$(TOOLS)" $(RELEASER)
	"$(TOOLS)/$(RELEASER)/bin/goreleaser" release --clean --snapshot $(if $(HOOKORDER_SIGNING_KEY),,--skip=sign)

release:
	sh scripts/tools.sh "$(TOOLS)" $(RELEASER)
	"$(TOOLS)/$(RELEASER)/bin/goreleaser" release --clean

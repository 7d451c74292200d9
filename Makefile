# `make help` lists the targets.

CONFIG ?= snapship.yaml
STACK ?= snapship
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PLATFORMS ?= $(foreach os,linux windows darwin,$(os)_amd64 $(os)_arm64)

# All but the race detector's builds have the same flags, and so share their compiled packages.
GO_ENV := CGO_ENABLED=0 GOFLAGS='$(shell go env GOFLAGS) -trimpath'
GO := $(GO_ENV) go
BUILD = $(GO) build -tags lambda.norpc -ldflags '-s -w -X main.version=$(VERSION)'
# The race detector needs cgo, and cgo a C compiler.
HAS_CC = $(shell [ "$$(go env CGO_ENABLED)" = 1 ] && command -v "$$(go env CC)")

TOOLS := .tools/bin
LINTER ?= $(TOOLS)/golangci-lint
# OpenSearch will not run as root, and its user may not be able to enter root's checkout.
SERVERS ?= $(if $(filter 0,$(shell id -u)),/var/cache/snapship-test-servers,$(CURDIR)/.tools/servers)

.PHONY: build programs test lint soak fuzz bench demo local integration servers localstack deploy dist image clean help FORCE
.DELETE_ON_ERROR:

build: ## Build bin/snapship
	$(BUILD) -o bin/ ./cmd/snapship

programs: # snapship and both functions, for this machine
	@$(BUILD) -o bin/ ./cmd/snapship ./functions/...

demo: programs ## Take sample files through the embedded cloud
	@$(GO) run ./localstack/demo

local: programs ## Ship by CONFIG to the embedded cloud, until Ctrl-C
	@$(GO) run ./localstack/local '$(CONFIG)'

# Checks

test: ## Run every test that needs only Go
	$(if $(HAS_CC),go test -race,$(GO) test) -vet off ./...

# A cache shared with another checkout would name, and judge by, that one's files.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/.tools/lint-cache
lint: $(LINTER) ## Run go vet and golangci-lint
	$(GO) vet -tags integration ./...
	$(GO) vet -C infra/image .
	$(GO_ENV) $(LINTER) run
	$(GO_ENV) GOOS=windows $(LINTER) run ./internal/service

soak: ## Run the fault test over 2,000 schedules, the tests of following over 2,400 each, that of snapshots over 1,200, and fuzzing
	$(GO) test ./internal/faulttest -run TestSchedules -timeout 2h -schedules 2000
	$(GO) test ./internal/watch -run TestRollover -timeout 2h -rollovers 2400
	$(GO) test ./internal/watch -run TestFollowingAgainstAModel -timeout 2h -models 2400
	$(GO) test ./internal/watch -run TestEverySnapshot -timeout 2h -snapshots 1200
	$(MAKE) fuzz FUZZTIME=1m

FUZZTIME ?= 2s
fuzz: ## Fuzz each parser of files for FUZZTIME
	@set -e; grep -ro --include='*_test.go' '^func Fuzz[A-Za-z0-9]*' internal/decode | sed 's|/[^/]*:func | |' | while read -r dir target; do \
		echo "$$target"; $(GO) test "./$$dir" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 1s; \
	done

bench: programs bin/vlagent bin/duckdb bin/calamine-python ## Measure speed and memory; CORPUS=DIR uses your own files, BENCH=FLAGS selects
	$(BUILD) -o bin/ ./bench/...
	bin/bench -corpus '$(CORPUS)' $(BENCH)

# Linux only. ENDPOINT names an AWS stand-in to use instead of moto; RUN selects tests.
integration: programs servers ## Test against real servers
	$(SERVERS)/bin/shellcheck .ci/run infra/package/*.sh localstack/*.sh
	$(SERVERS)/bin/python -c 'from cfnlint.runner import main; main()' --include-checks I --template template.yaml
	PATH="$$PATH:/usr/sbin" SERVERS='$(SERVERS)' ENDPOINT='$(ENDPOINT)' $(GO) test -tags integration -vet off -count 1 -p 1 -run '$(RUN)' \
		$$(git grep --untracked -l '^//go:build integration' -- '*_test.go' | sed 's|^|./|; s|/[^/]*$$||' | sort -u)

COMPOSE := docker compose -f localstack/compose.yaml
localstack: ## Run the same tests on LocalStack, in Docker
	for function in ingest sweep; do \
		$(MAKE) build-$$function ARTIFACTS_DIR=build/localstack/$$function CONFIG=localstack/snapship.yaml LAMBDA_ARCH=$$(go env GOARCH) || exit; \
	done
	trap '$(COMPOSE) down' EXIT; $(COMPOSE) up --wait && $(MAKE) integration ENDPOINT=http://127.0.0.1:4566

# Releases

deploy: ## Deploy STACK with CONFIG to AWS; PARAMS='NAME=VALUE ...' sets template parameters
	@$(GO) run ./infra/deploy -config '$(CONFIG)' -stack '$(STACK)' $(PARAMS)

# `sam build` calls build-Ingest and build-Sweep.
LAMBDA_ARCH := arm64
build-%: FORCE
	GOOS=linux GOARCH=$(LAMBDA_ARCH) $(BUILD) -o '$(ARTIFACTS_DIR)/bootstrap' ./functions/$$(echo $* | tr A-Z a-z)
	chmod 755 '$(ARTIFACTS_DIR)/bootstrap' # whatever the umask: Lambda runs it as another user
	$(GO) run ./infra/deploy -config '$(CONFIG)' -bundle '$(ARTIFACTS_DIR)'

dist: $(TOOLS)/nfpm ## Build binaries, deb and rpm packages and checksums in dist/
	$(GO_ENV) infra/package/dist.sh '$(VERSION)' $(PLATFORMS)

ARCHES := amd64 arm64
IMAGE := dist/snapship-image.tar
image: ## Build the OCI image for ARCHES, with no Docker, as dist/snapship-image.tar
	for arch in $(ARCHES); do GOOS=linux GOARCH=$$arch $(BUILD) -o build/image/$$arch ./cmd/snapship || exit; done
	$(GO) run -C infra/image . -version '$(VERSION)' -license '$(CURDIR)/LICENSE' -o '$(abspath $(IMAGE))' $(ARCHES:%='$(CURDIR)/build/image/%')

clean: ## Remove what the other targets built
	rm -rf bin build dist .aws-sam .tools

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "  %-12s %s\n", $$1, $$2 }' Makefile

# Tools

$(TOOLS)/%: infra/tools.txt
	GOBIN='$(abspath $(TOOLS))' $(GO) install -ldflags '-s -w' $$(grep '/$*@' $<)

# The benchmark's peers. vlagent's zstd is faster with cgo, so that is left on.
$(TOOLS)/vlagent: GO = go
bin/vlagent: $(TOOLS)/vlagent
	mkdir -p bin && ln -sf ../$< $@

bin/duckdb:
	micromamba create --yes --quiet --prefix '$(CURDIR)/.tools/duckdb' --channel conda-forge duckdb-cli=1.5.1
	mkdir -p bin && ln -sf ../.tools/duckdb/bin/duckdb $@

bin/calamine-python:
	micromamba create --yes --quiet --prefix '$(CURDIR)/.tools/calamine' --channel conda-forge python=3.12 python-calamine=0.6.1
	mkdir -p bin && ln -sf ../.tools/calamine/bin/python $@

servers: $(addprefix $(TOOLS)/,aws-lambda-rie victoria-logs nfpm) # and what conda-forge has ready-built
	@cmp -s localstack/servers.yml $(SERVERS)/servers.yml || { \
		command -v micromamba >/dev/null || { echo 'make integration needs micromamba: see docs/testing.md' >&2; exit 1; }; \
		micromamba create --yes --quiet --prefix $(SERVERS) --file localstack/servers.yml && \
		mkdir -p $(SERVERS)/libexec/opensearch/plugins && cp localstack/servers.yml $(SERVERS); }

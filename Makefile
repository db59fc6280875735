BENCH ?= one-node
SOAK ?= 15m
VERSION ?= $(shell git describe --tags --always --dirty)
PLATFORMS ?= linux_amd64 linux_arm64 darwin_amd64 darwin_arm64
GOLANGCI_LINT_VERSION := 2.12.2
GOLANGCI_LINT ?= $(CURDIR)/.tools/bin/golangci-lint

# Whatever runs without the race detector is compiled in this one way, so that each library is compiled once for it.
PLAIN := CGO_ENABLED=0 GOFLAGS="$(GOFLAGS) -trimpath"

# Two kinds of generated code would take much of the race detector's time, and have nothing for it to find:
# SQLite and QuickJS keep their data outside Go's heap, and of Feishu's services hardly any is ever called.
RACE := -race -gcflags='modernc.org/sqlite/lib=-race=false' -gcflags='modernc.org/lib...=-race=false' \
	-gcflags='github.com/larksuite/oapi-sdk-go/v3/service/...=-race=false -N -l'

WEB_SOURCES := $(shell find web -type f -not -path 'web/node_modules/*' -not -path 'web/dist/*' -not -name schema.d.ts)

.PHONY: run build dist test test-search lint bench soak cluster chaos

run: build
	bin/larkpal serve

build: web/dist/index.html
	$(PLAIN) go build -o bin/larkpal ./cmd/larkpal

# An archive for each platform, and their checksums. docs/deploy may hold Compose's secrets, in a .env.
dist: web/dist/index.html
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		name=larkpal_$(VERSION)_$$platform; \
		$(PLAIN) GOOS=$${platform%_*} GOARCH=$${platform#*_} \
			go build -ldflags '-s -w -X main.version=$(VERSION)' -o dist/$$name/larkpal ./cmd/larkpal; \
		cp -R README*.md CHANGELOG.md docs dist/$$name; \
		tar -C dist --exclude .env -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && shasum -a 256 *.tar.gz > SHA256SUMS

# Tests that need a program which is missing are skipped, or with CI=true fail. The linter runs vet.
# The libraries are compiled first: beside that, a test's node can stall for longer than its lease.
test: build
	go build $(RACE) ./...
	go test $(RACE) -vet=off -parallel 4 -timeout 8m ./...
	$(PLAIN) go test -vet=off -run PDF ./adapters/document
	cd cmd/bench && go test $(RACE) -vet=off ./...
	$(PLAIN) go build -o bin/devcluster ./cmd/devcluster
	cd web && npm test && npm run test:browser
	@command -v redis-server >/dev/null || echo 'Skipped the Redis and cluster tests: install redis-server.'
	@command -v bwrap >/dev/null || echo 'Skipped the Claude Code tests: install bubblewrap.'
	@command -v nginx >/dev/null || test -x /usr/sbin/nginx || echo 'Skipped the balancer test: install nginx.'
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || echo 'Skipped the PostgreSQL and cluster tests: install PostgreSQL.'

# For a PostgreSQL with pgvector, first on the PATH.
test-search:
	go test $(RACE) -vet=off -count 1 -run 'TestSearchIsTheSame|TestKnowledgeBases/across' . ./http/v1

# The linter's cache holds absolute paths, so with that of another checkout it misses the nolint comments.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache
lint: $(GOLANGCI_LINT) build
	$(PLAIN) $(GOLANGCI_LINT) run ./...
	cd cmd/bench && $(PLAIN) $(GOLANGCI_LINT) run ./...
	cd web && npm run types && npm run lint && npm run typecheck

bench:
	cd cmd/bench && $(PLAIN) go run . $(BENCH)

soak:
	cd cmd/bench && CGO_ENABLED=0 go run . soak --length $(SOAK)

cluster: build
	$(PLAIN) go run ./cmd/devcluster

chaos:
	go test ./cmd/larkpal -count 1 -v -timeout 30m -run 'TestChaos|TestCancelAcrossNodes' -rounds 8 -users 16 -cancels 500 -cancel-p99 100ms
	go test ./cmd/larkpal -count 1 -v -run TestDeathOfABusyNode -runs 3000 -runs-end-within 10s

web/node_modules/.package-lock.json: web/package.json web/package-lock.json
	cd web && npm ci --no-audit --no-fund

web/dist/index.html: web/node_modules/.package-lock.json $(WEB_SOURCES)
	cd web && npm run build

$(CURDIR)/.tools/bin/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION)

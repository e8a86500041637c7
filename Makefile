GOLANGCI_LINT_VERSION := v2.16.0
# The stamp is named for the version, so that changing the version installs the linter again.
LINTER_STAMP := bin/.golangci-lint-$(GOLANGCI_LINT_VERSION)
# The local cluster needs Maven only to download Kafka.
KAFKA_DEPENDENCIES := java $(if $(KAFKA_HOME),,maven)
SEQUENCES ?= 30
FIRST_SEED ?= 1
REPEATS ?= 10
# The race detector slows these libraries, which only draw and compress images, by a factor of ten or more.
# Their allocations must still reach it, or it reports false races; size-specialized allocation would bypass it.
UNINSTRUMENTED_PACKAGES := image/... compress/... hash/adler32 golang.org/x/image/... github.com/golang/freetype/... git.sr.ht/~sbinet/gg
RACE_TEST := CGO_ENABLED=1 GOEXPERIMENT=nosizespecializedmalloc \
	go test -count=1 -timeout 20m -race $(UNINSTRUMENTED_PACKAGES:%='-gcflags=%=-race=false')
# cmd/ackbench takes longest, so it starts first.
KAFKA_TEST_PACKAGES = ./cmd/ackbench/ $(sort $(dir $(shell grep -rl --include='*_test.go' '^func Test.*OnKafka.t ' ./bench ./report ./workloads)))

.PHONY: run build test test-without-kafka test-on-kafka lint prove chaos diagnosis prometheus-test kubernetes-test bench dist
.NOTPARALLEL:

# Benchmarks a local Kafka. Flags go in ARGS: make run ARGS='--linger 0,5ms'
run: build
	@scripts/need $(KAFKA_DEPENDENCIES)
	bin/ackbench run $(ARGS)

build:
	@scripts/need go
	go build -o bin/ackbench ./cmd/ackbench

# Every test runs once, with the race detector. A test that starts Kafka has a name that ends in OnKafka; those run
# last, two packages at a time.
test: lint test-without-kafka test-on-kafka

test-without-kafka:
	@scripts/need go java maven chromium cc
	$(RACE_TEST) -skip 'OnKafka$$' ./...

test-on-kafka:
	@scripts/need go java maven cc
	$(RACE_TEST) -run 'OnKafka$$' -p 2 $(KAFKA_TEST_PACKAGES)

lint: $(LINTER_STAMP)
	@unformatted=$$(gofmt -l .) || exit; [ -z "$$unformatted" ] || { echo "Run gofmt -w on:" $$unformatted >&2; exit 1; }
	go vet ./...
	bin/golangci-lint run ./...

$(LINTER_STAMP):
	@scripts/need go
	GOBIN="$(CURDIR)/bin" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	@touch $@

# Tests every guarantee on a local Kafka. Names and flags go in ARGS: make prove ARGS='acks-1 acks-all'
prove: build
	@scripts/need $(KAFKA_DEPENDENCIES)
	bin/ackbench prove $(ARGS)

# Tests the producer under seeded random sequences of faults on real Kafka. To repeat one: make chaos FIRST_SEED=17 SEQUENCES=1
chaos:
	@scripts/need go java maven
	go test ./bench/fault -count=1 -timeout 0 -v -run '^TestChaosOnKafka$$' -sequences $(SEQUENCES) -first-seed $(FIRST_SEED)

# Counts how often the diagnosis names a cause that is planted in real Kafka. To run some: make diagnosis CAUSES='fsync|quota'
diagnosis:
	@scripts/need go $(KAFKA_DEPENDENCIES)
	go test ./cmd/ackbench -count=1 -timeout 0 -v -run '^TestPlantedCausesOnKafka$$/($(CAUSES))' -planted-repeats $(REPEATS) -planted-directory '$(CURDIR)/bin/diagnosis'

# Scrapes a run with a real Prometheus, which must be on the PATH. It is not installed here, because Debian's package starts a service.
prometheus-test:
	@scripts/need go
	go test ./cmd/ackbench -count=1 -v -run '^TestPrometheusScrapesARun$$' -prometheus

# Tests deploy/job.yaml on a real Kubernetes control plane and a real Kafka, all on loopback. It runs no container.
kubernetes-test:
	@scripts/need go $(KAFKA_DEPENDENCIES)
	programs=$$(scripts/kubernetes-programs) && go test -count=1 -v ./deploy -kubernetes "$$programs"

# Benchmarks ackbench against other clients, for about half an hour. Suite names go in ARGS: make bench ARGS='cpu pacing'
bench: build
	@scripts/need $(KAFKA_DEPENDENCIES)
	go build -o bin/ ./cmd/peerbench ./cmd/peerbench/franz
	bin/peerbench $(ARGS)

# Builds an archive for each platform in dist/. To stamp another version: make dist VERSION=1.2.0
dist:
	@scripts/need go
	scripts/dist $(VERSION)

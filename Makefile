# make                             build build/lagom
# make run [ARCH=arm64] [CPUS=4]   self-tests, then the shell
# make quick [ARCH=arm64]          host tests, then one boot: about a minute
# make test                        host tests, then boots of both architectures
# make test-toolchains             the self-tests and the Linux calls, under each supported release of Go
# make lint                        gofmt, go vet and staticcheck
# make conformance [CPUS=4]        tests of Go's standard library, on both architectures
# make software                    bbolt, SQLite, esbuild, Caddy, NATS and gRPC, on both architectures
# make network                     the kernel's TCP against gVisor's, on the host
# make dist [GOOS=.. GOARCH=..]    a release archive, in dist/
# make lab                         every experiment of lab, on both architectures
# make search [SEED=7 CHECKS=5000] random workloads, against the scheduler's promises
# make explore                     every interleaving of the scheduler's small cases
# make mutants                     planted faults, and the test that catches each
# make soak [SOAK='-batch 50']     seeded boots and torture, on a kernel that checks itself; resumes
# make fuzz [FUZZTIME=5m SEED=7]   every fuzz target, then a million random system calls
# make bench [ARCH=arm64]          Lagom beside Debian's Linux kernel
# make worst [ARCH=arm64]          a timer's worst lateness, beside Debian's PREEMPT_RT kernel
# make image [COMMANDS='latency']  a disk image for a real machine
# make flash DEVICE=/dev/sdX       write that image to a stick or a card; FLASH=-built-in allows an internal disk
# make test-hardware               every rehearsal of real machines
# make test-kvm                    both architectures under KVM, on an emulated processor
# make boots                       the long boot tests: 30 boots in a row, limits and bombs, stalls, 64 CPUs
#
# With QEMU=backports, any of these runs the QEMU of Debian's backports, which it unpacks in build/.

HOST_ARCH := $(shell go env GOHOSTARCH)
ARCH ?= $(HOST_ARCH)
IMAGE ?= build/lagom-$(ARCH).img
FUZZTIME ?= 5m
ARCHES := amd64 arm64
STATICCHECK := honnef.co/go/tools/cmd/staticcheck@v0.8.2
LINT_TAGS := boot,checks,conformance,drills
# ./... leaves out testdata, where the boot tests keep their guest programs.
GUESTS = $(shell find ./qemu/testdata -name '*.go' ! -path '*/module/*' | xargs -n 1 dirname | sort -u)

ifeq ($(QEMU),backports)
export PATH := $(CURDIR)/build/qemu-$(HOST_ARCH)/bin:$(PATH)
GET_QEMU := scripts/fetch-qemu $(HOST_ARCH) build && scripts/install-qemu
else ifeq ($(origin QEMU),command line)
$(error QEMU=$(QEMU) is unknown: give QEMU=backports, or leave it out for the QEMU on the PATH)
else
GET_QEMU := scripts/install-qemu
endif

# build/lagom is phony because the go command knows best when it is stale.
.PHONY: build/lagom run quick test test-toolchains conformance software network boots lab search explore mutants soak fuzz bench worst image flash test-hardware test-kvm dist lint clean

# The boot tests measure time, so nothing may run beside them.
.NOTPARALLEL:

build/lagom:
	go build -o $@ ./cmd/lagom

run: build/lagom
	@$(GET_QEMU) $(ARCH)
	@build/lagom run -arch $(ARCH) $(if $(CPUS),-cpus $(CPUS))

# go test skips the packages that an edit has not reached. The boot runs the self-tests, then the shell.
quick: build/lagom
	@$(GET_QEMU) $(ARCH)
	go test -vet=off -short ./...
	build/lagom run -arch $(ARCH) -timeout 1m -c 'sched 100'

# make lint has go vet. Here it would add a minute to a first run.
test:
	@$(GET_QEMU) $(ARCHES)
	@scripts/install-image-tools -firmware $(ARCHES)
	go test -vet=off ./...
	@if go build -race runtime/race 2>/dev/null; then \
		echo go test -vet=off -race ./rq; go test -vet=off -race ./rq; \
	else \
		echo "The race detector is not available here: ./rq was tested without it."; \
	fi
	go test -vet=off -tags boot -count=1 -timeout 20m -run '^TestBoot' ./qemu
	go test -C tools/conformance -vet=off -tags conformance -short

test-toolchains:
	@$(GET_QEMU) $(ARCHES)
	go test -vet=off -tags boot -count=1 -timeout 30m -v -run '^TestToolchains' ./image/describe
	go test -vet=off -tags boot -count=1 -timeout 30m -v -run '^TestToolchains' ./qemu

# Without a package as its argument, go test shows the table and caches nothing.
conformance:
	@$(GET_QEMU) $(ARCHES)
	go test -C tools/conformance -tags conformance -timeout 60m -v $(if $(CPUS),-cpus $(CPUS))

# Without cgo, the host's clients share their compiled packages with one of the guests.
software:
	@$(GET_QEMU) $(ARCHES)
	CGO_ENABLED=0 go test -C tools/software -timeout 150m -v

network:
	go test -C tools/netpeer -v $(if $(SEED),-seed $(SEED))

dist:
	scripts/dist dist

boots:
	@$(GET_QEMU) $(ARCHES)
	go test -tags boot -count=1 -timeout 60m -v -run '^TestConsecutiveBoots|^TestLong' -skip '^TestLongRandomCalls' ./qemu

lab:
	@$(GET_QEMU) $(ARCHES)
	go test -tags boot -count=1 -timeout 10m -v -run '^TestLabAll' ./qemu

search:
	go test -count=1 -timeout 60m -v -run '^TestSearch$$' ./rq -rapid.checks=$(or $(CHECKS),100000) -rapid.seed=$(or $(SEED),1)

explore:
	go test -count=1 -timeout 20m -v ./rq/internal/explore -bound=-1

mutants:
	@$(GET_QEMU) $(ARCHES)
	go run ./tools/mutants

soak:
	@$(GET_QEMU) $(ARCHES)
	go build -o build/soak ./tools/soak
	printf '%s\n' $(ARCHES) | xargs -n 1 -P 2 build/soak $(SOAK) -arch

fuzz:
	@$(GET_QEMU) $(ARCHES)
	scripts/fuzz $(FUZZTIME)
	go test -tags boot -count=1 -timeout 60m -v -run '^TestLongRandomCalls' ./qemu $(if $(SEED),-monkey.seed $(SEED))

bench: build/lagom
	@$(GET_QEMU) $(ARCH)
	@LINUX= scripts/fetch-linux $(ARCH) build
	@build/lagom bench -linux build/linux-$(ARCH)

worst: build/lagom
	@$(GET_QEMU) $(ARCH)
	@LINUX=rt scripts/fetch-linux $(ARCH) build
	@build/lagom bench -linux build/linux-rt-$(ARCH) -run worst

export COMMANDS
image: build/lagom
	@scripts/install-image-tools $(ARCH)
	build/lagom image -arch $(ARCH) -o $(IMAGE) $(if $(COMMANDS),-c "$$COMMANDS")

flash: build/lagom
	@test -n "$(DEVICE)" || { echo "Name the disk: make flash DEVICE=/dev/sdX" >&2; exit 2; }
	@test -f $(IMAGE) || $(MAKE) image
	$$(test -w "$(DEVICE)" || echo sudo) build/lagom flash $(FLASH) $(IMAGE) "$(DEVICE)"

test-hardware:
	@$(GET_QEMU) $(ARCHES)
	@scripts/install-image-tools -firmware $(ARCHES)
	go test -tags boot -count=1 -timeout 60m -v -run '^TestHardware' ./qemu

# tools/nestedkvm stands in for QEMU, and finds what was fetched beside itself.
test-kvm:
	@set -e; for arch in $(ARCHES); do scripts/fetch-qemu $$arch build; scripts/fetch-kvm-host $$arch build; done
	go build -o build/nestedkvm ./tools/nestedkvm
	@mkdir -p build/nested && for cpu in x86_64 aarch64; do ln -sf ../nestedkvm build/nested/qemu-system-$$cpu; done
	PATH="$(CURDIR)/build/nested:$$PATH" go test -tags boot -count=1 -timeout 60m -v -run '^TestKVM' ./qemu

# staticcheck is built for the host, and -exec gives it the target to check.
lint:
	@unformatted=$$("$$(go env GOROOT)/bin/gofmt" -l .) || exit; \
	if [ -n "$$unformatted" ]; then echo "Not formatted with gofmt:" $$unformatted; exit 1; fi
	@set -e; for arch in $(ARCHES); do for tags in "" $(LINT_TAGS); do \
		echo "go vet and staticcheck: linux/$$arch $$tags"; \
		GOOS=linux GOARCH=$$arch go vet -tags="$$tags" ./... $(GUESTS); \
		go run -exec "env GOOS=linux GOARCH=$$arch" $(STATICCHECK) -tags="$$tags" ./... $(GUESTS); \
	done; done
	GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/lagom

clean:
	rm -rf build dist

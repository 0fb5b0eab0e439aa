# `make` leaves the program at build/imgbuild; `make help` lists the other targets.

PREFIX ?= /usr/local
BUILD ?= build
TOOLS ?= build/tools
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
CXXFLAGS ?= $(CFLAGS)
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --jobs=$(shell nproc)
endif

LIBRARIES := libarchive libcrypto libgit2 libcjson libcurl libzstd zlib libsolv libseccomp expat \
	sqlite3 tomlplusplus yaml-0.1 libmicrohttpd gnutls
WARNINGS := -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wvla -Wundef -Wno-missing-field-initializers
HARDENING := -D_FORTIFY_SOURCE=2 -fstack-protector-strong -fstack-clash-protection -fPIE
# ASan does not see into fortified functions, and the vptr check dies when tests fail a write().
SANITIZERS := -O1 -g -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all \
	-fno-omit-frame-pointer -U_FORTIFY_SOURCE

# Recursive, so that `make setup` can run before pkg-config and the libraries exist.
PREPROCESS = -I. -D_GNU_SOURCE $(LIBRARY_CFLAGS) $(CPPFLAGS)
LIBRARY_CFLAGS = $(eval LIBRARY_CFLAGS := $(shell $(PKG_CONFIG) --cflags $(LIBRARIES)))$(LIBRARY_CFLAGS)
COMPILE = $(PREPROCESS) $(WARNINGS) $(HARDENING) -pthread -MMD -MP -ffile-prefix-map=$(CURDIR)=.
LINK = $(CXX) $(CFLAGS) $(LDFLAGS) -pthread -pie -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed
# Layers' bytes depend on the compressors' versions, so one program must bring its own to every host.
# They stay hidden, since other libraries expect the host's.
COMPRESSORS := -l:libzstd.a -l:libdeflate.a -l:libz.a \
	-Wl,--exclude-libs,libzstd.a:libdeflate.a:libz.a
LDLIBS = $(COMPRESSORS) $(filter-out -lzstd -lz,$(shell $(PKG_CONFIG) --libs $(LIBRARIES))) -lm

FOLDERS := base oci mirrors sandbox runtime sbom provenance gate builder audit
sources = $(sort $(shell find $(1) -name '*.c' -o -name '*.cpp'))
objects = $(patsubst %,$(BUILD)/%.o,$(basename $(1)))
LIBRARY_OBJECTS := $(call objects,$(call sources,$(FOLDERS)))
CLI_OBJECTS := $(call objects,$(call sources,cli))
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
TEST_JOBS ?= $(shell echo $$(($$(nproc) + 1)))
CLI_TESTS := tests/cli
FUZZ_SECONDS ?= 300
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/fuzz_%)
FUZZ_DRIVER := replay
PYTHON = PATH="$(abspath $(TOOLS))/bin:$$PATH" IMGBUILD="$(abspath $(BUILD))/imgbuild" \
	PYTHONPATH=tests $(TOOLS)/venv/bin/python
PYTEST = $(PYTHON) -m pytest $(PYTEST_FLAGS)

.PHONY: all help setup setup-interop setup-slow demo test test-unit test-sanitized test-corpus \
	test-cli test-cli-sanitized test-threads fuzz test-slow test-real test-interop \
	bench docs install uninstall deb tarball release lint lint-circles format clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/imgbuild ## Compile

help: ## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

# `make setup demo` and the like leave out the tests' tools. `make setup` alone installs them.
OTHER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
NEEDS_TEST_TOOLS := $(filter-out all demo docs install release,$(or $(OTHER_GOALS),test))

setup: ## Install what the other goals need, or alone what `make test` needs (Debian; uses sudo)
	scripts/setup/build
	$(if $(NEEDS_TEST_TOOLS),scripts/setup/test $(TOOLS))

setup-interop: setup ## Also install the tools that `make test-interop` needs (uses micromamba)
	scripts/setup/interop $(TOOLS)

setup-slow: setup-interop ## Also unpack the Docker and containerd that `make test-slow` needs
	scripts/setup/slow $(TOOLS)

# In `make setup test`, nothing may compile until setup has finished.
AFTER_SETUP := $(filter setup setup-interop setup-slow,$(MAKECMDGOALS))

$(BUILD)/%.o: %.c | $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) -std=gnu11 $(COMPILE) -Wmissing-prototypes $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.cpp | $(AFTER_SETUP)
	@mkdir -p $(@D)
	@echo "CXX $<"
	@$(CXX) -std=gnu++17 -DNDEBUG $(COMPILE) $(CXXFLAGS) -c -o $@ $<

$(BUILD)/libimgbuild.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) qcsT $@ $^

$(BUILD)/imgbuild: $(CLI_OBJECTS) $(LIBRARY_OBJECTS)
	@echo "LINK $@"
	@$(LINK) -o $@ $^ $(LDLIBS)

$(BUILD)/tests/unit/%: $(BUILD)/tests/unit/%.o $(BUILD)/libimgbuild.a
	@$(LINK) -o $@ $^ $(LDLIBS) -lcmocka

$(FUZZERS): %: %.o $(addprefix $(BUILD)/tests/fuzz/,harness.o $(FUZZ_DRIVER).o) $(BUILD)/libimgbuild.a
	@$(LINK) -o $@ $^ $(LDLIBS)

demo: $(BUILD)/imgbuild ## Build recipes/python.toml and show the result
	$(BUILD)/imgbuild recipes/python.toml
	$(BUILD)/imgbuild inspect out/python

test: $(BUILD)/imgbuild ## Unit tests, plain and sanitized, then the black-box tests
	@$(MAKE) test-unit
	@$(MAKE) test-sanitized
	@$(MAKE) test-cli

test-unit: $(UNIT_TESTS)
	@set -e; for test in $^; do $$test; done

test-sanitized:
	@$(MAKE) test-unit test-corpus BUILD=$(BUILD)/sanitized CFLAGS="$(SANITIZERS)"

test-corpus: $(FUZZERS)
	@set -e; for name in $(FUZZ_TARGETS); do \
		$(BUILD)/tests/fuzz/fuzz_$$name tests/fuzz/corpus/$$name/*; done

test-cli: $(BUILD)/imgbuild
	$(PYTEST) --numprocesses=$(TEST_JOBS) $(CLI_TESTS)

# Linked statically, UBSan writes its reports to files too, and faketime can be preloaded.
test-cli-sanitized: ## The black-box tests under ASan and UBSan
	@$(MAKE) test-cli BUILD=$(BUILD)/sanitized CFLAGS="$(SANITIZERS)" \
		LDFLAGS="-static-libasan -static-libubsan"

test-threads: ## The tests of the worker pools and the recorder, under ThreadSanitizer
	@$(MAKE) test-cli BUILD=$(BUILD)/threads CFLAGS="-O1 -g -fsanitize=thread -U_FORTIFY_SOURCE" \
		CLI_TESTS="$(patsubst %,tests/cli/test_%.py,cache_walk recording stages)"

test-slow: $(BUILD)/imgbuild ## What takes too long for every change
	$(PYTEST) tests/slow

test-real: $(BUILD)/imgbuild ## The shipped recipes and real packages, from this machine's mirrors
	$(PYTEST) --numprocesses=2 --dist=loadfile tests/real

test-interop: $(BUILD)/imgbuild ## Other tools accept what we write, and we theirs
	$(PYTEST) tests/interop

fuzz: ## Fuzz each of FUZZ_TARGETS for FUZZ_SECONDS, under ASan and UBSan
	@$(MAKE) $(FUZZ_TARGETS:%=fuzz-%) BUILD=$(BUILD)/fuzz CC=clang CXX=clang++ FUZZ_DRIVER=mutate \
		CFLAGS="$(SANITIZERS) -fsanitize=fuzzer -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION"

fuzz-%: $(BUILD)/tests/fuzz/fuzz_%
	@scripts/fuzz $< $* $(FUZZ_SECONDS) $(BUILD)/$*.run

bench: $(BUILD)/imgbuild ## The figures of docs/performance.md; needs root and setup-interop
	$(PYTHON) -m bench.build $(BENCH_FLAGS)
	$(PYTHON) -m bench.audit

docs: $(BUILD)/imgbuild ## Write docs/commands.md from the table of commands
	$(BUILD)/imgbuild manual >docs/commands.md

install: $(BUILD)/imgbuild ## Install beneath DESTDIR and PREFIX
	scripts/package/install install "$(DESTDIR)$(PREFIX)" $(BUILD)/imgbuild

uninstall: ## Remove what `make install` installed
	scripts/package/install uninstall "$(DESTDIR)$(PREFIX)"

deb tarball: export STATIC_LIBRARIES = $(patsubst -l:%,%,$(filter -l:%,$(COMPRESSORS)))

deb: $(BUILD)/imgbuild ## Package this machine's build as a .deb, in build/
	scripts/package/deb $(BUILD)

tarball: $(BUILD)/imgbuild ## Package it with all its libraries, in build/
	scripts/package/tarball $(BUILD)

release: $(BUILD)/imgbuild ## Build both and the image reproducibly; takes LOCKS=DIR and KEY=FILE
	LOCKS="$(LOCKS)" scripts/package/release $(BUILD) $(if $(KEY),--key "$(KEY)") $(RELEASE_FLAGS)

lint: $(if $(FILES),,lint-circles) ## Formatting, static analysis and layering; FILES=… limits it
	TOOLS=$(TOOLS) scripts/lint "$(PREPROCESS)" $(FILES)

lint-circles: $(LIBRARY_OBJECTS) $(CLI_OBJECTS)
	@scripts/check-circles $^

format: ## Reformat; FILES=… limits it
	TOOLS=$(TOOLS) scripts/format $(FILES)

clean: ## Remove everything built
	rm -rf $(BUILD)

-include $(LIBRARY_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d) $(wildcard $(BUILD)/tests/*/*.d)

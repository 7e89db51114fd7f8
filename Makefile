# The front door. CMake does the building; scripts/setup.sh installs what is missing, and says so.
#
#   make           build/cuwhy, and the library that it injects into programs
#   make demo      diagnose a slow kernel
#   make install   into /usr/local, or PREFIX=DIR, under DESTDIR if that is set; make uninstall takes it out
#   make deb       a Debian package, in build/dist
#   make wheel     a wheel for pip, in build/dist
#   make test      every test, or some: make test TESTS='-k show'. Without a GPU, those that need one are skipped
#   make test-gpu  only those, and it fails without a GPU
#   make examples  build the worked examples; with a GPU, run them and print their table
#   make lint      formatting and static checks
#   make fuzz      fuzz each reader for ten minutes of CPU time, or some: make fuzz FUZZ=ptx FUZZ_SECONDS=60
#   make forms     learn the decoder's table again, from scripts/forms/inputs.txt
#   make format    rewrite the sources in the project's style

BUILD ?= build
CMAKE_FLAGS ?=
JOBS ?= $(shell nproc)
PREFIX ?= /usr/local
DIST ?= $(BUILD)/dist
WHEEL_SOURCE ?= .
TESTS ?=
FUZZ ?= fatbin cubin lines decoder ptx capture events baseline
FUZZ_SECONDS ?= 600
EXAMPLE_FLAGS ?= -arch=native

# What set-up downloads lies here, and serves every BUILD.
VENV := $(CURDIR)/build/venv

# The tools are looked for where cuwhy itself looks.
TOOLKIT := $(or $(CUDA_HOME),$(CUDA_PATH),/usr/local/cuda)
export PATH := $(PATH):$(TOOLKIT)/bin:$(CURDIR)/build/tools/bin
MAKEFLAGS += --no-print-directory

define compile
	@cmake -S . -B '$(BUILD)' --log-level=WARNING $(1) $(CMAKE_FLAGS) >/dev/null
	@cmake --build '$(BUILD)' --parallel $(JOBS)
endef

.PHONY: all demo install uninstall deb wheel examples test test-gpu lint fuzz forms format clean

all:
	@scripts/setup.sh build
	$(call compile)

demo: all
	'$(BUILD)/cuwhy' examples/demo.cu --block 32,8

# Only some shells expand the ~ of PREFIX=~/.local.
prefix = $(or $(patsubst ~/%,$(HOME)/%,$(PREFIX)),$(error PREFIX is empty; name a folder, such as /usr/local))

install: all
	@DESTDIR='$(DESTDIR)' cmake --install '$(BUILD)' --prefix '$(prefix)' --strip
	@[ ! -e build/tools/bin/nvcc ] || echo "To check source files, add the nvcc that set-up fetched to PATH: $(CURDIR)/build/tools/bin"

uninstall:
	cd '$(DESTDIR)$(prefix)' && rm -rf bin/cuwhy lib/cuwhy include/cuwhy_keep.h share/cmake/cuwhy share/doc/cuwhy \
		share/man/man1/cuwhy.1 share/bash-completion/completions/cuwhy share/zsh/site-functions/_cuwhy

deb:
	@scripts/setup.sh deb
	$(call compile)
	@cd '$(BUILD)' && umask 022 && cpack -B packed >/dev/null
	@mkdir -p '$(DIST)' && mv '$(BUILD)'/packed/*.deb '$(DIST)' && rm -rf '$(BUILD)/packed' && ls '$(DIST)'/*.deb

wheel:
	@scripts/setup.sh wheel
	@scripts/wheel.sh '$(WHEEL_SOURCE)' '$(DIST)'

EXAMPLES := $(patsubst examples/%/main.cu,$(BUILD)/examples/%,$(wildcard examples/*/main.cu))

examples:
	@scripts/setup.sh build
	@$(MAKE) -j$(JOBS) $(EXAMPLES)
	@examples/table.py $(EXAMPLES)

.SECONDEXPANSION:
$(BUILD)/examples/%: $$(wildcard examples/%/*.cu examples/%/*.h examples/%/*.cuh) examples/example.h include/cuwhy_keep.h
	@mkdir -p '$(@D)'
	nvcc -O2 -lineinfo $(EXAMPLE_FLAGS) $(filter %.cu,$^) -o '$@'

test:
	@scripts/setup.sh test
	$(call compile,-DCUWHY_TESTS=ON)
	@CUWHY="$$(realpath '$(BUILD)/cuwhy')" CUWHY_TEST_OLD_PTXAS='$(CURDIR)/build/old-ptxas' \
		'$(VENV)/bin/pytest' -n $(JOBS) --dist loadgroup $(TESTS)

test-gpu:
	@scripts/setup.sh test
	$(call compile,-DCUWHY_TESTS=ON)
	@CUWHY="$$(realpath '$(BUILD)/cuwhy')" '$(VENV)/bin/pytest' -n $(JOBS) --dist loadgroup --require-gpu -m gpu $(TESTS)

lint:
	@scripts/setup.sh lint
	$(call compile,-DCUWHY_TESTS=ON)
	@scripts/lint.sh check '$(BUILD)'

fuzz: override BUILD := $(BUILD)/fuzz
fuzz:
	@scripts/setup.sh fuzz
	@cmake -S . -B '$(BUILD)' --log-level=WARNING -DCMAKE_C_COMPILER=clang -DCUWHY_SANITIZE=ON -DCUWHY_FUZZ=ON >/dev/null
	@cmake --build '$(BUILD)' --parallel $(JOBS) --target fuzz_reader
	@tests/fuzz/seeds.py '$(BUILD)/seeds'
	@printf '%s\n' $(FUZZ) | xargs -n 1 -P $(JOBS) scripts/fuzz.sh '$(BUILD)' $(FUZZ_SECONDS)

forms:
	@scripts/setup.sh forms
	@cmake -S . -B '$(BUILD)' --log-level=WARNING $(CMAKE_FLAGS) >/dev/null
	@cmake --build '$(BUILD)' --parallel $(JOBS) --target forms_sample
	@scripts/forms/regenerate.sh '$(BUILD)/forms_sample'

format:
	@scripts/setup.sh lint
	@scripts/lint.sh format

clean:
	rm -rf '$(BUILD)'

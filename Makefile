# A front for CMake. Plain `make` only builds; the other targets install what they need.
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
MAKEFLAGS += --no-print-directory

.PHONY: all test test-full test-gpu lint bench bench-cuda bench-index bench-collection bench-serve clean

all: build/Makefile
	@cmake --build build --parallel $(JOBS)

build/Makefile:
	@cmake --preset release -G "Unix Makefiles"

test:
	@scripts/test

test-full:
	@CHECKMILL_FULL=1 .ci/run
	@scripts/test-macos
	@scripts/setup --wallets
	@.deps/venv/bin/python -m pytest --quiet tests/cli/mining/against_wallets.py
	@scripts/setup --fast-plaid
	@.deps/venv/bin/python -m pytest --quiet tests/cli/index/against_fast_plaid.py \
		tests/python/against_torch.py
	@scripts/setup --pylate
	@.deps/pylate/bin/python -m pytest --quiet tests/python/against_pylate.py

test-gpu:
	@scripts/gpu-kit
	@build/checkmill-gpu-kit/run "build/gpu-results/$$(date +%Y%m%d-%H%M%S)"

bench-cuda:
	@scripts/setup --cuda-tools
	@$(MAKE) >/dev/null
	@PATH="$$PATH:/usr/local/cuda/bin:$(CURDIR)/.deps/cuda/bin:$(CURDIR)/.deps/cuda-tools/bin" \
		python3 bench/cuda_kernels.py

bench:
	@scripts/setup --bench
	@cmake --preset release -G "Unix Makefiles" -DCHECKMILL_BENCH=ON >/dev/null
	@$(MAKE) >/dev/null
	@PYTHONPATH=$(CURDIR)/build/python .deps/venv/bin/python bench/run.py $(PARTS)

PROGRAM_OF_bench-index = plaid_index.py
PROGRAM_OF_bench-collection = collection_changes.py
PROGRAM_OF_bench-serve = serving.py

bench-index bench-collection bench-serve:
	@test -n "$(COLLECTION)" || { echo "Give a folder in BEIR's layout:" \
		'make $@ COLLECTION=FOLDER [OPTIONS=--help]' >&2; exit 2; }
	@scripts/setup --bench-index
	@$(MAKE) >/dev/null
	@PYTHONPATH=$(CURDIR)/build/python .deps/venv/bin/python bench/$(PROGRAM_OF_$@) \
		"$(COLLECTION)" $(OPTIONS)

lint:
	@scripts/lint

clean:
	rm -rf build

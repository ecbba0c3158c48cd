"""Measures checkmill beside its peers and the hardware's limits. Run it by `make bench`."""

import argparse
import importlib
import os
import tempfile
from importlib.metadata import version

from harness import checkmill

PARTS = [
    "peers",
    "assignment_shapes",
    "integrals",
    "scaling",
    "ranks",
    "opencl",
    "feeding_gpus",
    "mining",
    "mining_memory",
]
# This part needs a cross compiler and Wine, so it runs only when it is named.
ON_REQUEST = ["windows"]


def limit_peers(isa: str) -> None:
    """Limits the peers to one thread, and to vectors no wider than ours.

    They read these variables when they are loaded.
    """
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    os.environ.pop("OPENBLAS_CORETYPE", None)
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    if isa == "avx2" and os.environ.get("CHECKMILL_ISA") == "avx2":
        os.environ.update(
            OPENBLAS_CORETYPE="Haswell",
            FAISS_OPT_LEVEL="avx2",
            FAISS_SIMD_LEVEL="AVX2",
            NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
            POCL_LLVM_CPU_NAME="haswell",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(PARTS + ON_REQUEST))
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - {*PARTS, *ON_REQUEST}:
        parser.error(f"unknown part {unknown.pop()}")
    cpu = checkmill(("devices",))["devices"][0]
    limit_peers(cpu["isa"])
    print(f"{cpu['name']}, {cpu['isa']}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "faiss-cpu")))
    for part in parts:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            importlib.import_module(part).main()


if __name__ == "__main__":
    main()

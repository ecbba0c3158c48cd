"""Reports which matrix kernels the peers' libraries chose for this CPU.

A library that does not recognise the CPU falls back on an older instruction set. That makes a peer
slow, and so flatters checkmill. Both peers multiply with PyTorch; NumPy is measured to compare it
with. Run as a program, this file loads those libraries and prints what it finds.
"""

import json
import re
import subprocess
import sys
import time
from typing import Any

from index_systems import one_thread_environment

# The x86 instruction sets, narrowest first, by checkmill's names for them.
INSTRUCTION_SETS = ["portable", "avx2", "avx512"]
OPENBLAS_KERNELS = {
    "avx2": {"haswell", "zen", "excavator"},
    "avx512": {"skylakex", "cooperlake", "sapphirerapids"},
}
# Two libraries that use the same instruction set differ by less than this factor.
SUSPICIOUS_SLOWDOWN = 1.5


def product_rate(left: Any, right: Any) -> float:
    """Returns the GFLOP/s of multiplying two NumPy or PyTorch matrices, in the best of 5 turns."""
    times = []
    for _ in range(5):
        started = time.process_time()
        left @ right.T
        times.append(time.process_time() - started)
    return float(2e-9 * len(left) * len(right) * left.shape[1] / min(times))


def probe_libraries() -> None:
    """Prints one line of JSON. MKL is linked into PyTorch, where threadpoolctl cannot see it, so it
    is made to print a banner that names its kernel."""
    import numpy as np
    import threadpoolctl
    import torch

    array = np.random.default_rng(1).standard_normal((1024, 128), np.float32)
    left = torch.from_numpy(array)
    right = left.clone()
    if torch.backends.mkl.is_available():
        with torch.backends.mkl.verbose(torch.backends.mkl.VERBOSE_ON):
            left @ right.T
    torch_blas = re.search(r"BLAS_INFO=(\w+)", torch.__config__.show())
    findings = {
        "libraries": [pool for pool in threadpoolctl.threadpool_info() if "architecture" in pool],
        "torch_blas": torch_blas[1] if torch_blas else "unknown",
        "torch_kernels": torch.backends.cpu.get_cpu_capability(),
        "numpy_rate": product_rate(array, array.copy()),
        "float32_rate": product_rate(left, right),
        "float16_rate": product_rate(left.half(), right.half()),
    }
    print(json.dumps(findings))


def instruction_set_of(kernel: str) -> str:
    """Interprets the name that OpenBLAS, MKL or PyTorch gives to its kernel."""
    name = kernel.lower()
    if name in OPENBLAS_KERNELS["avx512"] or re.search("avx-?512|avx10", name):
        return "avx512"
    if name in OPENBLAS_KERNELS["avx2"] or "avx2" in name:
        return "avx2"
    return "portable"


def kernel_warning(library: str, kernel: str, cpu_isa: str) -> str | None:
    """Returns a warning if the kernel is for a narrower instruction set than the CPU has."""
    if cpu_isa not in INSTRUCTION_SETS:
        return None
    if INSTRUCTION_SETS.index(instruction_set_of(kernel)) >= INSTRUCTION_SETS.index(cpu_isa):
        return None
    if kernel == "Intel(R) Architecture processors":  # MKL says this on other makers' CPUs.
        return f"{library} chose its generic kernel, which may not use this CPU's {cpu_isa}."
    return f"{library} chose its {kernel} kernel, but this CPU has {cpu_isa}."


def report_kernels(cpu_isa: str) -> list[str]:
    """Prints the kernels that the peers get, and returns warnings about any that look too slow."""
    printed = subprocess.check_output(
        [sys.executable, __file__], env=one_thread_environment(), text=True
    )
    findings = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    kernels = {"PyTorch's vector code": findings["torch_kernels"]}
    if banner := re.search(r"^MKL_VERBOSE .*? architecture (.*), \w+ [\d.]+GHz", printed, re.M):
        kernels["PyTorch's MKL"] = banner[1]
    for pool in findings["libraries"]:
        kernels[f"{pool['prefix']} {pool['version']}"] = pool["architecture"]

    print(f"\nBoth peers multiply with PyTorch, whose BLAS is {findings['torch_blas']}.")
    for library, kernel in kernels.items():
        print(f"- {library}: {kernel}")
    print(
        f"- GFLOP/s on one thread: PyTorch {findings['float32_rate']:.0f} in float32 and "
        f"{findings['float16_rate']:.0f} in float16; NumPy {findings['numpy_rate']:.0f} in float32"
    )

    warnings = [kernel_warning(library, kernel, cpu_isa) for library, kernel in kernels.items()]
    slowdown = findings["numpy_rate"] / findings["float32_rate"]
    if slowdown > SUSPICIOUS_SLOWDOWN:
        warnings.append(f"PyTorch's float32 product takes {slowdown:.1f} times as long as NumPy's.")
    slowdown = findings["float32_rate"] / findings["float16_rate"]
    if slowdown > SUSPICIOUS_SLOWDOWN:
        warnings.append(
            f"fast-plaid multiplies in float16, which takes {slowdown:.1f} times as long as "
            "float32 on this CPU."
        )
    return [warning for warning in warnings if warning]


if __name__ == "__main__":
    probe_libraries()

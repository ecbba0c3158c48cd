"""Measures hashcat's SHA-256 on an OpenCL device. Like Webcash, it does one compression a hash."""

import os
import subprocess

ONLY_OPENCL = "--backend-ignore-cuda", "--backend-ignore-hip"
GPUS_AND_CPUS = "--opencl-device-types=1,2"


def run(*words: str, **variables: str) -> str:
    command = ["hashcat", *ONLY_OPENCL, *words]
    return subprocess.check_output(command, text=True, env=os.environ | variables)


def rate(*devices: str, **variables: str) -> float:
    line = run("-b", "-m", "1400", "--machine-readable", "--quiet", *devices, **variables)
    return float(line.split()[0].split(":")[-1])


def rate_on_one_thread() -> float:
    """Returns the rate on one thread of PoCL, whose versions have two names for that limit."""
    return rate("--opencl-device-types=1", POCL_MAX_PTHREAD_COUNT="1", POCL_CPU_MAX_CU_COUNT="1")

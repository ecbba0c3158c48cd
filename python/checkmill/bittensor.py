"""Bittensor's proof-of-work registration: seal = Keccak-256(SHA-256(prefix + nonce)).

Use `prepare`, `scan` and `verify` to write a mining loop of your own. Or call `patch_sdk`, which
makes the official SDK use `pow_gpu_devices`, `pow_mine_cpu` and `PowGpuMiner` in place of its
native miner.
"""

from ._bittensor import Find, Verdict, prepare, scan, verify
from ._sdk_miner import PowDevice, PowGpuMiner, patch_sdk, pow_gpu_devices, pow_mine_cpu

__all__ = [
    "Find",
    "PowDevice",
    "PowGpuMiner",
    "Verdict",
    "patch_sdk",
    "pow_gpu_devices",
    "pow_mine_cpu",
    "prepare",
    "scan",
    "verify",
]

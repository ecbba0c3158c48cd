"""Compares the package with Bittensor's official native miner, from PyPI."""

import inspect

import pytest
from checkmill import bittensor

core = pytest.importorskip("bittensor_core")


def outcome(function, *arguments):
    try:
        return function(*arguments)
    except ValueError:
        return ValueError


@pytest.mark.parametrize("name", ["pow_gpu_devices", "pow_mine_cpu", "PowGpuMiner"])
def test_the_parameters_are_the_same(name):
    ours, theirs = (
        [(p.name, p.default) for p in inspect.signature(getattr(module, name)).parameters.values()]
        for module in (bittensor, core)
    )
    assert ours == theirs


def test_random_batches_end_alike(rng):
    seen = set()
    for _ in range(400):
        label = b"subtensor-pow-register-v" + (b"1" if rng.random() < 0.95 else b"2")
        prefix = label + bytes([rng.integers(12), 0]) + rng.bytes(96 - (rng.random() < 0.05))
        difficulty = [0, 1, 7, 300, 2000, 2**64 - 1][rng.integers(6)]
        start = (2 ** [0, 32, 40, 64][rng.integers(4)] - int(rng.integers(600))) % 2**64
        batch = prefix, difficulty, start, [0, 1, 33, 1000, 1000, 2**20 + 1][rng.integers(6)]
        expected = outcome(core.pow_mine_cpu, *batch)
        assert outcome(bittensor.pow_mine_cpu, *batch) == expected
        seen.add(type(expected))
    assert seen == {tuple, type(None), type}

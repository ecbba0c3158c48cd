#!/usr/bin/env python3
"""Runs the five workloads from Python, and checks each against a published answer or NumPy."""

import hashlib
import tempfile

import numpy as np
from checkmill import bittensor, ergo, integrate, plaid, webcash

prefix = "eyJleGFtcGxlIjogIm9uZSIsICJub25jZSI6ICAgICAgICAgICAgICAgICAgICAx"
coin = webcash.scan(prefix, difficulty=16)
assert coin is not None
assert hashlib.sha256((prefix + coin.tail).encode()).digest() == coin.hash
print(f"Webcash: {coin.zeros} zeros")

# Mainnet's block 1,821,899.
msg = "7a9ca95b15f6af2d06177d7422aac89dfe94b0aa929d0883d6b5bd7d97b33047"
target = 1557129917461537632609591582949325414983004439096881838755275715
(solution,) = ergo.scan(1_821_899, msg, target, start=0x421F5CC7DEE7C000, count=500)
assert solution.nonce == 0x421F5CC7DEE7C0B6
print(f"Ergo: nonce {solution.nonce:016x}")

# The challenge of the official SDK's tests.
challenge = bittensor.prepare(1, b"\1" * 32, hotkey=b"\2" * 32, coldkey=b"\3" * 32)
proof = bittensor.scan(challenge, difficulty=64)
assert proof is not None
assert proof.seal.hex() == "7cdaced691a70795a7656ad9b76ef2c16b961686a14a790bcb22eed6226ef103"
print(f"Bittensor: nonce {proof.nonce}")

x = np.linspace(0, np.pi, 100_001)
area = integrate.simpson(np.sin(x), x)
assert abs(area - 2) < 1e-13
print(f"Simpson: {area:.12f}")

documents = np.random.default_rng(1).standard_normal((100, 20, 64), np.float32)
with tempfile.TemporaryDirectory() as folder:
    best = plaid.build_index(folder, documents, normalize=True).search(documents[7, :4]).ids[0]
assert best == 7
print(f"PLAID: document {best}")

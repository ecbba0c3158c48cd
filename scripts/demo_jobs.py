"""The demo's five jobs. Each result is checked against a published answer or plain Python.

Usage: demo_jobs.py COMMAND FOLDER, where the folder is for the jobs' files.
"""

import array
import base64
import hashlib
import math
import random
import shlex
import subprocess
import sys
import time
from pathlib import Path

CHECKMILL, DATA = sys.argv[1], Path(sys.argv[2])


def run(*words: object) -> list[str]:
    """Shows a command, its output and its time, and returns the output's words."""
    command = [CHECKMILL, *map(str, words)]
    print("$", shlex.join(command), flush=True)
    started = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    print(f"{done.stdout}({time.perf_counter() - started:.3f} s)")
    if done.returncode != 0:
        sys.exit(f"FAILED: checkmill exited with status {done.returncode}")
    return done.stdout.split()


def check(holds: bool, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: expected that {claim}")
    print(f"checked: {claim}")


def webcash() -> None:
    """Webcash: the best of a million SHA-256 hashes for each of 4 work units"""
    prefixes = [base64.b64encode(b'{"unit": %d, "nonce": %26s1' % (i, b"")) for i in range(4)]
    (DATA / "units.txt").write_bytes(b"\n".join(prefixes))
    words = run("webcash", "scan", "--prefix-file", DATA / "units.txt", "--difficulty", 16)
    finds = zip(prefixes, words[5::8], words[7::8], strict=True)
    check(
        all(
            hashlib.sha256(prefix + tail.encode()).hexdigest() == digest < "0001"
            for prefix, digest, tail in finds
        ),
        "Python's hashlib gives the same hashes",
    )


def ergo() -> None:
    """Ergo: find mainnet block 1,821,899's nonce again, among 2,000"""
    words = run(
        *("ergo", "scan", "--height", 1_821_899),
        *("--msg", "7a9ca95b15f6af2d06177d7422aac89dfe94b0aa929d0883d6b5bd7d97b33047"),
        *("--target", 1557129917461537632609591582949325414983004439096881838755275715),
        *("--start", "421f5cc7dee7bb00", "--count", 2000),
    )
    check(words[1::4] == ["421f5cc7dee7c0b6"], "that is the nonce in the block's header")


def bittensor() -> None:
    """Bittensor: a registration proof at difficulty 1,000,000"""
    key = "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"  # Substrate's development account
    challenge = "--netuid", 1, "--block-hash", "01" * 32, "--hotkey", key, "--coldkey", key
    _, nonce, _, seal = run(
        "bittensor", "scan", *challenge, "--difficulty", 10**6, "--start", 0, "--count", 10**9
    )
    verified = run("bittensor", "verify", *challenge, "--nonce", nonce)[1]
    check(
        verified == seal and int.from_bytes(bytes.fromhex(seal), "little") * 10**6 < 2**256,
        "the plain reference gives the same seal, and it is within the limit",
    )


def integrate() -> None:
    """Simpson's rule: half a sine wave, in a file of 2,000,001 samples"""
    step = math.pi / 2_000_000
    samples = array.array("d", (math.sin(i * step) for i in range(2_000_001)))
    (DATA / "sine.f64").write_bytes(samples.tobytes())
    (value,) = run("integrate", DATA / "sine.f64", "--rule", "simpson13", "--dx", step)
    check(abs(float(value) - 2) < 1e-14, "calculus gives 2")


def save_npy(path: Path, values: list[float], width: int) -> None:
    shape = len(values) // width, width
    header = f"{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
    path.write_bytes(b"\x93NUMPY\1\0\x76\0" + header.encode() + array.array("f", values).tobytes())


def plaid() -> None:
    """PLAID: assign 10,000 vectors, each a noisy copy of a centroid, to 4,096 centroids"""
    rng, width, count = random.Random(1), 128, 4096
    centroids = [rng.choice((-1.0, 1.0)) for _ in range(count * width)]
    sources = [rng.randrange(count) for _ in range(10_000)]
    vectors = [
        c + rng.random() - 0.5 for i in sources for c in centroids[i * width : (i + 1) * width]
    ]
    save_npy(DATA / "centroids.npy", centroids, width)
    save_npy(DATA / "vectors.npy", vectors, width)
    inputs = DATA / "vectors.npy", DATA / "centroids.npy"
    run("plaid", "assign", *inputs, "--codes", DATA / "codes.npy")
    codes = array.array("q", (DATA / "codes.npy").read_bytes()[-8 * len(sources) :])
    check(codes.tolist() == sources, "every vector went to the centroid that it was made from")


def main() -> None:
    DATA.mkdir(exist_ok=True)
    for number, job in enumerate((webcash, ergo, bittensor, integrate, plaid), 1):
        print(f"\n{number}. {job.__doc__}")
        job()
    print("\nAll five are right. `make bench` races them against OpenSSL, NumPy, faiss and SciPy.")


if __name__ == "__main__":
    main()

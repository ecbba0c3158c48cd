"""Code that the steps with PyTorch or CuPy share.

Each of those scripts takes two arguments: a device, and the word "small" or "full".
"""

import importlib
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

DEVICE = sys.argv[1]
ORDINAL = int(DEVICE.split(":")[1])
IS_SMALL = sys.argv[2] == "small"


def skip(reason: str) -> None:
    print(reason, file=sys.stderr)
    sys.exit(77)


def import_or_skip(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        return skip(f"{name} cannot be imported: {error}")


def start_torch() -> Any:
    torch = import_or_skip("torch")
    if not torch.cuda.is_available():
        skip("this PyTorch cannot use CUDA")
    torch.cuda.set_device(ORDINAL)
    return torch


def make_tokens(rows: int, seed: int) -> Any:
    """Returns the kit's generated tokens, as a NumPy array of float16."""
    np = import_or_skip("numpy")
    trials = Path(__file__).parents[1] / "bin" / "trials"
    raw = subprocess.check_output([str(trials), "tokens", str(rows), str(seed)])
    return np.frombuffer(raw, np.float16).reshape(rows, -1).copy()


def print_figure(what: str, value: float, unit: str) -> None:
    print(json.dumps({"what": what, "value": value, "unit": unit}), flush=True)


def median_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Returns the median time of `work`, which must wait for the card.

    The first run is not timed.
    """
    work()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)

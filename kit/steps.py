"""The kit's steps, and the order in which each device takes them."""

import filecmp
import json
import shutil
import sys
from functools import partial
from typing import Any, Callable, Dict, List, Tuple

from machine import CHECKMILL, KIT, Device
from runner import Failed, Figure, Shell, Skipped, Step

TRIALS = KIT / "bin" / "trials"
RECIPES = ("default", "fast-codes", "classic")
WORKLOADS = "webcash", "ergo", "bittensor", "integrate", "plaid"

# The tunings with which CUDA uses each of its ways of working, whatever the defaults are.
CUDA_WAYS = "tensor=1", "ring=0,sgemm=0,tensor=0", "sgemm=1,tensor=0"
# The bits of cmill_run.methods.
METHODS = {1: "the ring", 2: "cuBLAS", 4: "the tensor screen"}
METHOD_OF_TUNING = {"sgemm=1": 2, "tensor=1": 4}

# Mainnet's block 1,821,899, whose table takes 6.45 GiB.
BLOCK = (
    "--height=1821899",
    "--msg=7a9ca95b15f6af2d06177d7422aac89dfe94b0aa929d0883d6b5bd7d97b33047",
)
BLOCK_TARGET = 1557129917461537632609591582949325414983004439096881838755275715
BLOCK_NONCE = "421f5cc7dee7c0b6"


class DeviceSteps:
    """The steps for one device. Only a real card takes them at full size."""

    def __init__(self, device: Device, quick: bool) -> None:
        self.device = device
        self.quick = quick
        self.is_small = quick or not device.is_card

    def step(self, name: str, limit: float, work: Callable[..., None], *arguments: Any) -> Step:
        # A device that imitates a GPU computes on the CPU, and its compiler is slow.
        is_imitation = not self.device.is_card and self.device.id != "cpu"
        slowness = 6 if is_imitation else 1
        return Step(name.strip(), self.device.id, limit * slowness, partial(work, *arguments))

    def checkmill(self, shell: Shell, *words: object, tuning: str = "") -> Any:
        options = f"--device={self.device.id}", "--json"
        return json.loads(shell.run(CHECKMILL, *words, *options, tuning=tuning))

    def selftest(self, tuning: str, shell: Shell) -> None:
        self.checkmill(shell, "selftest", tuning=tuning)
        # The library goes on without a part of the card that answers wrongly, and only warns.
        for warning in shell.warnings:
            if "gave a wrong" in warning:
                raise Failed(warning)

    def conformance(self, tuning: str, shell: Shell) -> None:
        if self.device.id == "cpu":
            raise Skipped("it compares a GPU with the CPU")
        options = ["--short"] if self.quick else []
        printed = shell.run(KIT / "bin" / "conformance", self.device.id, *options, tuning)
        used = int(printed.split("methods used:")[1])
        for setting, bit in METHOD_OF_TUNING.items():
            if setting in tuning and not used & bit:
                raise Skipped(f"its codes were right, but it could not use {METHODS[bit]}")
        shell.remark = ", ".join(f"with {name}" for bit, name in METHODS.items() if used & bit)

    def scan_block(self, shell: Shell, start: str, count: int) -> None:
        options = f"--target={BLOCK_TARGET}", f"--start={start}", f"--count={count}"
        scan = self.checkmill(shell, "ergo", "scan", *BLOCK, *options)
        nonces = [solution["nonce"] for solution in scan["solutions"]]
        if nonces != [BLOCK_NONCE]:
            raise Failed(f"it found {nonces}, but the block has {BLOCK_NONCE}")
        shell.figures.append(Figure("table", scan["table_seconds"], "s"))
        shell.figures.append(Figure(f"{count:,} nonces", scan["scan_seconds"], "s"))

    def scan_small_table(self, shell: Shell) -> None:
        scan = (
            "ergo",
            "scan",
            *BLOCK,
            "--rows=300",
            f"--target={2**250}",
            "--start=0",
            "--count=2000",
        )
        expected = json.loads(shell.run(CHECKMILL, *scan, "--device=cpu", "--json"))["solutions"]
        if not expected or self.checkmill(shell, *scan)["solutions"] != expected:
            raise Failed("its solutions are not the CPU's")
        shell.figures.append(Figure("a small table in place of mainnet's", 300, "rows"))

    def ergo_block(self, shell: Shell) -> None:
        if self.device.id == "cpu":  # it needs no table for a short range
            self.scan_block(shell, "421f5cc7dee7c000", 500)
        elif self.is_small:
            self.scan_small_table(shell)
        elif self.device.memory < 7 * 2**30:
            raise Skipped("the card has no room for mainnet's table")
        else:
            self.scan_block(shell, "421f5cc7d0000000", 2**28)

    def soak(self, shell: Shell) -> None:
        seconds, nonces = (1, 2000) if self.is_small else (9, 1_000_000)
        shell.run(TRIALS, "soak", self.device.id, seconds, nonces, tuning="ring=1")

    def rate(self, workload: str, tuning: str, shell: Shell) -> None:
        options = ["--seconds=0.1", "--rows=2000"] if self.quick else []
        for result in self.checkmill(shell, "bench", workload, *options, tuning=tuning)["results"]:
            what = f"{result['workload']}, {result['job']}"
            shell.figures.append(Figure(what, result["rate"], result["unit"] + "/s"))

    def assignment(self, centroids: int, tuning: str, shell: Shell) -> None:
        rows = 300 if self.is_small else min(2**21, 2**36 // centroids)
        shell.run(TRIALS, "assign", self.device.id, rows, centroids, tuning=tuning)

    def index_bytes(self, recipe: str, shell: Shell) -> None:
        tokens = 300 if self.is_small else 100_000
        ours = shell.work / f"index-{recipe}-{self.device.id}"
        expected = shell.work / "index-expected"
        shell.run(TRIALS, "index", self.device.id, tokens, recipe, ours, tuning="tensor=1")
        shutil.rmtree(expected, ignore_errors=True)
        shell.run(TRIALS, "index", "cpu", tokens, recipe, expected)
        for file in sorted(expected.iterdir()):
            if not filecmp.cmp(file, ours / file.name, shallow=False):
                raise Failed(f"{file.name} is not the CPU's")

    def index_time(self, recipe: str, shell: Shell) -> None:
        tokens = 500 if self.is_small else 2_000_000
        folder = shell.work / f"timed-{recipe}-{self.device.id}"
        shell.figures.append(Figure("size", tokens, "tokens"))
        shell.run(TRIALS, "index", self.device.id, tokens, recipe, folder, tuning="tensor=1")
        shutil.rmtree(folder)

    def require_cuda_card(self) -> None:
        if self.device.backend != "cuda" or not self.device.is_card:
            raise Skipped("it needs a real CUDA card")

    def peer(self, script: str, shell: Shell) -> None:
        self.require_cuda_card()
        if sys.version_info < (3, 10):
            raise Skipped("it needs Python 3.10")
        size = "small" if self.is_small else "full"
        shell.run(sys.executable, KIT / "peers" / script, self.device.id, size, tuning="tensor=1")

    def sanitize(self, tool: str, shell: Shell) -> None:
        self.require_cuda_card()
        if not shutil.which("compute-sanitizer"):
            raise Skipped("compute-sanitizer is not installed")
        sanitizer = "compute-sanitizer", f"--tool={tool}", "--error-exitcode=1"
        selftest = CHECKMILL, "selftest", f"--device={self.device.id}"
        shell.run(*sanitizer, *selftest, tuning="ring=0,tensor=1")

    def ways(self) -> Tuple[str, ...]:
        return CUDA_WAYS if self.device.backend == "cuda" else ("",)

    def proofs(self) -> List[Step]:
        """Returns the steps that show whether the device's answers are right."""
        ways = self.ways()
        steps = [
            *(self.step(f"selftest {way}", 20, self.selftest, way) for way in ways),
            *(self.step(f"conformance {way}", 40, self.conformance, way) for way in ways),
            self.step("ergo block", 40, self.ergo_block),
            *(self.step(f"index bytes {name}", 20, self.index_bytes, name) for name in RECIPES),
        ]
        return [step._replace(is_proof=True) for step in steps]

    def rates(self) -> List[Step]:
        """Returns the steps that measure each workload's rate.

        With the tensor screen on, the benchmark measures assignment both with it and without.
        """
        steps = [self.step(f"rate {name}", 40, self.rate, name, "tensor=1") for name in WORKLOADS]
        if self.device.backend == "cuda":
            steps.append(self.step("rate ergo fetch=32", 40, self.rate, "ergo", "fetch=32"))
        return steps

    def studies(self) -> List[Step]:
        """Returns the longer steps, which only the first device takes."""
        sizes = [200] if self.is_small else [1024, 16384, 131072]
        first_way, *other_ways = self.ways()
        cases = [(k, first_way) for k in sizes]
        cases += [(sizes[len(sizes) // 2], way) for way in other_ways]
        return [
            self.step("ring soak", 20, self.soak),
            *(self.step(f"assign K={k} {way}", 20, self.assignment, k, way) for k, way in cases),
            *(self.step(f"index build {name}", 30, self.index_time, name) for name in RECIPES),
            self.step("beside PyTorch", 70, self.peer, "beside_torch.py"),
            self.step("CUDA tensors", 60, self.peer, "cuda_tensors.py"),
            self.step("ring beside PyTorch", 30, self.peer, "shared_card.py"),
            self.step("ceilings by CuPy", 40, self.peer, "card_limits.py"),
            self.step("memcheck", 20, self.sanitize, "memcheck"),
            self.step("racecheck", 30, self.sanitize, "racecheck"),
        ]


def plan(devices: List[Device], quick: bool) -> List[Step]:
    """Returns all the steps in order.

    The first device of each back end goes first, so that one card is finished even if time runs
    out.
    """
    each = [DeviceSteps(device, quick) for device in devices]
    each.sort(key=lambda steps: steps.device.id == "cpu")
    firsts: Dict[str, DeviceSteps] = {}
    for steps in each:
        firsts.setdefault(steps.device.backend, steps)
    others = [steps for steps in each if steps not in firsts.values()]
    return [
        *(step for steps in firsts.values() for step in steps.proofs()),
        *(step for steps in firsts.values() for step in steps.rates()),
        *(step for steps in others for step in steps.proofs()),
        *(step for steps in each[:1] for step in steps.studies()),
        *(step for steps in others for step in steps.rates()),
    ]

"""Reports what nvcc makes of each kernel, which needs no GPU. Run it by `make bench-cuda`.

Fails if a kernel spills on any listed card, if a Webcash hash takes too many instructions, or if
the tensor screen's hot loop has no tensor-core product.
"""

import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

TEXTS = Path(__file__).resolve().parents[1] / "build" / "src" / "gpu"
REPORTED = "sm_90"
CHECKED = "sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"
MAX_PER_WEBCASH_HASH = 1050
# For each hash kernel, this gives how many times a thread runs its hot loop, and how many nonces or
# rows that covers.
TURNS_AND_TRIES = {
    "webcash_scan": (256, 256),
    "webcash_scan_ring": (256, 256),
    "bittensor_scan": (22, 1),
    "ergo_build": (65, 1),
    "ergo_scan": (8, 1),
}


@dataclass
class Compiled:
    registers: int
    spilt_bytes: int


def compile_kernel(text: Path, card: str, cubin: Path) -> Compiled:
    options = "-cubin", f"-arch={card}", "-DGROUP=256u", "-Xptxas=-v", "-o", str(cubin)
    log = subprocess.check_output(["nvcc", *options, str(text)], stderr=subprocess.STDOUT).decode()
    (registers,) = re.findall(r"Used (\d+) registers", log)
    (stack,) = re.findall(r"(\d+) bytes stack frame", log)
    return Compiled(int(registers), int(stack))


def count_instructions(cubin: Path) -> tuple[int, list[str]]:
    """Returns a kernel's number of instructions, and those of its longest innermost loop.

    The loop includes branches that are rarely taken.
    """
    listing = subprocess.check_output(["cuobjdump", "-sass", str(cubin)], text=True)
    lines = re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?);", listing)
    code = [(int(address, 16), text) for address, text in lines if not text.startswith("NOP")]
    branches = [(re.search(r"BRA.* 0x(\w+)", text), address) for address, text in code]
    loops = [(int(to[1], 16), end) for to, end in branches if to and int(to[1], 16) < end]
    innermost = [
        [text for address, text in code if start <= address <= end]
        for start, end in loops
        if not any(start <= other_start and other_end < end for other_start, other_end in loops)
    ]
    return len(code), max(innermost, key=len, default=[])


def report(text: Path, cubin: Path, known_cards: list[str]) -> list[str]:
    """Prints a kernel's row, and returns its faults."""
    others = [card for card in CHECKED if card in known_cards and card != REPORTED]
    if "mma.sync" in text.read_text():
        others.remove("sm_75")
    results = {card: compile_kernel(text, card, cubin) for card in (*others, REPORTED)}
    faults = [f"{text.stem} spills on {c}" for c, result in results.items() if result.spilt_bytes]
    whole, hot_loop = count_instructions(cubin)
    loop = len(hot_loop)
    if text.stem == "assign_screen" and not any("HMMA" in line for line in hot_loop):
        faults.append("assign_screen has no HMMA in its hot loop")
    per_try = ""
    if text.stem in TURNS_AND_TRIES:
        turns, tries = TURNS_AND_TRIES[text.stem]
        instructions = round((whole - loop + turns * loop) / tries)
        per_try = f"{instructions:,}"
        if text.stem.startswith("webcash") and instructions > MAX_PER_WEBCASH_HASH:
            faults.append(f"{text.stem} takes {instructions} instructions a hash")
    ours = results[REPORTED]
    print(f"| `{text.stem}` | {ours.registers} | {ours.spilt_bytes} | {loop or ''} | {per_try} |")
    return faults


def main() -> None:
    texts = sorted(TEXTS.glob("*.cu"))
    if not texts:
        sys.exit("no kernel has been built; run make")
    version = subprocess.check_output(["nvcc", "--version"], text=True).split("release ")[1]
    cards = subprocess.check_output(["nvcc", "--list-gpu-code"], text=True).split()
    print(f"nvcc {version.split(',')[0]}, {REPORTED}\n")
    print("| Kernel | Registers | Bytes spilt | Hot loop | Instructions a try |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        faults = [fault for text in texts for fault in report(text, Path(folder, "cubin"), cards)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()

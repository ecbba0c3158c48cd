"""Scans for Webcash while PyTorch allocates and frees memory in the same process."""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from measuring import DEVICE, IS_SMALL, import_or_skip, print_figure, start_torch

torch = start_torch()
checkmill = import_or_skip("checkmill")


def share_the_card() -> None:
    """Runs both at once. Each of PyTorch's frees waits for the resident kernel, which must exit."""
    prefixes = [b"%064d" % i for i in range(8)]

    def scan(device: str, repeats: int) -> Any:
        return checkmill.webcash.scan(prefixes * repeats, 8, device=device)[: len(prefixes)]

    expected = scan("cpu", 1)
    frees = 0
    with ThreadPoolExecutor(1) as pool:
        scans = pool.submit(lambda: [scan(DEVICE, 256) for _ in range(2 if IS_SMALL else 20)])
        while not scans.done():
            if torch.ones(2**20, device="cuda").sum().item() != 2**20:
                sys.exit("PyTorch gave a wrong sum beside the scans")
            torch.cuda.empty_cache()
            frees += 1
    if any(finds != expected for finds in scans.result()):
        sys.exit("a scan beside PyTorch is not the CPU's")
    print_figure("beside Webcash scans", frees, "frees")


if __name__ == "__main__":
    share_the_card()

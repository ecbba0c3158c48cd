"""Assignment by checkmill and by PyTorch on the same tokens, with each one's count of wrong codes.

It ends with Webcash scans while PyTorch allocates and frees memory in the same process.
"""

import importlib.util
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from measuring import DEVICE, IS_SMALL, ORDINAL, import_or_skip, median_seconds, print_figure, skip

torch = import_or_skip("torch")
np = import_or_skip("numpy")
checkmill = import_or_skip("checkmill")

ROWS, CENTROIDS = (2**14, 1024) if IS_SMALL else (2**22, 16384)
CHUNK = 32768


def make_tokens(rows: int, seed: int) -> Any:
    trials = Path(__file__).parents[1] / "bin" / "trials"
    raw = subprocess.check_output([str(trials), "tokens", str(rows), str(seed)])
    return np.frombuffer(raw, np.float16).reshape(rows, -1).copy()


def product_and_argmax(rows: Any, centroids: Any) -> Any:
    return (rows @ centroids.T).argmax(1)


def in_chunks(find_codes: Callable[[Any, Any], Any], rows: Any, centroids: Any) -> Any:
    """Rows on the host are copied on a second stream, while the chunk before them is scored."""
    copier, scorer = torch.cuda.Stream(), torch.cuda.current_stream()
    codes = []
    for chunk in rows.split(CHUNK):
        with torch.cuda.stream(copier):
            on_card = chunk.cuda(non_blocking=True)
        scorer.wait_stream(copier)
        on_card.record_stream(scorer)
        codes.append(find_codes(on_card, centroids))
    return torch.cat(codes).cpu().numpy()


def race(
    name: str, find_codes: Callable[[Any, Any], Any], rows: Any, centroids: Any, exact: Any
) -> None:
    on_host = torch.from_numpy(rows)
    centroids = torch.from_numpy(centroids).cuda().to(on_host.dtype)
    for place, tensor in ("from host", on_host), ("resident", on_host.cuda()):
        seconds = median_seconds(lambda t=tensor: in_chunks(find_codes, t, centroids))  # type: ignore[misc]
        print_figure(f"{name} {place}", ROWS / seconds, "rows/s")
    wrong = np.count_nonzero(in_chunks(find_codes, on_host, centroids) != exact)
    print_figure(f"{name} wrong", int(wrong), "codes")


def compare_assignment() -> None:
    halves, centroids = make_tokens(ROWS, 1), make_tokens(CENTROIDS, 2).astype(np.float32)
    floats = halves.astype(np.float32)
    with checkmill.plaid.Codebook(centroids, device=DEVICE) as codebook:
        for name, rows in ("float16", halves), ("float32", floats):
            seconds = median_seconds(lambda r=rows: checkmill.plaid.assign(r, codebook), 5)  # type: ignore[misc]
            print_figure(f"checkmill {name} from host", ROWS / seconds, "rows/s")
        exact = checkmill.plaid.assign(halves, codebook)
    # PyTorch's float64 product is an independent judge of every code.
    doubles = torch.from_numpy(centroids).cuda().double()
    judged = in_chunks(
        lambda r, c: product_and_argmax(r.double(), c), torch.from_numpy(halves), doubles
    )
    wrong = int(np.count_nonzero(judged != exact))
    print_figure(f"checkmill wrong of {ROWS:,}", wrong, "codes")
    if wrong:
        sys.exit(f"{wrong} of checkmill's codes are not those of PyTorch's float64 product")

    race("PyTorch float16", product_and_argmax, halves, centroids, exact)
    for name, allows_tf32 in ("TF32", True), ("float32", False):
        torch.backends.cuda.matmul.allow_tf32 = allows_tf32
        race(f"PyTorch {name}", product_and_argmax, floats, centroids, exact)
    if importlib.util.find_spec("triton"):
        race("Triton float16", import_or_skip("fused_argmax").find_codes, halves, centroids, exact)


def share_the_card() -> None:
    """Each of PyTorch's frees waits for the resident kernel, which must let it through."""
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
    if not torch.cuda.is_available():
        skip("this PyTorch cannot use CUDA")
    torch.cuda.set_device(ORDINAL)
    compare_assignment()
    share_the_card()

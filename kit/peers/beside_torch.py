"""Assigns the same tokens with checkmill and with PyTorch, and counts each one's wrong codes."""

import importlib
import sys
from collections.abc import Callable
from typing import Any

from measuring import (
    DEVICE,
    IS_SMALL,
    import_or_skip,
    make_tokens,
    median_seconds,
    print_figure,
    start_torch,
)

torch = start_torch()
np = import_or_skip("numpy")
checkmill = import_or_skip("checkmill")

CENTROIDS = 1024 if IS_SMALL else 16384
MAX_ROWS = 2**15 if IS_SMALL else 2**22
CHUNK = 32768
# Most cards are slow in float64, so only this many codes are checked with it.
CHECKED_ROWS = 2**17


def product_and_argmax(rows: Any, centroids: Any) -> Any:
    return (rows @ centroids.T).argmax(1)


def in_chunks(find_codes: Callable[[Any, Any], Any], rows: Any, centroids: Any) -> Any:
    """Finds the codes a chunk at a time.

    Rows on the host are copied on a second stream, while the chunk before them is scored.
    """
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
        print_figure(f"{name} {place}", len(rows) / seconds, "rows/s")
    wrong = np.count_nonzero(in_chunks(find_codes, on_host, centroids) != exact)
    print_figure(f"{name} wrong of {len(rows):,}", int(wrong), "codes")


def choose_rows(centroids: Any) -> int:
    """Returns as many rows as PyTorch assigns in float32 in about half a second."""
    rows = torch.randn(CHUNK, centroids.shape[1], device="cuda")
    on_card = torch.from_numpy(centroids).cuda()
    seconds = median_seconds(lambda: product_and_argmax(rows, on_card).cpu())
    return min(MAX_ROWS, CHUNK * (int(0.5 / seconds) + 1))


def check_codes(rows: Any, centroids: Any, codes: Any) -> None:
    """Checks evenly spaced codes against PyTorch's float64 product."""
    step = max(len(rows) // CHECKED_ROWS, 1)
    doubles = torch.from_numpy(rows[::step].astype(np.float64))
    expected = in_chunks(product_and_argmax, doubles, torch.from_numpy(centroids).cuda().double())
    wrong = int(np.count_nonzero(expected != codes[::step]))
    print_figure(f"checkmill wrong of {len(expected):,}", wrong, "codes")
    if wrong:
        sys.exit(f"{wrong} of checkmill's codes are not those of PyTorch's float64 product")


def compare_assignment() -> None:
    centroids = make_tokens(CENTROIDS, 2).astype(np.float32)
    halves = make_tokens(choose_rows(centroids), 1)
    floats = halves.astype(np.float32)
    with checkmill.plaid.Codebook(centroids, device=DEVICE) as codebook:
        for name, rows in ("float16", halves), ("float32", floats):
            seconds = median_seconds(lambda r=rows: checkmill.plaid.assign(r, codebook), 5)  # type: ignore[misc]
            print_figure(f"checkmill {name} from host", len(rows) / seconds, "rows/s")
        exact = checkmill.plaid.assign(halves, codebook)
    check_codes(halves, centroids, exact)

    race("PyTorch float16", product_and_argmax, halves, centroids, exact)
    for name, allows_tf32 in ("TF32", True), ("float32", False):
        torch.backends.cuda.matmul.allow_tf32 = allows_tf32
        race(f"PyTorch {name}", product_and_argmax, floats, centroids, exact)
    try:
        fused = importlib.import_module("fused_argmax").find_codes
        race("Triton float16", fused, halves, centroids, exact)
    except Exception as error:  # Triton may be absent, or lack its C compiler or room on the card.
        print(f"warning: Triton did not run: {error!a}", file=sys.stderr)


if __name__ == "__main__":
    compare_assignment()

"""A float16 product with argmax in one Triton kernel, which stores no scores and is not exact."""

from typing import Any

import torch
import triton
import triton.language as tl

TILE = 128


@triton.jit  # type: ignore[untyped-decorator]
def best_of_tiles(
    rows: tl.tensor,
    centroids: tl.tensor,
    codes: tl.tensor,
    count: tl.tensor,
    WIDTH: tl.constexpr,
    TILE: tl.constexpr,
) -> None:
    own = tl.program_id(0) * TILE + tl.arange(0, TILE)
    elements = tl.arange(0, WIDTH)
    x = tl.load(rows + own[:, None] * WIDTH + elements[None, :])
    best = tl.full((TILE,), float("-inf"), tl.float32)
    code = tl.zeros((TILE,), tl.int32)
    for first in range(0, count, TILE):
        tile = first + tl.arange(0, TILE)
        c = tl.load(centroids + tile[None, :] * WIDTH + elements[:, None])
        top, place = tl.max(tl.dot(x, c), 1, return_indices=True)
        code = tl.where(top > best, first + place, code)
        best = tl.maximum(top, best)
    tl.store(codes + own, code)


def find_codes(rows: Any, centroids: Any) -> Any:
    """Returns each row's code.

    Both counts must be multiples of TILE, and the width a power of two.
    """
    codes = torch.empty(len(rows), dtype=torch.int32, device=rows.device)
    best_of_tiles[(len(rows) // TILE,)](
        rows, centroids, codes, len(centroids), rows.shape[1], TILE, num_stages=2
    )
    return codes

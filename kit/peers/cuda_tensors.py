"""Checks and times checkmill on the CUDA tensors of PyTorch, CuPy and JAX."""

import filecmp
import importlib.util
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from measuring import (
    DEVICE,
    IS_SMALL,
    ORDINAL,
    import_or_skip,
    make_tokens,
    median_seconds,
    print_figure,
    start_torch,
)

torch = start_torch()
np = import_or_skip("numpy")
plaid = import_or_skip("checkmill").plaid

CHECKED_ROWS, DOCUMENT_TOKENS = 20_000, 100
TIMED_ROWS = CHECKED_ROWS if IS_SMALL else 2_000_000
TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"{what} did not give the CPU's result")


def check_forms(rows: Any, centroids: Any) -> None:
    for dtype in TYPES:
        tensor = rows.to(dtype)
        forms = {
            "adjacent": tensor,
            "sliced": tensor[1::3, 1:98],
            "transposed": tensor.T.contiguous().T,
            "repeated": tensor[:1].expand(5, -1),
            "empty": tensor[:0],
            "trainable": tensor.clone().requires_grad_(),
        }
        for name, form in forms.items():
            part = centroids[:, : form.shape[1]]
            expected = plaid.assign(form.cpu(), part, return_residuals=True, device="cpu")
            for device in DEVICE, "cpu", "auto":
                found = plaid.assign(form, part, return_residuals=True, device=device)
                require(all(map(np.array_equal, found, expected)), f"{name} {dtype} on {device}")


def check_stream_and_release(rows: Any, centroids: Any) -> None:
    """The tensor is filled late, on a stream of its own, and only checkmill refers to it."""
    expected = plaid.assign(rows.cpu(), centroids, device="cpu")
    allocated = torch.cuda.memory_allocated()
    with plaid.Codebook(centroids, device=DEVICE) as codebook:
        plaid.assign(rows, codebook)  # Loading kernels would wait for every stream.
        with torch.cuda.stream(torch.cuda.Stream()):
            late = torch.zeros_like(rows)
            torch.cuda._sleep(500_000_000)
            found = plaid.assign(late.copy_(rows), codebook)
    require(np.array_equal(found, expected), "a tensor that was still being written")
    del late
    if torch.cuda.memory_allocated() != allocated:
        sys.exit("a tensor was not released")


def check_other_libraries(rows: Any, centroids: Any) -> None:
    on_host = rows.cpu().numpy()
    expected = plaid.assign(on_host, centroids, device="cpu")
    if importlib.util.find_spec("cupy"):
        cupy = import_or_skip("cupy")
        with cupy.cuda.Device(ORDINAL):
            found = plaid.assign(
                cupy.asarray(on_host)[::-1], cupy.asarray(centroids), device=DEVICE
            )
        require(np.array_equal(found[::-1], expected), "CuPy's array")
        print_figure("CuPy", len(found), "codes")
    if importlib.util.find_spec("jax_plugins"):
        os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
        jax = import_or_skip("jax")
        found = plaid.assign(jax.device_put(on_host), jax.device_put(centroids), device=DEVICE)
        require(np.array_equal(found, expected), "JAX's array")
        print_figure("JAX", len(found), "codes")


def check_builds(rows: Any, folder: Path) -> None:
    batch = rows.reshape(-1, DOCUMENT_TOKENS, rows.shape[1])
    lengths = torch.full((len(batch),), DOCUMENT_TOKENS, device="cuda")
    expected = plaid.build_index(folder / "cpu", batch.cpu(), device="cpu")
    forms = {"rows": (rows, lengths), "batch": (batch,), "list": (list(batch),)}
    for name, form in forms.items():
        index = plaid.build_index(folder / name, *form, device=DEVICE)
        for file in (folder / "cpu").iterdir():
            require(
                filecmp.cmp(file, folder / name / file.name, shallow=False), f"a build of {name}"
            )
        require(index.mean_cosine == expected.mean_cosine, f"the mean cosine of {name}")
    centroids = plaid.kmeans(rows.bfloat16(), device=DEVICE)
    require(np.array_equal(centroids, plaid.kmeans(rows.bfloat16().cpu(), device="cpu")), "kmeans")


def measure(rows: Any, centroids: Any, folder: Path) -> None:
    with plaid.Codebook(centroids, device=DEVICE) as codebook:
        for dtype in TYPES[:3]:
            tensor = rows.to(dtype)
            seconds = median_seconds(lambda t=tensor: plaid.assign(t, codebook), 5)  # type: ignore[misc]
            print_figure(f"assign {dtype}", len(rows) / seconds, "rows/s")
    batch = rows.reshape(-1, DOCUMENT_TOKENS, rows.shape[1])
    for place, tokens in ("the card", batch), ("the host", batch.cpu()):
        seconds = median_seconds(
            lambda t=tokens: plaid.build_index(folder / "timed", t, force=True, device=DEVICE)  # type: ignore[misc]
        )
        print_figure(f"build {len(rows):,} tokens from {place}", seconds, "s")


def main() -> None:
    rows = torch.from_numpy(make_tokens(TIMED_ROWS, 1)).cuda()
    centroids = make_tokens(1024 if IS_SMALL else 16384, 2).astype(np.float32)
    few_rows, few_centroids = rows[:CHECKED_ROWS], centroids[:1000]
    with tempfile.TemporaryDirectory() as folder:
        measure(rows, centroids, Path(folder))
        check_forms(few_rows, few_centroids)
        check_stream_and_release(few_rows, few_centroids)
        check_builds(few_rows, Path(folder))
        check_other_libraries(few_rows, few_centroids)


if __name__ == "__main__":
    main()

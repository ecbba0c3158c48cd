"""Converts the embeddings, ids, subsets and devices that PyLate and fast-plaid take."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._collection_calls import NativeTransaction
from ._collection_inputs import MAX_JOINED_DOCUMENTS, Batch, Queries
from ._collection_methods import lists_for_each
from ._collection_values import Filter, Id, as_list
from ._context import Context, Device, DeviceChoice, devices
from ._plaid_batches import each_as_array
from ._plaid_tokens import Rows, as_rows
from ._values import checked_int, is_torch_tensor

# This may also be a torch.device, or a list of devices.
AnyDevice = Any
Subset = Iterable[Any] | str | int | None
MAX_EFFORT = 100


def choose_device(device: AnyDevice) -> DeviceChoice:
    """Returns those of the named devices that this process can use, or else the CPU."""
    if device is None or isinstance(device, Device | Context):
        return device
    names = [str(name) for name in (device if isinstance(device, list | tuple) else [device])]
    if names == ["auto"]:
        return "auto"
    # To PyTorch, "cuda" is the first card and not all of them.
    wanted = {"cuda:0" if name == "cuda" else name for name in names} - {"cpu"}
    present = [each.id for each in devices() if each.id in wanted] if wanted else []
    return ",".join(present) or "cpu"


def effort_for(n_full_scores: int, default: int) -> float:
    """A program that asks for more than the peer's default gets as many times the usual effort."""
    return min(max(checked_int("n_full_scores", n_full_scores) / default, 1), MAX_EFFORT)


# ---- Embeddings ----


def each_item(noun: str, given: Any) -> Iterator[Rows]:
    """Yields the rows of each document or query. One 2-D array is a single one."""
    items = [given] if getattr(given, "ndim", None) == 2 else given
    if not isinstance(items, str | bytes):
        items = (item.detach().cpu() if is_torch_tensor(item) else item for item in items)
    for number, array in enumerate(each_as_array(noun, items)):
        yield np.empty((0, 1)) if array.shape == (0,) else as_rows(f"{noun} {number}", array)


def without_zero_rows(rows: Rows) -> Rows:
    is_real = rows.any(axis=1)
    return rows if is_real.all() else rows[is_real]


def documents_of(given: Batch) -> Iterable[Rows]:
    """Returns the documents without their padding. Only a few are held in memory at once."""
    documents = map(without_zero_rows, each_item("document", given))
    is_single = getattr(given, "ndim", None) == 2
    is_short = is_single or (isinstance(given, Sized) and len(given) <= MAX_JOINED_DOCUMENTS)
    return [rows.copy() for rows in documents] if is_short else documents


def queries_of(given: Batch) -> list[Rows]:
    """Returns the queries without the rows of zeros at their ends."""
    return [
        rows[: np.flatnonzero(rows.any(axis=1)).max(initial=-1) + 1].copy()
        for rows in each_item("query", given)
    ]


def as_tensor(array: NDArray[np.float32]) -> Any:
    """Returns a tensor if the program has imported PyTorch, and otherwise the array."""
    torch = sys.modules.get("torch")
    return array if torch is None else torch.from_numpy(array)


# ---- Ids and searches ----


def unwrapped(value: Any) -> Any:
    """Turns an array or a tensor into a list, or into a number if it has no axes."""
    return value.tolist() if hasattr(value, "tolist") else value


def list_of(name: str, given: Any) -> list[Any]:
    """Returns a list of ids, or of lists of them. A single id becomes a list of one."""
    given = unwrapped(given)
    return [given] if isinstance(given, str | int) else list(map(unwrapped, as_list(name, given)))


def positions_of(given: Any) -> list[int]:
    """Returns a flat list of fast-plaid's ids."""
    positions = list_of("subset", given)
    for position in positions:
        if isinstance(position, bool) or not isinstance(position, int):
            raise TypeError(f"subset must hold integers, not {type(position).__name__}")
    return positions


def search(
    transaction: NativeTransaction,
    queries: list[Rows],
    top_k: int,
    subset: Subset,
    filter_for: Callable[[list[Any]], Filter],
    effort: float,
) -> list[list[tuple[Id, int, float]]]:
    """Returns the id, position and score of each query's hits."""
    batch = Queries(queries, None, None, False)
    flat = None if subset is None else list_of("subset", subset)
    subsets = None if flat is None else lists_for_each("subset", flat, len(batch))
    hits: list[list[tuple[Id, int, float]]] = [[] for _ in queries]
    for first, chosen in enumerate([flat] if subsets is None else subsets):
        selection = Filter() if chosen is None else filter_for(chosen)
        with batch.tokens(transaction, first, None if subsets is None else 1) as tokens:
            found = transaction.search(tokens, top_k, selection, effort)
        columns = found.queries, found.ids, found.positions, found.scores
        for query, document, position, score in zip(*columns, strict=True):
            hits[first + query].append((document, position, score))
    return hits

"""Converts ids, metadata and filters for the C library, and the documents that it finds."""

import ctypes
import json
import operator
from collections.abc import Iterable, Mapping
from ctypes import c_char_p, pointer
from typing import Any, NamedTuple, SupportsIndex

import numpy as np

from . import _native as c
from ._errors import UnstorableError
from ._values import address, c_string, copy_out

Id = str | int
Metadata = dict[str, Any]

DOCUMENT_ID = np.dtype([("text", np.uintp), ("size", np.uint64), ("number", np.int64)])
DOCUMENT = np.dtype(
    [
        *DOCUMENT_ID.descr,
        ("metadata", np.uintp),
        ("position", np.uint64),
        ("tokens", np.uint64),
        ("query", np.uint64),
        ("score", np.float64),
    ]
)
LOWEST_ID, HIGHEST_ID = -(2**63), 2**63 - 1


def as_list(name: str, given: Any) -> list[Any]:
    """Returns the items of a list, an array, a tensor or any other iterable that is not text."""
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise UnstorableError(f"{name} must be a list, not {type(given).__name__}")
    items = given.tolist() if hasattr(given, "tolist") else list(given)
    if not isinstance(items, list):
        raise UnstorableError(f"{name} must be a list, not one value")
    return items


def shown(value: object) -> str:
    """Returns the start of a value's repr, for a message."""
    if isinstance(value, int) and value.bit_length() > 300:
        return f"a number of {value.bit_length()} bits"
    text = repr(value[:101] if isinstance(value, str) else value)
    return text if len(text) <= 100 else text[:100] + "..."


def as_id(value: str | SupportsIndex) -> Id:
    """Returns a str or an int. NumPy's integers will do, but a bool or a float will not."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise UnstorableError(f"the id {shown(value)} is a {type(value).__name__}; give str or int")
    number = operator.index(value)
    if not LOWEST_ID <= number <= HIGHEST_ID:
        raise ValueError(f"the id {shown(number)} does not fit in 64 bits; give it as a str")
    return number


class Ids:
    """Owns an array of cmill_document_id. ctypes passes it as a pointer to that."""

    def __init__(self, given: Iterable[Id], name: str = "ids") -> None:
        self.values = [as_id(value) for value in as_list(name, given)]
        try:
            texts = [value.encode() if isinstance(value, str) else b"" for value in self.values]
        except UnicodeEncodeError as error:
            raise ValueError(f"the id {shown(error.object)} is not valid Unicode") from None
        # The last byte gives even an empty text an address, which tells it from a number.
        self._text = np.frombuffer(b"".join(texts) + b"\0", np.uint8)
        start, rows = address(self._text), []
        for value, text in zip(self.values, texts, strict=True):
            rows.append((start, len(text), 0) if isinstance(value, str) else (0, 0, value))
            start += len(text)
        self._array = np.array(rows, DOCUMENT_ID)
        self._as_parameter_ = address(self._array)

    def __len__(self) -> int:
        return len(self.values)


def plain_value(value: Any) -> Any:
    """Lets NumPy's and PyTorch's numbers and arrays be written as JSON."""
    if isinstance(value, np.datetime64 | np.timedelta64) or not hasattr(value, "tolist"):
        raise TypeError(f"a {type(value).__name__} is not one of JSON's values; convert it first")
    return value.tolist()


ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=plain_value
)


def json_text(what: str, value: object) -> bytes:
    try:
        return ENCODER.encode(value).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise UnstorableError(f"{what} cannot be stored as JSON: {error}") from None


def metadata_texts(names: list[Id], given: Iterable[Mapping[str, Any] | None]) -> Any:
    """Returns a C array with each document's metadata as JSON, or NULL where that is None."""
    items = as_list("metadata", given)
    if len(items) != len(names):
        raise ValueError(f"there are {len(names)} documents, but metadata for {len(items)}")
    texts: list[bytes | None] = []
    for name, item in zip(names, items, strict=True):
        what = f"the metadata of document {shown(name)}"
        if item is not None and not (
            isinstance(item, Mapping) and all(isinstance(key, str) for key in item)
        ):
            raise UnstorableError(f"{what} must be a dict whose keys are str")
        texts.append(None if item is None else json_text(what, dict(item)))
    return (c_char_p * len(texts))(*texts)


class Filter:
    """Owns a cmill_filter and the arrays behind it. ctypes passes it as a pointer to that."""

    def __init__(
        self,
        ids: Iterable[Id] | None = None,
        where: str | None = None,
        parameters: Iterable[Any] | None = (),
        *,
        positions: Iterable[int] | None = None,
        position_key: str | None = None,
    ) -> None:
        struct = c.Filter()
        if ids is not None:
            self._ids = Ids(ids)
            struct.has_ids, struct.id_count = True, len(self._ids)
            struct.ids = self._ids._as_parameter_
        if positions is not None:
            numbers = [operator.index(number) for number in as_list("positions", positions)]
            self._positions = np.array([min(max(n, -1), HIGHEST_ID) for n in numbers], np.int64)
            struct.has_positions, struct.position_count = True, len(numbers)
            struct.positions = address(self._positions)
        if where is not None:
            struct.condition = c_string("where", where)
        if values := as_list("parameters", () if parameters is None else parameters):
            struct.parameters = json_text("the parameters", values)
        if position_key is not None:
            struct.position_key = position_key.encode()
        self._as_parameter_ = pointer(struct)


class Found(NamedTuple):
    """The documents that a call has found, with a list for each member of cmill_document."""

    ids: list[Id]
    metadata: list[Metadata]
    """Empty unless it was asked for."""
    positions: list[int]
    tokens: list[int]
    queries: list[int]
    scores: list[float]
    query_count: int


def take_documents(documents: Any) -> Found:
    """Copies what a cmill_documents holds. The caller frees that."""
    items = copy_out(documents.items, (documents.count,), DOCUMENT)
    ids: list[Id] = [
        ctypes.string_at(text, size).decode() if text else number
        for text, size, number in items[["text", "size", "number"]].tolist()
    ]
    metadata = [json.loads(ctypes.string_at(text)) for text in items["metadata"].tolist() if text]
    return Found(
        ids,
        metadata,
        items["position"].tolist(),
        items["tokens"].tolist(),
        items["query"].tolist(),
        items["score"].tolist(),
        documents.queries,
    )

"""Wraps the C library's transactions, a method to a function. The public classes and the adapters
are built on this."""

import ctypes
import json
import os
from collections.abc import Callable, Iterable, Mapping
from ctypes import byref, c_uint64, c_void_p
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native as c
from ._calls import ProgressFunction, call, long_call
from ._collection_values import Filter, Found, Id, Ids, metadata_texts, take_documents
from ._handles import Handle
from ._plaid_search import effort_for_library
from ._plaid_tokens import Tokens
from ._values import Path, address, c_string, checked_int, optional_string

TOKEN_MATCH = np.dtype([("token", np.int64), ("score", np.float64)])

MetadataList = Iterable[Mapping[str, Any] | None]


class NativeTransaction:
    """An open cmill_transaction. A `with` block commits it, unless an exception ends the block."""

    def __init__(self, collection: Handle, writes: bool, progress: ProgressFunction | None) -> None:
        self._handle = Handle(c.library.cmill_transaction_destroy, collection)
        self.progress = progress
        self.writes, self.context, self.pid = writes, collection.context, collection.pid
        flags, function = c.TRANSACTION_WRITE if writes else 0, c.library.cmill_transaction_open
        try:
            long_call(function, collection, flags, self._handle.out, progress=progress)
        except BaseException:
            self._handle.destroy_now()
            raise

    def __enter__(self) -> "NativeTransaction":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            # A child of fork leaves the block too, but the transaction is still its parent's.
            if kind is None and self.writes and self.pid == os.getpid():
                function = c.library.cmill_transaction_commit
                long_call(function, self._handle, progress=self.progress, keeps_run=True)
        finally:
            self._handle.destroy_now()

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        long_call(function, self._handle, *arguments, progress=self.progress)

    def _find(self, function: Callable[..., int], *arguments: object, metadata: bool) -> Found:
        documents = c.Documents()
        try:
            self._call(function, *arguments, c.WITH_METADATA if metadata else 0, byref(documents))
            return take_documents(documents)
        finally:
            c.library.cmill_free(documents.items)

    # ---- Writing ----

    def add(
        self, ids: Ids | None, tokens: Tokens, metadata: MetadataList | None, replace: bool = False
    ) -> None:
        """Without ids, the documents get the next numbers."""
        names: list[Id] = list(range(len(tokens.lengths))) if ids is None else ids.values
        texts = None if metadata is None else metadata_texts(names, metadata)
        documents = c.NewDocuments(
            tokens=tokens._as_parameter_,
            count=len(names),
            ids=None if ids is None else ids._as_parameter_,
            metadata=texts,
        )
        self._call(c.library.cmill_transaction_add, byref(documents), c.REPLACE if replace else 0)

    def delete(self, selection: Filter) -> int:
        count = c_uint64()
        self._call(c.library.cmill_transaction_delete, selection, byref(count))
        return count.value

    def update_metadata(self, ids: Ids, changes: MetadataList, replace: bool = False) -> None:
        texts = metadata_texts(ids.values, changes)
        texts[:] = [text or b"{}" for text in texts]
        flags = c.REPLACE if replace else 0
        self._call(c.library.cmill_transaction_update_metadata, ids, texts, len(ids), flags)

    def clear(self, nbits: int | None = None) -> None:
        bits = 0 if nbits is None else checked_int("nbits", nbits, 1, 8)
        self._call(c.library.cmill_transaction_clear, bits)

    def set_property(self, name: str, value: str | None) -> None:
        text = None if value is None else c_string("value", value)
        call(c.library.cmill_transaction_set_property, self._handle, c_string("name", name), text)

    def index_keywords(self, tokenizer: str | None) -> None:
        name = optional_string("tokenizer", tokenizer)
        self._call(c.library.cmill_transaction_index_keywords, name)

    # ---- Reading ----

    def list_keys(self) -> list[str]:
        text = c_void_p()
        try:
            call(c.library.cmill_transaction_list_keys, self._handle, byref(text))
            keys: list[str] = json.loads(ctypes.string_at(text))
            return keys
        finally:
            c.library.cmill_free(text)

    def search_keywords(self, text: str, top_k: int, selection: Filter) -> Found:
        options = c.CollectionSearchOptions(
            top_k=checked_int("top_k", top_k, 1), filter=selection._as_parameter_
        )
        function = c.library.cmill_transaction_search_keywords
        return self._find(function, c_string("text", text), byref(options), metadata=False)

    def get_property(self, name: str) -> str | None:
        value, function = c_void_p(), c.library.cmill_transaction_get_property
        try:
            call(function, self._handle, c_string("name", name), byref(value))
            return ctypes.string_at(value).decode(errors="surrogateescape") if value else None
        finally:
            c.library.cmill_free(value)

    def describe(self) -> Any:
        """Returns a cmill_collection_info."""
        info = c.CollectionInfo()
        call(c.library.cmill_transaction_describe, self._handle, byref(info))
        return info

    def select(self, selection: Filter, metadata: bool = False) -> Found:
        return self._find(c.library.cmill_transaction_list, selection, metadata=metadata)

    def find(self, ids: Ids, metadata: bool = False) -> Found:
        return self._find(c.library.cmill_transaction_find, ids, len(ids), metadata=metadata)

    def decode(self, ids: Ids) -> list[NDArray[np.float32]]:
        lengths = self.find(ids).tokens
        rows = np.empty((sum(lengths), self.describe().width), np.float32)
        self._call(c.library.cmill_transaction_decode, ids, len(ids), address(rows), len(rows))
        return np.split(rows, np.cumsum(lengths[:-1], dtype=np.int64)) if lengths else []

    def search(self, queries: Tokens, top_k: int, selection: Filter, effort: float | None) -> Found:
        options = c.CollectionSearchOptions(
            top_k=checked_int("top_k", top_k, 1),
            effort=effort_for_library(effort),
            filter=selection._as_parameter_,
        )
        function = c.library.cmill_transaction_search
        return self._find(function, queries, byref(options), metadata=False)

    def rerank(self, queries: Tokens, ids: Ids) -> Found:
        function = c.library.cmill_transaction_rerank
        return self._find(function, queries, ids, len(ids), metadata=False)

    def match(self, query: Tokens, document: Id) -> NDArray[Any]:
        """Returns a TOKEN_MATCH for each of the query's tokens."""
        matches = np.empty(query.vectors.shape[0], TOKEN_MATCH)
        arguments = query, Ids([document]), address(matches), len(matches)
        self._call(c.library.cmill_transaction_match, *arguments)
        return matches

    def export(self, folder: Path, force: bool) -> None:
        flags = c.PLAID_REPLACE if force else 0
        self._call(c.library.cmill_transaction_export, c_string("folder", folder), flags)

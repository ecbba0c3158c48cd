"""The shared library, called through ctypes."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness import BUILD

LIBRARY = ctypes.CDLL(str(next(BUILD.glob("libcheckmill.[sd][oy]*"))))


def call(name: str, *arguments: object) -> None:
    """Of a function that takes an error last."""
    if getattr(LIBRARY, name)(*arguments, None) != 0:
        sys.exit(f"{name} failed")


def sized(*members: tuple[Any, object]) -> object:
    """A pointer to a struct that has these types and values after its size."""
    kinds = [ctypes.c_size_t, *(kind for kind, _ in members)]
    fields = [(f"member{i}", kind) for i, kind in enumerate(kinds)]
    struct = type("Sized", (ctypes.Structure,), {"_fields_": fields})
    return ctypes.byref(struct(ctypes.sizeof(struct), *(value for _, value in members)))


@contextmanager
def one_thread() -> Iterator[ctypes.c_void_p]:
    context, text, number = ctypes.c_void_p(), ctypes.c_char_p, ctypes.c_uint64
    options = sized((text, b"cpu"), (text, None), (number, 0), (number, 1))
    call("cmill_context_create", options, ctypes.byref(context))
    yield context
    LIBRARY.cmill_context_destroy(context)

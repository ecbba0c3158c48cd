"""Checks the caller's vectors, lengths and build settings, and turns them into C structs."""

from ctypes import pointer
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as c
from ._dlpack import borrow
from ._float_mode import DefaultFloatMode
from ._handles import Handle
from ._values import (
    U32,
    Path,
    address,
    as_array,
    checked_int,
    element_type,
    optional_count,
    optional_string,
)

Rows = NDArray[Any]


def plain_array(name: str, value: ArrayLike, kinds: str, wanted: str) -> NDArray[Any]:
    """Returns an ndarray whose dtype is of one of NumPy's `kinds`, which `wanted` puts in words."""
    array = as_array(value)
    if hasattr(array, "mask") and np.any(array.mask):
        raise ValueError(f"{name} has masked elements; fill or remove them")
    if array.dtype.kind not in kinds and array.size > 0:
        raise TypeError(f"{name} must hold {wanted}, not {array.dtype}")
    return np.asarray(array)


def as_float32(array: NDArray[Any]) -> NDArray[np.float32]:
    """Returns float32 in C order, rounded to nearest whatever the caller's rounding mode is."""
    with DefaultFloatMode():
        return np.ascontiguousarray(array, np.float32)


def as_rows(name: str, value: ArrayLike) -> Rows:
    """Returns a 2-D array of floats. It is a copy only if the library cannot read the original."""
    rows = plain_array(name, value, "fiu", "real numbers")
    if rows.ndim != 2:
        raise ValueError(f"{name} has shape {rows.shape}; give a 2-D array, a vector to a row")
    if rows.dtype.kind != "f" or element_type(rows.dtype) is None:
        return as_float32(rows)
    # A broadcast array is copied, because the library takes a stride of 0 to mean the default.
    return rows.copy() if 0 in rows.strides else rows


def matrix_of(rows: Rows) -> Any:
    """Returns a cmill_matrix that points into `rows`, which the caller must keep alive."""
    return c.Matrix(
        data=address(rows),
        rows=rows.shape[0],
        columns=rows.shape[1],
        row_stride=rows.strides[0],
        column_stride=rows.strides[1],
        type=element_type(rows.dtype),
    )


def as_integers(name: str, value: ArrayLike) -> NDArray[np.int64]:
    """Returns a 1-D array of int64 that is contiguous and aligned."""
    numbers = plain_array(name, value, "iu", "integers")
    if numbers.ndim != 1:
        raise ValueError(f"{name} has shape {numbers.shape}; give a 1-D array")
    return np.require(numbers, np.int64, ["C", "A"])


class Vectors:
    """Owns a cmill_matrix and the memory behind it. ctypes passes it as a pointer to the matrix.

    With a context, a CUDA tensor is read where it is. Without one, it is copied to the host.
    """

    def __init__(self, name: str, value: ArrayLike, context: Handle | None) -> None:
        self._owner: object
        if context is not None and (borrowed := borrow(value, context)):
            matrix, self._owner = borrowed
        else:
            self._owner = rows = as_rows(name, value)
            matrix = matrix_of(rows)
        self.shape: tuple[int, int] = matrix.rows, matrix.columns
        self._as_parameter_ = pointer(matrix)


class Tokens:
    """Owns a cmill_plaid_tokens and the arrays behind it. ctypes passes it as a pointer to that."""

    def __init__(
        self,
        name: str,
        vectors: ArrayLike,
        lengths: ArrayLike | None,
        normalize: bool,
        context: Handle | None = None,
    ) -> None:
        self.vectors = Vectors(name, vectors, context)
        struct = c.PlaidTokens(vectors=self.vectors._as_parameter_, normalize=normalize)
        if lengths is not None:
            self.lengths = as_integers("lengths", lengths)
            struct.lengths, struct.length_count = address(self.lengths), len(self.lengths)
        self._as_parameter_ = pointer(struct)


def recipe_of(
    *,
    num_centroids: int | None = None,
    seed: int,
    nbits: int = 4,
    rounds: int = 4,
    classic: bool,
    fast_codes: bool = False,
    temp: Path | None,
) -> Any:
    """Checks the settings of a build, and returns a pointer to a cmill_plaid_recipe of them."""
    recipe = c.PlaidRecipe(
        centroids=optional_count("num_centroids", num_centroids),
        seed=checked_int("seed", seed),
        nbits=checked_int("nbits", nbits, 1, 8),
        rounds=checked_int("rounds", rounds, 1, U32),
        temp=optional_string("temp", temp),
        classic=classic,
        fast_codes=fast_codes,
    )
    return pointer(recipe)

"""Assigns vectors to centroids, and runs the steps of an index build one at a time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from ctypes import byref
from typing import Any, Literal, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._context import DeviceChoice, context_for, snapshot_device
from ._float_mode import DefaultFloatMode
from ._handles import Handle, Resource
from ._plaid_tokens import (
    Rows,
    Tokens,
    Vectors,
    as_integers,
    as_rows,
    matrix_of,
    plain_array,
    recipe_of,
)
from ._values import Path, address, copy_out

Codes = NDArray[np.int64]
Floats = NDArray[np.float32]
# The number of bits for each possible number of buckets.
NBITS = {2**nbits: nbits for nbits in (1, 2, 4, 8)}


class Buckets(NamedTuple):
    """An element of a residual is stored as the number of cutoffs below it."""

    cutoffs: Floats
    """The 2**nbits - 1 boundaries between the buckets, in ascending order."""
    weights: Floats
    """What each of the 2**nbits numbers is read back as."""


class Encoded(NamedTuple):
    """Tokens as an index stores them."""

    codes: Codes
    packed: NDArray[np.uint8]
    """Each token's residual, in width * nbits / 8 bytes."""


def make_codebook(rows: Rows, device: DeviceChoice, progress: ProgressFunction | None) -> Handle:
    codebook = Handle(c.library.cmill_plaid_codebook_destroy, context_for(device))
    create = c.library.cmill_plaid_codebook_create
    long_call(create, codebook.context, byref(matrix_of(rows)), codebook.out, progress=progress)
    return codebook


class Codebook(Resource):
    """Centroids, copied and made ready for any number of calls from any thread.

    Pass it wherever `centroids` are wanted; the call then runs on the codebook's devices. It takes
    about 9 bytes an element.
    """

    def __init__(
        self,
        centroids: ArrayLike,
        *,
        device: DeviceChoice = None,
        progress: ProgressFunction | None = None,
    ) -> None:
        # The rows are kept so that another process can make its own codebook from them.
        self._rows, self._device = as_rows("centroids", centroids).copy(), snapshot_device(device)
        self._width: int = self._rows.shape[1]
        self._handle = make_codebook(self._rows, self._device, progress)

    def _make(self) -> Handle:
        return make_codebook(self._rows, self._device, None)

    def close(self) -> None:
        """Releases its memory, once the calls that use it have ended."""
        super().close()
        self._rows = np.empty((0, 0))


@contextmanager
def destroyed_afterwards(codebook: Handle, width: int) -> Iterator[tuple[Handle, int]]:
    try:
        yield codebook, width
    finally:
        codebook.destroy_now()


def codebook_of(
    centroids: ArrayLike | Codebook, device: DeviceChoice, progress: ProgressFunction | None
) -> AbstractContextManager[tuple[Handle, int]]:
    """Returns a context manager for a codebook's handle and width, making the codebook if need be.

    This is not itself a generator, because that would turn a StopIteration from `progress` into a
    RuntimeError.
    """
    if isinstance(centroids, Codebook):
        if device is not None:
            raise ValueError("a Codebook has its own device; give the device when you make it")
        return nullcontext((centroids._get(), centroids._width))
    rows = as_rows("centroids", centroids)
    return destroyed_afterwards(make_codebook(rows, device, progress), rows.shape[1])


@overload
def assign(
    vectors: ArrayLike,
    centroids: ArrayLike | Codebook,
    *,
    return_residuals: Literal[False] = False,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Codes: ...
@overload
def assign(
    vectors: ArrayLike,
    centroids: ArrayLike | Codebook,
    *,
    return_residuals: Literal[True],
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> tuple[Codes, Floats]: ...
@overload
def assign(
    vectors: ArrayLike,
    centroids: ArrayLike | Codebook,
    *,
    return_residuals: bool,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Codes | tuple[Codes, Floats]: ...
def assign(
    vectors: ArrayLike,
    centroids: ArrayLike | Codebook,
    *,
    return_residuals: bool = False,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Codes | tuple[Codes, Floats]:
    """Gives each vector's code: the number of the centroid with the highest inner product.

    A score is the float64 sum of the products. The highest finite score wins, the lowest number on
    a tie, and 0 if none is finite. With `return_residuals` it gives (codes, residuals), the second
    being float32 `vectors - centroids[codes]`.

    The vectors may be a CUDA tensor of float16, bfloat16, float32 or float64, here and in the other
    steps. It is read on its card, after the work that is queued on its library's current stream.
    """
    with codebook_of(centroids, device, progress) as (codebook, _):
        rows = Vectors("vectors", vectors, codebook.context)
        codes = np.empty(rows.shape[0], np.int64)
        residuals = np.empty(rows.shape, np.float32) if return_residuals else None
        outputs = address(codes), None if residuals is None else address(residuals)
        long_call(c.library.cmill_plaid_assign, codebook, rows, *outputs, progress=progress)
    return codes if residuals is None else (codes, residuals)


def kmeans(
    vectors: ArrayLike,
    num_centroids: int | None = None,
    *,
    lengths: ArrayLike | None = None,
    rounds: int = 4,
    seed: int = 42,
    classic: bool = False,
    normalize: bool = False,
    temp: Path | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Floats:
    """Trains centroids of unit length by k-means, on a sample of the vectors.

    Args:
        vectors: They must be finite, and within 1% of unit length unless `normalize` is set to
            scale them. Rows of zeros are then left out, with a warning.
        num_centroids: How many to train, but never more than there are vectors. The default is the
            largest power of two up to 16 * sqrt(len(vectors)).
        lengths: Each document's number of tokens. With `classic`, they decide the sample's size as
            in a build.
        rounds: The most rounds of k-means.
        seed: One seed gives the same centroids on any device.
        classic: Trains as release 0.1 did, comparing every vector with every centroid in a round.
        temp: The folder for what does not fit in memory. By default $TMPDIR, else /tmp.
    """
    context, trained = context_for(device), c.PlaidCentroids()
    tokens = Tokens("vectors", vectors, lengths, normalize, context)
    recipe = recipe_of(
        num_centroids=num_centroids, seed=seed, rounds=rounds, classic=classic, temp=temp
    )
    try:
        arguments = context, tokens, recipe, byref(trained)
        long_call(c.library.cmill_plaid_kmeans, *arguments, progress=progress)
        return copy_out(trained.rows, (trained.count, trained.width), np.float32)
    finally:
        c.library.cmill_free(trained.rows)


def calibrate(
    vectors: ArrayLike,
    centroids: ArrayLike | Codebook,
    *,
    nbits: int = 4,
    seed: int = 42,
    classic: bool = False,
    normalize: bool = False,
    temp: Path | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Buckets:
    """Finds the buckets that lose least of the residuals of a sample (a Lloyd-Max quantiser).

    `nbits` is 1, 2, 4 or 8, and a row must fill whole bytes. With `classic` the buckets are those
    of release 0.1, which the residuals fill equally. The other arguments are as for `kmeans`.
    """
    recipe, found = recipe_of(seed=seed, nbits=nbits, classic=classic, temp=temp), c.PlaidBuckets()
    with codebook_of(centroids, device, progress) as (codebook, _):
        tokens = Tokens("vectors", vectors, None, normalize, codebook.context)
        arguments = tokens, recipe, byref(found)
        long_call(c.library.cmill_plaid_calibrate, codebook, *arguments, progress=progress)
    count = 2**found.nbits
    return Buckets(
        np.frombuffer(found.cutoffs, np.float32, count - 1).copy(),
        np.frombuffer(found.weights, np.float32, count).copy(),
    )


def buckets_of(buckets: Buckets) -> Any:
    """Checks the shapes of the buckets, and returns a cmill_plaid_buckets of them."""
    cutoffs, weights = (plain_array("buckets", part, "fiu", "real numbers") for part in buckets)
    count = weights.size
    if count not in NBITS or (cutoffs.shape, weights.shape) != ((count - 1,), (count,)):
        raise ValueError(
            f"the buckets' shapes are {cutoffs.shape} and {weights.shape}; "
            "give 2, 4, 16 or 256 weights, and one cutoff fewer"
        )
    struct = c.PlaidBuckets(nbits=NBITS[count])
    with DefaultFloatMode():
        struct.cutoffs[: count - 1], struct.weights[:count] = cutoffs.tolist(), weights.tolist()
    return struct


def encode(
    vectors: ArrayLike,
    centroids: ArrayLike | Codebook,
    buckets: Buckets,
    *,
    fast_codes: bool = False,
    normalize: bool = False,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Encoded:
    """Gives each vector's code and its packed residual.

    The vectors are as for `kmeans`, except that a row of zeros is warned of but keeps its place.
    With `fast_codes` the codes are those that `build_index` gives with that option.
    """
    tables = buckets_of(buckets)
    with codebook_of(centroids, device, progress) as (codebook, _):
        tokens = Tokens("vectors", vectors, None, normalize, codebook.context)
        count, width = tokens.vectors.shape  # The library checks the width.
        codes = np.empty(count, np.int64)
        packed = np.empty((count, width * tables.nbits // 8), np.uint8)
        arguments = byref(tables), tokens, address(codes), address(packed), count
        function = c.library.cmill_plaid_encode_fast if fast_codes else c.library.cmill_plaid_encode
        long_call(function, codebook, *arguments, progress=progress)
    return Encoded(codes, packed)


def decode(
    codes: ArrayLike,
    packed: ArrayLike,
    centroids: ArrayLike | Codebook,
    buckets: Buckets,
    *,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Floats:
    """Turns encoded tokens back into vectors, scaled to unit length."""
    numbers, tables = as_integers("codes", codes), buckets_of(buckets)
    residuals = np.ascontiguousarray(plain_array("packed", packed, "u", "uint8"))
    with codebook_of(centroids, device, progress) as (codebook, width):
        shape = len(numbers), width * tables.nbits // 8
        if residuals.dtype != np.uint8 or residuals.shape != shape:
            raise ValueError(
                f"packed has {residuals.dtype} of shape {residuals.shape}; give uint8 of {shape}"
            )
        vectors = np.empty((len(numbers), width), np.float32)
        arguments = (
            byref(tables),
            address(numbers),
            address(residuals),
            len(numbers),
            address(vectors),
        )
        long_call(c.library.cmill_plaid_decode, codebook, *arguments, progress=progress)
    return vectors

"""Validates and converts arguments for the C library, and copies its arrays back to NumPy.

The checks matter because ctypes would silently wrap an integer that is out of range, and C would
cut a string short at a NUL.
"""

import ctypes
import operator
import os
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _native as c

Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
TYPE_NUMBERS = {np.dtype(name): number for number, name in enumerate(c.TYPES, 1)}
U32, U64 = 2**32 - 1, 2**64 - 1
# PyTorch's floating-point types that NumPy also has.
TENSOR_FLOATS = "torch.float16", "torch.float32", "torch.float64"
DLPACK_CUDA = 2  # DLPack's number for a CUDA card's memory


def checked_int(name: str, value: SupportsIndex, minimum: int = 0, maximum: int = U64) -> int:
    """Returns `value` as an int, or raises an error about `name` if it is not one in the range."""
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {type(value).__name__}") from None
    if not minimum <= number <= maximum:
        top = f"2**{maximum.bit_length()} - 1" if maximum >= U32 else maximum
        raise ValueError(f"{name} is {number}; give {minimum} to {top}")
    return number


def optional_count(name: str, value: SupportsIndex | None, maximum: int = U64) -> int:
    """Returns a positive count, or 0 for None, which tells the library to use its default."""
    return 0 if value is None else checked_int(name, value, 1, maximum)


def choice(name: str, value: object, choices: tuple[str, ...]) -> int:
    """Returns the index of `value` in `choices`, or raises an error that lists them."""
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; give one of {', '.join(choices)}")
    return choices.index(value)


def c_string(name: str, value: Path) -> bytes:
    """Encodes a string or a path for C, as the file system would."""
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a string, not {type(value).__name__}")
    text = os.fsencode(value)
    if b"\0" in text:
        raise ValueError(f"{name} holds a NUL character")
    return text


def optional_string(name: str, value: Path | None) -> bytes | None:
    return None if value is None else c_string(name, value)


def fixed_bytes(name: str, value: bytes | str, size: int) -> bytes:
    """Returns exactly `size` bytes, given either bytes or hex digits with or without 0x."""
    if isinstance(value, str):
        try:
            value = bytes.fromhex(value.lower().removeprefix("0x"))
        except ValueError as error:
            raise ValueError(f"{name} is not {size} bytes of hex: {error}") from None
    elif hasattr(value, "__index__") and not hasattr(value, "__len__"):
        raise TypeError(f"{name} must be bytes or hex, not a number")
    data = bytes(value)
    if len(data) != size:
        raise ValueError(f"{name} has {len(data)} bytes; give {size}")
    return data


def is_torch_tensor(value: object) -> bool:
    return hasattr(value, "detach") and hasattr(value, "requires_grad")


def is_on_cuda(value: Any) -> bool:
    try:
        return bool(value.__dlpack_device__()[0] == DLPACK_CUDA)
    except (AttributeError, BufferError, TypeError):  # It has no DLPack, or not for this array.
        return False


def as_array(value: Any) -> NDArray[Any]:
    """Returns `value` as a NumPy array.

    An array, a memory map or a CPU tensor is not copied if a view is possible. A CUDA tensor is
    copied to the host by its own library.
    """
    if is_torch_tensor(value):
        value = value.detach().cpu() if is_on_cuda(value) else value.detach()
        if value.is_floating_point() and str(value.dtype) not in TENSOR_FLOATS:
            value = value.float()
    elif is_on_cuda(value) and hasattr(value, "get"):
        value = value.get()  # CuPy's __array__ only raises an error.
    elif is_on_cuda(value) and not hasattr(value, "__array__"):
        value = np.from_dlpack(value, device="cpu")
    elif hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    array: NDArray[Any] = np.asanyarray(value)
    return array


def element_type(dtype: np.dtype[Any]) -> int | None:
    """Returns the cmill_type of a dtype, or None if the library cannot read it in place."""
    return TYPE_NUMBERS.get(dtype)


def address(array: NDArray[Any]) -> int:
    """Returns the address of an array's data. The caller must keep the array alive meanwhile."""
    return array.ctypes.data


def copy_out(source: int | None, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Copies memory at the address `source` into a new array."""
    array = np.empty(shape, dtype)
    if source:
        ctypes.memmove(address(array), source, array.nbytes)
    return array

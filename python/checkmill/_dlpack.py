"""Borrows a CUDA tensor through DLPack, so that the library can read it without a copy."""

import ctypes
import sys
from contextlib import nullcontext
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from . import _native as c
from ._calls import long_call
from ._handles import Handle
from ._values import is_on_cuda, is_torch_tensor

# DLPack's DLManagedTensor, with the members of its DLTensor written out.
ManagedTensor = c.struct(
    data=c_void_p,
    device_type=c_int32,
    device_id=c_int32,
    ndim=c_int32,
    type_code=c_uint8,
    bits=c_uint8,
    lanes=c_uint16,
    shape=POINTER(c_int64),
    strides=POINTER(c_int64),
    byte_offset=c_uint64,
    manager=c_void_p,
    deleter=c_void_p,
)
FLOAT, BFLOAT = 2, 4
ELEMENT_TYPES = {
    (FLOAT, 16): c.F16,
    (FLOAT, 32): c.F32,
    (FLOAT, 64): c.F64,
    (BFLOAT, 16): c.BF16,
}
LEGACY_DEFAULT_STREAM = 1

capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)
# A capsule that is given this name no longer deletes its tensor. The capsule keeps a pointer to the
# name instead of copying it, so these bytes must stay alive.
USED_NAME = b"used_dltensor"


def export(value: Any) -> object:
    """Returns a tensor's DLPack capsule.

    The tensor's library makes CUDA's legacy default stream wait until the contents are ready.
    """
    current_card: Any = nullcontext()
    if is_torch_tensor(value):
        value = value.detach()
        # PyTorch exports only the tensors of its current card.
        current_card = sys.modules["torch"].cuda.device(value.device)
    with current_card:
        return value.__dlpack__(stream=LEGACY_DEFAULT_STREAM)


def describe(tensor: Any) -> Any:
    """Returns the tensor as a cmill_matrix, or None if the library cannot read it in place."""
    element_type = ELEMENT_TYPES.get((tensor.type_code, tensor.bits))
    if tensor.ndim != 2 or element_type is None or tensor.lanes != 1:
        return None
    rows, columns = tensor.shape[:2]
    strides = tensor.strides[:2] if tensor.strides else [columns, 1]
    # The library would take a stride of 0 to mean the default stride.
    if 0 in (rows, columns, *strides):
        return None
    return c.Matrix(
        data=tensor.data + tensor.byte_offset,
        rows=rows,
        columns=columns,
        row_stride=strides[0] * tensor.bits // 8,
        column_stride=strides[1] * tensor.bits // 8,
        type=element_type,
    )


def borrow(value: Any, context: Handle) -> tuple[Any, Handle] | None:
    """Returns a cmill_matrix for a tensor, and the handle that keeps its memory alive.

    It returns None for anything but a 2-D CUDA tensor that the library can read in place.
    """
    if not is_on_cuda(value):
        return None
    capsule = export(value)
    pointer = capsule_pointer(capsule, b"dltensor")
    tensor = ManagedTensor.from_address(pointer)
    matrix = describe(tensor)
    if matrix is None:
        return None
    array = c.GpuArray(
        backend=b"cuda",
        data=matrix.data,
        runtime_order=tensor.device_id,
        release=tensor.deleter,
        user=pointer,
    )
    memory = Handle(c.library.cmill_gpu_memory_destroy, context)
    rename_capsule(capsule, USED_NAME)  # From here on, the library calls the deleter.
    create = c.library.cmill_gpu_memory_create
    try:
        long_call(create, context, byref(array), memory.out, progress=None)
    except ValueError:  # This build has no CUDA, or cannot drive the tensor's card.
        return None
    matrix.gpu_memory = memory._as_parameter_
    return matrix, memory

"""A library of CUDA tensors on the stand-in, which exports them through DLPack as PyTorch does."""

import ctypes
from ctypes import POINTER, byref, c_int32, c_int64, c_size_t, c_uint8, c_uint16, c_uint64, c_void_p

import numpy as np

cuda = ctypes.CDLL("libcuda.so.1")


# These follow dlpack.h, with its nested structs, and share nothing with the package's own.
class DLDevice(ctypes.Structure):
    _fields_ = ("device_type", c_int32), ("device_id", c_int32)


class DLDataType(ctypes.Structure):
    _fields_ = ("code", c_uint8), ("bits", c_uint8), ("lanes", c_uint16)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", DLDevice),
        ("ndim", c_int32),
        ("dtype", DLDataType),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


Deleter = ctypes.CFUNCTYPE(None, c_void_p)


class DLManagedTensor(ctypes.Structure):
    _fields_ = ("dl_tensor", DLTensor), ("manager_ctx", c_void_p), ("deleter", Deleter)


# The exports whose deleters have yet to be called, by address.
exports = {}
delete_export = Deleter(exports.pop)
NAME = b"dltensor"
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, Deleter)(
    ("PyCapsule_New", ctypes.pythonapi)
)
is_named = ctypes.PYFUNCTYPE(ctypes.c_int, c_void_p, ctypes.c_char_p)(
    ("PyCapsule_IsValid", ctypes.pythonapi)
)
pointer_of = ctypes.PYFUNCTYPE(c_void_p, c_void_p, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@Deleter
def destroy_capsule(capsule):
    if is_named(capsule, NAME):
        delete_export(pointer_of(capsule, NAME))


def succeed(result):
    assert result == 0, result


def start(card):
    """Makes a stream that serves as the card's default one."""
    context, stream = c_void_p(), c_void_p.in_dll(cuda, "stand_in_default_stream")
    succeed(cuda.cuInit(0))
    succeed(cuda.cuDevicePrimaryCtxRetain(byref(context), card))
    succeed(cuda.cuCtxSetCurrent(context))
    succeed(cuda.cuStreamCreate(byref(stream), 1))
    return stream


CARD = 1
stream = start(CARD)


class Tensor:
    """A view of `base`, whose bytes are copied to the card on the default stream."""

    host_copies = 0

    def __init__(self, base, view=None, is_bfloat=False):
        self.base, self.view, self.is_bfloat = base, base if view is None else view, is_bfloat
        self.shape, self.ndim = self.view.shape, self.view.ndim
        self.address, pinned, size = c_void_p(), c_void_p(), c_size_t(base.nbytes)
        succeed(cuda.cuMemAlloc_v2(byref(self.address), size))
        succeed(cuda.cuMemHostAlloc(byref(pinned), size, 0))
        ctypes.memmove(pinned, base.ctypes.data, base.nbytes)
        succeed(cuda.cuMemcpyHtoDAsync_v2(self.address, pinned, size, stream))

    def reshape(self, *shape):
        return Tensor(self.base, self.view.reshape(shape), self.is_bfloat)

    def __dlpack_device__(self):
        return 2, CARD

    def __dlpack__(self, *, stream=None, max_version=None, dl_device=None, copy=None):
        view = self.view
        if dl_device == (1, 0):
            Tensor.host_copies += 1
            return view.copy().__dlpack__(max_version=max_version)
        assert stream == 1
        code = 4 if self.is_bfloat else {"f": 2, "i": 0}[view.dtype.kind]
        strides = (c_int64 * view.ndim)(*(np.array(view.strides) // view.itemsize))
        tensor = DLTensor(
            self.address,
            DLDevice(2, CARD),
            view.ndim,
            DLDataType(code, 8 * view.itemsize, 1),
            (c_int64 * view.ndim)(*view.shape),
            None if view.flags.c_contiguous else strides,
            view.ctypes.data - self.base.ctypes.data,
        )
        managed = DLManagedTensor(tensor, None, delete_export)
        exports[ctypes.addressof(managed)] = managed
        return new_capsule(ctypes.addressof(managed), NAME, destroy_capsule)

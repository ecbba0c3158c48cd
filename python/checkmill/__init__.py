"""Five compute-heavy workloads that run on CPUs and GPUs, with their answers checked.

The workloads are the modules `integrate`, `plaid`, `webcash`, `ergo` and `bittensor`. Their long
calls release the GIL and may be made from any thread. Ctrl-C stops a call on the main thread.
They all take two keywords:

device
    "auto", "cpu", a back end, ids such as "cuda:0,cuda:1", a `Device` or a `Context`.
    The default is the environment's CHECKMILL_DEVICE, else "auto".
progress
    A function that is given a `Progress` up to 100 times a second, on the calling thread.
    If it raises an exception, the call stops and raises that.

Bad input raises ValueError or TypeError. A file that cannot be used raises OSError, and a job that
does not fit in memory raises MemoryError. A named device that is absent or fails raises
`DeviceError`. `BadRowError`, `DamagedFileError`, `LaterFormatError`, `OutputBusyError` and
`OutputExistsError` are subclasses of ValueError, and `FileChangedError` is a subclass of OSError.

The module `compat` has classes that take the place of PyLate's and fast-plaid's.
"""

import sys as _sys

from . import bittensor, compat, ergo, integrate, plaid, webcash
from ._calls import CheckmillWarning, Progress, Run, last_run
from ._context import Context, Device, devices
from ._errors import (
    BadRowError,
    DamagedFileError,
    DeviceError,
    FileChangedError,
    LaterFormatError,
    OutputBusyError,
    OutputExistsError,
)
from ._native import library as _library

__version__: str = _library.cmill_version().decode()

__all__ = [
    "BadRowError",
    "CheckmillWarning",
    "Context",
    "DamagedFileError",
    "Device",
    "DeviceError",
    "FileChangedError",
    "LaterFormatError",
    "OutputBusyError",
    "OutputExistsError",
    "Progress",
    "Run",
    "bittensor",
    "compat",
    "devices",
    "ergo",
    "integrate",
    "last_run",
    "plaid",
    "webcash",
]

# Make pickles and tracebacks name each class by its public module, not the private one that defines
# it.
for _module in _sys.modules[__name__], bittensor, compat, ergo, integrate, plaid, webcash:
    for _name in _module.__all__:
        _class = getattr(_module, _name)
        if isinstance(_class, type):
            _class.__module__ = _module.__name__

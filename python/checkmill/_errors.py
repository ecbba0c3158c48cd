"""The library's failures as exceptions."""

from ctypes import byref
from typing import Any

from . import _native as c


class DeviceError(RuntimeError):
    """A named device is absent, failed, or gave a wrong answer."""


class BadRowError(ValueError):
    """One row of the data cannot be used, such as a vector that is not finite."""

    row: int
    """Its number from 0 among the vectors, codes or samples, without a batch's padding."""
    item: int | None = None
    """If it is a token, the number of its document or query."""
    token: int | None = None
    """If it is a token, its place in that document or query, with any padding."""


class DamagedFileError(ValueError):
    """A file is cut short, malformed, or not of the kind that was asked for."""


class LaterFormatError(ValueError):
    """A file is in a format that only a later version of checkmill reads."""


class OutputExistsError(ValueError):
    """The output would replace something that is to be kept."""


class OutputBusyError(ValueError):
    """Another process is writing the same output. A later try may succeed."""


class FileChangedError(OSError):
    """A file or an index changed while it was in use. Open it again."""


# Release 0.1 raised a ValueError for each of the next two, and its programs still catch one.


class UnreadableIndexError(PermissionError, ValueError):
    """Permissions forbid the reading of an index."""


class SpoiledIndexError(FileChangedError, ValueError):
    """An index that was open in another process can no longer be opened."""


BY_STATUS: dict[int, type[Exception]] = {
    c.ERROR_INPUT: ValueError,
    c.ERROR_BUDGET: ValueError,
    c.ERROR_TOO_LARGE: MemoryError,
    c.ERROR_MEMORY: MemoryError,
    c.ERROR_IO: OSError,
    c.ERROR_DEVICE: DeviceError,
}
# Each is a subclass of its status's exception, which is what older programs catch.
BY_STATUS_AND_CAUSE: dict[tuple[int, int], type[Exception]] = {
    (c.ERROR_INPUT, c.CAUSE_BAD_ROW): BadRowError,
    (c.ERROR_INPUT, c.CAUSE_DAMAGED): DamagedFileError,
    (c.ERROR_INPUT, c.CAUSE_LATER_FORMAT): LaterFormatError,
    (c.ERROR_INPUT, c.CAUSE_EXISTS): OutputExistsError,
    (c.ERROR_INPUT, c.CAUSE_BUSY): OutputBusyError,
    (c.ERROR_IO, c.CAUSE_CHANGED): FileChangedError,
}


def exception_of(status: int, error: Any) -> Exception:
    message = error.message.decode()
    if error.system_error and status != c.ERROR_MEMORY:
        return OSError(error.system_error, message)  # becomes FileNotFoundError or the like
    cause = c.library.cmill_error_cause(byref(error))
    kind = BY_STATUS_AND_CAUSE.get((status, cause)) or BY_STATUS.get(status, RuntimeError)
    exception = kind(message)
    if isinstance(exception, BadRowError):
        exception.row = c.library.cmill_error_row(byref(error))
    return exception


def raise_failure(status: int, error: Any) -> None:
    if status != c.OK:
        raise exception_of(status, error)

"""Defines the package's exceptions, and maps the C library's failures to them."""

from ctypes import byref
from typing import Any

from . import _native as c


class DeviceError(RuntimeError):
    """A named device is absent, failed, or gave a wrong answer."""


class BadRowError(ValueError):
    """One row of the data cannot be used, such as a vector that is not finite."""

    row: int
    """The row's index among the vectors, codes or samples, not counting a batch's padding."""
    item: int | None = None
    """If the row is a token, the index of its document or query."""
    token: int | None = None
    """If the row is a token, its index in that document or query, counting any padding."""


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


class UnstorableError(TypeError, ValueError):
    """An id, or a value of some metadata, is of a kind that a collection cannot hold."""


# The next two are also ValueErrors, because programs written for release 0.1 catch that.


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
# Each of these is a subclass of the exception for its status, so programs that catch only that
# still work.
BY_STATUS_AND_CAUSE: dict[tuple[int, int], type[Exception]] = {
    (c.ERROR_INPUT, c.CAUSE_BAD_ROW): BadRowError,
    (c.ERROR_INPUT, c.CAUSE_DAMAGED): DamagedFileError,
    (c.ERROR_INPUT, c.CAUSE_LATER_FORMAT): LaterFormatError,
    (c.ERROR_INPUT, c.CAUSE_EXISTS): OutputExistsError,
    (c.ERROR_INPUT, c.CAUSE_BUSY): OutputBusyError,
    (c.ERROR_IO, c.CAUSE_CHANGED): FileChangedError,
    # Only collections give this one.
    (c.ERROR_INPUT, c.CAUSE_UNKNOWN_ID): KeyError,
}


def exception_of(status: int, error: Any) -> Exception:
    """Returns the exception for a failed call's status and cmill_error."""
    message = error.message.decode()
    if error.system_error and status != c.ERROR_MEMORY:
        # OSError picks the subclass for the errno, such as FileNotFoundError.
        return OSError(error.system_error, message)
    cause = c.library.cmill_error_cause(byref(error))
    kind = BY_STATUS_AND_CAUSE.get((status, cause)) or BY_STATUS.get(status, RuntimeError)
    exception = kind(message)
    if isinstance(exception, BadRowError):
        exception.row = c.library.cmill_error_row(byref(error))
    return exception


def raise_failure(status: int, error: Any) -> None:
    """Raises the exception for a call's status, unless the call succeeded."""
    if status != c.OK:
        raise exception_of(status, error)

"""`checkmill.integrate.from_file`, which integrates a file through cmill_integrate_file."""

import os
from collections.abc import Iterable
from ctypes import POINTER, byref, c_char_p
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._context import DeviceChoice, context_for
from ._values import (
    Path,
    c_string,
    checked_int,
    choice,
    copy_out,
    element_type,
    optional_count,
    optional_string,
)

MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "point": "."}
# NumPy reads "i8" as 8 bytes, and the command as 8 bits.
AMBIGUOUS_TYPES = "i8", "u8", "f16"


@dataclass(frozen=True)
class Integral:
    """The integral of a file."""

    value: Any
    """A number, or an array with one for each line along the axis."""
    error_estimate: Any
    """An estimate of each value's error, from the same rule at twice the step. It is NaN where
    there is none. With `out` it is one number, the largest of the estimates."""
    samples: int
    """The number of samples in each line."""


def column(name: str, given: str) -> bytes:
    """Checks the keyword `name`, which chooses a column, and returns its value for C."""
    if not isinstance(given, str):  # an integer could count from 0 or from 1
        raise TypeError(f'{name} is {given!r}; give a header\'s name, or "#1" for the first column')
    return c_string(name, given)


def mark(name: str, given: str | None) -> bytes:
    """Returns the character that the keyword `name` gives or names, or NUL for None."""
    character = b"\0" if given is None else c_string(name, MARKS.get(given, given))
    if len(character) != 1:
        raise ValueError(f"{name} is {given!r}; give one ASCII character")
    return character


def raw_type(dtype: DTypeLike | None) -> int:
    """Returns the library's number for a type of raw samples, or 0 for None."""
    if dtype is None:
        return 0
    if isinstance(dtype, str) and dtype in AMBIGUOUS_TYPES:
        raise ValueError(f"dtype {dtype!r} could be in bits or bytes; give a name such as 'int8'")
    number = element_type(np.dtype(dtype))
    if number is None:
        raise ValueError(f"dtype is {dtype!r}; give little-endian integers or floats")
    return number


def from_file(
    path: Path,
    *,
    rule: Literal["simpson", "simpson13", "simpson38", "trapezoid", "romberg"] = "simpson",
    dx: float | None = None,
    x: str | None = None,
    x_file: Path | None = None,
    y: str | Iterable[str] | None = None,
    axis: int = -1,
    out: Path | None = None,
    cumulative: Path | None = None,
    dtype: DTypeLike | None = None,
    offset: int = 0,
    size: int | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    comment: str | None = None,
    first_line: int | None = None,
    last_line: int | None = None,
    encoding: str | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Integral:
    """Integrates a raw, NPY or text file of any size in one pass, as `checkmill integrate` does.

    The keywords are that command's options, and messages spell `first_line` as --first-line.

    Args:
        path: The samples. It may be a pipe, and "-" is standard input.
        rule: How to integrate. "simpson13" and "simpson38" are the strict composite rules, which
            take only certain counts of samples.
        dx: The step, 1 by default. Give only one of `dx`, `x` and `x_file`.
        x: The column that holds x. It is a header's name, or "#1" for the first.
        x_file: A file that holds x, 1-D or shaped like the samples.
        y: The column to integrate. A list of them gives an array.
        axis: The axis of an array to integrate along.
        out: An NPY file for the values, which are then returned as a memory map of it.
        cumulative: An NPY file for the running integrals. Outputs appear whole or not at all.
        dtype: The NumPy type of raw samples. An extension such as .f32 gives it too.
        offset: Bytes of a raw file to skip.
        size: Bytes of a raw file to take. By default, the rest.
        delimiter: The character between cells of text; " " is any run of spaces and tabs.
        decimal: "." or ",". This and the other settings of text are detected by default.
        comment: What begins a comment, or "" for nothing.
        first_line: The line where the data begin, counting from 1.
        last_line: The line where they end.
        encoding: The encoding of text, by a name that iconv knows, such as "cp1251". Without it,
            text may be UTF-8, UTF-16 or Windows-1252.
    """
    if sum(given is not None for given in (dx, x, x_file)) > 1:
        raise ValueError("give only one of dx, x and x_file")
    if dx is None:
        dx = 1.0 if x is None and x_file is None else 0.0  # 0 tells the library that x is given
    job = c.IntegralJob(
        rule=choice("rule", rule, c.RULES),
        axis=checked_int("axis", axis, -64, 64),
        dx=dx,
    )
    is_list = isinstance(y, Iterable) and not isinstance(y, str)
    chosen: Any = y if is_list else [] if y is None else [y]
    columns = [column("y", each) for each in chosen]
    if is_list and not columns:
        raise ValueError("y is empty; give a column")
    files = c.IntegralFiles(
        y=c_string("path", path),
        x=optional_string("x_file", x_file),
        y_columns=(c_char_p * len(columns))(*columns),
        y_column_count=len(columns),
        x_column=None if x is None else column("x", x),
        values=optional_string("out", out),
        running=optional_string("cumulative", cumulative),
        offset=checked_int("offset", offset, maximum=2**63 - 1),
        size=optional_count("size", size, 2**63 - 1),
        type=raw_type(dtype),
        delimiter=mark("delimiter", delimiter),
        decimal=mark("decimal", decimal),
        comment=optional_string("comment", "" if comment == "none" else comment),
        first_line=optional_count("first_line", first_line),
        last_line=optional_count("last_line", last_line),
        encoding=optional_string("encoding", encoding),
    )
    results, whole_file = POINTER(c.IntegralResults)(), c.Integral()
    # The values are mapped from `out` afterwards, unless it is something else, such as a pipe.
    maps_out = out is not None and (os.path.isfile(out) or not os.path.exists(out))
    # The real path is taken first, because once the file has been replaced, a name such as
    # /dev/stdout still leads to the old one.
    written = os.path.realpath(os.fsdecode(files.values)) if maps_out else ""
    arguments = byref(job), byref(files), None if maps_out else byref(results), byref(whole_file)
    try:
        context = context_for(device, auto="cpu")
        long_call(c.library.cmill_integrate_file, context, *arguments, progress=progress)
        if maps_out:
            values = np.load(written, mmap_mode="r")
            estimates = np.array(whole_file.error_estimate)
        else:
            lines = results.contents
            shape = tuple(lines.shape[: lines.dimensions])
            values = copy_out(lines.values, shape, np.float64)
            estimates = copy_out(lines.error_estimates, shape, np.float64)
        if is_list:
            values, estimates = np.atleast_1d(values, estimates)
        return Integral(values[()], estimates[()], whole_file.samples)
    finally:
        c.library.cmill_free(results)

"""`checkmill.integrate.from_file`, which integrates a file through cmill_integrate_file."""

import datetime
import os
from collections.abc import Iterable
from ctypes import POINTER, byref, c_char_p
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _native as c
from ._calls import ProgressFunction, long_call
from ._context import DeviceChoice, context_for
from ._integrate_options import (
    Baseline,
    Integral,
    Missing,
    Rule,
    TimeUnit,
    check_step,
    make_job,
    seconds_in,
)
from ._values import (
    Path,
    c_string,
    checked_int,
    copy_out,
    element_type,
    optional_count,
    optional_string,
)

MARKS = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " ", "point": "."}
# NumPy reads "i8" as 8 bytes, and the command as 8 bits.
AMBIGUOUS_TYPES = "i8", "u8", "f16"

Limit = float | str | datetime.date | np.datetime64 | None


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


def limit(name: str, given: Limit) -> bytes | None:
    """Returns a limit as the text that the command would be given."""
    if isinstance(given, np.floating):
        given = float(given)
    return None if given is None else c_string(name, str(given))


def from_file(
    path: Path,
    *,
    rule: Rule = "simpson",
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
    date: str | None = None,
    time_format: str | None = None,
    time_unit: TimeUnit = None,
    missing: Missing = None,
    max_gap: float | None = None,
    from_: Limit = None,
    to: Limit = None,
    baseline: Baseline = None,
    cumulative_csv: Path | None = None,
    plot: Path | None = None,
    device: DeviceChoice = None,
    progress: ProgressFunction | None = None,
) -> Integral:
    """Integrates a text, NPY, WAV or raw file of any size in one pass, as the command does.

    The keywords are the options of `checkmill integrate`. Messages spell `first_line` as
    --first-line.

    Args:
        path: The samples. It may be a pipe, and "-" is standard input.
        rule: How to integrate. "simpson13" and "simpson38" are the strict composite rules, which
            take only certain counts of samples. "left" suits a log that is written on change.
        dx: The step, by default 1 or a WAV's own. Give only one of `dx`, `x` and `x_file`.
        x: The column that holds x. It is a header's name, or "#1" for the first.
        x_file: A file that holds x, 1-D or shaped like the samples.
        y: The column to integrate. A list of them gives an array, and so does "all".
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
        date: The column of dates, if `x` has only the times of day.
        time_format: How times are written, as for `strptime`. Most need none.
        time_unit: The unit that times become, which is seconds by default.
        missing: "bridge" joins the neighbours of a missing sample, and "omit" leaves out the two
            intervals that touch it.
        max_gap: Intervals longer than this are left out.
        from_: The x to start at. Where x holds times it is a time, or counts from the first one.
        to: The x to end at. The limits must lie within the data, and be in its order.
        baseline: "linear" subtracts the straight line between the two ends.
        cumulative_csv: A CSV file for x and the running integrals.
        plot: An SVG file for a picture of what was integrated.
    """
    if sum(given is not None for given in (dx, x, x_file)) > 1:
        raise ValueError("give only one of dx, x and x_file")
    check_step(dx)
    job = make_job(rule, checked_int("axis", axis, -64, 64), dx or 0, missing, max_gap, baseline)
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
        date_column=None if date is None else column("date", date),
        time_format=optional_string("time_format", time_format),
        time_unit=seconds_in(time_unit),
        from_text=limit("from_", from_),
        to_text=limit("to", to),
        running_csv=optional_string("cumulative_csv", cumulative_csv),
        plot=optional_string("plot", plot),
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
            estimates, omitted = np.array(whole_file.error_estimate), np.array(whole_file.omitted)
            names = None
        else:
            lines = results.contents
            shape = tuple(lines.shape[: lines.dimensions])
            values = copy_out(lines.values, shape, np.float64)
            estimates = copy_out(lines.error_estimates, shape, np.float64)
            omitted = (
                copy_out(lines.omitted, shape, np.float64) if lines.omitted else np.zeros(shape)
            )
            names = (
                tuple(map(bytes.decode, lines.columns[: values.size])) if lines.columns else None
            )
        if is_list:
            values, estimates, omitted = np.atleast_1d(values, estimates, omitted)
        has_times = whole_file.time_unit and (x is not None or x_file is not None)
        span = None if has_times else (whole_file.first_x, whole_file.last_x)
        return Integral(values[()], estimates[()], whole_file.samples, names, span, omitted[()])
    finally:
        c.library.cmill_free(results)

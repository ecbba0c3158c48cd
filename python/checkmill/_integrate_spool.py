"""Gives a plot of blocks of samples, or their running integrals with gaps, limits or a baseline.

The library makes those only from a file or a whole array. So the blocks are copied to temporary NPY
files as they pass, and the library then reads those.
"""

import contextlib
import pathlib
import tempfile
from collections.abc import Iterator
from ctypes import byref
from typing import Any, BinaryIO

import numpy as np

from . import _native as c
from ._calls import long_call
from ._handles import Handle
from ._integrate_operands import Samples
from ._values import Path, c_string, optional_string


class GrowingArray:
    """An NPY file whose number of rows is known only at the end."""

    def __init__(self, file: BinaryIO, first_block: Samples) -> None:
        self.file, self.dtype, self.shape = file, first_block.dtype, [0, *first_block.shape[1:]]
        self.write_header()

    def write_header(self) -> None:
        """With one or two dimensions, the header is padded to the same size whatever they are."""
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": tuple(self.shape)}
        self.file.seek(0)
        np.lib.format.write_array_header_1_0(self.file, header)

    def add(self, block: Samples) -> None:
        self.file.write(np.ascontiguousarray(block, self.dtype).data)
        self.shape[0] += len(block)

    def finish(self) -> None:
        self.write_header()
        self.file.close()
        # The library gives running integrals of many lines only if each is stored by itself. The
        # caller keeps so many lines short enough to load.
        if len(self.shape) > 1 and self.shape[1] > c.MAX_Y_COLUMNS:
            np.save(self.file.name, np.asfortranarray(np.load(self.file.name)))


class Spool:
    """The temporary copy of some lines' y and x."""

    def __init__(self, folder: str, cleanup: contextlib.ExitStack) -> None:
        self.folder, self.cleanup = folder, cleanup
        self.arrays: dict[str, GrowingArray] = {}

    def path(self, name: str) -> pathlib.Path:
        return pathlib.Path(self.folder, f"{name}.npy")

    def add(self, y: Samples, x: Samples | None) -> None:
        """Takes a block that has a column for each line. The type of `y` may vary."""
        for name, block in ("y", y.astype(np.float64, copy=False)), ("x", x):
            if block is None:
                continue
            if name not in self.arrays:
                file = self.cleanup.enter_context(self.path(name).open("wb"))
                self.arrays[name] = GrowingArray(file, block)
            self.arrays[name].add(block)

    def trace(self, context: Handle, job: Any, is_running: bool, plot: Path | None) -> Any:
        """Draws any plot, and returns the running integrals if they are wanted."""
        for array in self.arrays.values():
            array.finish()
        files = c.IntegralFiles(
            y=c_string("y", self.path("y")),
            x=c_string("x", self.path("x")) if "x" in self.arrays else None,
            running=c_string("running", self.path("running")) if is_running else None,
            plot=optional_string("plot", plot),
        )
        arguments = byref(job), byref(files), None, byref(c.Integral())
        # Its warnings would repeat those of the first pass, and name the temporary files.
        function = c.library.cmill_integrate_file
        long_call(function, context, *arguments, progress=None, keeps_run=True, is_quiet=True)
        return np.load(self.path("running")) if is_running else None


@contextlib.contextmanager
def temporary_spool() -> Iterator[Spool]:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        yield Spool(folder, cleanup)

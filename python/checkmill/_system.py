"""What the package does differently on Windows, macOS and Linux."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LIBRARY_FILE = {"darwin": "libcheckmill.dylib", "win32": "libcheckmill.dll"}.get(
    sys.platform, "libcheckmill.so"
)
# Windows renames no folder while a file in it is open.
CAN_RENAME_OPEN_FOLDERS = sys.platform != "win32"

if sys.platform == "win32":
    import msvcrt
    import time

    @contextmanager
    def locked(path: Path) -> Iterator[None]:
        """Holds the lock on a file that the filelock package takes, and waits for it if need be."""
        with open(path, "ab", buffering=0) as file:
            file.seek(0)
            while True:
                try:
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                except PermissionError:  # The call that waits gives up after ten seconds.
                    time.sleep(0.05)
            try:
                yield
            finally:
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

    def sync_names(folder: Path) -> None:
        """Does nothing, since Python cannot open a folder here."""

else:
    import fcntl

    @contextmanager
    def locked(path: Path) -> Iterator[None]:
        """Holds the lock on a file that the filelock package takes, and waits for it if need be."""
        with open(path, "ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            try:
                yield
            finally:
                # A child that was forked meanwhile has the file too.
                fcntl.flock(file, fcntl.LOCK_UN)

    def sync_names(folder: Path) -> None:
        """Waits until the names in a folder are on the disk."""
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

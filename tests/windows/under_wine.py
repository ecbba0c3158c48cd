"""Lets the command's tests run on the build for Windows, under Wine."""

import contextlib
import os
import signal
import subprocess
import uuid
from pathlib import Path


class Process(subprocess.Popen):
    """A program under Wine, for which every request to stop is Ctrl-C.

    Wine turns only SIGINT into a console event, and only in the process that gets it, whereas a
    console sends its events to all of its processes. A miner has two, and Wine keeps no trace of
    their relation, so they are found by a mark in their environment.
    """

    def __init__(self, command, env, **how):
        self.mark = uuid.uuid4().hex
        command = ["NUL" if word == "/dev/null" else word for word in command]
        super().__init__(command, env=env | {"CHECKMILL_TEST_MARK": self.mark}, **how)

    def family(self):
        """Returns the ids of the processes of checkmill.exe that have the mark."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_ours = (folder / "comm").read_text() == "checkmill.exe\n"
                if is_ours and self.mark.encode() in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
        return found

    def send_signal(self, number):
        if number not in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            super().send_signal(number)
            return
        for member in self.family():
            with contextlib.suppress(ProcessLookupError):
                os.kill(member, signal.SIGINT)

"""Runs the kit's steps, each within its own time limit, and records how each one ended."""

import contextlib
import json
import os
import re
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import IO, Any, Callable, Dict, List, NamedTuple, Optional

# The status with which a step's program says that it cannot run on this machine.
SKIPPED_STATUS = 77
# A step's program prints each figure as a line of this form.
FIGURE_LINE = re.compile(r'^\{"what": .*\}$', re.MULTILINE)
# A step's limit is cut so that each step after it still has this long, but never to under half of
# the time that is left. With less than this, a step does not start.
RESERVED_SECONDS = 1.5


class Figure(NamedTuple):
    what: str
    value: float
    unit: str


class Failed(Exception):
    """The step has failed, for the reason in the message."""


class Skipped(Exception):
    """The step cannot run here, for the reason in the message."""


class Shell:
    """Runs the programs of one step, and collects its figures."""

    def __init__(self, log: IO[bytes], work: Path, variables: Dict[str, str], limit: float) -> None:
        self.work = work
        self.figures: List[Figure] = []
        self.warnings: List[str] = []
        self.remark = ""
        self._log = log
        self._variables = variables
        self._limit = limit
        self._deadline = time.monotonic() + limit

    def run(self, *words: object, tuning: str = "") -> str:
        """Gives what the program printed, and keeps its figures however it ends.

        Raises Failed or Skipped unless its status is 0.
        """
        command = [str(word) for word in words]
        variables = dict(self._variables)
        variables["CHECKMILL_TUNING"] = variables.get("CHECKMILL_TUNING", "") + "," + tuning
        self._log.write(os.fsencode(f"$ CHECKMILL_TUNING={tuning} {' '.join(command)}\n"))
        # Files and not pipes, which a child of a killed program could hold open.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            status = self._wait(
                subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    env=variables,
                    cwd=self.work,
                    start_new_session=True,
                )
            )
            printed = self._read(output)
            complaints = self._read(errors).strip().splitlines()
        self.figures += [Figure(**json.loads(line)) for line in FIGURE_LINE.findall(printed)]
        self.warnings += [line for line in complaints if "warning: " in line]
        if status is None:
            raise Failed(f"it did not end within {self._limit:.0f} s")
        if status != 0:
            reason = " ".join(complaints[-2:] or printed.strip().splitlines()[-1:])
            if status == SKIPPED_STATUS:
                raise Skipped(reason)
            ending = f"signal {-status}" if status < 0 else f"status {status}"
            raise Failed(f"{reason} ({ending})")
        return printed

    def _wait(self, process: "subprocess.Popen[bytes]") -> Optional[int]:
        try:
            return process.wait(self._deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                # A process that is stuck inside a driver may outlive even this signal.
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(2)

    def _read(self, file: IO[bytes]) -> str:
        file.seek(0)
        contents = file.read()
        self._log.write(contents)
        self._log.flush()
        return contents.decode("ascii", errors="replace").replace("\ufffd", "?")


class Step(NamedTuple):
    name: str
    device: str
    limit: float  # in seconds
    work: Callable[[Shell], None]
    is_proof: bool = False  # The kit fails if there is no time for it.


class Runner:
    """Appends a line to `results` as each step ends. No step can stop the others."""

    def __init__(
        self,
        results: IO[str],
        log: IO[bytes],
        work: Path,
        variables: Dict[str, str],
        total_seconds: float,
    ) -> None:
        self.results: List[Dict[str, Any]] = []
        self._results_file = results
        self._log = log
        self._work = work
        self._variables = variables
        self._deadline = time.monotonic() + total_seconds

    def run(self, steps: List[Step]) -> None:
        for number, step in enumerate(steps, 1):
            left = self._deadline - time.monotonic()
            reserved = min(RESERVED_SECONDS * (len(steps) - number), left / 2)
            limit = min(step.limit, left - reserved)
            self._record(self._attempt(step, limit))

    def _attempt(self, step: Step, limit: float) -> Dict[str, Any]:
        self._log.write(f"\n== {step.name} {step.device}\n".encode())
        shell = Shell(self._log, self._work, self._variables, limit)
        started = time.monotonic()
        passed: Optional[bool] = True
        reason = ""
        try:
            if limit < RESERVED_SECONDS:
                raise (Failed if step.is_proof else Skipped)("the kit's time ran out before it")
            step.work(shell)
            reason = shell.remark
        except Skipped as skip:
            passed, reason = None, str(skip)
        except Failed as failure:
            passed, reason = False, str(failure)
        except Exception as error:  # such as output that cannot be read
            passed, reason = False, f"{type(error).__name__}: {error}"
        return {
            "step": step.name,
            "device": step.device,
            "passed": passed,
            "seconds": round(time.monotonic() - started, 2),
            "reason": reason,
            "figures": [figure._asdict() for figure in shell.figures],
            "warnings": shell.warnings,
        }

    def _record(self, result: Dict[str, Any]) -> None:
        self.results.append(result)
        self._results_file.write(json.dumps(result) + "\n")
        self._results_file.flush()
        name = f"{result['device']:9} {result['step']}"
        print(f"{verdict(result):7} {result['seconds']:5.1f} s  {name}", flush=True)


def verdict(result: Dict[str, Any]) -> str:
    return {True: "passed", False: "FAILED", None: "skipped"}[result["passed"]]

"""Tests and measures this machine's GPUs with checkmill, within eight minutes.

OUT gets results.jsonl, with a line for each step; log.txt, with all that the steps printed; and
report.md, the table that is printed last. The exit status is 0 if every step that ran has passed,
1 if one has failed or there is no real card, and 2 for bad usage.
"""

# The kit runs on a rig's own Python, so its driver keeps to the standard library of Python 3.6.

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path
from typing import List

import machine
import report
import steps
from runner import Runner, Step

# This leaves time to stop the last step and write the report.
TOTAL_SECONDS = 465


class Usage(Exception):
    """The command line is wrong."""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("out", metavar="OUT", type=Path, help="the folder for the results")
    parser.add_argument(
        "--device",
        metavar="LIST",
        help="cpu, back ends or ids such as cuda:0, with commas (default: every real card)",
    )
    parser.add_argument("--quick", action="store_true", help="rehearse the steps at small sizes")
    parser.add_argument(
        "--only", metavar="LIST", help="only the steps whose names begin with one of these words"
    )
    return parser.parse_args()


def run_kit(arguments: argparse.Namespace, runner: Runner) -> str:
    """Runs the steps, and returns the report."""
    found = machine.Machine(arguments.device)
    runner.run(
        [Step("devices", "", 30, found.list_devices), Step("machine", "", 10, found.describe)]
    )
    planned: List[Step] = steps.plan(found.chosen, arguments.quick)
    if arguments.only:
        planned = [s for s in planned if s.name.startswith(tuple(arguments.only.split(",")))]
        if found.chosen and not planned:
            raise Usage(f"no step's name begins with one of {arguments.only!a}")
    runner.run(planned)
    return report.compose(found, runner.results, arguments.quick)


def main() -> int:
    arguments = parse_arguments()
    out = arguments.out.resolve()
    try:
        out.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            results = stack.enter_context((out / "results.jsonl").open("x"))
            log = stack.enter_context((out / "log.txt").open("ab"))
            work = stack.enter_context(tempfile.TemporaryDirectory(prefix="checkmill-gpu-kit-"))
            runner = Runner(results, log, Path(work), machine.environment(), TOTAL_SECONDS)
            text = run_kit(arguments, runner)
        (out / "report.md").write_text(text, encoding="utf-8")
    except FileExistsError as error:
        print(f"run: {error.filename} is there already; give another folder", file=sys.stderr)
        return 2
    except (OSError, Usage) as error:
        print(f"run: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    print("\n" + text, end="")
    return int(any(result["passed"] is False for result in runner.results))


if __name__ == "__main__":
    sys.exit(main())

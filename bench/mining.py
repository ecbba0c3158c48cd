"""Compares each mine command's rate with its scan's, and times the switch to a new Ergo job."""

import json
import os
import random
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import jobs
import servers
from harness import (
    BUILD,
    Rate,
    Words,
    best_turns,
    checkmill,
    command_line,
    print_table,
    shown,
    timed,
)

SECONDS = 5
ROWS = 2**20


def keep_asking(url: str, miner: subprocess.Popen[bytes]) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    while miner.poll() is None:
        for path in "status", "metrics":
            with suppress(OSError), direct.open(f"{url}/{path}") as reply:
                reply.read()
        time.sleep(1)


@cache
def hot_card() -> dict[str, str] | None:
    """Returns an environment with a card whose sensors can be read, if the tests have built one.

    The card is too hot to mine, so it costs only the reading of its sensors.
    """
    folder = Path("sys/bus/pci/devices/0000:0a:00.0/hwmon/hwmon0")
    folder.mkdir(parents=True, exist_ok=True)
    for name, value in ("temp1_input", 95_000), ("power1_average", 10**8), ("pwm1", 255):
        (folder / name).write_text(f"{value}\n")
    env = os.environ | {"LD_LIBRARY_PATH": str(BUILD / "tests/faulty"), "CHECKMILL_SYSFS": "sys"}
    listing = subprocess.check_output(command_line(("devices",)), env=env)
    cards = {each["id"]: each for each in json.loads(listing)["devices"]}
    return env if cards.get("opencl:0", {}).get("temperature") == 95 else None


def mining_rate(words: Words, threads: int) -> Rate:
    """Returns a function that measures a miner's rate.

    The rate covers the whole run from before the miner connects, except the time spent on tables.
    The status port is on, and is asked for the status and the metrics every second.
    """
    seconds = SECONDS + 2 if words[0] == "ergo" else SECONDS
    watched = "--api-bind", "127.0.0.1:0", "--temp-limit", 90

    def rate() -> float:
        command = command_line((*words, *watched, "--seconds", seconds), threads)
        command += ["--device", "opencl:0,cpu"] if hot_card() else []
        events = []
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=hot_card()
        ) as miner:
            for line in miner.stdout or ():
                events.append(json.loads(line))
                if events[-1]["event"] == "listening":
                    servers.in_background(partial(keep_asking, events[-1]["url"], miner))
        building = sum(event["seconds"] for event in events if event["event"] == "table")
        hashes = int(events[-1]["devices"][-1]["hashes"])
        return float(hashes / (hashes / events[-1]["rate"] - building))

    return rate


def scanning_rates(threads: int) -> dict[str, Rate]:
    units, tries = 256 * threads, 25_000_000 * threads
    webcash = jobs.webcash(units)
    return {
        "Webcash": timed(units * 1e6, lambda: checkmill(webcash, threads)),
        "Ergo": lambda: tries / 2 / checkmill(jobs.ergo(ROWS, tries // 2), threads)["scan_seconds"],
        "Bittensor": timed(tries, lambda: checkmill(jobs.bittensor(tries), threads)),
    }


def rate_rows() -> Iterator[list[str]]:
    pool = servers.Pool(ROWS, tries=2_000_000)

    def keep_sending_jobs() -> None:
        while pool.new_job():
            time.sleep(1)

    servers.in_background(keep_sending_jobs)
    miners = {
        "Webcash": servers.webcash(lambda: 27, report_seconds=2),
        "Ergo": (*pool.words, "--no-build-ahead"),
        "Bittensor": servers.bittensor(block_seconds=1),
    }
    for threads in sorted({1, os.cpu_count() or 1}):
        for name, scan in scanning_rates(threads).items():
            best = best_turns({"mine": mining_rate(miners[name], threads), "scan": scan})
            share = f"{best['mine'] / best['scan']:.0%}"
            yield [name, str(threads), shown(best["mine"]), shown(best["scan"]), share]


def switch_times(new_height: bool) -> list[float]:
    """Sends very easy jobs during a hard one, and returns the time to each one's first share."""
    pool = servers.Pool(rows=2**15, tries=2**60)
    times = []
    with subprocess.Popen(
        command_line(pool.words, os.cpu_count() or 1), stdout=subprocess.DEVNULL
    ) as miner:
        time.sleep(1)
        for _ in range(100):
            time.sleep(random.uniform(0.3, 0.5))
            pool.tries, pool.height = 2, pool.height + new_height
            started, name = time.perf_counter(), pool.new_job()
            while pool.shares.get(timeout=10) != name:
                pass
            times.append(time.perf_counter() - started)
            pool.tries = 2**60
            pool.new_job()
        miner.terminate()
    return times


def main() -> None:
    print_table(
        f"mine beside scan, in hashes a second, {'with' if hot_card() else 'without'} sensors",
        ["Workload", "Threads", "mine", "scan", "Share"],
        rate_rows(),
    )
    times = {"Same height": switch_times(False), "Next height, built ahead": switch_times(True)}
    print_table(
        "From a new Ergo job to its first share",
        ["Job", "Median", "Longest of 100"],
        (
            [name, *(f"{1e3 * pick(each):.0f} ms" for pick in (statistics.median, max))]
            for name, each in times.items()
        ),
    )

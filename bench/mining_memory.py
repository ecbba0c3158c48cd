"""Measures the three miners' resident memory over ten minutes of frequent new jobs."""

import itertools
import random
import subprocess
import sys
import time

import servers
from harness import command_line, print_table

MINUTES = 1, 2, 4, 6, 8, 10


def harass(pool: servers.Pool) -> None:
    """Sends ten jobs a second, with a new height each second and a new connection every five."""
    for tick in itertools.count(1):
        time.sleep(0.1)
        pool.height += tick % 10 == 0
        pool.new_job()
        if tick % 50 == 0:
            pool.hang_up()


def resident(miner: subprocess.Popen[bytes]) -> str:
    if miner.poll() is not None:
        sys.exit("a miner has stopped")
    return f"{int(subprocess.check_output(['ps', '-o', 'rss=', str(miner.pid)])) / 1024:.1f} MiB"


def main() -> None:
    pool = servers.Pool(rows=2**14, tries=20_000)
    servers.in_background(lambda: harass(pool))
    commands = {
        "Webcash": servers.webcash(lambda: random.choice((22, 23)), report_seconds=0),
        "Ergo": pool.words,
        "Bittensor": servers.bittensor(block_seconds=0.25),
    }
    quiet = subprocess.DEVNULL
    miners = [
        subprocess.Popen(command_line(words), stdout=quiet, stderr=quiet)
        for words in commands.values()
    ]
    started = time.monotonic()

    def sample(minute: int) -> list[str]:
        time.sleep(started + 60 * minute - time.monotonic())
        return [str(minute), *map(resident, miners)]

    try:
        print_table("Resident memory", ["Minute", *commands], map(sample, MINUTES))
        print(f"\n{pool.jobs} Ergo jobs, {pool.shares.qsize()} shares")
    finally:
        for miner in miners:
            miner.terminate()
            miner.wait()

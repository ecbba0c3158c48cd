#!/usr/bin/env python3
"""Submits the proof that `checkmill bittensor mine --json` finds, with the official SDK.

    pip install bittensor
    checkmill bittensor mine --rpc URL --netuid N --hotkey HOT --coldkey COLD --json |
        python3 submit_registration.py --network URL --wallet NAME --hotkey NAME

A proof expires after about a minute, so this script unlocks the coldkey and connects to the node
before the proof arrives.
"""

import argparse
import asyncio
import json
import sys
from collections.abc import Iterable
from typing import Any

import bittensor
from bittensor.intents.registration import PowRegister


def await_solution(lines: Iterable[str]) -> dict[str, Any] | None:
    for line in lines:
        event: dict[str, Any] = json.loads(line)
        print(event["time"], event["message"], file=sys.stderr)
        if event["event"] == "solution":
            return event
    return None


async def register(client: Any, wallet: Any, lines: Iterable[str]) -> str | None:
    """Returns what went wrong, or None."""
    coldkey, hotkey = wallet.coldkey, wallet.hotkey
    async with client:
        # Wait on another thread, so that the event loop can keep the connection alive.
        proof = await asyncio.to_thread(await_solution, lines)
        if proof is None:
            return "the miner ended without a proof"
        for name, key in (("coldkey", coldkey), ("hotkey", hotkey)):
            if proof[name] != bytes(key.public_key).hex():
                return f"the proof is for another {name} than the wallet's, {key.ss58_address}"
        if await client.block() >= proof["expires_block"]:
            return "the proof has expired; mine another"
        intent = PowRegister(
            netuid=proof["netuid"],
            work_block=proof["work_block"],
            nonce=int(proof["nonce"]),
            work_hex=proof["work"],
            hotkey_ss58=hotkey.ss58_address,
        )
        result = await client.execute(intent, wallet)
    if not result.success:
        return f"the chain refused the proof: {result.message!r}"
    print(f"registered {hotkey.ss58_address} on subnet {proof['netuid']}")
    return None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--network", required=True, help="finney, test, local or a ws(s):// URL")
    parser.add_argument("--wallet", required=True, help="the name of the coldkey's wallet")
    parser.add_argument("--hotkey", required=True, help="the name of the hotkey in it")
    given = parser.parse_args()
    wallet = bittensor.Wallet(given.wallet, given.hotkey)
    try:
        sys.exit(asyncio.run(register(bittensor.Client(given.network), wallet, sys.stdin)))
    except json.JSONDecodeError:
        sys.exit("the input is not checkmill's events; give it --json")


if __name__ == "__main__":
    main()

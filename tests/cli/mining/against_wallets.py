"""Tests the miners with the official Webcash wallet and Bittensor SDK, on loopback.

`make test-full` runs these.
"""

import asyncio
import runpy
import sys
from types import SimpleNamespace

import bittensor
import bittensor.pow_registration
import bittensor_core
import checkmill.bittensor as ours
import pytest
from checkmill import last_run
from conftest import ROOT
from loopback import mine
from subtensor_node import NETUID, SubtensorNode
from webcash import walletclient
from webcash_server import WebcashServer, coin

ADDRESS = "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"  # Substrate's development account
register = runpy.run_path(ROOT / "examples" / "submit_registration.py")["register"]


def test_the_official_wallet_inserts_an_export(checkmill, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    wallet = walletclient.create_webcash_wallet() | {"legalese": {"terms": True}}
    walletclient.save_webcash_wallet(wallet)
    with WebcashServer().running() as server:
        monkeypatch.setattr(walletclient, "WEBCASH_ENDPOINT_REPLACE", f"{server.url}/replace")
        mine(checkmill, *server.command("--solutions", 3))
        walletclient.cli(["insertmany", *server.export(checkmill)], standalone_mode=False)
        assert server.export(checkmill, "--server", server.url) == []
    (code,) = walletclient.load_webcash_wallet()["webcash"]
    assert code.startswith("e556.640625:")
    assert coin(code) in server.live.items()


class Chain:
    """Takes the place of the SDK's connection, and keeps what it is asked to submit."""

    def __init__(self, head):
        self.head, self.submitted = head, []

    async def connect(self):
        pass

    close = connect

    async def block_number(self):
        return self.head

    async def query_map(self, *what, **where):
        return []

    async def compose(self, call):
        return call

    async def estimate_fee(self, call, keypair):
        return bittensor.Balance.from_rao(0)

    async def submit(self, call, keypair, **how):
        self.submitted.append((call, keypair.ss58_address))
        return bittensor.ExtrinsicResult(success=True)


@pytest.fixture
def rig(checkmill, tmp_path):
    """Returns a wallet, and the lines that a miner prints for its keys."""
    wallet = bittensor.Wallet("cold", "hot", path=str(tmp_path))
    wallet.create_new_coldkey(use_password=False, suppress=True).create_new_hotkey(suppress=True)
    keys = "--hotkey", wallet.hotkey.ss58_address, "--coldkey", wallet.coldkey.ss58_address
    with SubtensorNode().running() as node:
        lines = checkmill.run(*node.command(*keys, "--json"))[0].splitlines()
    return SimpleNamespace(wallet=wallet, lines=lines, node=node)


def submit(rig, chain):
    client = bittensor.Client("local", substrate=chain)
    return asyncio.run(register(client, rig.wallet, rig.lines))


def test_the_sdk_submits_a_proof_that_it_would_have_made(rig):
    chain, sdk = Chain(rig.node.head + 4), bittensor.pow_registration
    assert submit(rig, chain) is None
    (((_, name, fields), signer),) = chain.submitted
    assert (name, signer) == ("pow_register", rig.wallet.coldkey.ss58_address)
    assert (fields["netuid"], fields["work_block"]) == (NETUID, rig.node.head)
    prefix = sdk.registration_prefix(
        NETUID, rig.node.hash_of(rig.node.head), fields["hotkey"], signer
    )
    assert bytes(fields["work"]) == sdk.registration_seal(prefix, fields["nonce"])
    assert int.from_bytes(fields["work"], "little") * 3000 < 2**256


def test_nothing_is_submitted_in_vain(rig):
    chain = Chain(rig.node.head + 5)
    assert "expired" in submit(rig, chain)
    rig.wallet.create_new_hotkey(suppress=True, overwrite=True)
    assert "another hotkey" in submit(rig, chain)
    rig.lines = rig.lines[:1]
    assert "without a proof" in submit(rig, chain)
    assert chain.submitted == []


class MinedChain(Chain):
    """A chain that also has the members that the SDK's own mining loop reads."""

    async def block_hash(self, number):
        return "0x" + "01" * 32

    async def query(self, pallet, item, keys, block_hash):
        values = {"NetworkPowRegistrationAllowed": True, "MaxRegistrationsPerBlock": 1}
        return (values | {"Difficulty": 300_000}).get(item)


def test_the_patched_sdk_mines_with_checkmill(monkeypatch):
    for name in "pow_gpu_devices", "pow_mine_cpu", "PowGpuMiner":
        monkeypatch.setattr(bittensor_core, name, None)  # undone afterwards
    ours.patch_sdk()
    runs, sdk = [], bittensor.pow_registration
    chunk = sdk._mine_chunk
    monkeypatch.setattr(sdk, "_mine_chunk", lambda *job: (chunk(*job), runs.append(last_run()))[0])
    proof = asyncio.run(sdk.mine_registration(MinedChain(9), 1, ADDRESS, ADDRESS, backend="cpu"))
    prefix = ours.prepare(1, b"\1" * 32, hotkey=ADDRESS, coldkey=ADDRESS)
    assert ours.verify(prefix, 300_000, nonce=proof.nonce) == ours.Verdict(
        bytes.fromhex(proof.work_hex), True
    )
    assert {run.devices for run in runs} == {("cpu",)}


def test_the_patched_sdk_mines_on_gpus(python, two_cards):
    script = f"""
        import asyncio, runpy, sys, warnings
        warnings.simplefilter("ignore")
        sys.path += {sys.path}
        tests = runpy.run_path({__file__!r})
        tests["ours"].patch_sdk()
        job = tests["MinedChain"](9), 1, {ADDRESS!r}, {ADDRESS!r}
        sdk = tests["bittensor"].pow_registration
        print(asyncio.run(sdk.mine_registration(*job, backend="gpu", device_ids=(1, 0))).work_block)
    """
    assert python(script) == "9\n"

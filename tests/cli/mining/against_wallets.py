"""The official Webcash wallet and Bittensor SDK, on loopback. `make test-full` runs these."""

import asyncio
import runpy
from types import SimpleNamespace

import bittensor
import bittensor.pow_registration
import pytest
from conftest import ROOT
from loopback import mine
from subtensor_node import NETUID, SubtensorNode
from webcash import walletclient
from webcash_server import WebcashServer, coin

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
    """A wallet, and the lines that a miner prints for its keys."""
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

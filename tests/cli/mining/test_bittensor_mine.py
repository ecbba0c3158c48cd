"""Tests `bittensor mine` against a Subtensor node on loopback."""

import struct

import pytest
from loopback import BAD_REPLIES, Miner, instead, make_certificate, mine
from subtensor_node import COLDKEY, HOTKEY, NETUID, SubtensorNode

NEVER = 2**60


@pytest.fixture
def node():
    with SubtensorNode().running() as running:
        yield running


def check_proof(checkmill, miner, node, block, difficulty=3000):
    (proof,) = miner.named("solution")
    assert (proof["netuid"], proof["work_block"], proof["expires_block"]) == (
        NETUID,
        block,
        block + 5,
    )
    challenge = "--netuid", NETUID, "--hotkey", HOTKEY.hex(), "--coldkey", COLDKEY.hex()
    work = (
        "--block-hash",
        node.hash_of(block),
        "--nonce",
        proof["nonce"],
        "--difficulty",
        difficulty,
    )
    assert checkmill.json("bittensor", "verify", *challenge, *work)["seal"] == proof["work"]
    fields = 7, 152, NETUID, block, int(proof["nonce"]), bytes.fromhex(proof["work"]), HOTKEY
    assert proof["call"] == struct.pack("<BBHQQ32s32s", *fields).hex()


def test_a_proof_takes_six_calls(checkmill, node):
    node.storage["Owner"] = int.from_bytes(COLDKEY, "little")
    node.url = node.url.replace("http", "ws")
    check_proof(checkmill, mine(checkmill, *node.command()), node, node.head)
    assert len(node.requests) == 6


def test_wss_is_read_over_https(checkmill, tmp_path):
    authority, tls = make_certificate(tmp_path)
    with SubtensorNode().running(tls) as node:
        node.url = node.url.replace("https", "wss") + "/sesame?key=sesame"
        miner = mine(checkmill, *node.command("--ca-file", authority))
    check_proof(checkmill, miner, node, node.head)
    assert "sesame" not in str(miner.events)


@pytest.mark.parametrize(
    ("stored", "difficulty"),
    [
        ({}, 10_000_000),
        ({"Difficulty": 5}, 10_000_000),
        ({"Difficulty": 2**64 - 1}, 2**62 - 1),
        ({"Difficulty": 900, "MinDifficulty": 10, "MaxDifficulty": 500}, 500),
        ({"Difficulty": 900, "MinDifficulty": 700, "MaxDifficulty": 500}, 700),
        ({"Difficulty": 0, "MinDifficulty": 0}, 1),
    ],
)
def test_difficulty_has_defaults_and_bounds(checkmill, node, stored, difficulty):
    node.storage = {"NetworksAdded": 1, "NetworkPowRegistrationAllowed": 1} | stored
    with Miner(checkmill, *node.command()) as miner:
        assert miner.awaits("job")["difficulty"] == str(difficulty)


@pytest.mark.parametrize(
    ("item", "value", "words"),
    [
        ("NetworksAdded", None, "no such subnet"),
        ("NetworkPowRegistrationAllowed", None, "registration is off"),
        ("Uids", 0, "already registered"),
        ("Owner", 1, "another coldkey"),
        ("MaxRegistrationsPerBlock", 0, "limit"),
    ],
)
def test_says_why_no_proof_could_count(checkmill, node, item, value, words):
    node.storage = {name: v for name, v in (node.storage | {item: value}).items() if v is not None}
    miner = mine(checkmill, *node.command(), status=3)
    assert words in miner.errors
    assert not miner.named("solution")


@pytest.mark.parametrize(
    ("blocks", "fork", "is_stale"),
    [(4, 0, False), (5, 0, True), (-1, 0, True), (0, 1, True), (2, 1, True)],
)
def test_a_proof_is_checked_against_the_chain_as_it_is_now(checkmill, node, blocks, fork, is_stale):
    def move_on(usual):
        node.head, node.fork = node.head + blocks, fork
        return usual()

    first = node.head
    node.once("chain_getHeader", lambda usual: usual(), move_on)
    miner = mine(checkmill, *node.command())
    assert len(miner.named("stale")) == is_stale
    check_proof(checkmill, miner, node, node.head if is_stale else first)


def test_a_rise_in_difficulty_voids_a_proof(checkmill, node):
    node.once(
        "chain_getHeader",
        lambda usual: usual(),
        lambda usual: node.storage.update(Difficulty=NEVER) or usual(),
    )
    with Miner(checkmill, *node.command()) as miner:
        miner.awaits("stale", "difficulty has risen")
        assert not miner.stop(1).named("solution")


@pytest.mark.parametrize(
    ("item", "value", "event"),
    [
        ("Difficulty", NEVER, "job"),
        ("RegistrationsThisBlock", 1, "note"),
        ("LastPowRegistrationBlock", 9_234_811, "note"),
    ],
)
def test_follows_the_head(checkmill, node, item, value, event):
    usual = dict(node.storage)
    node.storage[item] = value
    with Miner(checkmill, *node.command()) as miner:
        miner.awaits(event)
        node.head, node.storage = node.head + 1, usual
        check_proof(checkmill, miner.end(), node, node.head)


@pytest.mark.parametrize(
    ("method", "mishap", "words"),
    [
        ("chain_getHeader", *BAD_REPLIES["endless body"]),
        ("chain_getHeader", instead(200, {"result": {"number": 5}}), "no block number"),
        ("chain_getHeader", instead(200, {"error": {"code": 1, "message": "Busy"}}), "'Busy'"),
        ("chain_getBlockHash", instead(200, {"result": None}), "no hash"),
        ("state_queryStorageAt", instead(200, {"result": []}), "no list of changes"),
    ],
)
def test_a_bad_reply_is_asked_for_again(checkmill, node, method, mishap, words):
    node.once(method, mishap)
    assert words in mine(checkmill, *node.command()).errors


def test_a_rate_limit_repeats_only_the_call_that_met_it(checkmill, node):
    node.once("state_queryStorageAt", instead(429, b""))
    mine(checkmill, *node.command())
    assert len(node.requests) == 7

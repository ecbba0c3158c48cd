"""Tests `bittensor mine` against a Subtensor node on loopback."""

import base64
import hashlib
import itertools
import struct
import time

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


def test_a_proof_takes_seven_calls(checkmill, node):
    node.storage["Owner"] = int.from_bytes(COLDKEY, "little")
    node.url = node.url.replace("http", "ws")
    check_proof(checkmill, mine(checkmill, *node.command()), node, node.head)
    assert len(node.requests) == 7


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
        ("MaxAllowedUids", 0, "MaxAllowedUids"),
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


def test_a_rate_limit_repeats_only_the_call_that_met_it_and_spaces_the_rest(checkmill, node):
    times = []

    def timed(usual):
        times.append(time.monotonic())
        return (429, b"") if len(times) == 1 else usual()

    node.once("chain_getBlockHash", lambda usual: usual(), timed, timed)
    node.once("state_queryStorageAt", lambda usual: usual(), timed)
    mine(checkmill, *node.command())
    assert len(node.requests) == 8
    assert [later - earlier >= 1 for earlier, later in itertools.pairwise(times)] == [True, True]


def test_a_full_block_does_not_delay_the_proof_for_the_next(checkmill, node):
    node.storage["RegistrationsThisBlock"] = 1
    check_proof(checkmill, mine(checkmill, *node.command()), node, node.head)


def test_the_runtime_is_checked(checkmill, node):
    assert mine(checkmill, *node.command()).errors == ""
    node.once("state_getRuntimeVersion", instead(200, {"error": {"message": "Method not found"}}))
    assert mine(checkmill, *node.command()).errors == ""
    node.runtime = 520
    assert "runtime 520" in mine(checkmill, *node.command()).errors
    node.runtime = 425
    assert "too old" in mine(checkmill, *node.command(), status=3).errors


def test_one_reading_of_an_empty_chain_does_not_end_the_run(checkmill, node):
    empty = instead(200, {"result": [{"changes": []}]})
    node.once("state_queryStorageAt", lambda usual: usual(), empty)
    assert "no such subnet" in mine(checkmill, *node.command()).errors


def blake(*parts):
    return hashlib.blake2b(b"".join(parts), digest_size=32).digest()


@pytest.mark.parametrize(
    ("prefix", "family", "descriptor"),
    [
        ("tao_", b"hashed/v1", b"\1\1" + b"\7" * 32),
        ("tao_", b"ms/v2", b"\2\1" + bytes(range(192, 256))),
        ("bth2_", b"ms/v2", b"\2\1" + bytes(range(192, 256))),
    ],
    ids=["hashed", "post-quantum", "older prefix"],
)
def test_a_receiving_address_stands_for_its_account(checkmill, node, prefix, family, descriptor):
    body = descriptor + blake(b"bittensor/", family, b"/receiving", descriptor)[:8]
    address = prefix + base64.urlsafe_b64encode(body).decode().rstrip("=")
    if family == b"hashed/v1":  # This value is from the tests of bittensor-core.
        assert address == "tao_AQEHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHBwcHB2_GKIFP7N0l"
    (proof,) = mine(checkmill, *node.command("--coldkey", address)).named("solution")
    assert proof["coldkey"] == blake(b"bittensor/", family, b"/account", descriptor).hex()
    mistyped = address[:20] + "x" + address[21:]
    assert "checksum" in checkmill.refuses(*node.command("--coldkey", mistyped))
    assert "cut short" in checkmill.refuses(*node.command("--coldkey", address[:-1]))

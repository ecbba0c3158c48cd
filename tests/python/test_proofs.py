"""Tests the package's Webcash, Ergo and Bittensor functions."""

import hashlib
import json
import sys
from types import SimpleNamespace

import pytest
from checkmill import Context, bittensor, ergo, webcash
from ergo_servers import hit

# The challenge and a seal from the unit tests in RaoFoundation/subtensor's SDK.
PREFIX = b"subtensor-pow-register-v1\1\0" + b"\1" * 32 + b"\2" * 32 + b"\3" * 32
SEAL_OF_0 = bytes.fromhex("7cdaced691a70795a7656ad9b76ef2c16b961686a14a790bcb22eed6226ef103")
MSG = bytes(range(32))


def test_webcash(checkmill):
    prefixes = ["A" * 64, "B" * 128]
    finds = webcash.scan(iter(prefixes), 8, start=5, count=9000)
    for prefix, find in zip(prefixes, finds, strict=True):
        command = "webcash", "scan", "--prefix", prefix, "--difficulty", 8
        (expected,) = checkmill.json(*command, "--start", 5, "--count", 9000)["results"]
        assert vars(find) | {"hash": find.hash.hex()} == expected
        assert find.hash == hashlib.sha256((prefix + find.tail).encode()).digest()
        assert webcash.verify(prefix + find.tail, find.zeros).hash == find.hash
        assert webcash.verify(prefix + find.tail, find.zeros)
        assert not webcash.verify(prefix + find.tail, find.zeros + 1)
    assert webcash.scan(b"A" * 64, 8, start=5, count=9000) == finds[0]
    assert webcash.scan(prefixes, 60, count=10) == [None, None]


def test_webcash_prefixes_may_refill_one_buffer():
    def refilled():
        buffer = bytearray()
        for prefix in prefixes:
            buffer[:] = prefix
            yield buffer

    prefixes = [b"A" * 64, b"B" * 64]
    assert webcash.scan(refilled(), 0, count=1) == webcash.scan(prefixes, 0, count=1)


def test_ergo():
    target, start = 2**253, 2**64 - 500
    hits = (ergo.Solution(nonce, hit(9, MSG, nonce, 50)) for nonce in range(start, 2**64))
    winners = [each for each in hits if each.hit < target]
    assert ergo.scan(9, MSG.hex(), target, start=start, count=500, rows=50) == winners
    with ergo.Table(9, rows=50) as table:
        assert (table.height, table.rows) == (9, 50)
        assert table.scan(MSG, target, start=start, count=500) == winners
        assert table.scan(MSG, 1, count=10) == []
    with pytest.raises(ValueError, match="closed"):
        table.scan(MSG, target, count=1)
    nonce, best = winners[0].nonce, winners[0].hit
    assert ergo.verify(9, MSG, best + 1, nonce=nonce, rows=50) == ergo.Verdict(best, True)
    assert not ergo.verify(9, MSG, best, nonce=nonce, rows=50)


def test_bittensor():
    assert bittensor.prepare(1, "0x" + "01" * 32, hotkey="02" * 32, coldkey=b"\3" * 32) == PREFIX
    assert bittensor.scan(PREFIX, 64, start=2**64 - 1) == bittensor.Find(0, SEAL_OF_0)
    assert bittensor.scan(PREFIX, 64, start=2**64 - 1, count=1) is None
    assert bittensor.verify(PREFIX, 64, nonce=0) == bittensor.Verdict(SEAL_OF_0, True)
    assert not bittensor.verify(PREFIX, 65, nonce=0)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        (lambda: webcash.scan(["A" * 64, "A" * 63], 1), "prefix 1: "),
        (lambda: webcash.scan("A" * 63 + "\0", 1), "base64"),
        (lambda: webcash.scan([], 1), "no work units"),
        (lambda: webcash.scan("A" * 64, 257), "0 to 256"),
        (lambda: webcash.scan("A" * 64, 1, count=0), "count is 0"),
        (lambda: webcash.scan("A" * 64, 1, start=2**64 + 1), "start"),
        (lambda: ergo.scan(2**32, MSG, 1, count=1), "height"),
        (lambda: ergo.scan(1, MSG[1:], 1, count=1), "31 bytes"),
        (lambda: ergo.scan(1, "xy" * 32, 1, count=1), "hex"),
        (lambda: ergo.scan(1, MSG, 2**256, count=1), "target"),
        (lambda: ergo.scan(1, MSG, 1, start=2**64 - 1, count=2), "pass"),
        (lambda: ergo.Table(1, rows=0), "rows"),
        (lambda: bittensor.prepare(65537, MSG, hotkey=MSG, coldkey=MSG), "netuid"),
        (lambda: bittensor.prepare(1, MSG, hotkey=MSG, coldkey="5Grw"), "coldkey: "),
        (lambda: bittensor.scan(PREFIX + b"\0", 1), "124 bytes"),
        (lambda: bittensor.scan(PREFIX, 1, start=-1), "start"),
    ],
)
def test_bad_input(action, words):
    with pytest.raises(ValueError, match=words):
        action()


def test_a_number_of_the_wrong_type_is_not_rounded():
    with pytest.raises(TypeError, match="difficulty"):
        bittensor.scan(PREFIX, 1e3)
    with pytest.raises(TypeError, match="msg"):
        ergo.verify(1, 32, 1, nonce=0)


def test_a_table_that_cannot_fit_is_a_memory_error(python):
    script = """
        import resource, pytest, checkmill
        resource.setrlimit(resource.RLIMIT_AS, (2**35, 2**35))
        with pytest.raises(MemoryError) as raised:
            checkmill.ergo.Table(1, rows=2**32 - 1, device="cpu")
        print(raised.value)
    """
    assert "128 GiB" in python(script)


def test_a_budget_that_is_too_small_names_the_least():
    with pytest.raises(ValueError, match="the least that works"):
        webcash.scan(["A" * 64] * 100, 1, device=Context("cpu", memory=1))


# ---- The SDK's interface ----


def test_pow_mine_cpu():
    assert bittensor.pow_mine_cpu(PREFIX, 64, 2**64 - 1, 2**20) == (0, SEAL_OF_0)
    assert bittensor.pow_mine_cpu(bytearray(PREFIX), 64, 2**64 - 1, 1) is None


@pytest.mark.parametrize(
    ("prefix", "attempts", "words"),
    [
        (PREFIX[:25] + bytes(97), 0, "122 bytes"),
        (bytes(123), 0, "does not begin"),
        (PREFIX[:25] + bytes(98), 0, "root"),
        (PREFIX, 0, "attempts"),
        (PREFIX, 2**20 + 1, "attempts"),
        (PREFIX, 1, "difficulty"),
    ],
)
def test_a_batch_is_refused_in_the_official_order(prefix, attempts, words):
    with pytest.raises(ValueError, match=words):
        bittensor.pow_mine_cpu(prefix, 0, 0, attempts)


def test_with_no_driver_there_is_no_miner(python):
    script = """
        import pytest
        from checkmill.bittensor import *
        pytest.raises(RuntimeError, PowGpuMiner)
        print(pow_gpu_devices())
    """
    assert python(script) == "[]\n"


def test_pow_gpu_miner(python, two_cards):
    script = f"""
        import json, pytest, checkmill
        from checkmill.bittensor import *
        prefix, gpus = {PREFIX}, pow_gpu_devices()
        for ids in [], [2], [-1], [0, 0], [0, 1, 2]:
            pytest.raises(RuntimeError, PowGpuMiner, ids)
        both, second = PowGpuMiner([1, 0]), PowGpuMiner([1])
        assert (both.devices(), second.devices()) == (gpus, gpus[1:])
        for batch in (prefix, 1, 0, 0), (prefix, 0, 0, 1), (prefix[1:], 1, 0, 1):
            pytest.raises(RuntimeError, both.mine, *batch)

        winner = pow_mine_cpu(prefix, 5000, 1, 2**20)
        half = (winner[0] + 1) // 2
        assert both.mine(prefix, 5000, 1, half) == winner
        assert both.mine(prefix, 5000, 1, half - 1) is None
        assert second.mine(prefix, 5000, 1, half) is None
        assert checkmill.last_run().devices == ("opencl:1",)
        print(json.dumps(gpus))
    """
    gpus = json.loads(python(script))
    assert [list(gpu) for gpu in gpus] == [["id", "name", "vendor"]] * 2
    assert [gpu["id"] for gpu in gpus] == [0, 1]


def test_a_gpu_that_fails_its_self_test_is_fatal(python, two_cards):
    two_cards("EMPTY_LIST 0")
    script = """
        import pytest, checkmill
        print(pytest.raises(RuntimeError, checkmill.bittensor.PowGpuMiner).value)
    """
    assert "self-test" in python(script)


def test_the_environment_may_name_other_gpus(python, two_cards, checkmill):
    script = "import checkmill; print(len(checkmill.bittensor.pow_gpu_devices()))"
    for named, count in ("opencl:1,cpu", 1), ("cpu", 0):
        checkmill.env["CHECKMILL_DEVICE"] = named
        assert python(script) == f"{count}\n"


def test_patch_sdk_replaces_three_names(monkeypatch):
    core = SimpleNamespace(pow_mine_cpu=None, Keypair="kept")
    monkeypatch.setitem(sys.modules, "bittensor_core", core)
    bittensor.patch_sdk()
    names = "pow_gpu_devices", "pow_mine_cpu", "PowGpuMiner"
    assert vars(core) == {"Keypair": "kept"} | {name: getattr(bittensor, name) for name in names}

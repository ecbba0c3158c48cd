"""Tests `bittensor scan` and `bittensor verify`."""

import pytest

# The challenge and seals of the unit tests in RaoFoundation/subtensor's SDK.
CHALLENGE = "--netuid", 1, "--block-hash", "01" * 32, "--hotkey", "02" * 32, "--coldkey", "03" * 32
SEAL_OF_0 = "7cdaced691a70795a7656ad9b76ef2c16b961686a14a790bcb22eed6226ef103"
LIMIT = (2**256 - 1) // int.from_bytes(bytes.fromhex(SEAL_OF_0), "little")

# From polkascan/py-scale-codec's tests.
ADDRESS = "5GrwvaEF5zXb26Fz9rcQpDWS57CtERHpNehXCPcNoHGKutQY"
ACCOUNT = "d43593c715fdd31c61141abd04a99fd6822c8558854ccde39a5684e7a56da27d"


def test_verify_judges_only_when_given_a_difficulty(checkmill):
    command = "bittensor", "verify", *CHALLENGE, "--nonce", 0
    assert checkmill.json(*command) == {"seal": SEAL_OF_0, "warnings": []}
    assert checkmill.json(*command, "--difficulty", LIMIT)["valid"] is True
    assert checkmill.json(*command, "--difficulty", LIMIT + 1, status=1)["valid"] is False


def test_scan_wraps_to_the_first_winner(checkmill):
    command = "bittensor", "scan", *CHALLENGE, "--difficulty", LIMIT, "--start", 2**64 - 1
    got = checkmill.json(*command, "--count", 2**64 - 1)
    assert (got["nonce"], got["seal"], got["checked"]) == ("0", SEAL_OF_0, "all")
    got = checkmill.json(*command, "--count", 1, status=1)
    assert (got["nonce"], got["seal"]) == (None, None)


def test_an_address_is_its_account(checkmill):
    command = "bittensor", "verify", *CHALLENGE, "--nonce", 5, "--coldkey"
    assert checkmill.run(*command, ADDRESS) == checkmill.run(*command, "0x" + ACCOUNT.upper())


def test_a_secret_phrase_is_not_repeated(checkmill):
    phrase = "correct horse battery staple"
    message = checkmill.refuses("bittensor", "verify", *CHALLENGE, "--nonce", 0, "--hotkey", phrase)
    assert "--hotkey" in message
    assert "horse" not in message


@pytest.mark.parametrize(
    "options",
    [
        ("--netuid", 0),
        ("--netuid", 65536),
        ("--block-hash", "01"),
        ("--coldkey", ADDRESS[:-1] + "Z"),
        ("--difficulty", 0),
        ("--start", 2**64),
        ("--count", 0),
    ],
)
def test_bad_values_are_refused_by_name(checkmill, options):
    command = "bittensor", "scan", *CHALLENGE, "--difficulty", 1, "--start", 0, "--count", 1
    assert options[0] in checkmill.refuses(*command, *options)

"""A Subtensor node's JSON-RPC. Its storage keys are worked out from the items' names."""

import hashlib

import xxhash
from loopback import WebServer

NETUID = 263
HOTKEY, COLDKEY = bytes(range(32)), bytes(range(32, 64))
SIZES = {"NetworksAdded": 1, "NetworkPowRegistrationAllowed": 1, "Uids": 2, "Owner": 32}
SIZES |= {"RegistrationsThisBlock": 2, "MaxRegistrationsPerBlock": 2, "MaxAllowedUids": 2}


def twox128(name):
    return b"".join(xxhash.xxh64(name, seed).intdigest().to_bytes(8, "little") for seed in (0, 1))


def storage_key(item):
    subnet = NETUID.to_bytes(2, "little")
    hotkey = hashlib.blake2b(HOTKEY, digest_size=16).digest() + HOTKEY
    keys = {"Uids": subnet + hotkey, "LastPowRegistrationBlock": hotkey, "Owner": hotkey}
    return (
        "0x" + (twox128(b"SubtensorModule") + twox128(item.encode()) + keys.get(item, subnet)).hex()
    )


class SubtensorNode(WebServer):
    def __init__(self):
        super().__init__()
        self.head, self.fork = 9_234_811, 0
        self.runtime = 497
        self.storage = {"NetworksAdded": 1, "NetworkPowRegistrationAllowed": 1}
        self.storage |= {"Difficulty": 3000, "MinDifficulty": 1}

    def command(self, *more):
        keys = "--hotkey", HOTKEY.hex(), "--coldkey", COLDKEY.hex()
        return (
            "bittensor",
            "mine",
            "--rpc",
            self.url,
            "--netuid",
            NETUID,
            *keys,
            "--threads",
            1,
            *more,
        )

    def route(self, path, body):
        return body["method"]

    def hash_of(self, number):
        return "0x" + hashlib.sha256(f"{number} {self.fork}".encode()).hexdigest()

    @staticmethod
    def result(body, value):
        return 200, {"jsonrpc": "2.0", "id": body["id"], "result": value}

    def state_getRuntimeVersion(self, body):
        return self.result(body, {"specName": "node-subtensor", "specVersion": self.runtime})

    def chain_getHeader(self, body):
        return self.result(body, {"number": hex(self.head)})

    def chain_getBlockHash(self, body):
        (number,) = body["params"]
        return self.result(body, self.hash_of(number) if number <= self.head else None)

    def state_queryStorageAt(self, body):
        keys, block = body["params"]
        values = {
            storage_key(item): "0x" + value.to_bytes(SIZES.get(item, 8), "little").hex()
            for item, value in self.storage.items()
        }
        return self.result(
            body, [{"block": block, "changes": [[key, values.get(key)] for key in keys]}]
        )

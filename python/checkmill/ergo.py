"""Ergo's proof of work, Autolykos v2.

Each nonce is hashed with a message and with rows of a large table that depends on the block's
height. The result is called its hit, and the nonce wins if the hit is below the target.

A `msg` is 32 bytes, or their hex. `rows` overrides the size that the table has on mainnet at that
height, for tests and private chains.
"""

from ._ergo import Solution, Table, Verdict, scan, verify

__all__ = ["Solution", "Table", "Verdict", "scan", "verify"]

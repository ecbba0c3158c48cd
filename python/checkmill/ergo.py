"""Ergo's Autolykos v2. A nonce wins if its hit is below the target.

A `msg` is 32 bytes, or their hex. `rows` replaces the size of mainnet's table at the height, for
tests and private chains.
"""

from ._ergo import Solution, Table, Verdict, scan, verify

__all__ = ["Solution", "Table", "Verdict", "scan", "verify"]

"""Webcash's proof of work.

A preimage is a base64 prefix followed by a 12-character tail, which encodes one of a million
nonces. It wins if its SHA-256 hash begins with enough zero bits.
"""

from ._webcash import Find, Verdict, scan, verify

__all__ = ["Find", "Verdict", "scan", "verify"]

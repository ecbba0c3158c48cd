"""Webcash: SHA-256 over a base64 prefix and each of a million 12-character tails."""

from ._webcash import Find, Verdict, scan, verify

__all__ = ["Find", "Verdict", "scan", "verify"]

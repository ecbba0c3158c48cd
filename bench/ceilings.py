"""Works out each job's highest possible rate on one core.

That is the core's measured rate of instructions, divided by the instructions that the job needs.
"""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Costs:
    """The number of vector instructions that each operation takes.

    Loads, stores and copies count as free.
    """

    rotation: int
    three_inputs: int  # a ^ b ^ c, or a ^ ~b & c
    selection: int  # SHA-256's choice or majority

    @property
    def sha_round(self) -> int:
        return 6 * self.rotation + 2 * self.three_inputs + 2 * self.selection + 6

    @property
    def sha_schedule_word(self) -> int:
        return 4 * self.rotation + 2 * self.three_inputs + 6

    @property
    def keccak_round(self) -> int:
        theta = 10 * self.three_inputs + 5 * self.rotation + (25 if self.three_inputs == 1 else 30)
        return theta + 24 * self.rotation + 25 * self.three_inputs + 1

    @property
    def blake2b_block(self) -> int:
        """Three of a mix's four rotations are by whole bytes, and take one shuffle."""
        return 12 * 8 * (10 + 3 + self.rotation)


COSTS = {"avx2": Costs(3, 2, 3), "avx512": Costs(1, 1, 1)}


def sha_rounds(costs: Costs, limits: Mapping[str, float]) -> float:
    """Returns SHA-256 rounds a second, in the SHA unit or in vector lanes, whichever is faster."""
    return max(limits["sha-rounds"], limits["vector-bytes"] / (4 * costs.sha_round))


def webcash(costs: Costs, limits: Mapping[str, float]) -> float:
    return sha_rounds(costs, limits) / 64


def bittensor(costs: Costs, limits: Mapping[str, float]) -> float:
    """Returns tries a second.

    A try takes 114 rounds of SHA-256, one message schedule, and the 22 rounds of Keccak that cannot
    be cut short.
    """
    in_lanes = 4 * 48 * costs.sha_schedule_word + 8 * 22 * costs.keccak_round
    return 1 / (114 / sha_rounds(costs, limits) + in_lanes / limits["vector-bytes"])


def ergo_table(costs: Costs, limits: Mapping[str, float]) -> float:
    return limits["vector-bytes"] / (8 * 65 * costs.blake2b_block)

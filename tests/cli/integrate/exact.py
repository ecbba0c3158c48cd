"""The rules in exact rational arithmetic, derived from their definitions and not from formulas."""

from fractions import Fraction
from itertools import pairwise


def interpolant_weights(nodes, start, end):
    """Returns each node's weight in the integral of the polynomial through them all."""
    weights = []
    for i, node in enumerate(nodes):
        coefficients = [Fraction(1)]
        for other in nodes[:i] + nodes[i + 1 :]:
            shifted = zip([0, *coefficients], [*coefficients, 0], strict=True)
            coefficients = [(up - other * same) / (node - other) for up, same in shifted]
        powers = enumerate(coefficients, 1)
        weights.append(sum(c * (end**n - start**n) / n for n, c in powers))
    return weights


def intervals(rule, x):
    """Gives, for each interval, the position of its first sample and the weights from there on."""
    span = min({"trapezoid": 1, "simpson38": 3}.get(rule, 2), len(x) - 1)
    for i, (start, end) in enumerate(pairwise(x)):
        first = min(i - i % span, len(x) - 1 - span)
        yield first, interpolant_weights(x[first : first + span + 1], start, end)


def romberg_weights(count, dx):
    table = []
    for level in range((count - 1).bit_length()):
        inner = [dx * 2**level * (i % 2**level == 0) for i in range(count)]
        table.append([inner[0] / 2, *inner[1:-1], inner[-1] / 2])
    for order in range(1, len(table)):
        table = [
            [a + (a - b) / (4**order - 1) for a, b in zip(fine, coarse, strict=True)]
            for fine, coarse in pairwise(table)
        ]
    return table[0]


def weights(rule, x):
    if rule == "romberg":
        return romberg_weights(len(x), x[1] - x[0])
    total = [Fraction(0)] * len(x)
    for first, part in intervals(rule, x):
        for i, weight in enumerate(part, first):
            total[i] += weight
    return total


def integral(rule, x, y):
    """Returns the integral, and the sum of the magnitudes of its terms."""
    terms = [weight * sample for weight, sample in zip(weights(rule, x), y, strict=True)]
    return sum(terms), sum(map(abs, terms))


def running(rule, x, y):
    value = magnitude = Fraction(0)
    yield value, magnitude
    for first, part in intervals(rule, x):
        terms = [weight * y[i] for i, weight in enumerate(part, first)]
        value, magnitude = value + sum(terms), magnitude + sum(map(abs, terms))
        yield value, magnitude


def fractions(array):
    return [Fraction(number) for number in array.tolist()]

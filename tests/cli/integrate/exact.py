"""The rules in exact rational arithmetic, derived from their definitions and not from formulas."""

from fractions import Fraction
from itertools import accumulate, pairwise
from math import prod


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


def stretches(x, y, missing, max_gap):
    """Splits samples, of which the missing ones are None, where an interval is left out."""
    found, last = [], None
    for i, sample in enumerate(y):
        if sample is None:
            continue
        is_joined = (
            last is not None
            and not (missing == "omit" and i > last + 1)
            and not (max_gap and abs(x[i] - x[last]) > max_gap)
        )
        if not is_joined:
            found.append([])
        found[-1].append((x[i], sample))
        last = i
    return found


def curves(rule, stretch):
    """Gives each interval's two end points, and the points of the polynomial that covers it."""
    span = min(2 if rule == "simpson" else 1, len(stretch) - 1)
    for i, (a, b) in enumerate(pairwise(stretch)):
        first = min(i - i % span, len(stretch) - 1 - span)
        yield a, b, {"left": [a], "right": [b]}.get(rule, stretch[first : first + span + 1])


def height(a, b, points, at):
    if at in (a[0], b[0]):
        return a[1] if at == a[0] else b[1]
    return sum(
        y * prod((at - other) / (x - other) for other, _ in points if other != x) for x, y in points
    )


def logged(rule, x, y, missing=None, max_gap=None, start=None, end=None, baseline=False):
    """Returns the integral from `start` up to each x, and the length that was left out."""
    start, end = x[0] if start is None else start, x[-1] if end is None else end
    low, high = sorted((start, end))
    parts = []
    for stretch in stretches(x, y, missing, max_gap):
        for a, b, points in curves(rule, stretch):
            u, v = (min(max(point[0], low), high) for point in (a, b))
            if u != v:
                weights = interpolant_weights([point[0] for point in points], u, v)
                area = sum(w * point[1] for w, point in zip(weights, points, strict=True))
                parts.append((u, v, height(a, b, points, u), height(a, b, points, v), area, b[0]))
    areas = dict.fromkeys(x, Fraction(0))
    for u, v, _, _, area, sample_x in parts:
        if baseline:
            (x0, y0), (x1, y1) = (parts[0][0], parts[0][2]), (parts[-1][1], parts[-1][3])
            area -= (v - u) * (y0 + (y1 - y0) / (x1 - x0) * ((u + v) / 2 - x0))
        areas[sample_x] = area
    return list(accumulate(areas.values())), high - low - sum(abs(v - u) for u, v, *_ in parts)

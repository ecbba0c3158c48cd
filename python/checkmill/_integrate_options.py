"""The options and the result that `from_file` and `integral` share."""

from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native as c
from ._values import choice

Rule = Literal["simpson", "simpson13", "simpson38", "trapezoid", "romberg", "left", "right"]
Missing = Literal["bridge", "omit"] | None
Baseline = Literal["linear"] | None
TimeUnit = Literal["s", "min", "h", "d"] | None

SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Integral:
    """An integral, and what it covers."""

    value: Any
    """A number, or an array with one for each line along the axis."""
    error_estimate: Any
    """An estimate of each value's error, from the same rule at twice the step. It is NaN where
    there is none. With `out` it is one number, the largest of the estimates."""
    samples: int
    """The number of samples in each line, counting missing ones and those beyond the limits."""
    columns: tuple[str, ...] | None = field(default=None, compare=False)
    """The names of the columns that were integrated, if the samples were in columns."""
    span: tuple[float, float] | None = field(default=None, compare=False)
    """The first and last x of the first line, or the limits. It is None if x holds times."""
    omitted: Any = field(default=0.0, compare=False)
    """The length of x that was left out between the limits. It has the shape of the estimates."""
    running: Any = field(default=None, compare=False, repr=False)
    """The running integrals, if `integral` was asked for them."""


def seconds_in(time_unit: TimeUnit) -> int:
    """Returns the seconds in a unit of time, or 0 for None."""
    if time_unit is None:
        return 0
    choice("time_unit", time_unit, tuple(SECONDS))
    return SECONDS[time_unit]


def make_job(
    rule: Rule, axis: int, dx: float, missing: Missing, max_gap: float | None, baseline: Baseline
) -> Any:
    """Returns a cmill_integral_job that has no limits."""
    if max_gap is not None and not max_gap > 0:
        raise ValueError(f"max_gap is {max_gap!r}; give a length above 0, or None")
    return c.IntegralJob(
        rule=choice("rule", rule, c.RULES),
        axis=axis,
        dx=dx,
        missing=0 if missing is None else 1 + choice("missing", missing, ("bridge", "omit")),
        baseline=0 if baseline is None else 1 + choice("baseline", baseline, ("linear",)),
        max_gap=max_gap or 0,
    )


def check_step(dx: float | None) -> None:
    """Refuses a step of 0, which the library would take for no step at all."""
    if dx == 0:
        raise ValueError("the step dx is 0; give a finite step that is not zero")

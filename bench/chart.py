"""Draws the races' results."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure


@dataclass
class Outcome:
    job: str
    unit: str
    ours: float
    peer: str  # empty if there is none
    theirs: float
    ceiling: float  # zero if it is not known


def draw_chart(outcomes: list[Outcome], title: str, path: Path) -> None:
    figure = Figure(figsize=(8.5, 3), layout="constrained")
    figure.suptitle(title)
    ratios, shares = figure.subplots(1, 2)
    against = {f"{o.job}, {o.peer}": o.ours / o.theirs for o in outcomes if o.peer}
    within = {o.job: 100 * o.ours / o.ceiling for o in outcomes if o.ceiling}
    for axes, bars, label, pattern, mark in (
        (ratios, against, "Times the peer's rate", "%.1f", 1),
        (shares, within, "Share of the hardware's limit", "%.0f%%", 100),
    ):
        axes.bar_label(
            axes.barh(list(bars), list(bars.values()), color="#2a6f97"), fmt=pattern, padding=3
        )
        axes.axvline(mark, color="#999999", linewidth=1, linestyle="--")
        axes.set_xlim(0, 1.2 * max([mark, *bars.values()]))
        axes.set_xlabel(label)
        axes.invert_yaxis()
        axes.spines[["top", "right"]].set_visible(False)
    # Text stays text, and the same figures give the same file.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "checkmill"}):
        figure.savefig(path, metadata={"Date": None})

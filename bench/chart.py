"""Draws the benchmarks' results as SVG charts."""

from dataclasses import dataclass
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter


@dataclass
class Outcome:
    job: str
    unit: str
    ours: float
    peer: str  # empty if there is none
    theirs: float
    ceiling: float  # zero if it is not known


@dataclass(frozen=True)
class SearchPoint:
    """The time and the quality of one system's search at one setting."""

    system: str
    setting: str
    is_default: bool
    milliseconds: float  # for each query
    recall: float
    ndcg: float
    turns: int


def save_svg(figure: Figure, path: Path) -> None:
    """Keeps text as text, and writes the same bytes whenever the figures are the same."""
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "checkmill"}):
        figure.savefig(path, format="svg", metadata={"Date": None})


def draw_chart(outcomes: list[Outcome], title: str, path: Path) -> None:
    """Draws each job's speed as a ratio to its peer's, and as a share of the hardware's limit."""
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
    save_svg(figure, path)


def draw_search_chart(
    points: list[SearchPoint], exhaustive_ndcg: float, title: str, path: Path
) -> None:
    """Draws recall and nDCG against time. A line joins each system's explicit settings, and a star
    marks its default."""
    figure = Figure(figsize=(8.5, 3.8), layout="constrained")
    figure.suptitle(title)
    recalls, ndcgs = figure.subplots(1, 2)
    for number, system in enumerate(dict.fromkeys(point.system for point in points)):
        colour = f"C{number}"
        own = [point for point in points if point.system == system]
        for is_default, style in (
            (False, {"marker": "o", "markersize": 4}),
            (True, {"marker": "*", "markersize": 11, "linestyle": "", "label": system}),
        ):
            shown = [point for point in own if point.is_default == is_default]
            times = [point.milliseconds for point in shown]
            recalls.plot(times, [point.recall for point in shown], color=colour, **style)
            ndcgs.plot(times, [point.ndcg for point in shown], color=colour, **style)
    for axes, label, exhaustive in (recalls, "Recall@10", 1), (ndcgs, "nDCG@10", exhaustive_ndcg):
        axes.axhline(
            exhaustive, color="#999999", linewidth=1, linestyle="--", label="exhaustive MaxSim"
        )
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.set_xlabel("Milliseconds a query (stars are default settings)")
        axes.set_ylabel(label)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(
        *recalls.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    save_svg(figure, path)

"""Writes the results as a short Markdown table."""

import re
from typing import Any, Dict, List

from machine import Device, Machine
from runner import verdict

MAX_REASON_LENGTH = 300


def as_text(words: str) -> str:
    """Keeps a driver's words from being read as Markdown or HTML."""
    return re.sub(r"([\\`*<>\[\]|&])", r"\\\1", re.sub(r"[^ -~]", " ", words))


def show_figure(figure: Dict[str, Any]) -> str:
    value, prefix = figure["value"], ""
    for size, name in (1e3, "k "), (1e6, "M "), (1e9, "G "), (1e12, "T "):
        if figure["unit"].endswith("/s") and figure["value"] >= size:
            value, prefix = figure["value"] / size, name
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{figure['what']}: {number} {prefix}{figure['unit']}"


def show_device(device: Device) -> str:
    kind = "a real card" if device.is_card else "NOT a real card"
    return f"{device.id}: {device.name}, {device.memory / 2**30:.1f} GiB, {kind}"


def show_result(result: Dict[str, Any]) -> str:
    details = [show_figure(figure) for figure in result["figures"]]
    details += [
        text[:MAX_REASON_LENGTH] for text in [result["reason"], *result["warnings"][:1]] if text
    ]
    cells = result["step"], result["device"], verdict(result), "; ".join(details)
    return "| " + " | ".join(as_text(cell) for cell in cells) + " |"


def compose(machine: Machine, results: List[Dict[str, Any]], quick: bool) -> str:
    notes = machine.notes + [show_device(d) for d in machine.chosen if d.id != "cpu"]
    lines = [f"- {as_text(note)}" for note in notes]
    lines += ["", "| Step | Device | Result | Figures |", "|---|---|---|---|"]
    lines += [show_result(result) for result in results]
    verdicts = [verdict(result) for result in results]
    counts = ", ".join(f"{verdicts.count(v)} {v.lower()}" for v in ("passed", "FAILED", "skipped"))
    lines += ["", f"{counts}, in {sum(result['seconds'] for result in results):.0f} s."]
    if not any(device.is_card for device in machine.chosen):
        lines.append("No real card was tested, so this says nothing about one.")
    elif quick:
        lines.append("This was a rehearsal at small sizes, so its rates are not the card's.")
    return "\n".join(lines) + "\n"

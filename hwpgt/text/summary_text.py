"""Scores as text for a terminal, numeric cell match first."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from math import floor
from typing import TYPE_CHECKING

from hwpgt.metrics.scores import LABELS
from hwpgt.metrics.totals import Totals

if TYPE_CHECKING:
    from hwpgt.dataset.runs.summary import Summary
    from hwpgt.stages.compare import Comparison

_MISSES = {
    "missed": "No table was found for {:,}.",
    "failed": "The parser failed on {:,}.",
    "unpredicted": "No prediction for {:,}, which count as misses: predict again.",
    "stale": "The image has changed for {:,}, which count as misses: predict again.",
}
SLICE_VALUES_SHOWN = 10


def figure(name: str, value: float | None) -> str:
    """A metric's value. Only a perfect score is shown as one."""
    if value is None:
        return "n/a"
    if isinstance(value, int):
        return f"{value:,}"
    shown = min(value, 0.9999) if floor(round(value, 9)) < 1 else value
    return f"{shown:.4f}" if name.startswith(("teds", "grits")) else f"{shown:.2%}"


def printable(text: str) -> str:
    """On one line, and without characters that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text.replace("\n", "⏎"))


def columns(rows: Sequence[Sequence[str]], n_figures: int) -> str:
    """A label, then figures set to the right, then notes."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, text: str) -> str:
        padding = " " * (widths[index] - _width(text))
        return padding + text if 0 < index <= n_figures else text + padding

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in rows)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


def summary_text(summary: Summary) -> str:
    rows = _metric_rows(summary.totals)
    if found := summary.detection:
        rows += [
            ("Detection precision", figure("", found.precision), ""),
            ("Detection recall", figure("", found.recall), ""),
        ]
    return "\n".join([columns(rows, 1), "", *_notes(summary)])


def comparison_text(comparison: Comparison) -> str:
    failed = [table for table in comparison.tables if table.error]
    lines = [columns(_metric_rows(comparison.totals), 1), ""]
    lines.append(f"Tables: {comparison.totals.tables:,}.")
    if failed:
        first = printable(f"{failed[0].id}: {failed[0].error}")
        lines.append(f"No usable prediction for {len(failed):,}, such as {first}")
    return "\n".join([*lines, f"Metrics: {comparison.signature}"])


def _metric_rows(totals: Totals) -> list[tuple[str, str, str]]:
    errors = ", ".join(f"{name} {n:,}" for name, n in totals.numeric_errors.items() if n)
    notes = {
        "numeric_cell_match": f"{totals.numeric_matched:,} of {totals.numeric_cells:,}"
        + (f"; wrong: {errors}" if errors else ""),
        "row_shifts": f"of {totals.rows:,} rows",
        "triangle_cell_match": f"{totals.triangle_matched:,} of {totals.triangle_cells:,}",
        "missed_tables": f"of {totals.tables:,}; extra tables {totals.extra_tables:,}",
        "cell_match": f"{totals.cells_matched:,} of {totals.cells:,}; "
        f"extra cells {totals.extra_cells:,}",
        "filled_cell_match": f"{totals.filled_matched:,} of {totals.filled_cells:,}",
    }
    return [
        (label, figure(name, getattr(totals, name)), notes.get(name, ""))
        for name, label in LABELS.items()
    ]


def _notes(summary: Summary) -> Iterator[str]:
    info = summary.info
    yield (
        f"Run {summary.run}, {info.track} track. Tables: {summary.totals.tables:,}; "
        f"layout tables left out: {summary.layout_tables:,}."
    )
    if info.selection.filters():
        yield f"Only {info.selection}."
    if not info.finished:
        yield "The run was interrupted. Repeat its `hwpgt predict` to finish it."
    for status, note in _MISSES.items():
        if count := summary.statuses.get(status):
            yield note.format(count)
    yield from (f"  {count:,} × {printable(error)}" for error, count in summary.errors.items())
    if info.reused_answers:
        yield f"Answers reused for unchanged images: {info.reused_answers:,}."
    if info.unknown_ids:
        yield f"Predictions for no image of this run: {info.unknown_ids:,}."
    yield f"Parser: {printable(info.parser)}"
    yield f"Metrics: {summary.signature}"


def slices_text(summary: Summary) -> str:
    names = ("numeric_cell_match", "row_shifts", "cell_match", "teds")
    rows = [["Slice", "Tables", *(LABELS[name] for name in names), ""]]
    for axis, values in summary.slices.items():
        largest = sorted(values, key=lambda value: -values[value].tables)[:SLICE_VALUES_SHOWN]
        for value in (value for value in values if value in largest):
            figures = (figure(name, getattr(values[value], name)) for name in names)
            rows.append([axis, f"{values[value].tables:,}", *figures, printable(value)])
    return columns(rows, 1 + len(names))

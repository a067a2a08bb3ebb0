"""Text for a terminal: a run's scores, a build's summary, and the gate's verdict."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from math import floor
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, Protocol

from hwpgt.dataset.checks import listed
from hwpgt.dataset.store import ORIGINAL
from hwpgt.dataset.yields import NOT_SOUGHT, Yield
from hwpgt.formats.markdown import escape_markdown
from hwpgt.metrics.entities import ENTITY_LABELS, EntityScores
from hwpgt.metrics.gate import BrokenCell, Verdict, WorseTable
from hwpgt.metrics.rules import rule_label
from hwpgt.metrics.scores import LABELS, Totals

if TYPE_CHECKING:
    from hwpgt.dataset.runs.extractions import ExtractionSummary
    from hwpgt.dataset.runs.info import WordSource
    from hwpgt.dataset.runs.summary import Summary

_MISSES = {
    "missed": "No table was found for {:,}.",
    "failed": "The parser failed on {:,}.",
    "unpredicted": "No prediction for {:,}, which count as misses: predict again.",
    "stale": "The image has changed for {:,}, which count as misses: predict again.",
}
_UNEXTRACTED = {
    "missed": "Nothing was extracted from {:,}.",
    "failed": "Extraction failed on {:,}.",
    "unpredicted": "No extraction for {:,}, which count as misses: extract again with --words {}.",
    "stale": "{:,} have changed, and count as misses: extract again with --words {}.",
}
_OTHER_WORDS = {
    "truth": "Given the true words, which no image comes with:",
    "image": "Given the default parser's words, which say nothing of the run's parser:",
}
_OF_OTHER_WORDS = ("entity_f1", "link_f1", "record_match")
SLICE_VALUES_SHOWN = 10
TABLES_SHOWN = 10
CELLS_SHOWN = 5
CELL_CHARACTERS = 40
_HEADER = ("Metric", "Baseline", "Candidate", "Difference", "95% interval")
_WORSE = "Tables that got worse (rows and columns count from 0)"


def figure(name: str, value: float | None) -> str:
    """Format a metric's value. Only a perfect score is shown as one."""
    if value is None:
        return "n/a"
    if isinstance(value, int):
        return f"{value:,}"
    shown = min(value, 0.9999) if floor(round(value, 9)) < 1 else value
    return f"{shown:.4f}" if name.startswith(("teds", "grits")) else f"{shown:.2%}"


def printable(text: str) -> str:
    """The text on one line, without characters that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text.replace("\n", "⏎"))


def columns(rows: Sequence[Sequence[str]], n_figures: int) -> str:
    """Align rows that each have a label, `n_figures` figures set to the right, and notes."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

    def padded(index: int, text: str) -> str:
        padding = " " * (widths[index] - _width(text))
        return padding + text if 0 < index <= n_figures else text + padding

    return "\n".join("  ".join(map(padded, range(len(row)), row)).rstrip() for row in rows)


def _width(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text)


# Scores


class Comparison(Protocol):
    """This is what `hwpgt.compare` returns."""

    @property
    def tables(self) -> Sequence[Any]: ...
    @property
    def totals(self) -> Totals: ...
    @property
    def signature(self) -> str: ...


def summary_text(summary: Summary) -> str:
    rows = _metric_rows(summary.totals)
    if found := summary.detection:
        rows += [
            ("Detection precision", figure("", found.precision), ""),
            ("Detection recall", figure("", found.recall), ""),
        ]
    if read := summary.own_extraction:
        rows += _entity_rows(read.scores)
    notes = list(_run_notes(summary))
    for words, extraction in summary.extractions.items():
        if extraction != read:
            scores = extraction.scores
            figures = (
                f"{ENTITY_LABELS[n]} {figure(n, getattr(scores, n))}" for n in _OF_OTHER_WORDS
            )
            notes.append(f"{_OTHER_WORDS[words]} {', '.join(figures)}.")
        notes += _extraction_notes(words, extraction)
    return "\n".join([columns(rows, 1), "", *notes])


def extraction_text(summary: Summary, words: WordSource) -> str:
    extraction = summary.extractions[words]
    table = columns(_entity_rows(extraction.scores), 1)
    heading = [] if extraction == summary.own_extraction else [_OTHER_WORDS[words]]
    return "\n".join([*heading, table, "", *_extraction_notes(words, extraction)])


def _entity_rows(scores: EntityScores) -> list[tuple[str, str, str]]:
    def found(what: str) -> str:
        right, true, predicted = (
            getattr(scores, f"{count}_{what}") for count in ("matched", "true", "predicted")
        )
        return f"{right:,} of {true:,}; predicted {predicted:,}"

    notes = {
        "entity_f1": found("entities"),
        "link_f1": found("links"),
        "record_match": f"{scores.matched_records:,} of {scores.true_records:,}",
        "neighbour_link_f1": found("neighbour_links"),
        "entity_coverage": f"{scores.labelled_tables:,} of {scores.tables:,} tables",
    }
    return [(ENTITY_LABELS[n], figure(n, getattr(scores, n)), note) for n, note in notes.items()]


def _extraction_notes(words: WordSource, extraction: ExtractionSummary) -> Iterator[str]:
    settings = extraction.settings
    for status, note in _UNEXTRACTED.items():
        if count := extraction.statuses.get(status):
            yield note.format(count, words)
    yield from (f"  {count:,} × {printable(error)}" for error, count in extraction.errors.items())
    if count := extraction.undecided.get("not_labelled"):
        yield f"No entity labels for {count:,}. Documents get them when they are built again."
    reader = printable(settings.reader or "the truth")
    yield f"Extractor: {printable(settings.extractor)}, on words from {reader}"
    if count := extraction.trained_tables:
        yield f"Tables left out of the entity scores, as a model was trained on them: {count:,}."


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
    for name, mean in totals.document_means.items():
        shown = "row_shifts" if name == "row_shift_rate" else name
        notes[shown] += f"; by document {figure(name, mean)}"
    return [
        (label, figure(name, getattr(totals, name)), notes.get(name, ""))
        for name, label in LABELS.items()
    ]


def _run_notes(summary: Summary) -> Iterator[str]:
    info = summary.info
    yield (
        f"Run {summary.run}, {info.track} track. Tables: {summary.totals.tables:,}; "
        f"layout tables left out: {summary.layout_tables:,}; diagrams: {summary.diagram_tables:,}."
    )
    if summary.grid == "native":
        yield "The truth is the author's grid, which the picture may not show."
    if info.selection.filters():
        yield f"Only {info.selection}."
    if summary.trained_tables and info.include_trained:
        yield f"These scores flatter the parser. Tables it trained on: {summary.trained_tables:,}."
    elif summary.trained_tables:
        yield (
            f"Tables left out, as the parser was trained on them: {summary.trained_tables:,}. "
            "--include-trained scores them too."
        )
    yield from map(printable, summary.reviewed.notes())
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


# Builds and repairs


class _Checked(Protocol):
    """A command that changes a dataset reports the damage that it found."""

    @property
    def dataset(self) -> str: ...
    @property
    def damage(self) -> Sequence[str]: ...
    @property
    def lost_pdfs(self) -> Sequence[str]: ...


class BuildSummary(_Checked, Protocol):
    """This is what `hwpgt.build` returns."""

    @property
    def documents(self) -> int: ...
    @property
    def built(self) -> int: ...
    @property
    def unchanged(self) -> int: ...
    @property
    def pruned(self) -> int: ...
    @property
    def failed(self) -> Sequence[tuple[str, str]]: ...
    @property
    def yields(self) -> Sequence[Yield]: ...
    @property
    def leftovers(self) -> Sequence[str]: ...


class RepairSummary(_Checked, Protocol):
    """This is what `hwpgt.repair` returns."""

    @property
    def rebuilt(self) -> int: ...
    @property
    def given_up(self) -> Sequence[str]: ...


class AlignSummary(Protocol):
    """This is what `hwpgt.align` returns."""

    @property
    def dataset(self) -> str: ...
    @property
    def aligned(self) -> int: ...
    @property
    def unchanged(self) -> int: ...
    @property
    def labelled(self) -> int: ...
    @property
    def rejected(self) -> Mapping[str, int]: ...
    @property
    def unmatched(self) -> Sequence[tuple[str, str]]: ...
    @property
    def failed(self) -> Sequence[tuple[str, str]]: ...
    @property
    def damage(self) -> Sequence[str]: ...


def documents_text(summary: BuildSummary) -> str:
    counts = {
        "built": summary.built,
        "unchanged": summary.unchanged,
        "failed": summary.documents - summary.built - summary.unchanged,
        "pruned": summary.pruned,
    }
    told = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    return f"Documents: {told}"


def build_text(summary: BuildSummary, most_failures: int | None = None) -> str:
    shown = summary.failed[:most_failures]
    lines = [documents_text(summary), *(printable(f"  {path}: {reason}") for path, reason in shown)]
    if more := len(summary.failed) - len(shown):
        lines.append(f"  and {more:,} more, which documents/ lists")
    if summary.leftovers:
        lines.append(f"Pruned documents may still show in {', '.join(summary.leftovers)}")
    if "reviews/" in summary.leftovers:
        lines.append("  `hwpgt review --erase-pruned` erases the decisions about them.")
    lines += damage_lines(summary.damage, summary.lost_pdfs)
    for each in summary.yields:
        lines += _yield_lines(each)
    return "\n".join([*lines, f"Dataset: {summary.dataset}"])


def repair_text(summary: RepairSummary) -> str:
    lines = damage_lines(summary.damage, summary.lost_pdfs)
    if summary.rebuilt:
        lines.append(f"Documents rebuilt: {summary.rebuilt:,}")
    if summary.given_up:
        lines += ["Given up as lost:", *map(printable, listed(summary.given_up))]
    return "\n".join([*(lines or ["Nothing is damaged."]), f"Dataset: {summary.dataset}"])


def align_text(summary: AlignSummary) -> str:
    counts = {
        "aligned": summary.aligned,
        "unchanged": summary.unchanged,
        "unmatched": len(summary.unmatched),
        "failed": len(summary.failed),
    }
    told = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    problems = [f"{path}: {reason}" for path, reason in (*summary.failed, *summary.unmatched)]
    tables = summary.labelled + sum(summary.rejected.values())
    lines = [
        f"Scanned pages: {told or 'none'}",
        *map(printable, listed(problems)),
        *damage_lines(summary.damage),
        f"Tables: {summary.labelled:,} of {tables:,} labelled",
        *(f"  {count:>6,}  {reason}" for reason, count in summary.rejected.items()),
    ]
    return "\n".join([*lines, f"Dataset: {summary.dataset}"])


def damage_lines(damage: Sequence[str], lost_pdfs: Sequence[str] = ()) -> list[str]:
    lines = ["Found damaged, and repaired:", *listed(damage)] if damage else []
    if lost_pdfs:
        lines.append("Lost from pdf/, until built again or `hwpgt repair --accept-loss` is run:")
    return [*map(printable, [*lines, *listed(lost_pdfs)])]


def _yield_lines(counts: Yield) -> Iterator[str]:
    name = counts.origin if counts.variant == ORIGINAL else f"{counts.origin}, {counts.variant}"
    outcome = "accepted" if counts.origin == "imported" else "verified"
    share = f" ({counts.verified / counts.sought:.1%})" if counts.sought else ""
    yield (
        f"Tables {name}: {counts.verified:,} of {counts.sought:,} {outcome}{share}, "
        f"in {counts.rows:,} rows"
    )
    for reason, count in counts.rejected.items():
        yield f"  {count:>6,}  {reason}{' (not counted above)' if reason in NOT_SOUGHT else ''}"


# The gate's verdict, which is also written as Markdown for a pull request


def verdict_text(verdict: Verdict) -> str:
    lines = [headline(verdict), *(f"  {line}" for line in _reasons(verdict))]
    if verdict.differences:
        lines += ["", columns([_HEADER, *_difference_rows(verdict)], 3)]
    if verdict.worse_tables:
        lines += ["", f"{_WORSE}:"]
    for table in verdict.worse_tables[:TABLES_SHOWN]:
        lines += [f"  {_title(table)}", *(f"    {line}" for line in _details(table))]
    return "\n".join([*lines, "", *_verdict_notes(verdict)])


def verdict_markdown(verdict: Verdict) -> str:
    lines = [f"### {escape_markdown(headline(verdict))}", ""]
    lines += [f"- {escape_markdown(line)}" for line in _reasons(verdict)]
    if verdict.differences:
        escaped = ((escape_markdown(name), *rest) for name, *rest in _difference_rows(verdict))
        rows = (_HEADER, (":--", "--:", "--:", "--:", ":--"), *escaped)
        lines += ["", *(f"| {' | '.join(row)} |" for row in rows)]
    if verdict.worse_tables:
        lines += ["", f"**{_WORSE}**", ""]
    for table in verdict.worse_tables[:TABLES_SHOWN]:
        lines += [f"- {_code(_title(table))}", *(f"  - {_code(d)}" for d in _details(table))]
    return "\n".join([*lines, "", escape_markdown(" ".join(_verdict_notes(verdict)))])


def _code(text: str) -> str:
    """Document text in a code span is no link, image or @mention."""
    return "`" + text.replace("`", "'") + "`"


def headline(verdict: Verdict) -> str:
    if not verdict.tables:
        return f"STORED: {verdict.run} is the first baseline, so nothing was compared"
    word = "ACCEPTED" if verdict.accepted else "REJECTED"
    return f"{word}: {verdict.run} against {verdict.baseline}"


def _reasons(verdict: Verdict) -> Iterator[str]:
    yield from (f"{rule} {event}." for rule, event in verdict.failed_rules.items())
    if verdict.rules:
        yield printable(f"Rules in force: {'; '.join(verdict.rules)}.")


def _difference_rows(verdict: Verdict) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = []
    for name, found in verdict.differences.items():
        if isinstance(found.baseline, int):
            form = "+,.0f"
        else:
            form = "+.4f" if name.startswith(("teds", "grits")) else "+.2%"
        values = figure(name, found.baseline), figure(name, found.candidate)
        interval = f"{found.low:{form}} to {found.high:{form}}"
        rows.append((printable(rule_label(name)), *values, f"{found.difference:{form}}", interval))
    return rows


def _title(table: WorseTable) -> str:
    return printable(
        f"{PurePath(table.source).name}, table {table.table_index}, {table.origin}, "
        f"{table.variant} ({table.table_id}): numbers {table.numeric_change:+}, "
        f"shifted rows {table.row_shift_change:+}, spurious numbers {table.spurious_change:+}"
    )


def _details(table: WorseTable) -> Iterator[str]:
    if table.new_shifted_rows:
        yield f"newly shifted rows: {', '.join(map(str, table.new_shifted_rows))}"
    yield from map(_cell_line, table.broken_cells[:CELLS_SHOWN])
    if (more := len(table.broken_cells) - CELLS_SHOWN) > 0:
        yield f"and {more:,} more"


def _cell_line(cell: BrokenCell) -> str:
    truth, predicted = (
        f'"{printable(text[:CELL_CHARACTERS])}"' if text is not None else "no cell"
        for text in (cell.truth, cell.predicted)
    )
    return f"row {cell.row}, column {cell.col}: {truth} became {predicted} ({cell.error})"


def _verdict_notes(verdict: Verdict) -> Iterator[str]:
    notes = {
        "Tables compared": verdict.tables,
        "Worse tables that only --json lists": len(verdict.worse_tables) - TABLES_SHOWN,
        "Tables that the candidate lacks, counted as misses": verdict.lacking_tables,
        "Compared tables that only the baseline still holds": verdict.departed_tables,
        "Tables pruned, having left the dataset": verdict.excluded_tables,
        "Tables left out, as a parser was trained on them": verdict.trained_tables,
        "Baseline shifts still counted, as their rows are no better": verdict.uncleared_shifts,
    }
    yield from (f"{note}: {count:,}." for note, count in notes.items() if count > 0)
    yield from map(printable, verdict.reviewed.notes())
    if verdict.promoted:
        yield f"The stored baseline {verdict.baseline} is now a copy of {verdict.run}."
    if verdict.not_promoted:
        yield printable(verdict.not_promoted)
    if verdict.replaced_run_kept_as:
        yield f"The run that had that name is now {verdict.replaced_run_kept_as}."

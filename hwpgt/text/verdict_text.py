"""The gate's verdict for a terminal and for a pull request."""

from collections.abc import Iterator
from pathlib import PurePath

from hwpgt.formats.markdown import escape_markdown
from hwpgt.metrics.rules import rule_label
from hwpgt.metrics.verdict import BrokenCell, Verdict, WorseTable
from hwpgt.text.summary_text import columns, figure, printable

TABLES_SHOWN = 10
CELLS_SHOWN = 5
CELL_CHARACTERS = 40
_HEADER = ("Metric", "Baseline", "Candidate", "Difference", "95% interval")
_WORSE = "Tables that got worse (rows and columns count from 0)"


def verdict_text(verdict: Verdict) -> str:
    lines = [headline(verdict), *(f"  {line}" for line in _reasons(verdict))]
    if verdict.differences:
        lines += ["", columns([_HEADER, *_difference_rows(verdict)], 3)]
    if verdict.worse_tables:
        lines += ["", f"{_WORSE}:"]
    for table in verdict.worse_tables[:TABLES_SHOWN]:
        lines += [f"  {_title(table)}", *(f"    {line}" for line in _details(table))]
    return "\n".join([*lines, "", *_notes(verdict)])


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
    return "\n".join([*lines, "", escape_markdown(" ".join(_notes(verdict)))])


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


def _notes(verdict: Verdict) -> Iterator[str]:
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
    if verdict.promoted:
        yield f"The stored baseline {verdict.baseline} is now a copy of {verdict.run}."
    if verdict.not_promoted:
        yield printable(verdict.not_promoted)
    if verdict.replaced_run_kept_as:
        yield f"The run that had that name is now {verdict.replaced_run_kept_as}."

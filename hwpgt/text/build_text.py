"""A build's summary, for people."""

from collections.abc import Iterator, Sequence

from hwpgt.dataset.checks import listed
from hwpgt.dataset.store import ORIGINAL
from hwpgt.dataset.yields import NOT_SOUGHT, Yield
from hwpgt.stages.build import BuildSummary, RepairSummary
from hwpgt.text.summary_text import printable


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

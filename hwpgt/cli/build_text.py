"""A build's summary, for people."""

from hwpgt.dataset.store import ORIGINAL
from hwpgt.stages.build import BuildSummary


def build_text(summary: BuildSummary) -> str:
    counts = {
        "built": summary.built,
        "unchanged": summary.unchanged,
        "failed": summary.documents - summary.built - summary.unchanged,
        "pruned": summary.pruned,
    }
    told = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    lines = [f"Documents: {told}", *(f"  {path}: {reason}" for path, reason in summary.failed)]
    for each in summary.yields:
        name = each.origin if each.variant == ORIGINAL else f"{each.origin}, {each.variant}"
        outcome = "accepted" if each.origin == "imported" else "verified"
        lines.append(
            f"Tables {name}: {each.verified:,} of {each.tables:,} {outcome} "
            f"({each.verified / each.tables:.1%}), in {each.rows:,} rows"
        )
        lines += [f"  {count:>6,}  {reason}" for reason, count in each.rejected.items()]
    return "\n".join([*lines, f"Dataset: {summary.dataset}"])

"""What the `train` commands print."""

from collections.abc import Sequence


def score_lines(names: Sequence[str], before: object | None, after: object) -> str:
    """Each name is an attribute of both. There is no `before` for a start from scratch."""
    lines = []
    for name in names:
        values = [getattr(scores, name) for scores in (before, after) if scores]
        shown = " → ".join("n/a" if value is None else f"{value:.4f}" for value in values)
        lines.append(f"  {name:<20}{shown}")
    return "\n".join(lines)

"""What the `train` commands have in common."""

from collections.abc import Sequence

import click

from hwpgt.parsers.options import DEVICES
from hwpgt.training.settings import DEFAULT_SETTINGS

split_option = click.option(
    "--split",
    "splits",
    type=click.Choice(["train", "test"]),
    multiple=True,
    default=DEFAULT_SETTINGS.splits,
    show_default=True,
    help="What to train on. May be repeated.",
)
device_option = click.option(
    "--device", type=click.Choice(DEVICES), default="auto", show_default=True
)


def score_lines(names: Sequence[str], before: object | None, after: object) -> str:
    """Each name is an attribute of both. There is no `before` for a start from scratch."""
    lines = []
    for name in names:
        values = [getattr(scores, name) for scores in (before, after) if scores]
        shown = " → ".join("n/a" if value is None else f"{value:.4f}" for value in values)
        lines.append(f"  {name:<20}{shown}")
    return "\n".join(lines)

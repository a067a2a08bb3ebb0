"""What an import did with each image or sheet."""

from dataclasses import asdict, dataclass, field
from typing import Any

from hwpgt.errors import HwpgtError

_PROBLEMS_NAMED = 10


@dataclass(frozen=True, slots=True)
class Problem:
    path: str
    reason: str


@dataclass(frozen=True, slots=True)
class ImportSummary:
    """The imported, duplicates, unchanged, rejected and failed add up to `images`, or sheets."""

    dataset: str
    images: int
    imported: int
    duplicates: int
    rejected: list[Problem]
    """The labels of these images cannot be used."""
    failed: list[Problem]
    """These images cannot be used."""
    kept: list[str] = field(default_factory=list)
    """These are the rejected and failed images that keep the row of an earlier import."""
    damage: list[str] = field(default_factory=list)
    """These files of the dataset were found damaged."""
    decisions: dict[str, int] = field(default_factory=dict)
    """This counts the dataset's own tables that were approved, corrected and excluded."""
    unchanged: int = 0
    """These say nothing new about a table of the dataset."""
    unapproved: list[str] = field(default_factory=list)
    """These sheets are among the unchanged: they were edited, but need approving."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def check_any_usable(summary: ImportSummary) -> None:
    if not (summary.imported or summary.unchanged):
        problems = [*summary.rejected, *summary.failed][:_PROBLEMS_NAMED]
        lines = (f"\n  {problem.path}: {problem.reason}" for problem in problems)
        raise HwpgtError(f"none of the {summary.images} images could be imported{''.join(lines)}")

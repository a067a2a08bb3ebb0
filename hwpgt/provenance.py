"""What could make a score flatter: the documents that weights learnt from, and reviewed labels."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class TrainedDocument(NamedTuple):
    sha256: str
    fingerprint: tuple[int, ...] = ()
    """It is the one in a dataset's `documents/`, or empty if unknown or there is almost no text."""


@dataclass(frozen=True, slots=True)
class TrainingRecord:
    documents: frozenset[TrainedDocument] = frozenset()
    suspect_splits: frozenset[str] = frozenset()
    """Weights from before 0.4.0 may not name their documents. Any in these splits may be one."""

    @classmethod
    def of(cls, documents: Iterable[tuple[str, Iterable[int]]]) -> TrainingRecord:
        """Make a record from each document's SHA-256 and fingerprint."""
        return cls(frozenset(TrainedDocument(sha256, tuple(each)) for sha256, each in documents))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> TrainingRecord:
        documents = (
            TrainedDocument(sha256, struct.unpack(f">{len(digits) // 8}I", bytes.fromhex(digits)))
            for sha256, digits in values.get("documents", ())
        )
        return cls(frozenset(documents), frozenset(values.get("suspect_splits", ())))

    def to_dict(self) -> dict[str, Any]:
        documents = [
            [sha256, struct.pack(f">{len(fingerprint)}I", *fingerprint).hex()]
            for sha256, fingerprint in sorted(self.documents)
        ]
        return {"documents": documents, "suspect_splits": sorted(self.suspect_splits)}

    def __bool__(self) -> bool:
        return bool(self.documents or self.suspect_splits)

    def __or__(self, other: TrainingRecord) -> TrainingRecord:
        return TrainingRecord(
            self.documents | other.documents, self.suspect_splits | other.suspect_splits
        )


class Identity(NamedTuple):
    """What a run stores about a parser or an extractor."""

    signature: str
    trained_on: TrainingRecord

    @classmethod
    def of(cls, model: Any) -> Identity:
        return cls(model.signature, record_of(model))


def record_of(model: object) -> TrainingRecord:
    """Get a parser's or an extractor's record. It is empty for one that does not keep any."""
    return getattr(model, "trained_on", TrainingRecord())


@dataclass(frozen=True, slots=True)
class ReviewCounts:
    """What reviewers have done to the labels behind some scores."""

    approved: int = 0
    corrected: int = 0
    excluded: int = 0
    drafted_by: Mapping[str, int] = field(default_factory=dict)
    """This counts the labels that began as a parser's drafts, by its signature."""
    waiting_drafts: int = 0

    def notes(self) -> list[str]:
        """Say it in sentences, of which there are none if nothing was reviewed."""
        notes = []
        if self.approved or self.corrected or self.excluded:
            notes.append(
                f"Labels reviewed: {self.corrected:,} corrected, {self.excluded:,} excluded, "
                f"{self.approved:,} approved."
            )
        if self.corrected or self.excluded:
            notes[0] += " Reviewing only where a parser disagrees can raise its score."
        notes += [
            f"Labels that began as drafts by {parser}: {count:,}. They flatter that parser."
            for parser, count in self.drafted_by.items()
        ]
        if self.drafted_by and self.waiting_drafts:
            notes.append(f"Drafts left out, as they are not approved: {self.waiting_drafts:,}.")
        return notes

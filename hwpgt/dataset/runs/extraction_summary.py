"""How a run's entities were extracted, and how they score: one entry of `extractions`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from hwpgt.metrics.entities import EntityScores


@dataclass(frozen=True, slots=True)
class ExtractionSettings:
    """Answers are kept only while these stay the same."""

    extractor: str
    reader: str | None
    """The signature of the parser that read the words; None for the true words."""
    reads_with_run: bool
    """Whether that is the run's own parser, whose stored words are used."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExtractionSummary:
    settings: ExtractionSettings
    scores: EntityScores
    statuses: Mapping[str, int]
    errors: Mapping[str, int]
    undecided: Mapping[str, int]
    """By reason, the tables that have no true classes."""
    slices: Mapping[str, Mapping[str, EntityScores]]
    digest: str
    """Of all that the scores were made from."""
    trained_tables: int = 0
    """Left out, since the extractor or the parser that read the words learnt from them."""

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.scores.to_dict(),
            "settings": asdict(self.settings),
            **{name: getattr(self, name) for name in _PLAIN},
            "trained_tables": self.trained_tables,
            "slices": {
                axis: {value: scores.to_dict() for value, scores in values.items()}
                for axis, values in self.slices.items()
            },
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> ExtractionSummary:
        return cls(
            settings=ExtractionSettings(**data["settings"]),
            scores=EntityScores.from_dict(data),
            **{name: data[name] for name in _PLAIN},
            trained_tables=data.get("trained_tables", 0),
            slices={
                axis: {value: EntityScores.from_dict(scores) for value, scores in values.items()}
                for axis, values in data["slices"].items()
            },
        )


_PLAIN = ("statuses", "errors", "undecided", "digest")

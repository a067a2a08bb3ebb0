"""A run's `extractions/`: what the extractor said about each table, and how that scores."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from hwpgt.dataset.runs.answers import AnswerKey, KeyedRows
from hwpgt.dataset.runs.info import TRAINING_RECORD
from hwpgt.dataset.runs.pairs import PAIR_DIGEST
from hwpgt.dataset.runs.truth import LABEL_COLUMNS
from hwpgt.dataset.schema import BOX, ENTITY, LINK, TABLES
from hwpgt.dataset.shards import Row, shard_paths, write_text
from hwpgt.dataset.store import stable_id
from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.formats.tiling import encodable
from hwpgt.metrics.entities import ENTITY_COUNTS, ENTITY_LABELS, EntityScores
from hwpgt.metrics.scores import Totals
from hwpgt.table import Word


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
    """How many tables have no true classes, for each reason."""
    slices: Mapping[str, Mapping[str, EntityScores]]
    digest: str
    """It hashes all that the scores were made from."""
    trained_tables: int = 0
    """These are left out, as the extractor or the parser that read the words learnt from them."""

    def to_dict(self) -> dict[str, Any]:
        """The scores are top-level keys, with the rates that follow from their counts."""
        rest = {name: value for name, value in asdict(self).items() if name != "scores"}
        return self.scores.to_dict() | rest | {"slices": slices_to_dict(self.slices)}


def slices_to_dict(slices: Mapping[str, Mapping[str, EntityScores | Totals]]) -> dict[str, Any]:
    return {
        axis: {value: scores.to_dict() for value, scores in values.items()}
        for axis, values in slices.items()
    }


_WORDS = pa.list_(pa.struct([("text", pa.string()), ("box", BOX)]))
_EXTRACTION = pa.struct([("entities", pa.list_(ENTITY)), ("links", pa.list_(LINK))])
_ANSWERS = pa.schema(
    [
        ("id", pa.string()),
        ("input_digest", pa.string()),
        ("words", _WORDS),
        ("prediction", _EXTRACTION),
        ("error", pa.string()),
        ("digest", pa.string()),
    ]
)
EXTRACTION_PAIRS = pa.schema(
    [
        *map(TABLES.field, (*LABEL_COLUMNS, "undecided")),
        ("status", pa.string()),
        *((name, pa.float64()) for name in ENTITY_LABELS),
        *((name, pa.int32()) for name in ENTITY_COUNTS),
        ("truth", _EXTRACTION),
        ("prediction", _EXTRACTION),
        ("words", _WORDS),
        ("error", pa.string()),
        (PAIR_DIGEST, pa.string()),
    ]
)


@dataclass(frozen=True, slots=True)
class Extracted:
    id: str
    input_digest: str
    words: Sequence[Word] = ()
    """These are the words that the extractor was given."""
    prediction: Extraction = Extraction()
    error: str | None = None

    def to_row(self) -> Row:
        row = {
            "id": self.id,
            "input_digest": self.input_digest,
            "words": [{"text": word.text, "box": word.box} for word in self.words],
            "prediction": self.prediction.to_dict(),
            "error": self.error and encodable(self.error),
        }
        return row | {"digest": _content_digest(row)}


def _content_digest(row: Row) -> str:
    return stable_id(*(repr(row[name]) for name in ("words", "prediction", "error")))


class ExtractedAnswers(KeyedRows):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _ANSWERS, "input_digest")

    def add(self, answers: Iterable[Extracted]) -> None:
        self.add_rows(answer.to_row() for answer in answers)

    def answer_keys(self) -> dict[str, AnswerKey]:
        def key(row: Row) -> AnswerKey:
            # Older answers were stored without a digest.
            whole = None if row["digest"] else self.latest(row["id"])
            digest = _content_digest(whole) if whole else row["digest"]
            return AnswerKey(row["id"], row["input_digest"], digest, not row["error"])

        return self.heads(("digest", "error"), key)


@dataclass(frozen=True)
class ExtractionFolder:
    root: Path

    @property
    def pairs_file(self) -> Path:
        return self.root / "pairs" / "pairs.parquet"

    @property
    def _settings_file(self) -> Path:
        return self.root / "settings.json"

    @property
    def training_file(self) -> Path:
        return self.root / TRAINING_RECORD

    def answers(self) -> ExtractedAnswers:
        return ExtractedAnswers(self.root / "answers")

    def answer_shards(self) -> list[str]:
        """Shards are never rewritten, so their names change whenever an answer does."""
        return [path.name for path in shard_paths(self.root / "answers")]

    def settings(self) -> ExtractionSettings | None:
        """None if nothing has been extracted."""
        try:
            return ExtractionSettings(**json.loads(self._settings_file.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, TypeError) as error:
            raise HwpgtError(f"{self._settings_file} is damaged. Delete its folder.") from error

    def begin(self, settings: ExtractionSettings) -> None:
        if self.settings() != settings:
            self.remove()
            write_text(self._settings_file, json.dumps(asdict(settings), indent=2) + "\n")

    def remove(self) -> None:
        # The settings vouch for the answers, so they go first.
        self._settings_file.unlink(missing_ok=True)
        if self.root.exists():
            shutil.rmtree(self.root)

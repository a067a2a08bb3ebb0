"""What the extractor said about each table, and its pairing with the truth: `extractions/`."""

import json
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import pyarrow as pa

from hwpgt.dataset.runs.extraction_summary import ExtractionSettings
from hwpgt.dataset.runs.info import TRAINING_RECORD
from hwpgt.dataset.runs.inputs import LABEL_COLUMNS
from hwpgt.dataset.runs.keyed_rows import KeyedRows
from hwpgt.dataset.schema import BOX, ENTITY, LINK, TABLES
from hwpgt.dataset.shards import Row, shard_paths, write_text
from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.formats.cell_list import encodable
from hwpgt.metrics.entities import ENTITY_COUNTS, ENTITY_LABELS
from hwpgt.table import Word

_WORDS = pa.list_(pa.struct([("text", pa.string()), ("box", BOX)]))
_EXTRACTION = pa.struct([("entities", pa.list_(ENTITY)), ("links", pa.list_(LINK))])
_ANSWERS = pa.schema(
    [
        ("id", pa.string()),
        ("input_digest", pa.string()),
        ("words", _WORDS),
        ("prediction", _EXTRACTION),
        ("error", pa.string()),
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
    ]
)


@dataclass(frozen=True, slots=True)
class Extracted:
    id: str
    input_digest: str
    words: Sequence[Word] = ()
    """As the extractor got them."""
    prediction: Extraction = Extraction()
    error: str | None = None

    def to_row(self) -> Row:
        return {
            "id": self.id,
            "input_digest": self.input_digest,
            "words": [{"text": word.text, "box": word.box} for word in self.words],
            "prediction": self.prediction.to_dict(),
            "error": self.error and encodable(self.error),
        }


class ExtractedAnswers(KeyedRows):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder, _ANSWERS, "input_digest")

    def add(self, answers: Iterable[Extracted]) -> None:
        self.add_rows(answer.to_row() for answer in answers)

    def has_answered(self, table_id: str, input_digest: str) -> bool:
        """A failure is tried again."""
        row = self.latest(table_id)
        return row is not None and row["input_digest"] == input_digest and not row["error"]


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

"""A run's folder: its name, its files and who may change them."""

from __future__ import annotations

import json
import re
import shutil
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
from filelock import FileLock, Timeout
from pydantic import TypeAdapter

from hwpgt.dataset.runs.extractions import ExtractionFolder
from hwpgt.dataset.runs.info import TRAINING_RECORD, RunInfo, WordSource
from hwpgt.dataset.runs.kept_truth import KEPT_TRUTH, KeptTruth, documents_learnt
from hwpgt.dataset.runs.pairs import (
    PAIR_DIGEST,
    SCORED_COLUMNS,
    Pair,
    Scored,
    pair_from_row,
    scored_from_row,
)
from hwpgt.dataset.runs.scope import Scope, track_view
from hwpgt.dataset.runs.summary import Summary, nest_summary
from hwpgt.dataset.schema import BOX, GRID
from hwpgt.dataset.shards import ROWS_PER_GROUP, parquet_file, read_shard, reading, write_text
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DamagedError, HwpgtError
from hwpgt.metrics.gate import Verdict
from hwpgt.provenance import TrainingRecord

Record = TypeVar("Record")

INFO, SUMMARY, VERDICT, REPORT = "run.json", "summary.json", "gate.json", "report.html"
REPORT_FILES = "report_files"
SPARE = "spare"
"""In a stored baseline, second copies of what cannot be made again: its answers and settings."""
EARLIER = ".earlier"
"""While a run is predicted again, its old pairs wait here for those that are still right."""
MAX_NAME_BYTES = 200
_NAME = re.compile(r"\w[\w.+@=-]*")

# A run's `pages/`: what was found on each page, or in each PDF, besides its tables.
RUN_PAGES = pa.schema(
    [
        ("page_id", pa.string()),
        ("extra_tables", pa.int32()),
        ("spurious_numbers", pa.int32()),
        ("extras", pa.list_(pa.struct([*GRID, ("box", BOX)]))),
        (PAIR_DIGEST, pa.string()),
    ]
)


@dataclass(frozen=True)
class Run:
    root: Path

    @classmethod
    def named(cls, dataset: Dataset, name: str) -> Run:
        """The run of this name, which need not exist yet."""
        name = unicodedata.normalize("NFC", name)
        if not _NAME.fullmatch(name) or len(name.encode()) > MAX_NAME_BYTES:
            raise HwpgtError(
                f"{name!r} cannot name a run. Begin with a letter or digit, go on with those or "
                f". _ - + @ =, and stay under {MAX_NAME_BYTES} bytes."
            )
        return cls(dataset.root / "runs" / name)

    @classmethod
    def open(cls, dataset: Dataset, name: str) -> Run:
        run = cls.named(dataset, name)
        if not run.exists():
            names = ", ".join(other.name for other in all_runs(dataset))
            hint = f"Its runs are {names}." if names else "Make one with `hwpgt predict`."
            raise HwpgtError(f"{dataset.root} has no run named {name!r}. {hint}")
        return run

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def answers_folder(self) -> Path:
        return self.root / "answers"

    @property
    def pairs_file(self) -> Path:
        return self.root / "pairs" / "pairs.parquet"

    @property
    def pages_file(self) -> Path:
        return self.root / "pages" / "pages.parquet"

    def extractions(self, words: WordSource) -> ExtractionFolder:
        return ExtractionFolder(self.root / "extractions" / words)

    def kept_truth(self) -> KeptTruth:
        return KeptTruth(self.root / KEPT_TRUTH, self.info().track)

    def exists(self) -> bool:
        """A run that has lost some of its files still exists, as a damaged one."""
        parts = (INFO, SUMMARY, SPARE, KEPT_TRUTH, self.answers_folder.name)
        return any((self.root / name).exists() for name in parts)

    def is_scored(self) -> bool:
        return (self.root / SUMMARY).is_file()

    def info(self) -> RunInfo:
        """Read `run.json`, or if that is damaged the summary or the spare, which repeat it."""
        try:
            return _read(self.root / INFO, _read_info)
        except DamagedError:
            if summary := self.readable_summary():
                return summary.info
            if (spare := self.root / SPARE / INFO).exists():
                return _read(spare, _read_info)
            raise

    def readable_info(self) -> RunInfo | None:
        with suppress(DamagedError):
            return self.info()
        return None

    def summary(self) -> Summary:
        if not self.is_scored():
            raise HwpgtError(f"Run {self.name} has no scores. Run `hwpgt predict` to its end.")
        return _read(self.root / SUMMARY, _read_summary)

    def readable_summary(self) -> Summary | None:
        with suppress(DamagedError):
            return _read(self.root / SUMMARY, _read_summary)
        return None

    def verdict(self) -> Verdict | None:
        """The gate's last verdict on these predictions, if it can be read."""
        with suppress(DamagedError):
            return _read(self.root / VERDICT, _read_verdict)
        return None

    def trained_documents(
        self, dataset: Dataset, words: WordSource | None = None
    ) -> frozenset[str]:
        """The SHA-256 of each document that the parser learnt, or with `words` the extractor."""
        path = self.extractions(words).training_file if words else self.root / TRAINING_RECORD
        if not path.exists():
            return frozenset()
        return documents_learnt(dataset, _read(path, TrainingRecord.from_dict))

    def scope(self, dataset: Dataset, words: WordSource | None = None) -> Scope:
        """What the parser is scored on, or with `words` the extractor."""
        info = self.info()
        left_out = frozenset[str]()
        if not info.include_trained:
            left_out = self.trained_documents(dataset)
            left_out |= self.trained_documents(dataset, words) if words else left_out
        if info.promoted_from:
            return Scope(self.kept_truth(), left_out=left_out)
        source = dataset if words else track_view(dataset, info.track, info.selection)
        return Scope(source, info.selection, left_out, info.all_kinds)

    def pairs(self, only: Collection[str] | None = None) -> Iterator[Pair]:
        """Every pair, or those whose table ids are in `only`."""
        with reading(self.pairs_file), parquet_file(self.pairs_file) as file:
            for batch in file.iter_batches(ROWS_PER_GROUP):
                for index, table_id in enumerate(batch["table_id"].to_pylist()):
                    if only is None or table_id in only:
                        yield pair_from_row(batch.slice(index, 1).to_pylist()[0])

    def scored(self) -> Iterator[Scored]:
        """The pairs without their tables, which is several times quicker."""
        return map(scored_from_row, read_shard(self.pairs_file, SCORED_COLUMNS))

    def write(self, record: RunInfo | Summary | Verdict) -> None:
        name = {RunInfo: INFO, Summary: SUMMARY, Verdict: VERDICT}[type(record)]
        values = asdict(record) if isinstance(record, RunInfo) else record.to_dict()
        text = json.dumps(values, ensure_ascii=False, indent=2, allow_nan=False)
        write_text(self.root / name, text + "\n")

    def remove(self, *names: str) -> None:
        for path in (self.root / name for name in names):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=True)

    def forget_scores(self) -> None:
        """Remove all that was made from the answers. The summary, which vouches for it, first."""
        self.remove(SUMMARY, VERDICT, REPORT)
        for path in (self.pairs_file, self.pages_file):
            if path.exists():
                self.earlier(path).parent.mkdir(exist_ok=True)
                path.replace(self.earlier(path))
        self.remove("pairs", "pages")

    def earlier(self, path: Path) -> Path:
        """Where the file of pairs or pages is put by `forget_scores`."""
        return self.root / EARLIER / path.name

    def forget_answers(self) -> None:
        """What was extracted from their words goes too: it says nothing of the next parser."""
        extractions = self.extractions("image")
        if (settings := extractions.settings()) and settings.reads_with_run:
            extractions.remove()
        self.remove(self.answers_folder.name)

    @contextmanager
    def locked(self, wait: bool = False) -> Iterator[None]:
        self.root.parent.mkdir(exist_ok=True)
        lock = FileLock(self.root.with_name(f".{self.name}.lock"), timeout=-1 if wait else 0)
        try:
            lock.acquire()
        except Timeout as error:
            raise HwpgtError(f"Another hwpgt process is working on run {self.name}.") from error
        try:
            yield
        finally:
            lock.release()


_read_info = TypeAdapter(RunInfo).validate_python
_read_verdict = TypeAdapter(Verdict).validate_python
_SUMMARY = TypeAdapter(Summary)


def _read_summary(data: Mapping[str, Any]) -> Summary:
    return _SUMMARY.validate_python(nest_summary(data))


def write_training_record(path: Path, record: TrainingRecord) -> None:
    if record:
        write_text(path, json.dumps(record.to_dict()) + "\n")
    else:
        path.unlink(missing_ok=True)


def _read(path: Path, from_dict: Callable[[Mapping[str, Any]], Record]) -> Record:
    try:
        return from_dict(json.loads(path.read_bytes()))
    except FileNotFoundError as error:
        raise DamagedError(f"{path} is missing.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise DamagedError(f"{path} is damaged.") from error


def all_runs(dataset: Dataset) -> list[Run]:
    """The dataset's runs, in order of name."""
    return [run for run in map(Run, sorted(dataset.root.glob("runs/[!.]*/"))) if run.exists()]

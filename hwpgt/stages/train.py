"""Train the `hwpgt` parser on built datasets, and score it before and after on held-out tables."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import torch

from hwpgt.dataset.shards import atomic_file, write_text
from hwpgt.dataset.splits import record_documents
from hwpgt.dataset.store import Dataset, stable_id_of
from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.execution.progress import progress
from hwpgt.metrics.scores import total
from hwpgt.metrics.suite import TooLargeError, main_table, score_table
from hwpgt.parsers.base import Parser, ParserOptions
from hwpgt.parsers.neural.model import Model, load_model
from hwpgt.parsers.neural.parser import create
from hwpgt.parsers.neural.weights_file import WEIGHTS_NAME
from hwpgt.paths import Paths, path_list
from hwpgt.provenance import TrainingRecord
from hwpgt.table import Table
from hwpgt.training.calibration import calibrate
from hwpgt.training.detection import find_phase
from hwpgt.training.examples import Examples, examples_digest, load_examples, row_image, rows_with
from hwpgt.training.glyph_bank import GlyphBank, glyph_file_pdfs
from hwpgt.training.loop import Phase, fit, training_into
from hwpgt.training.page_examples import Pages, load_pages
from hwpgt.training.recogniser import glyph_phase, reading_phase
from hwpgt.training.settings import DEFAULT_SETTINGS, TrainingSettings
from hwpgt.training.structure import structure_phases
from hwpgt.training.validation import Partition, partition, scored_rows, without_held_out
from hwpgt.weights import EXAMPLES_NAME, RUN_NAME

_RECOGNISER_RATE = 2.4e-3
_STRUCTURE_RATE = 4e-3
# This is gentle enough that a few documents do not wipe out what the weights know.
_FINE_TUNING_RATE_SHARE = 0.15

_PAGE_STEPS_SHARE = 0.4
# A short run learns from this many pages, and a long one from one for every few steps.
_MIN_PAGES, _STEPS_PER_PAGE = 800, 4
_HELD_OUT_PAGES = 250
_MAX_VALIDATION_TABLES = 300
_VALIDATION_BATCH = 32


@dataclass(frozen=True, slots=True)
class ValidationScore:
    tables: int
    numeric_cell_match: float | None
    cell_match: float | None
    exact_structure: float | None
    teds: float | None


@dataclass(frozen=True, slots=True)
class Trained:
    """The weights file of a run, how many examples it had, and its validation scores."""

    weights: str
    n_tables: int
    n_lines: int
    n_pages: int
    before: ValidationScore | None
    """The score of the weights that it started from, unless it started from scratch."""
    after: ValidationScore


class _Data(NamedTuple):
    """The tables and pages of the documents that are trained on, or of those held out."""

    examples: Examples
    pages: Pages

    @classmethod
    def load(
        cls, datasets: Sequence[Dataset], documents: frozenset[str], n_pages: int, folder: Path
    ) -> _Data:
        cache = folder / EXAMPLES_NAME
        return cls(
            load_examples(datasets, documents, cache, progress),
            load_pages(datasets, lambda row: row["sha256"] in documents, n_pages, cache, progress),
        )

    @property
    def documents(self) -> set[str]:
        return self.examples.documents | {document for document, _ in self.pages}


def train_parser(
    datasets: Paths,
    output: str | Path,
    settings: TrainingSettings = DEFAULT_SETTINGS,
    device: str = "auto",
) -> Trained:
    """Write weights into the folder `output`. Called again alike, it goes on where it stopped."""
    # A GPU host may have been given no more than the tables.
    opened = [Dataset.open(dataset, needs=["tables"]) for dataset in path_list(datasets)]
    _check(settings)
    folder, on_device = Path(output), choose_device(device)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        model, digest = (Model(), None) if settings.from_scratch else load_model(settings.start)
    glyph_file = Path(settings.glyphs) if settings.glyphs else None
    documents = partition(opened, settings.splits, settings.hold_out, model.trained_on)
    pdfs = glyph_file_pdfs(glyph_file) if glyph_file else TrainingRecord()
    pdfs = without_held_out(pdfs, opened, documents.training)
    bank = GlyphBank.gather(glyph_file, pdfs)
    if not bank.korean and (settings.glyph_steps or settings.glyphs):
        raise HwpgtError(
            "Synthetic lines need a Korean font. Install fonts-nanum or fonts-noto-cjk."
        )
    record = _record(opened, settings, documents, digest, bank)
    with training_into(folder, record):
        n_pages = max(_MIN_PAGES, _page_steps(settings) // _STEPS_PER_PAGE)
        training = _Data.load(opened, documents.training, n_pages, folder)
        held_out = _Data.load(opened, documents.held_out, _HELD_OUT_PAGES, folder)
        model.trained_on |= record_documents(opened, training.documents) | pdfs
        phases = _phases(model.placed_on(on_device), bank, training, held_out, settings)
        for phase in phases:
            if phase.network is model.merge and settings.from_scratch:
                # What split knows of rules and words saves merge from learning it again.
                model.merge.load_state_dict(model.split.state_dict())
            fit(phase, folder, settings.seed, progress)
        calibrate(model, opened, documents.held_out, progress)
        with atomic_file(folder / WEIGHTS_NAME) as scratch:
            scratch.write_bytes(model.to_bytes())

    def score(weights: str | None) -> ValidationScore:
        return _validate(create(ParserOptions(device, weights)), opened, documents.held_out)

    trained = Trained(
        str(folder / WEIGHTS_NAME),
        len(training.examples.tables),
        sum(len(table.lines) for _, table in training.examples.tables),
        len(training.pages),
        None if settings.from_scratch else score(settings.start),
        score(str(folder)),
    )
    write_text(folder / RUN_NAME, json.dumps(record | {"result": asdict(trained)}, indent=2))
    return trained


def _check(settings: TrainingSettings) -> None:
    if settings.from_scratch and settings.start:
        raise HwpgtError("--from-scratch and --weights name two starting points. Give one.")
    if settings.from_scratch != bool(settings.glyph_steps):
        raise HwpgtError(
            "--from-scratch and --glyph-steps go together: they start a new recogniser."
        )


def _record(
    datasets: Sequence[Dataset],
    settings: TrainingSettings,
    documents: Partition,
    digest: str | None,
    bank: GlyphBank,
) -> dict[str, object]:
    """Return all that decides the weights, by which a run knows its own folder."""
    glyphs = settings.glyphs and hashlib.sha256(Path(settings.glyphs).read_bytes()).hexdigest()[:12]
    # Files count by their content, so that a run can be resumed from another folder or host.
    return asdict(settings) | {
        "start": digest,
        "glyphs": glyphs,
        "splits": sorted(settings.splits),
        "wording": stable_id_of(bank.texts),
        "hold_out": stable_id_of(sorted(documents.held_out)),
        "tables": examples_digest(datasets, "tables", documents.training | documents.held_out),
        "pages": examples_digest(datasets, "pages", documents.training | documents.held_out),
    }


def _page_steps(settings: TrainingSettings) -> int:
    usual = round(_PAGE_STEPS_SHARE * settings.structure_steps)
    return usual if settings.page_steps is None else settings.page_steps


def _phases(
    model: Model, bank: GlyphBank, training: _Data, held_out: _Data, settings: TrainingSettings
) -> list[Phase[Any]]:
    examples, pages = training
    share = settings.rate_factor * (1 if settings.from_scratch else _FINE_TUNING_RATE_SHARE)
    phases: list[Phase[Any] | None] = [
        glyph_phase(model.reader, bank, settings),
        reading_phase(
            model.reader, bank, examples, settings, share * _RECOGNISER_RATE, held_out.examples
        ),
        *structure_phases(model, examples, held_out.examples, settings, share * _STRUCTURE_RATE),
        find_phase(
            model.find,
            pages,
            held_out.pages,
            _page_steps(settings),
            share * _STRUCTURE_RATE,
            settings.batch_factor,
        ),
    ]
    if not (chosen := [phase for phase in phases if phase and phase.n_steps]):
        raise HwpgtError("There is nothing to train: no steps, or no tables with cell boxes.")
    return [replace(phase, repeats=max(phase.repeats, settings.repeats)) for phase in chosen]


def _validate(
    parser: Parser, datasets: Sequence[Dataset], documents: frozenset[str]
) -> ValidationScore:
    """Score the parser on the held-out tables or, if they are many, on a sample of them."""
    ids = sorted({row["table_id"] for row in scored_rows(datasets, documents)})[
        :_MAX_VALIDATION_TABLES
    ]
    rows = rows_with(set(ids), datasets)
    scores = []
    for _ in progress(range(0, len(ids), _VALIDATION_BATCH), "Validating"):
        batch = list(islice(rows, _VALIDATION_BATCH))
        answers = parser.parse_crops([row_image(row).convert("RGB") for row in batch])
        for row, answer in zip(batch, answers, strict=True):
            truth = Table.from_dict(row)
            try:
                scores.append(score_table(truth, *main_table(answer.tables)))
            except TooLargeError:
                scores.append(score_table(truth, *main_table(())))
    sums = total(scores)
    return ValidationScore(
        sums.tables, sums.numeric_cell_match, sums.cell_match, sums.exact_structure, sums.teds
    )

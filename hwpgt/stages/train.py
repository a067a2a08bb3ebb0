"""Train the `hwpgt` parser on built datasets, and score it before and after on held-out tables."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import torch

from hwpgt.dataset.shards import Row, atomic_file, write_text
from hwpgt.dataset.splits import record_documents
from hwpgt.dataset.store import Dataset, stable_id_of
from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import choose_device
from hwpgt.execution.progress import progress
from hwpgt.metrics.scores import total
from hwpgt.metrics.suite import TooLargeError, main_table, score_table
from hwpgt.parsers.base import Parser, ParserOptions
from hwpgt.parsers.neural.parser import WEIGHTS_NAME, Model, create, load_model
from hwpgt.paths import Paths, path_list
from hwpgt.provenance import TrainingRecord
from hwpgt.table import Table
from hwpgt.training.detection import find_phase
from hwpgt.training.examples import Examples, examples_digest, load_examples, row_image
from hwpgt.training.glyph_bank import GlyphBank, glyph_file_pdfs
from hwpgt.training.loop import Phase, Progress, fit, training_into
from hwpgt.training.page_examples import Pages, load_pages
from hwpgt.training.recogniser import glyph_phase, reading_phase
from hwpgt.training.settings import DEFAULT_SETTINGS, TrainingSettings
from hwpgt.training.structure import structure_phases
from hwpgt.training.validation import (
    VALIDATION,
    held_out_ids,
    without_held_out,
)
from hwpgt.weights import EXAMPLES_NAME, RUN_NAME

_RECOGNISER_RATE = 2e-3
_STRUCTURE_RATE = 4e-3
# This is gentle enough that a few documents do not wipe out what the weights know.
_FINE_TUNING_RATE_SHARE = 0.15

_MAX_PAGES = 1200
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
    pdfs = glyph_file_pdfs(glyph_file) if glyph_file else TrainingRecord()
    pdfs = without_held_out(pdfs, opened, settings.splits)
    bank = GlyphBank.gather(glyph_file, pdfs)
    if not bank.korean and (settings.glyph_steps or settings.glyphs):
        raise HwpgtError(
            "Synthetic lines need a Korean font. Install fonts-nanum or fonts-noto-cjk."
        )
    record = _record(opened, settings, digest, bank)
    with training_into(folder, record):
        examples = load_examples(opened, settings.splits, folder / EXAMPLES_NAME, progress)
        pages = load_pages(
            opened,
            lambda row: row["split"] in settings.splits,
            _MAX_PAGES,
            folder / EXAMPLES_NAME,
            progress,
        )
        documents = examples.documents | {document for document, _ in pages}
        model.trained_on |= record_documents(opened, documents) | pdfs
        for phase in _phases(model.placed_on(on_device), bank, examples, pages, settings):
            fit(phase, folder, settings.seed, progress)
        with atomic_file(folder / WEIGHTS_NAME) as scratch:
            scratch.write_bytes(model.to_bytes())

    held_out = held_out_ids(opened, model.trained_on)

    def score(weights: str | None) -> ValidationScore:
        return _validate(create(ParserOptions(device, weights)), opened, held_out, progress)

    trained = Trained(
        str(folder / WEIGHTS_NAME),
        len(examples.tables),
        sum(len(table.lines) for _, table in examples.tables),
        len(pages),
        None if settings.from_scratch else score(settings.start),
        score(str(folder)),
    )
    write_text(folder / RUN_NAME, json.dumps(record | {"result": asdict(trained)}, indent=2))
    return trained


def _check(settings: TrainingSettings) -> None:
    if VALIDATION in settings.splits:
        raise HwpgtError("The validation split scores the result, so it cannot be trained on.")
    if settings.from_scratch and settings.start:
        raise HwpgtError("--from-scratch and --weights name two starting points. Give one.")
    if settings.from_scratch != bool(settings.glyph_steps):
        raise HwpgtError(
            "--from-scratch and --glyph-steps go together: they start a new recogniser."
        )


def _record(
    datasets: Sequence[Dataset], settings: TrainingSettings, digest: str | None, bank: GlyphBank
) -> dict[str, object]:
    """Return all that decides the weights, by which a run knows its own folder."""
    splits = {row["split"] for dataset in datasets for row in dataset.rows("tables", ["split"])}
    if splits.isdisjoint(settings.splits):
        raise HwpgtError(
            f"No table is in the split {' or '.join(settings.splits)}. Build more documents."
        )
    glyphs = settings.glyphs and hashlib.sha256(Path(settings.glyphs).read_bytes()).hexdigest()[:12]
    # Files count by their content, so that a run can be resumed from another folder or host.
    return asdict(settings) | {
        "start": digest,
        "glyphs": glyphs,
        "splits": sorted(settings.splits),
        "wording": stable_id_of(bank.texts),
        "tables": examples_digest(datasets, "tables", settings.splits),
        "pages": examples_digest(datasets, "pages", settings.splits),
    }


def _phases(
    model: Model, bank: GlyphBank, examples: Examples, pages: Pages, settings: TrainingSettings
) -> list[Phase[Any]]:
    share = settings.rate_factor * (1 if settings.from_scratch else _FINE_TUNING_RATE_SHARE)
    phases: list[Phase[Any] | None] = [
        glyph_phase(model.reader, bank, settings),
        reading_phase(model.reader, bank, examples, settings, share * _RECOGNISER_RATE),
        *structure_phases(model, examples, settings, share * _STRUCTURE_RATE),
        find_phase(
            model.find,
            pages,
            round(0.4 * settings.structure_steps),
            share * _STRUCTURE_RATE,
            settings.batch_factor,
        ),
    ]
    if not (chosen := [phase for phase in phases if phase and phase.n_steps]):
        raise HwpgtError("There is nothing to train: no steps, or no tables with cell boxes.")
    return [replace(phase, repeats=settings.repeats) for phase in chosen]


def _validate(
    parser: Parser, datasets: Sequence[Dataset], held_out: set[str], progress: Progress
) -> ValidationScore:
    """Score the parser on the held-out tables or, if they are many, on a sample of them."""
    ids = sorted(held_out)[:_MAX_VALIDATION_TABLES]
    rows = _rows_with(set(ids), datasets)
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


def _rows_with(ids: set[str], datasets: Sequence[Dataset]) -> Iterator[Row]:
    """Yield each row once, even if its document is in several of the datasets."""
    for dataset in datasets:
        for row in dataset.rows("tables"):
            if row["table_id"] in ids:
                ids.remove(row["table_id"])
                yield row

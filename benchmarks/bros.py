"""The extractor beside the labelling rules: `python -m benchmarks.bros DATASET`.

Scores are on the data and form tables, through `predict` and `extract` as a user runs them. They
make the runs `benchmark-bros*`, whose unchanged answers are reused. The model and the rules get the
same cells, even of tables that were trained on. The rules made the labels, so they set the ceiling.

With `--train`, the BROS paper's claims are tested too, at equal budgets. Each variant is trained
from scratch on that dataset's real tables for the same steps, and scored on DATASET's true cells
and on its loose words. Finished variants in `--output` are reused. An empty `--parts` leaves only
the claims.
"""

import argparse
import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import get_args

import torch

from hwpgt.dataset.runs.info import WordSource
from hwpgt.dataset.store import Dataset
from hwpgt.execution.devices import choose_device
from hwpgt.execution.progress import progress
from hwpgt.extraction.baseline import RulesExtractor
from hwpgt.extraction.bros import CellExtractor, Extractor, load_extractor, reads_cells
from hwpgt.extraction.bros.config import SIZES, Config, Decoder, WordOrder
from hwpgt.extraction.bros.network import load_checkpoint
from hwpgt.extraction.bros.torch_steps import extractor_of
from hwpgt.metrics.entities import EntityScores
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions
from hwpgt.stages.extract import extract
from hwpgt.stages.predict import predict
from hwpgt.stages.train_bros import train_bros
from hwpgt.training.bros.examples import Source, read_sources, validate, with_looks
from hwpgt.training.bros.settings import BrosSettings

PARTS = ("scores", "parser", "orders", "speed")
SCORES = ("entity_f1", "link_f1", "neighbour_link_f1", "record_match")
PARSER_SCORES = ("numeric_cell_match", "cell_match", "exact_structure", "teds", "row_shift_rate")
WORD_SOURCES: tuple[WordSource, ...] = ("truth", "image")
ORDERS: tuple[WordOrder, ...] = ("yx", "xy", "shuffled")

COLUMNS = ("Cells: entity F1", "link F1", "Words: entity F1, SPADE", "entity F1, BIO", "link F1")
PRETRAINING_SHARE = 0.25
DEFAULT_STEPS = 800
# Both get 1D positions, as in the paper. Without them the order of the words could not matter.
SCALES = {
    "tiny": BrosSettings(
        shape=Config(
            hidden_size=64,
            n_heads=4,
            n_layers=2,
            n_entity_layers=1,
            inner_size=128,
            pair_size=24,
            n_frequencies=4,
            n_positions=192,
            window_tokens=192,
        ),
        batch_tokens=256,
        max_words=64,
        loose_share=0.5,
        tables_per_document=10,
        learning_rate=6e-3,
    ),
    "large": BrosSettings(shape=replace(SIZES["large"], n_positions=768), batch_tokens=4096),
}

Rows = dict[str, list[float | None]]


def scores(dataset: Path, model: Extractor, device: str) -> Rows:
    """Each extractor has a run of its own, so that neither's answers displace the other's."""
    found: dict[tuple[WordSource, str, str], EntityScores] = {}
    for name, extractor in {"model": model, "rules": RulesExtractor()}.items():
        run = f"benchmark-bros-{name}"
        predict(dataset, DEFAULT_PARSER, run, options=ParserOptions(device), include_trained=True)
        for words in WORD_SOURCES:
            summary = extract(dataset, run, words=words, extractor=extractor).extractions[words]
            parts = {"all": summary.scores}
            for axis in ("origin", "variant", "kind"):
                parts |= summary.slices[axis] if len(summary.slices[axis]) > 1 else {}
            found |= {(words, part, name): each for part, each in parts.items()}
    return {
        f"{words}, {part} ({each.labelled_tables} of {each.tables} tables have classes)": [
            getattr(found[words, part, name], score)
            for score in SCORES
            for name in ("model", "rules")
        ]
        for (words, part, name), each in found.items()
        if name == "model"
    }


def parser_scores(dataset: Path, weights: str | None, device: str) -> Rows:
    runs = {
        DEFAULT_PARSER: ("benchmark-bros-model", ParserOptions(device)),
        "bros": ("benchmark-bros-parser", ParserOptions(device, weights)),
    }
    rows: Rows = {}
    for parser, (run, options) in runs.items():
        totals = predict(dataset, parser, run, options=options, include_trained=True).totals
        rows[parser] = [getattr(totals, score) for score in PARSER_SCORES]
    return rows


def cpu_seconds(extractor: CellExtractor, tables: list[Source]) -> list[float | None]:
    """Time each table's cells on one thread, without loading or warming up."""
    grids = [(source.table, source.looks) for source in tables if source.table]
    extractor.read(grids[:1])
    spent = []
    for grid in grids:
        before = time.process_time()
        extractor.read([grid])
        spent.append(time.process_time() - before)
    spent.sort()
    return [
        statistics.median(spent),
        statistics.mean(spent),
        spent[len(spent) * 9 // 10],
        spent[-1],
    ]


# The paper's claims.


@dataclass(frozen=True)
class Budget:
    """The data and the steps that every variant gets."""

    train: Path
    check: Path
    output: Path
    size: str
    steps: int
    sample: int
    device: str

    @classmethod
    def of(cls, given: argparse.Namespace) -> "Budget":
        return cls(*(getattr(given, field.name) for field in fields(cls)))


def variants(budget: Budget) -> dict[str, BrosSettings]:
    n_pretraining = round(budget.steps * PRETRAINING_SHARE)
    base = replace(
        SCALES[budget.size],
        from_scratch=True,
        pretraining_steps=n_pretraining,
        steps=budget.steps - n_pretraining,
        splits=("train", "test"),
    )
    shape, papers = base.shape, replace(base.shape, pair_size=0)
    return {
        "base": base,
        "another seed": replace(base, seed=1),
        "cell order": replace(base, shape=replace(shape, order="given")),
        "x then y": replace(base, shape=replace(shape, order="xy")),
        "shuffled": replace(base, shape=replace(shape, order="shuffled")),
        **{f"{n} tables": replace(base, max_tables=n) for n in (5, 10, 100)},
        "no area masking": replace(base, area_masking=False),
        "no pre-training": replace(base, pretraining_steps=0, steps=budget.steps),
        "absolute positions": replace(base, shape=replace(shape, boxes="absolute")),
        "no pair geometry": replace(base, shape=papers),
        "no pair geometry, absolute": replace(base, shape=replace(papers, boxes="absolute")),
    }


def sampled_tables(dataset: Path, size: int, output: Path) -> list[Source]:
    opened = Dataset.open(dataset)
    documents = {row["sha256"] for row in opened.rows("tables", ["sha256"])}
    tables = [source for source in read_sources([opened], documents) if not source.is_unscored]
    tables.sort(key=lambda table: table.table_id)
    tables = random.Random(0).sample(tables, min(size, len(tables)))
    return with_looks(tables, [opened], output / "looks", progress)


def by_both_decoders(
    weights: str | Path | None, tables: list[Source], device: str, order: WordOrder
) -> list[float | None]:
    """Give the figures of COLUMNS."""
    network, digest = load_checkpoint(weights)
    network.to(choose_device(device))
    scores, loose = [], [replace(table, looks=()) for table in tables]
    for decoder in get_args(Decoder):
        network.config = replace(network.config, order=order, decoder=decoder)
        scores.append(validate(extractor_of(network, digest), loose, order == "given"))
    spade, bio = scores
    cells = EntityScores()
    if network.config.reads_cells:
        cells = validate(extractor_of(network, digest), tables)
    return [cells.entity_f1, cells.link_f1, spade.entity_f1, bio.entity_f1, spade.link_f1]


def figures_of(budget: Budget, name: str) -> list[float | None]:
    torch.set_num_threads(1)
    settings = variants(budget)[name]
    folder = budget.output / name.replace(",", "").replace(" ", "-")
    train_bros(budget.train, folder, settings, budget.device, workers=0)
    tables = sampled_tables(budget.check, budget.sample, budget.output)
    return by_both_decoders(folder, tables, budget.device, settings.shape.order)


def print_table(corner: str, columns: tuple[str, ...], rows: Rows) -> None:
    print(f"\n| {corner} |", " | ".join(columns), "|")
    print("|---" * (len(columns) + 1) + "|")
    for name, figures in rows.items():
        print(f"| {name} |", " | ".join("n/a" if f is None else f"{f:.3f}" for f in figures), "|")


def print_claims(budget: Budget, n_jobs: int) -> None:
    names = list(variants(budget))
    with ProcessPoolExecutor(n_jobs, get_context("spawn")) as pool:
        rows = dict(zip(names, pool.map(partial(figures_of, budget), names), strict=True))
    print_table(f"{budget.steps} steps each", COLUMNS, rows)


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("check", type=Path, metavar="DATASET")
    arguments.add_argument("--parts", nargs="*", default=PARTS, choices=PARTS)
    arguments.add_argument("--weights", help="a folder from `hwpgt train bros`")
    arguments.add_argument("--train", type=Path, help="a dataset to test the paper's claims with")
    arguments.add_argument("--output", type=Path, default=Path("out/bros-claims"))
    arguments.add_argument("--size", default="tiny", choices=list(SCALES), help="large wants a GPU")
    arguments.add_argument("--sample", type=int, default=150, help="tables to score or time")
    arguments.add_argument("--steps", type=int, default=DEFAULT_STEPS, help="for each variant")
    arguments.add_argument("--jobs", type=int, default=1, help="variants trained side by side")
    arguments.add_argument("--device", default="auto", choices=["auto", "cpu", "cuda"])
    given = arguments.parse_args()
    torch.set_num_threads(1)
    sample = sampled_tables(given.check, given.sample, given.output)

    if "scores" in given.parts:
        rows = scores(given.check, load_extractor(given.weights, given.device), given.device)
        print_table("", tuple(name for score in SCORES for name in (score, "rules")), rows)
    if "parser" in given.parts:
        rows = parser_scores(given.check, given.weights, given.device)
        print_table("--parser", PARSER_SCORES, rows)
    if "orders" in given.parts:
        rows = {o: by_both_decoders(given.weights, sample, given.device, o) for o in ORDERS}
        print_table("Word order", COLUMNS, rows)
    if "speed" in given.parts:
        extractors: dict[str, Extractor] = {
            "model": load_extractor(given.weights, "cpu"),
            "rules": RulesExtractor(),
        }
        words = statistics.median(len(table.words) for table in sample)
        print_table(
            f"CPU s a table (median {words:.0f} words)",
            ("median", "mean", "90th percentile", "longest"),
            {name: cpu_seconds(e, sample) for name, e in extractors.items() if reads_cells(e)},
        )
    if given.train:
        print_claims(Budget.of(given), given.jobs)


if __name__ == "__main__":
    main()

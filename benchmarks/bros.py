"""The extractor beside the nearest-neighbour rule: `python -m benchmarks.bros DATASET`.

Scores are on the data and form tables, through `predict` and `extract` as a user runs them. They
make the runs `benchmark-bros*`, whose unchanged answers are reused. With `--train`, the paper's
claims are tested too. The model and the rule get the same tables, even those that were trained on.
"""

import argparse
import statistics
import time
from pathlib import Path

import torch

from benchmarks.bros_claims import (
    COLUMNS,
    Budget,
    add_budget_arguments,
    by_both_decoders,
    print_claims,
    print_table,
    sampled_tables,
)
from hwpgt.dataset.runs.info import WordSource
from hwpgt.extraction.bros import Extractor, load_extractor
from hwpgt.extraction.bros.config import WordOrder
from hwpgt.extraction.nearest import NearestNeighbourRule
from hwpgt.metrics.entities import EntityScores
from hwpgt.parsers.load import DEFAULT_PARSER, ParserOptions
from hwpgt.stages.extract import extract
from hwpgt.stages.predict import predict
from hwpgt.training.bros.examples import Source

PARTS = ("scores", "parser", "orders", "speed")
SCORES = ("entity_f1", "link_f1", "neighbour_link_f1", "record_match")
PARSER_SCORES = ("numeric_cell_match", "cell_match", "exact_structure", "teds", "row_shift_rate")
WORD_SOURCES: tuple[WordSource, ...] = ("truth", "image")
ORDERS: tuple[WordOrder, ...] = ("yx", "xy", "shuffled")

Rows = dict[str, list[float | None]]


def scores(dataset: Path, model: Extractor, device: str) -> Rows:
    """Each extractor has a run of its own, so that neither's answers displace the other's."""
    found: dict[tuple[WordSource, str, str], EntityScores] = {}
    for name, extractor in {"model": model, "rule": NearestNeighbourRule()}.items():
        run = f"benchmark-bros-{name}"
        predict(dataset, DEFAULT_PARSER, run, options=ParserOptions(device), include_trained=True)
        for words in WORD_SOURCES:
            summary = extract(dataset, run, words=words, extractor=extractor).extractions[words]
            parts = {"all": summary.scores}
            for axis in ("origin", "variant", "kind"):
                parts |= summary.slices[axis] if len(summary.slices[axis]) > 1 else {}
            found |= {(words, part, name): each for part, each in parts.items()}
    return {
        f"{words} words, {part} ({each.labelled_tables} of {each.tables} tables have classes)": [
            getattr(found[words, part, name], score)
            for score in SCORES
            for name in ("model", "rule")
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


def cpu_seconds(extractor: Extractor, tables: list[Source]) -> list[float | None]:
    """Of one thread, without loading or warming up."""
    extractor.extract([tables[0].words])
    spent = []
    for table in tables:
        before = time.process_time()
        extractor.extract([table.words])
        spent.append(time.process_time() - before)
    spent.sort()
    return [
        statistics.median(spent),
        statistics.mean(spent),
        spent[len(spent) * 9 // 10],
        spent[-1],
    ]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("check", type=Path, metavar="DATASET")
    arguments.add_argument("--parts", nargs="*", default=PARTS, choices=PARTS)
    arguments.add_argument("--weights", help="a folder from `hwpgt train bros`")
    arguments.add_argument("--train", type=Path, help="a dataset to test the paper's claims with")
    add_budget_arguments(arguments)
    given = arguments.parse_args()
    torch.set_num_threads(1)
    sample = sampled_tables(given.check, given.sample)

    if "scores" in given.parts:
        rows = scores(given.check, load_extractor(given.weights, given.device), given.device)
        print_table("", tuple(name for score in SCORES for name in (score, "rule")), rows)
    if "parser" in given.parts:
        rows = parser_scores(given.check, given.weights, given.device)
        print_table("--parser", PARSER_SCORES, rows)
    if "orders" in given.parts:
        rows = {o: by_both_decoders(given.weights, sample, given.device, o) for o in ORDERS}
        print_table("Word order", COLUMNS, rows)
    if "speed" in given.parts:
        extractors = {"model": load_extractor(given.weights, "cpu"), "rule": NearestNeighbourRule()}
        words = statistics.median(len(table.words) for table in sample)
        print_table(
            f"CPU s a table (median {words:.0f} words)",
            ("median", "mean", "90th percentile", "longest"),
            {name: cpu_seconds(extractor, sample) for name, extractor in extractors.items()},
        )
    if given.train:
        print_claims(Budget.of(given), given.jobs)


if __name__ == "__main__":
    main()

"""Parsers side by side, on the same data and form tables: `python -m benchmarks.parsers DATASET`.

The parts `crops` and `pages` are the runs `benchmark-PARSER-PART`, whose unchanged answers are
reused. The other parts take one seeded sample of the crops: as they are (`sample`), turned by one
to three quarters, or degraded. No degraded copy is left out for being illegible. `speed` gives each
parser that sample, one thread and a process of its own.

Documents that any of the weights learnt from, and their near-copies, are left out for all.
"""

import argparse
import os
import random
import resource
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from PIL import Image

from hwpgt.dataset.runs.answers import Answers
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection, Track
from hwpgt.dataset.runs.scope import ID_COLUMNS
from hwpgt.dataset.shards import Row
from hwpgt.dataset.splits import trained_documents
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.metrics.doubts import Trust, judged_cells
from hwpgt.metrics.scores import TableScores, Tally
from hwpgt.metrics.suite import main_table, score_table
from hwpgt.parsers.base import Parser
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.neural.model import load_model
from hwpgt.parsers.plugins.img2table_peer import Img2Table
from hwpgt.stages.predict import predict
from hwpgt.table import UNSCORED_KINDS, Parsed, Table
from hwpgt.training.examples import degraded_row, row_image, rows_with

PARSERS = ("hwpgt", "tatr", "img2table")
TRACKS: tuple[Track, ...] = ("crops", "pages")
SAMPLED = ("sample", "turned", "scan", "photo", "screen")
METRICS = ("numeric_cell_match", "cell_match", "exact_structure", "row_shift_rate", "teds")
HEADINGS = (
    *("Parser", "Part", "Tables", "n", "Numbers", "Numeric", "Cell match", "Exact grid"),
    *("Rows shifted", "TEDS", "Numeric, by document", "Numbers marked", "Unmarked right"),
)
AT_ONCE = 16


class Contender(NamedTuple):
    name: str
    parser: str
    options: ParserOptions

    def load(self) -> Parser:
        return load_parser(self.parser, self.options)


@dataclass(frozen=True)
class Outcome:
    source: str
    origin: str
    truth: Table
    prediction: Table
    scores: TableScores


def predicted(
    dataset: Dataset, contender: Contender, track: Track, origins: Sequence[str], ids: set[str]
) -> Iterator[Outcome]:
    name, selection = f"benchmark-{contender.name}-{track}", Selection(origins, (), [ORIGINAL])
    summary = predict(
        dataset.root,
        contender.parser,
        name,
        options=contender.options,
        track=track,
        selection=selection,
    )
    if found := summary.detection:
        print(f"{contender.name} on pages: precision {found.precision}, recall {found.recall}")
    run = Run.open(dataset, name)
    answers = Answers(run.answers_folder)
    # A pair keeps its prediction's cells, but only the answer keeps their doubts.
    for pair in run.pairs(ids):
        stored = answers.get(getattr(pair, ID_COLUMNS[track]))
        judged = {_contents(table): table for table in (stored.parsed.tables if stored else ())}
        prediction = judged.get(_contents(pair.prediction), pair.prediction)
        yield Outcome(pair.source, pair.origin, pair.truth, prediction, pair.scores)


def _contents(table: Table) -> tuple[tuple[range, range, str], ...]:
    return tuple((cell.rows, cell.cols, cell.text) for cell in table.cells)


def sampled(parser: Parser, part: str, rows: Sequence[Row]) -> Iterator[Outcome]:
    for start in range(0, len(rows), AT_ONCE):
        batch = rows[start : start + AT_ONCE]
        answers = parser.parse_crops([_image(row, part) for row in batch])
        for row, answer in zip(batch, answers, strict=True):
            truth, (prediction, extras) = Table.from_dict(row), main_table(answer.tables)
            scores = score_table(truth, prediction, extras)
            yield Outcome(row["source"], row["origin"], truth, prediction, scores)


def _image(row: Row, part: str) -> Image.Image:
    if part not in ("sample", "turned"):
        return Image.fromarray(degraded_row(row, part)[1])
    quarters = random.Random(row["table_id"]).randint(1, 3) if part == "turned" else 0
    return row_image(row).convert("RGB").rotate(90 * quarters, expand=True)


def figures(outcomes: Sequence[Outcome]) -> list[str]:
    tally = Tally()
    for one in outcomes:
        tally.add(one.scores, one.source)
    totals = tally.totals()
    rates = [getattr(totals, name) for name in METRICS]
    rates.append(totals.document_means["numeric_cell_match"])
    if any(cell.confidence is not None for one in outcomes for cell in one.prediction.cells):
        trust = Trust.of(
            cell for one in outcomes for cell in judged_cells(one.truth, one.prediction)
        )
        rates += [trust.marked_share, trust.unmarked_precision]
    shown = ["n/a" if rate is None else f"{rate:.4f}" for rate in rates]
    return [str(totals.tables), str(totals.numeric_cells), *shown]


def speed(contender: Contender, rows: Sequence[Row]) -> str:
    """Time the parser, with decoding and Tesseract's processes but not loading or warming up."""
    # A plug-in's own process would hide its time and memory from this one.
    parser = Img2Table() if contender.parser == "img2table" else contender.load()
    on_gpu = contender.options.device == "cuda"

    def parse(engine: Parser, some: Sequence[Row]) -> list[Parsed]:
        return engine.parse_crops([_image(row, "sample") for row in some])

    parse(parser, rows if on_gpu else rows[:1])
    before = os.times()
    answers = parse(parser, rows)
    spent = [now - then for now, then in zip(os.times(), before, strict=True)]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    line = (
        f"{contender.name}: {len(rows) / sum(spent[:4]):.2f} tables per CPU second, "
        f"{len(rows) / spent[4]:.2f} per second, {peak_mb:.0f} MB"
    )
    if on_gpu and contender.parser == "hwpgt":
        on_cpu = contender._replace(options=replace(contender.options, device="cpu")).load()
        pairs = zip(answers, parse(on_cpu, rows), strict=True)
        n_same = sum([*map(_contents, a.tables)] == [*map(_contents, b.tables)] for a, b in pairs)
        line += f", {n_same} of {len(rows)} tables as on the CPU"
    return line


def _arguments() -> argparse.Namespace:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("dataset", type=Path)
    arguments.add_argument("--parsers", nargs="*", default=["hwpgt"], choices=PARSERS)
    arguments.add_argument("--weights", nargs="+", default=[], help="more weights for hwpgt")
    parts = [*TRACKS, *SAMPLED, "speed"]
    arguments.add_argument("--parts", nargs="+", default=parts, choices=parts)
    arguments.add_argument("--origin", nargs="+", default=[], choices=["printed", "rendered"])
    arguments.add_argument("--apart", metavar="PATTERN", help="also give these documents alone")
    arguments.add_argument("--sample", type=int, default=200, help="how many tables")
    arguments.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    arguments.add_argument("--threads", default="1", help="that each timed parser may use")
    return arguments.parse_args()


def main() -> None:
    given = _arguments()
    dataset, options = Dataset.open(given.dataset), ParserOptions(given.device)
    contenders = [Contender(parser, parser, options) for parser in given.parsers]
    contenders += [
        Contender(Path(path).stem, "hwpgt", replace(options, weights=path))
        for path in given.weights
    ]
    records = (load_model(weights)[0].trained_on for weights in (None, *given.weights))
    trained = {sha256 for record in records for sha256 in trained_documents(dataset, record)}
    selection = Selection(given.origin, (), [ORIGINAL])
    columns = ["table_id", "sha256", "kind", "origin", "variant"]
    ids = {
        row["table_id"]
        for row in dataset.rows("tables", columns)
        if selection.holds(row) and row["kind"] not in UNSCORED_KINDS
        if row["sha256"] not in trained
    }
    # Ids are hashes, so the first few are a fair sample, and part of every larger one.
    rows = list(rows_with(sorted(ids)[: given.sample], [dataset]))

    lines = [HEADINGS, ["---"] * len(HEADINGS)]
    for contender in contenders:
        for part in given.parts:
            if part == "speed":
                os.environ |= {"OMP_NUM_THREADS": given.threads, "OPENCV_FOR_THREADS_NUM": "1"}
                with ProcessPoolExecutor(1, get_context("spawn")) as process:
                    print(process.submit(speed, contender, rows).result())
                continue
            every = list(
                predicted(dataset, contender, part, given.origin, ids)
                if part in TRACKS
                else sampled(contender.load(), part, rows)
            )
            for group, outcomes in _groups(every, given.apart).items():
                lines.append([contender.name, part, group, *figures(outcomes)])
    print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n")


def _groups(outcomes: list[Outcome], apart: str | None) -> dict[str, list[Outcome]]:
    groups = {"all": outcomes}
    for origin in sorted({one.origin for one in outcomes}):
        groups[origin] = [one for one in outcomes if one.origin == origin]
    if apart:
        groups[apart] = [one for one in outcomes if PurePosixPath(one.source).match(apart)]
    return {name: own for name, own in groups.items() if name == "all" or own != outcomes}


if __name__ == "__main__":
    main()

"""Compare the parser's and the extractor's answers on a GPU with those on the CPU.

Half precision may turn a doubtful cell, but hardly a sure one.
"""

import io
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from statistics import fmean
from typing import Any, NamedTuple

from PIL import Image

from hwpgt.dataset.runs.inputs import BATCH_IMAGES
from hwpgt.dataset.shards import Row
from hwpgt.entities import Extraction, Reading
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.execution.cards import PIECES_AT_ONCE, overlapped
from hwpgt.execution.isolation import isolate
from hwpgt.execution.pool import Job, Result, StagePool
from hwpgt.extraction.bros import CellExtractor, load_extractor
from hwpgt.extraction.looks import measure_looks
from hwpgt.extraction.words import LooseWords, has_cell_boxes, without_answers
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.load import DEFAULT_PARSER, load_parser
from hwpgt.stages.check_gpu.comparison import Comparison, Gap
from hwpgt.stages.check_gpu.logits import Squares, logit_gaps, squares_during
from hwpgt.table import Box, Cell, Table, Word

# Each is a mean over the images. The first lets one grid in 32 go another way. On a CPU, rounding
# as half precision does changed no sure cell, and 0.006 of the links of loose words.
MAX_CHANGED_CELLS_SHARE = 0.035
MAX_CHANGED_LINKS_SHARE = 0.01
MAX_CHANGED_WORD_LINKS_SHARE = 0.03


class _Task(NamedTuple):
    name: str
    unit: str
    load: Callable[[str], Any]
    answer: Callable[[Any, Sequence[Row]], list[Any]]
    """It takes the model, and the rows of one piece."""
    piece_rows: int
    gaps: Callable[[list[Any], list[Any]], list[Gap]]
    """It takes the GPU's answers, and the CPU's."""


def compare_inference(
    pool: StagePool, tables: Sequence[Row], pages: Sequence[Row], seconds: float
) -> Iterator[Comparison]:
    worded = [row for row in tables if row["words"]]
    gridded = [row for row in worded if has_cell_boxes(Table.from_dict(row))]
    of_words = partial(extractor_gaps, limit=MAX_CHANGED_WORD_LINKS_SHARE)
    for task, rows in (
        (_Task("parser, crops", "tables", _parser, _parse_crops, 8, parser_gaps), tables),
        (_Task("parser, pages", "pages", _parser, _parse_pages, 1, parser_gaps), pages),
        (_Task("extractor, cells", "tables", _extractor, _read_cells, 8, extractor_gaps), gridded),
        (_Task("extractor, loose words", "tables", _extractor, _read_words, 8, of_words), worded),
    ):
        if rows:
            (on_gpu, gpu_per_s), (on_cpu, cpu_per_s) = (
                _answers_and_speed(pool, task, device, rows, seconds) for device in ("cuda", "cpu")
            )
            gaps = task.gaps(on_gpu, on_cpu)
            if task.load is _parser:
                squares = _results(pool, partial(_squares, task), _shares(rows, pool.size))
                gaps += logit_gaps([each for own in squares for each in own])
            yield Comparison(task.name, gaps, task.unit, gpu_per_s, cpu_per_s)


def _answers_and_speed(
    pool: StagePool, task: _Task, device: str, rows: Sequence[Row], seconds: float
) -> tuple[list[Any], float]:
    """Every worker has a share of the answers, so all are warm when they are timed."""
    twice, size = [*rows, *rows], min(len(rows), BATCH_IMAGES, PIECES_AT_ONCE * task.piece_rows)
    answers = _results(pool, partial(_answer, task, device), _shares(rows, pool.size))
    batches = [twice[number * size % len(rows) :][:size] for number in range(pool.size)]
    started = time.monotonic()
    n_done = sum(_results(pool, partial(_repeat, task, device, started + seconds), batches))
    in_order = [answers[at % pool.size][at // pool.size] for at in range(len(rows))]
    return in_order, n_done / (time.monotonic() - started)


def _shares(rows: Sequence[Row], n_workers: int) -> list[Sequence[Row]]:
    return [rows[first::n_workers] or rows[:1] for first in range(n_workers)]


def _results(pool: StagePool, work: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    results = []
    for result in pool.map(work, jobs):
        if isinstance(result, DocumentError):
            raise HwpgtError(f"A worker failed: {result.message}.")
        results.append(result)
    return results


# In the workers


def _answer(task: _Task, device: str, rows: Sequence[Row]) -> list[Any]:
    return overlapped(partial(task.answer, task.load(device)), rows, task.piece_rows)


def _squares(task: _Task, rows: Sequence[Row]) -> Squares:
    return squares_during(lambda parser: task.answer(parser, rows))


def _repeat(task: _Task, device: str, until: float, rows: Sequence[Row]) -> int:
    n_done = 0
    while not n_done or time.monotonic() < until:
        n_done += len(_answer(task, device, rows))
    return n_done


@cache
def _parser(device: str) -> Parser:
    return load_parser(DEFAULT_PARSER, ParserOptions(device))


@cache
def _extractor(device: str) -> CellExtractor:
    return load_extractor(None, device)


def _image(row: Row) -> Image.Image:
    return Image.open(io.BytesIO(row["image"]["bytes"])).convert("RGB")


def _parse_crops(parser: Parser, rows: Sequence[Row]) -> list[Parsed]:
    return parser.parse_crops(list(map(_image, rows)))


def _parse_pages(parser: Parser, rows: Sequence[Row]) -> list[Parsed]:
    return parser.parse_pages(list(map(_image, rows)))


def _read_cells(extractor: CellExtractor, rows: Sequence[Row]) -> list[set[object]]:
    def said(reading: Reading) -> set[object]:
        return {*reading.classes.items(), *reading.links}

    tables = []
    for row in rows:
        table = without_answers(Table.from_dict(row))
        words = [Word(word["text"], Box(*word["box"]), word["cell"]) for word in row["words"]]
        tables.append((table, measure_looks(_image(row), table, words)))
    return isolate(lambda some: list(map(said, extractor.read(some))), tables, lambda _: set())


def _read_words(extractor: CellExtractor, rows: Sequence[Row]) -> list[set[object]]:
    def said(found: Extraction) -> set[object]:
        named = [(entity.label, entity.words) for entity in found.entities]
        return {*named, *((named[one], named[other], kind) for one, other, kind in found.links)}

    tables = [LooseWords.true(row).words for row in rows]
    return isolate(lambda some: list(map(said, extractor.extract(some))), tables, lambda _: set())


# Gaps


def parser_gaps(on_gpu: Sequence[Parsed], on_cpu: Sequence[Parsed]) -> list[Gap]:
    changed = []
    for theirs, ours in zip(on_gpu, on_cpu, strict=True):
        cells, own = _cells(theirs), _cells(ours)
        sure = {key for key, cell in (*cells.items(), *own.items()) if not cell.doubtful}
        if sure or theirs.error != ours.error:
            changed.append(len(sure - (cells.keys() & own.keys())) / len(sure) if sure else 1)
    return [Gap("sure cells that change", _mean(changed), MAX_CHANGED_CELLS_SHARE)]


def _cells(parsed: Parsed) -> dict[tuple[object, ...], Cell]:
    """Key each cell by its place and its text."""
    return {
        (number, cell.rows, cell.cols, cell.text): cell
        for number, table in enumerate(parsed.tables)
        for cell in table.cells
    }


def extractor_gaps(
    on_gpu: Sequence[set[object]],
    on_cpu: Sequence[set[object]],
    limit: float = MAX_CHANGED_LINKS_SHARE,
) -> list[Gap]:
    pairs = zip(on_gpu, on_cpu, strict=True)
    changed = [len(theirs ^ ours) / len(theirs | ours) for theirs, ours in pairs if theirs or ours]
    return [Gap("classes and links that change", _mean(changed), limit)]


def _mean(shares: Sequence[float]) -> float:
    """With nothing to compare, nothing is known to agree."""
    return fmean(shares) if shares else float("nan")

"""Drafting labels for scans that have no source: each table's crop, as a parser reads it.

The crops are imported like any others, but their rows are withheld until a reviewer approves them.
A page gives only its crops, since nobody checks that all its tables were found. Scans are aligned
first, or a draft could put a built table in a second split.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL.Image import Image

from hwpgt.dataset.documents import DocumentRecord
from hwpgt.dataset.index import DocumentIndex
from hwpgt.dataset.inventory import IMPORTED, file_sha256
from hwpgt.dataset.parts import losses, stored_digests
from hwpgt.dataset.repair import changing
from hwpgt.dataset.reviews.subjects import without_unused_lines
from hwpgt.dataset.splits import MIXED
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.formats.images import is_pdf, read_pages
from hwpgt.formats.stored_images import encode_png
from hwpgt.parsers.base import Parser, ParserOptions
from hwpgt.parsers.load import load_parser
from hwpgt.parsers.neural.orientation import turned, turned_box
from hwpgt.parsers.pages import crop_box
from hwpgt.stages.align import built_pages_among
from hwpgt.stages.align.rows import TWO_SPLITS
from hwpgt.stages.import_labels.find import SPLITS, Draft, Labelled
from hwpgt.stages.import_labels.rows import add_labelled
from hwpgt.stages.parse import parse
from hwpgt.stages.parse.results import ParsedFile, WholeTable
from hwpgt.stages.parse.sources import scans_for
from hwpgt.table import Box, Cell, Table, Word

_BLANK = Table(3, 3, tuple(Cell(row, col) for row in range(3) for col in range(3)))
"""A crop in which the parser found nothing is typed in by hand, or its misses would go unscored."""
_ALIGNED = "is not drafted: it is a page of the dataset, and has been aligned"
_PLACED = "resembles a page of the dataset, and so goes to"


class Drafted(NamedTuple):
    n_tables: int
    warnings: list[str]
    images: frozenset[str]
    """This has the `sha256` of every crop of these scans, whenever it was drafted."""


def draft(
    scans: Sequence[str],
    dataset: str | Path,
    split: str | None,
    parser: str | Parser | Callable[[Image], object],
    page: bool,
    options: ParserOptions,
) -> Drafted:
    """A file is known by its bytes, and is drafted only once."""
    if split:
        check_choice("split", split, SPLITS)
    files = {file_sha256(path): path for path in scans_for(dataset, scans)}
    loaded = load_parser(parser, options)
    warnings: list[str] = []
    with changing(dataset) as (store, _), TemporaryDirectory() as folder:
        known = _crops_of_files(store)
        new = {sha256: path for sha256, path in files.items() if sha256 not in known}
        aligned, resembled = _align(store, new)
        answers = parse(list(new.values()), loaded, page=page, join=False, options=options)
        found, n_read = [], len(files) - len(new)
        for (sha256, path), answer in zip(new.items(), answers, strict=True):
            warnings += [f"{answer.path}: {warning}" for warning in answer.warnings]
            n_read += bool(answer.pages)
            warnings += [f"{answer.path}: page {n + 1} {_ALIGNED}" for n in aligned[sha256]]
            own_crops = _crops(path, answer, aligned[sha256], Path(folder, sha256))
            for number, name, image, table, words in own_crops:
                shown = resembled.get((sha256, number))
                own_split = shown.split if shown else SPLITS.get(split or "")
                if split and own_split != SPLITS[split]:
                    warnings.append(f"{answer.path}: page {number + 1} {_PLACED} {own_split}")
                source = f"{Path(answer.path).absolute()}#{sha256[:8]}{name}"
                like = shown.fingerprint if shown else ()
                label = Draft(table, words, loaded.signature, source, sha256, like)
                found.append(Labelled(image, label, own_split))
        if not n_read:
            raise HwpgtError("\n  ".join(["none of the scans could be read", *warnings[:10]]))
        labelled = {sha256 for crops in known.values() for sha256 in crops}
        found = [each for each in found if file_sha256(each.image) not in labelled]
        summary = add_labelled(store, lambda: iter(found)) if found else None
        crops = _crops_of_files(store)
    problems = (*summary.rejected, *summary.failed) if summary else ()
    warnings += [f"{problem.path}: {problem.reason}" for problem in problems]
    images = frozenset(crop for sha256 in files for crop in crops.get(sha256, ()))
    return Drafted(summary.imported if summary else 0, list(dict.fromkeys(warnings)), images)


def _align(
    store: Dataset, files: Mapping[str, Path]
) -> tuple[defaultdict[str, list[int]], dict[tuple[str, int], DocumentRecord]]:
    """Return each file's pages that now have all their labels, and the documents of the others.

    The latter differ from a built page, as a form that was filled in does.
    """
    aligned, resembled = defaultdict(list), {}
    scans, documents = built_pages_among(store, list(files.values())), DocumentIndex(store)
    for scan in scans:
        if scan.table_ids and not scan.reasons:
            aligned[scan.file_sha256].append(scan.scan_page)
        elif record := documents.owner_of(scan.sha256 or ""):
            split = MIXED if TWO_SPLITS in scan.reasons else record.split
            resembled[scan.file_sha256, scan.scan_page] = replace(record, split=split)
    return aligned, resembled


def _crops_of_files(store: Dataset) -> dict[str, set[str]]:
    """Map the hash of each imported or drafted file to those of its crops, unless one is lost."""
    crops, lost = defaultdict(set), {loss.sha256 for loss in losses(store)}
    for record in stored_digests(store, IMPORTED)[0]:
        if record.sha256:
            crops[record.print_sha256 or record.sha256].add(record.sha256)
            lost |= {record.sha256} if record.status != "ok" else set()
    return {file: own for file, own in crops.items() if lost.isdisjoint(own)}


def _crops(
    path: Path, answer: ParsedFile, skipped: Collection[int], folder: Path
) -> Iterator[tuple[int, str, Path, Table, tuple[Word, ...]]]:
    """Yield each table's page, its name within its file, its upright image, and its label there."""
    tables = defaultdict(list)
    for found in answer.tables:
        tables[found.fragments[0].page].append(found)
    folder.mkdir()
    # The answer has already told of a file that breaks off.
    with suppress(DocumentError):
        for number, (parsed, image) in enumerate(zip(answer.pages, read_pages(path), strict=False)):
            if number in skipped:
                continue
            whole = Box(0, 0, *image.size)
            own: list[tuple[WholeTable | None, Box]]
            if answer.are_pages[number]:
                own = [(t, crop_box(t.box, image) if t.box else whole) for t in tables[number]]
                if len(own) > 1 and any(box == whole for _, box in own):
                    raise HwpgtError("The parser gives no boxes, so its tables cannot be cut out.")
            else:
                own = [(max(tables[number], key=lambda t: len(t.cells), default=None), whole)]
            for index, (table, box) in enumerate(own):
                name, turn = f"-p{number + 1:03d}-t{index + 1:02d}", table.rotation if table else 0
                file = path
                if box != whole or turn or len(answer.pages) > 1 or is_pdf(path):
                    file = folder / f"{name}.png"
                    file.write_bytes(encode_png(np.asarray(turned(image.crop(box), turn))))
                if not table:
                    yield number, name, file, _BLANK, ()
                    continue
                read = (w for w in parsed.words if w.table == table.fragments[0].table)
                words = [Word(word.text, word.box, word.cell) for word in read]
                yield number, name, file, *_on_its_crop(table, words, box)


def _on_its_crop(table: Table, words: Sequence[Word], crop: Box) -> tuple[Table, tuple[Word, ...]]:
    """The parser's header marks and roles go, since the reviewer is not shown them."""

    def moved(box: Box) -> Box:
        inside = box.clipped(crop).moved(-crop.x0, -crop.y0)
        box = turned_box(inside, table.rotation, (round(crop.width), round(crop.height)))
        return Box(*map(float, box))

    has_boxes = all(cell.box for cell in table.cells)
    cells = (
        replace(
            c, box=moved(c.box) if c.box and has_boxes else None, header=False, role=None, flags=()
        )
        for c in table.cells
    )
    grid = without_unused_lines(Table(table.n_rows, table.n_cols, tuple(cells)))
    return grid, tuple(replace(word, box=moved(word.box)) for word in words)

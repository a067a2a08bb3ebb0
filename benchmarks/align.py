"""`hwpgt align` on simulated scans and photos: its yield, its boxes, its speed and its safety.

python -m benchmarks.align DATASET [--pages 1000] [--scans 50] [--photos 50] [--bilevel 6]
    [--changes 500] [--overlays FOLDER]

It works on a copy of as many of the dataset's parts as it takes to reach --pages. The scanned pages
are drawn at random from those with a table, with documents taking turns. Changes go into the pages
with the most tables, one to a table, and half of those pages are photographed. No physical printer,
scanner or camera is involved.
"""

import io
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click
import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from benchmarks.align_changes import Change, Forger, Target
from benchmarks.align_simulation import Array, Projection, capture, draw
from hwpgt.dataset.documents import ORIGINAL, SCANNED
from hwpgt.dataset.inventory import install, read_inventory
from hwpgt.dataset.parts import owners_of, stored_digests
from hwpgt.dataset.repair import changing
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import MANIFEST, Dataset
from hwpgt.execution.pool import InProcess
from hwpgt.pdf.document import open_whole_pdf
from hwpgt.pdf.page import read_page
from hwpgt.scans.ink import DPI
from hwpgt.stages.align import align
from hwpgt.stages.align.ledger import Ledger
from hwpgt.stages.align.page_index import PageIndex, update_index
from hwpgt.stages.align.sources import PX_PER_PT, Source, SourcePage, SourceTable, sources_of
from hwpgt.table import Box, Word

MAIN_CHANGES = ("digit", "sign", "point", "swap", "issue")
"""--changes counts these. A table that has no room for one gets one of the other kinds."""
NEAR_PX = 3
_RICHEST_PAGES = 30
_TILE_PX, _TILES_ACROSS, _OVERLAYS = (480, 320), 4, 64


class Trial(NamedTuple):
    kind: str
    page: SourcePage
    project: Projection
    changes: dict[int, Change]
    """These go by the table's place on its page."""


def cpu_s() -> float:
    """Workers count too, once they have ended."""
    return sum(os.times()[:4])


# Making the scans


def copy_parts(source: Path, copy: Path, n_pages: int) -> None:
    inventory, parts, total = read_inventory(source), set(), 0
    assert inventory
    whole = Dataset.open(source)
    for each in sorted(sources_of(whole), key=lambda each: each.part):
        if total >= n_pages and each.part not in parts:
            break
        parts.add(each.part)
        with open_whole_pdf(each.read_pdf() or b"") as pdf:
            total += len(pdf)
    kept = {name: each for name, each in inventory.files.items() if Path(name).stem in parts}
    names = [MANIFEST, *kept]
    for sha256 in (
        sha256 for part in parts for sha256 in owners_of(stored_digests(whole, part)[0])
    ):
        names += [f"pdf/{path.name}" for path in source.glob(f"pdf/{sha256[:20]}*")]
    for name in names:
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, copy / name)
    install(copy, (), (), kept=kept)


def pages_with_tables(sources: Sequence[Source]) -> dict[tuple[Source, int], int]:
    """Map each page that has a table to its number of tables with figures."""
    pages: Counter[tuple[Source, int]] = Counter()
    for source in (each for each in sources if each.variant == ORIGINAL):
        for row in source.rows("tables", ("page", "words", "has_nested"), None):
            numbers = sum(any(map(str.isdigit, word["text"])) for word in row["words"])
            pages[source, row["page"]] += numbers > 1 and not row["has_nested"]
    return pages


def in_turns(pages: Sequence[tuple[Source, int]], rng: Generator) -> list[tuple[Source, int]]:
    turns: dict[Source, Iterator[int]] = defaultdict(count)
    shuffled = [pages[index] for index in rng.permutation(len(pages))]
    return sorted(shuffled, key=lambda page: next(turns[page[0]]))


def plant(page: SourcePage, pixels: Array, done: Counter[str], rng: Generator) -> dict[int, Change]:
    with open_whole_pdf(page.source.read_pdf() or b"") as pdf:
        forger = Forger(pixels, read_page(pdf[page.number]).glyphs, rng)
    changes = {}
    for index, table in enumerate(page.tables):

        def in_points(item: Row, table: SourceTable = table) -> Box:
            return table.on_page(item["box"]).scaled(1 / PX_PER_PT)

        words = [Word(word["text"], in_points(word), word["cell"]) for word in table.row["words"]]
        blanks = [in_points(c) for c in table.row["cells"] if not (c["text"] or c["flags"])]
        kinds = sorted(forger.kinds, key=lambda kind: (kind not in MAIN_CHANGES, done[kind]))
        attempts = (forger.kinds[kind](Target(words, blanks)) for kind in kinds)
        if not table.row["has_nested"] and (change := next(filter(None, attempts), None)):
            changes[index] = change
            done[change.kind] += 1
    return changes


def make_trial(
    kind: str, place: tuple[Source, int], stem: Path, rng: Generator, done: Counter[str] | None
) -> tuple[str, Trial]:
    page = SourcePage.read(*place)
    pixels = draw(page.source.read_pdf() or b"", page.number, rng)
    changes = {} if done is None else plant(page, pixels, done, rng)
    taken = capture(kind, pixels, rng)
    (path := stem.with_suffix(taken.suffix)).write_bytes(taken.data)
    return str(path), Trial(kind, page, taken.project, changes)


# Judging the rows


class Results:
    """What became of each table of each trial."""

    def __init__(self, dataset: Dataset) -> None:
        def scanned(folder: str, key: str, *columns: str) -> dict[str, Row]:
            rows = dataset.rows(folder, ("origin", key, *columns))
            return {row[key]: row for row in rows if row["origin"] == SCANNED}

        self._scans = {scan.path: scan for scan in Ledger(dataset).read()}
        self._tables = scanned("tables", "table_id", "cells", "words", "box_pt")
        self._rejects = scanned("rejects", "table_id", "reason", "detail", "box_pt")
        pages = scanned("pages", "page_id", "tables").values()
        self._crops = {t["table_id"]: t["crop_box"] for page in pages for t in page["tables"]}

    def labels(self, path: str) -> list[Row]:
        return [self._tables[table_id] for table_id in self._scans[path].table_ids]

    def label(self, path: str, table: SourceTable) -> Row | None:
        """Return the scan's row that says, of this place, just what the table's own row says."""
        texts = [cell["text"] for cell in table.row["cells"]]
        same = (row for row in self.labels(path) if [c["text"] for c in row["cells"]] == texts)
        return next((row for row in same if _is_at(row, table)), None)

    def refusal(self, path: str, table: SourceTable) -> tuple[str, str]:
        scan = self._scans[path]
        there = (
            row for row in map(self._rejects.get, scan.rejected_ids) if row and _is_at(row, table)
        )
        row = next(
            there, {"reason": "no page found", "detail": f"{Path(path).name}: {scan.reason}"}
        )
        return row["reason"], row["detail"]

    def errors_px(self, row: Row, table: SourceTable, project: Projection) -> list[float]:
        """Return for each word how far the worst side of its box is from the true one."""
        if not (row["words"] and row["table_id"] in self._crops):
            return []
        boxes = np.array([table.on_page(word["box"]) for word in table.row["words"]])
        corners = project(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]] / DPI)
        found = (
            np.array([word["box"] for word in row["words"]]) + self._crops[row["table_id"]][:2] * 2
        )
        return list(np.abs(found - np.c_[corners.min(axis=1), corners.max(axis=1)]).max(axis=1))


def _is_at(row: Row, table: SourceTable) -> bool:
    return Box(*row["box_pt"]).iou(Box(*table.row["box_pt"])) > 0.8


def show_yield(kind: str, trials: dict[str, Trial], results: Results, is_verbose: bool) -> None:
    outcomes, errors, n_rows = Counter[str](), [], 0
    for path, trial in trials.items():
        n_rows += len(results.labels(path))
        for table in trial.page.tables:
            if row := results.label(path, table):
                outcomes["labelled"] += 1
                errors += results.errors_px(row, table, trial.project)
            else:
                reason, detail = results.refusal(path, table)
                outcomes[reason] += 1
                if is_verbose:
                    print(f"  {detail}")
    total, labelled = outcomes.total(), outcomes.pop("labelled", 0)
    print(
        f"{kind}: {labelled} of {total} tables on {len(trials)} pages labelled "
        f"({labelled / total:.1%}); other labels {n_rows - labelled}; rejected {dict(outcomes)}"
    )
    if errors:
        print(
            f"  {np.mean(np.array(errors) <= NEAR_PX):.2%} of {len(errors):,} word boxes within "
            f"{NEAR_PX} px; median {np.median(errors):.2f} px, worst {max(errors):.2f} px"
        )


def show_changes(trials: dict[str, Trial], results: Results) -> None:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for path, trial in trials.items():
        for index, change in trial.changes.items():
            if results.label(path, table := trial.page.tables[index]):
                outcomes[change.kind]["OLD LABEL"] += 1
                print(f"  {Path(path).name} kept its label: {change.kind}, {change.note}")
            else:
                outcomes[change.kind][results.refusal(path, table)[0]] += 1
    every = sum(outcomes.values(), Counter[str]())
    print(
        f"changes: {every['OLD LABEL']} of {every.total()} on {len(trials)} pages got the old label"
    )
    for kind, each in sorted(outcomes.items()):
        print(f"  {kind}: {each.total()}, as {dict(each.most_common())}")


def write_overlays(dataset: Dataset, folder: Path) -> None:
    """Draw cells in blue and words in red, on the corner of each table that has its last word."""
    rows = dataset.rows("tables", ("origin", "page_id", "cells", "words", "image"))
    tiles: dict[str, Image.Image] = {}
    width, height = _TILE_PX
    for row in (
        r for r in rows if r["origin"] == SCANNED and r["words"] and len(tiles) < _OVERLAYS
    ):
        image = Image.open(io.BytesIO(row["image"]["bytes"])).convert("RGB")
        pen = ImageDraw.Draw(image)
        for items, colour in ((row["cells"], "blue"), (row["words"], "red")):
            for item in items:
                pen.rectangle(item["box"], outline=colour, width=2)
        x, y = np.maximum(np.add(row["words"][-1]["box"][2:], 40), (2 * width, 2 * height))
        tiles[row["page_id"]] = image.crop((x - 2 * width, y - 2 * height, x, y)).reduce(2)
    folder.mkdir(parents=True, exist_ok=True)
    for number, tile in enumerate(tiles.values()):
        page, place = divmod(number, _TILES_ACROSS**2)
        if not place:
            sheet = Image.new("RGB", (_TILES_ACROSS * (width + 6), _TILES_ACROSS * (height + 6)))
        sheet.paste(
            tile, (place % _TILES_ACROSS * (width + 6), place // _TILES_ACROSS * (height + 6))
        )
        sheet.save(folder / f"overlays-{page + 1}.png")


@click.command(help=__doc__)
@click.argument("root", metavar="DATASET", type=click.Path(exists=True, path_type=Path))
@click.option("--pages", "n_pages", default=1000, help="The least number of pages to search.")
@click.option("--scans", default=50)
@click.option("--photos", default=50)
@click.option("--bilevel", default=6, help="Black-and-white scans at 200 or 300 dpi.")
@click.option("--changes", "n_changes", default=500)
@click.option("--seed", default=0)
@click.option("--overlays", type=click.Path(path_type=Path), help="Write sheets of overlays here.")
@click.option("--work", type=click.Path(path_type=Path), help="Keep the copy and the scans here.")
@click.option("--rejections", "is_verbose", is_flag=True, help="List the rejected tables.")
def main(
    root: Path,
    n_pages: int,
    scans: int,
    photos: int,
    bilevel: int,
    n_changes: int,
    seed: int,
    overlays: Path | None,
    work: Path | None,
    is_verbose: bool,
) -> None:
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as scratch:
        work = (work or Path(scratch)).absolute()
        if not (work / "dataset").exists():
            copy_parts(root, work / "dataset", n_pages)
        with changing(work / "dataset") as (dataset, _):
            sources, start = sources_of(dataset), cpu_s()
            listing = update_index(dataset.root / "scans" / "index", sources, InProcess())
            seconds = cpu_s() - start
        print(f"index: {len(PageIndex(listing).digests):,} different pages, {seconds:.0f} CPU s")

        pages = pages_with_tables(sources)
        kinds = ["scan"] * scans + ["photo"] * photos + ["bilevel"] * bilevel
        places = zip(kinds, cycle(in_turns([*pages], rng)), count())
        trials = dict(make_trial(k, p, work / f"{seed}-{k}-{n}", rng, None) for k, p, n in places)
        start = cpu_s()
        align(trials, dataset.root, workers=1)
        seconds = (cpu_s() - start) / max(len(trials), 1)
        print(f"time: {seconds:.2f} CPU s a page, from the files to the committed rows")
        results = Results(dataset)
        for kind in dict.fromkeys(kinds):
            own = {path: trial for path, trial in trials.items() if trial.kind == kind}
            show_yield(kind, own, results, is_verbose)
        if overlays:
            write_overlays(dataset, overlays)

        richest = sorted(pages, key=pages.__getitem__, reverse=True)[:_RICHEST_PAGES]
        trials, done = {}, Counter[str]()
        for number, place in zip(range(n_changes), cycle(richest)):
            if sum(done[kind] for kind in MAIN_CHANGES) < n_changes:
                kind, stem = str(rng.choice(["scan", "photo"])), work / f"{seed}-changed-{number}"
                trials.update([make_trial(kind, place, stem, rng, done)])
        if trials:
            align(trials, dataset.root, workers=1)
            show_changes(trials, Results(dataset))
    print(f"all: {cpu_s():.0f} CPU s")


if __name__ == "__main__":
    main()

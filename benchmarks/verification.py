"""What verification costs, whether it catches planted faults, and what survives degradation.

python -m benchmarks.verification CORPUS [--only 'train/*']

It takes a few verified tables from each of Hancom's prints, and falsifies their claims.
"""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import TypeVar, get_args

import click
import pymupdf

from benchmarks.printed_routes import prints_in
from hwpgt.hwp.document import Paragraph, TextRun
from hwpgt.hwp.read import read_document
from hwpgt.hwp.text import printed_runs
from hwpgt.pdf.document import rasterise
from hwpgt.pdf.page import read_page
from hwpgt.render.degradation import DegradationKind, degrade
from hwpgt.table import PT_PER_INCH
from hwpgt.truth.claims import Claim, PlacedCell
from hwpgt.truth.ink import words_without_ink
from hwpgt.truth.printed.locate import locate_tables
from hwpgt.truth.verify import Fragment, VerificationError, verify

DPI = 200

Result = TypeVar("Result")

TABLES_PER_PRINT = 3
SHIFT_PT = 6


def with_runs(placed: PlacedCell, runs: list[TextRun]) -> PlacedCell:
    return replace(placed, cell=replace(placed.cell, paragraphs=(Paragraph(tuple(runs)),)))


def edited(edit: Callable[[str], str]) -> Callable[[list[PlacedCell], int, int], None]:
    def plant(cells: list[PlacedCell], one: int, _other: int) -> None:
        runs = printed_runs(cells[one].cell.paragraphs)
        last = max(index for index, run in enumerate(runs) if run.text.strip())
        runs[last] = replace(runs[last], text=edit(runs[last].text.rstrip()))
        cells[one] = with_runs(cells[one], runs)

    return plant


def swap(cells: list[PlacedCell], one: int, other: int) -> None:
    runs = [printed_runs(cells[index].cell.paragraphs) for index in (one, other)]
    cells[one], cells[other] = with_runs(cells[one], runs[1]), with_runs(cells[other], runs[0])


def shift(cells: list[PlacedCell], _one: int, _other: int) -> None:
    cells[:] = [replace(placed, box_pt=placed.box_pt.moved(0, SHIFT_PT)) for placed in cells]


FAULTS = {
    "two cells swapped": swap,
    "a letter changed": edited(lambda text: text[:-1] + ("7" if text[-1] != "7" else "1")),
    "a letter dropped": edited(lambda text: text[:-1]),
    "a letter added": edited(lambda text: text + "0"),
    f"the table moved {SHIFT_PT} pt": shift,
}


def victims(claim: Claim, fragment: Fragment, rng: random.Random) -> list[int]:
    """Two cells with different texts, both shown in full."""
    shown = {cell.text for cell in fragment.table.cells if cell.text and not cell.flags}
    by_letters = {}
    for index, placed in enumerate(claim.cells):
        text = "".join(run.text for run in printed_runs(placed.cell.paragraphs)).strip()
        if text in shown and not placed.letters:
            by_letters["".join(text.split())] = index
    return rng.sample(list(by_letters.values()), 2) if len(by_letters) > 1 else []


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="*", help="A pattern for the documents' paths.")
def main(corpus: Path, only: str) -> None:
    rng = random.Random(0)
    spent_ms: dict[str, list[float]] = defaultdict(list)
    counts: Counter[str] = Counter()

    def timed(name: str, function: Callable[..., Result], *arguments: object) -> Result:
        start = time.process_time()
        result = function(*arguments)
        spent_ms[name].append(1000 * (time.process_time() - start))
        return result

    tables = 0
    for source, path in prints_in(corpus, only):
        with pymupdf.open(path) as pdf:
            claims = locate_tables(read_document((corpus / source).read_bytes()), pdf).claims
            claims = [c for c in claims if min(c.table.n_rows, c.table.n_cols) >= 2]
            for claim in rng.sample(claims, min(TABLES_PER_PRINT, len(claims))):
                page = timed("reading a page", read_page, pdf[claim.page])
                pixels = timed("rasterising a page", rasterise, pdf[claim.page], DPI)
                try:
                    fragment = timed("verifying a table", verify, claim, page, pixels, DPI)
                except VerificationError:
                    continue
                if not (chosen := victims(claim, fragment, rng)):
                    continue
                tables += 1
                for name, plant in FAULTS.items():
                    cells = list(claim.cells)
                    plant(cells, *chosen)
                    try:
                        verify(replace(claim, cells=tuple(cells)), page, pixels, DPI)
                        print(f"  missed: {name} in {source}, page {claim.page}")
                    except VerificationError:
                        counts[f"caught: {name}"] += 1
                for kind in get_args(DegradationKind):
                    degraded = timed(
                        f"degrading a page: {kind}", degrade, pixels, kind, tables, DPI
                    )
                    words = [
                        replace(word, box=degraded.carry(word.box.scaled(DPI / PT_PER_INCH)))
                        for word in fragment.words
                    ]
                    lost = timed(
                        "checking degraded words",
                        words_without_ink,
                        degraded.pixels,
                        words,
                        degraded.clean,
                    )
                    counts[f"outlasts: {kind}"] += not lost
    for name, count in sorted(counts.items()):
        print(f"{name}: {count} of {tables}")
    for name, times in spent_ms.items():
        print(f"{name}: median {median(times):.1f} ms, mean {sum(times) / len(times):.1f} ms")


if __name__ == "__main__":
    main()

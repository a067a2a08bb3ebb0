"""Whether the canonical grid depends on the picture alone, and sheets on which to check it by eye.

python -m benchmarks.canonical agreement DOCUMENT... [--pages 5]
python -m benchmarks.canonical sheets DOCUMENT... -o SHEETS [--pages 5] [--tables 100] [--seed 0]

`agreement` rewrites real tables in ways that leave their pixels alone (`benchmarks.rewrites`).
`sheets` draws the labels of random tables to which the parser gives another grid. Cells
with text are red, blank ones blue, and titles, units and notes green.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import pymupdf
from PIL import Image, ImageDraw

from benchmarks.rewrites import REWRITES, TITLE, retyped, shape
from benchmarks.roles import write_sheets
from hwpgt.dataset.schema import CROP_MARGIN_PT
from hwpgt.errors import DocumentError
from hwpgt.hwp.read import read_document
from hwpgt.parsers.base import ParserOptions
from hwpgt.parsers.load import load_parser
from hwpgt.pdf.colors import Rgb
from hwpgt.pdf.document import Pixels, rasterise
from hwpgt.pdf.page import read_page
from hwpgt.render.html import to_html
from hwpgt.render.pages import lay_out
from hwpgt.render.weasy import html_to_pdf
from hwpgt.table import PT_PER_INCH, UNSCORED_KINDS, Cell, Table
from hwpgt.truth.canonical import SourceCell, canonical_grid
from hwpgt.truth.claims import Claim, VerificationError
from hwpgt.truth.grid import visible_grid
from hwpgt.truth.letters import fill_rgb
from hwpgt.truth.verify import Fragment, source_cells, verify

DPI = 200
SCALE = DPI / PT_PER_INCH
FIRST_PAGES = 30


class Sample(NamedTuple):
    name: str
    fragment: Fragment
    cells: list[SourceCell]
    background: Rgb
    pixels: Pixels


def samples(path: Path, n_pages: int, seed: int = 0) -> Iterator[Sample]:
    """Yield the verified tables of 2 × 2 or more on a few of the document's pages."""
    try:
        pages = list(islice(lay_out(read_document(path.read_bytes()), None), FIRST_PAGES))
    except DocumentError:
        return
    pages = [p for p in pages if any(min(t.n_rows, t.n_cols) > 1 for t, _, _ in p.canvas.tables)]
    for laid_out in Random(seed).sample(pages, min(n_pages, len(pages))):
        with pymupdf.open(stream=html_to_pdf(to_html([laid_out]))) as pdf:
            page, pixels = read_page(pdf[0]), rasterise(pdf[0], DPI)
            for table, number, placed in laid_out.canvas.tables:
                claim = Claim(table, number, 0, placed)
                if min(table.n_rows, table.n_cols) < 2:
                    continue
                try:
                    fragment = verify(claim, page, pixels, DPI)
                except VerificationError as error:
                    if error.reason == "inconsistent":
                        print(f"  {path.name}: {error}")
                    continue
                cells = source_cells(claim, page, pixels, DPI)
                name = f"{path.name} {table.n_rows}x{table.n_cols}"
                yield Sample(name, fragment, cells, fill_rgb(table.border_fill.fill), pixels)


def label_of(cells: Sequence[SourceCell], background: Rgb) -> Table:
    """Return the canonical grid, or no table if the cells are refused."""
    cells = sorted(cells, key=lambda cell: (round(cell.shown.box_pt.y0, 2), cell.shown.box_pt.x0))
    try:
        visible = visible_grid([cell.shown for cell in cells], background)
        return canonical_grid(cells, visible, background).grid.table
    except VerificationError:
        return Table(0, 0, ())


def addresses(cells: Sequence[Cell]) -> list[tuple[int, int, int, int]]:
    top = min((cell.row for cell in cells), default=0)
    return [(cell.row - top, cell.col, cell.row_span, cell.col_span) for cell in cells]


def differs(label: Table, found: Sequence[Table]) -> bool:
    """A parser may keep the titles and notes or leave them out."""
    body = [cell for cell in label.cells if not cell.role]
    return not found or addresses(found[0].cells) not in (addresses(label.cells), addresses(body))


def crop(sample: Sample, with_label: bool) -> Image.Image:
    image = Image.fromarray(sample.pixels)
    for cell in sample.fragment.table.cells if with_label else ():
        if cell.box and (box := cell.box.grown(-1.5).scaled(SCALE)).area:
            color = "green" if cell.role else "red" if cell.text or cell.flags else "dodgerblue"
            ImageDraw.Draw(image).rectangle(box, outline=color, width=2)
    return image.crop(sample.fragment.box_pt.grown(CROP_MARGIN_PT).scaled(SCALE))


def on_documents(command: Callable[..., None]) -> Callable[..., None]:
    paths = click.argument("documents", nargs=-1, type=click.Path(exists=True, path_type=Path))
    return paths(click.option("--pages", default=5, help="Pages of each document.")(command))


@click.group()
def main() -> None:
    pass


@main.command()
@on_documents
def agreement(documents: Sequence[Path], pages: int) -> None:
    tried, agreed = Counter[str](), Counter[str]()
    for sample in (each for path in documents for each in samples(path, pages)):
        cells = retyped(sample.cells)
        expected = shape(label_of(cells, sample.background))
        outcomes = {}
        for name, rewrite in REWRITES.items():
            rewritten = rewrite(cells, Random(sample.name))
            # A rewrite that finds nothing to change is not counted.
            if len(rewritten) != len(cells):
                found = shape(label_of(rewritten, sample.background), TITLE)
                outcomes[name] = bool(found) and found == expected
        if failed := [name for name, same in outcomes.items() if not same]:
            print(f"  {sample.name}: {'; '.join(failed)}")
        if outcomes:
            outcomes["tables, under all of their rewrites"] = not failed
        tried.update(outcomes.keys())
        agreed.update(name for name, same in outcomes.items() if same)
    for name, count in sorted(tried.items(), key=lambda item: item[1]):
        print(f"{name}: {agreed[name]} of {count} agree ({agreed[name] / count:.1%})")


@main.command()
@on_documents
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@click.option("--tables", default=100)
@click.option("--per-document", default=3)
@click.option("--seed", default=0)
@click.option("--weights", help="Other weights than the shipped ones.")
def sheets(
    documents: Sequence[Path],
    pages: int,
    output: Path,
    tables: int,
    per_document: int,
    seed: int,
    weights: str | None,
) -> None:
    parser = load_parser("hwpgt", ParserOptions(weights=weights))

    def disputed(path: Path) -> Iterator[Sample]:
        for sample in samples(path, pages, seed):
            if sample.fragment.kind not in UNSCORED_KINDS:
                [parsed] = parser.parse_crops([crop(sample, with_label=False)])
                if differs(sample.fragment.table, parsed.tables):
                    yield sample

    shuffled = Random(seed).sample(sorted(documents), len(documents))
    chosen = (sample for path in shuffled for sample in islice(disputed(path), per_document))
    crops = []
    for number, sample in enumerate(islice(chosen, tables), 1):
        print(number, sample.name, flush=True)
        table = sample.fragment.table
        crops.append((f"{number} {table.n_rows}x{table.n_cols}", crop(sample, with_label=True)))
    write_sheets(crops, output)


if __name__ == "__main__":
    main()

"""Draws the roles of random tables on contact sheets, to check by eye, and counts the undecided.

python -m benchmarks.roles DOCUMENT... -o SHEETS [--tables 100] [--per-document 2] [--seed 0]

Titles are purple, units orange, notes grey, column headers blue, row headers green, keys yellow
and values pink. A red line leads from a header to a row or column that it names from afar.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from PIL import Image, ImageDraw, ImageFont

from hwpgt.entities import Reading
from hwpgt.errors import DocumentError
from hwpgt.extraction.rules import read_table
from hwpgt.hwp.read import read_document
from hwpgt.pdf.document import open_pdf, rasterise
from hwpgt.pdf.page import PageCache
from hwpgt.render.html import to_html
from hwpgt.render.pages import lay_out
from hwpgt.render.weasy import html_to_pdf
from hwpgt.table import PT_PER_INCH, UNSCORED_KINDS
from hwpgt.truth.claims import Claim, VerificationError
from hwpgt.truth.verify import verify

DPI = 144
SCALE = DPI / PT_PER_INCH
TINTS = {
    "title": (150, 0, 255, 90),
    "unit": (255, 120, 0, 130),
    "note": (0, 0, 0, 80),
    "column_header": (0, 110, 255, 85),
    "row_header": (0, 200, 60, 75),
    "key": (255, 225, 0, 120),
    "value": (255, 0, 90, 22),
}
COLUMN_PX, SHEET_HEIGHT_PX, SHEET_COLUMNS, CAPTION_PX = 660, 1700, 3, 24


def tables_of(path: Path, rng: random.Random) -> Iterator[tuple[Reading, Image.Image]]:
    """Yield the document's `data` and `form` tables in random order, each with its page."""
    pages = list(lay_out(read_document(path.read_bytes()), None))
    placed = [(page, *table) for page in pages for table in page.canvas.tables]
    rng.shuffle(placed)
    for page, table, number, cells in placed:
        if min(table.n_rows, table.n_cols) < 2:
            continue
        with TemporaryDirectory() as folder:
            (file := Path(folder, "page.pdf")).write_bytes(html_to_pdf(to_html([page])))
            with open_pdf(file) as pdf:
                content, pixels = PageCache().take(pdf[0]), rasterise(pdf[0], DPI)
                try:
                    shown = verify(Claim(table, number, 0, cells), content, pixels, DPI)
                except VerificationError:
                    continue
        if shown.kind not in UNSCORED_KINDS:
            reading = read_table(
                shown.table,
                shown.words,
                shown.looks,
                kind=shown.kind,
                ruling=shown.ruling,
                is_continued=number > 0,
            )
            yield reading, Image.fromarray(pixels)


def drawn(reading: Reading, page: Image.Image) -> Image.Image:
    """Return the table's crop in grey, with its roles and its distant headers drawn on."""
    image = page.convert("L").point(lambda v: v if v < 110 else 160 + v * 95 // 255).convert("RGB")
    draw = ImageDraw.Draw(image, "RGBA")
    cells = reading.table.cells
    boxes = [cell.box.scaled(SCALE) for cell in cells if cell.box]
    for cell, box in zip(cells, boxes, strict=True):
        draw.rectangle(box, TINTS.get(cell.role or ""), (0, 0, 0, 60))
    for value, name, kind in reading.links:
        to, start = boxes[value], boxes[name]
        if kind == "column_header" and not start.x0 <= to.centre[0] <= start.x1:
            draw.line([(start.centre[0], start.y1 - 6), (to.centre[0], start.y1)], "red", 2)
        elif kind != "column_header" and to.y0 >= start.y1 - 1:
            x = start.x0 + 4 + 7 * (cells[name].row % 3)
            draw.line([(x, start.centre[1]), (x, to.centre[1]), (x + 12, to.centre[1])], "red", 2)
    x0s, y0s, x1s, y1s = zip(*boxes, strict=True)
    return image.crop((min(x0s) - 4, min(y0s) - 4, max(x1s) + 4, max(y1s) + 4))


def write_sheets(crops: Sequence[tuple[str, Image.Image]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    columns: list[list[tuple[int, str, Image.Image]]] = [[]]
    top = 0
    for caption, crop in crops:
        crop.thumbnail((COLUMN_PX - 12, SHEET_HEIGHT_PX - CAPTION_PX), Image.Resampling.LANCZOS)
        if top + CAPTION_PX + crop.height > SHEET_HEIGHT_PX:
            columns.append([])
            top = 0
        columns[-1].append((top, caption, crop))
        top += CAPTION_PX + crop.height + 6
    font = ImageFont.load_default(18)
    for number, first in enumerate(range(0, len(columns), SHEET_COLUMNS)):
        sheet = Image.new("RGB", (SHEET_COLUMNS * COLUMN_PX, SHEET_HEIGHT_PX), "white")
        for index, column in enumerate(columns[first : first + SHEET_COLUMNS]):
            for top, caption, crop in column:
                ImageDraw.Draw(sheet).text((index * COLUMN_PX, top), caption, "red", font)
                sheet.paste(crop, (index * COLUMN_PX, top + CAPTION_PX))
        sheet.save(folder / f"{number:02}.png", compress_level=1)


@click.command()
@click.argument("documents", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@click.option("--tables", default=100)
@click.option("--per-document", default=2)
@click.option("--seed", default=0)
def main(
    documents: Sequence[Path], output: Path, tables: int, per_document: int, seed: int
) -> None:
    crops: list[tuple[str, Image.Image]] = []
    outcomes = Counter[str]()
    for path in random.Random(seed).sample(sorted(documents), len(documents)):
        if len(crops) == tables:
            break
        found = tables_of(path, random.Random(f"{seed} {path.name}"))
        try:
            for reading, page in islice(found, min(per_document, tables - len(crops))):
                has_roles = all(cell.role for cell in reading.table.cells)
                outcome = "with roles" if has_roles else f"undecided: {reading.undecided}"
                outcomes[outcome] += 1
                crops.append((f"{len(crops) + 1} {outcome}", drawn(reading, page)))
                print(len(crops), path.name)
        except DocumentError:
            continue
    write_sheets(crops, output)
    for outcome, count in outcomes.most_common():
        print(f"{outcome}: {count} of {len(crops)} tables")


if __name__ == "__main__":
    main()

"""Draws random tables with their kinds on contact sheets, to check by eye, and counts moves.

python -m benchmarks.kinds sheets DOCUMENT... -o SHEETS [--scored] [--tables 100] [--seed 0]
python -m benchmarks.kinds moves OLD_DATASET NEW_DATASET

`sheets` draws the tables that leave the scores although their size does not explain it: they have
two visible rows and columns, and are not mere frames. With `--scored` it draws those that stay.
"""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from PIL import Image

from benchmarks.roles import DPI, SCALE, write_sheets
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError
from hwpgt.hwp.document import NativeTable, all_tables
from hwpgt.hwp.read import read_document
from hwpgt.pdf.document import open_pdf, rasterise
from hwpgt.pdf.page import read_page
from hwpgt.render.html import to_html
from hwpgt.render.pages import lay_out
from hwpgt.render.weasy import html_to_pdf
from hwpgt.table import UNSCORED_KINDS
from hwpgt.truth.claims import Claim, VerificationError
from hwpgt.truth.figures import merely_frames
from hwpgt.truth.kind import Kind, native_kind, stored_grid
from hwpgt.truth.verify import verify

MAX_PAGES = 80
MARGIN_PT = 4


def may_leave(table: NativeTable) -> bool:
    """Return whether it is worth printing. Without inner rules, its cells may join into one."""
    grid = stored_grid(table)
    if min(grid.table.n_rows, grid.table.n_cols) < 2 or merely_frames(grid.table):
        return False
    is_crossed = grid.ruled_across[1:-1].any() and grid.ruled_down[1:-1].any()
    return not is_crossed or native_kind(table) in UNSCORED_KINDS


def tables_of(path: Path, scored: bool, rng: random.Random) -> Iterator[tuple[str, Image.Image]]:
    """Yield captions and crops in random order. A caption has the kind and the label's size."""
    document = read_document(path.read_bytes())
    large = (table for table in all_tables(document) if min(table.n_rows, table.n_cols) > 1)
    wanted = {table for table in large if scored or may_leave(table)}
    pages = list(islice(lay_out(document, None), MAX_PAGES if wanted else 0))
    placed = [(page, *each) for page in pages for each in page.canvas.tables if each[0] in wanted]
    rng.shuffle(placed)
    for page, table, number, cells in placed:
        # The single row that a page break leaves is `layout` by its size.
        if len({placed.box_pt.y0 for placed in cells}) < 2:
            continue
        with TemporaryDirectory() as folder:
            (file := Path(folder, "page.pdf")).write_bytes(html_to_pdf(to_html([page])))
            with open_pdf(file) as pdf:
                content, pixels = read_page(pdf[0]), rasterise(pdf[0], DPI)
                try:
                    shown = verify(Claim(table, number, 0, cells), content, pixels, DPI)
                except VerificationError:
                    continue
        if (shown.kind not in UNSCORED_KINDS) == scored:
            stored = "" if native_kind(table) == shown.kind else f" (stored: {native_kind(table)})"
            crop = Image.fromarray(pixels).crop(shown.box_pt.grown(MARGIN_PT).scaled(SCALE))
            yield f"{shown.kind} {shown.table.n_rows} x {shown.table.n_cols}{stored}", crop


@click.group()
def main() -> None:
    pass


@main.command()
@click.argument("documents", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("-o", "--output", required=True, type=click.Path(path_type=Path))
@click.option("--scored", is_flag=True)
@click.option("--tables", default=100)
@click.option("--per-document", default=3)
@click.option("--seed", default=0)
def sheets(
    documents: Sequence[Path], output: Path, scored: bool, tables: int, per_document: int, seed: int
) -> None:
    crops: list[tuple[str, Image.Image]] = []
    for path in random.Random(seed).sample(sorted(documents), len(documents)):
        if len(crops) == tables:
            break
        found = tables_of(path, scored, random.Random(f"{seed} {path.name}"))
        try:
            for caption, crop in islice(found, min(per_document, tables - len(crops))):
                crops.append((f"{len(crops) + 1} {caption}", crop))
                print(crops[-1][0], path.name, flush=True)
        except DocumentError:
            continue
    write_sheets(crops, output)


@main.command()
@click.argument("datasets", nargs=2, type=click.Path(exists=True, path_type=Path))
def moves(datasets: Sequence[Path]) -> None:
    old, new = map(kinds_in, datasets)
    counts = Counter((old[table_id], new[table_id]) for table_id in old.keys() & new.keys())
    for (before, after), count in sorted(counts.items()):
        print(f"{before} -> {after}: {count}")


def kinds_in(dataset: Path) -> dict[str, Kind]:
    rows = Dataset.open(dataset).rows("tables", ["table_id", "kind"])
    return {row["table_id"]: row["kind"] for row in rows}


if __name__ == "__main__":
    main()

"""How many tables are verified in Hancom's own prints, and how they agree with the reference.

python -m benchmarks.printed_yield CORPUS [--only 'train/*'] [--losses] [--sheet crops.png]
"""

import csv
import json
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from statistics import median
from typing import Any

import click
import pymupdf
from PIL import Image, ImageDraw

from hwpgt.hwp.document import NativeTable, all_tables
from hwpgt.hwp.read import read_document
from hwpgt.pdf.document import rasterise
from hwpgt.pdf.page import read_page
from hwpgt.table import Box
from hwpgt.truth.claims import Claim, Rejection
from hwpgt.truth.printed.locate import locate_tables
from hwpgt.truth.verify import Fragment, VerificationError, verify

DPI = 200
SAME_BOX_IOU = 0.9
SHEET_CROPS, SHEET_COLUMNS, SHEET_TILE_PX = 12, 3, 620


@dataclass
class Outcome:
    source: str
    pdf: Path
    tables: list[NativeTable]
    locate_s: float
    pages: int
    verified: list[tuple[Claim, Fragment]] = field(default_factory=list)
    losses: list[Rejection] = field(default_factory=list)


def prints_in(corpus: Path, only: str) -> Iterator[tuple[str, Path]]:
    """Real documents that have a PDF. Format twins share one print, and count once."""
    with (corpus / "manifest.tsv").open(encoding="utf-8") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    sources: dict[Path, str] = {}
    for row in rows:
        pdf = (corpus / row["path"]).with_suffix(".pdf")
        is_real = row["kind"] == "real" and row["format"] != "pdf"
        if is_real and pdf.exists() and fnmatch(row["path"], only):
            sources.setdefault(pdf, row["path"])
    return ((source, pdf) for pdf, source in sources.items())


def label(corpus: Path, source: str, path: Path) -> Outcome:
    document = read_document((corpus / source).read_bytes())
    with pymupdf.open(path) as pdf:
        start = time.process_time()
        claims, rejections, _ = locate_tables(document, pdf)
        tables, spent_s = all_tables(document), time.process_time() - start
        outcome = Outcome(source, path, tables, spent_s, pdf.page_count, losses=rejections)
        by_page = defaultdict(list)
        for claim in claims:
            by_page[claim.page].append(claim)
        for number, page_claims in by_page.items():
            page, pixels = read_page(pdf[number]), rasterise(pdf[number], DPI)
            for claim in page_claims:
                try:
                    outcome.verified.append((claim, verify(claim, page, pixels, DPI)))
                except VerificationError as error:
                    index = tables.index(claim.table)
                    rejections.append(Rejection(index, error.reason, error.detail, page=number))
    return outcome


def report_yield(name: str, outcomes: list[Outcome]) -> None:
    """A table counts only if every one of its fragments is verified."""
    total, reasons = 0, Counter[str]()
    for outcome in outcomes:
        grids = {i for i, t in enumerate(outcome.tables) if min(t.n_rows, t.n_cols) >= 2}
        total += len(grids)
        lost = {loss.table_index: loss.reason for loss in reversed(outcome.losses)}
        reasons.update(reason for index, reason in lost.items() if index in grids)
    kept = total - reasons.total()
    print(f"{name}: {kept} of {total} tables of 2×2 or more ({kept / max(total, 1):.1%})")
    print(f"  lost: {dict(reasons.most_common())}")


def report_reference(corpus: Path, outcomes: list[Outcome]) -> None:
    by_pdf = {outcome.pdf: outcome for outcome in outcomes}
    total, ious, edge_errors_pt = 0, [], []
    for line in (corpus / "printed_tables.jsonl").read_text(encoding="utf-8").splitlines():
        known = json.loads(line)
        if not (outcome := by_pdf.get(corpus / known["pdf"])):
            continue
        total += 1
        box = Box(*known["box_pt"])
        boxes = [
            claim.box_pt
            for claim, _ in outcome.verified
            if claim.page == known["page"] and _has_cells(claim, known["cells"])
        ]
        if boxes:
            nearest = max(boxes, key=box.iou)
            ious.append(nearest.iou(box))
            edge_errors_pt.append(max(abs(a - b) for a, b in zip(nearest, box, strict=True)))
        else:
            print(f"  not verified: {known['source']}, page {known['page']}, {known['box_pt']}")
    if ious:
        print(f"reference: {len(ious)} of {total} on the right page ({len(ious) / total:.1%})")
        close = sum(iou >= SAME_BOX_IOU for iou in ious)
        print(f"  IoU ≥ {SAME_BOX_IOU}: {close}; median worst edge {median(edge_errors_pt):.2f} pt")


def _has_cells(claim: Claim, known_cells: list[list[Any]]) -> bool:
    """The same grid, with each reference text's middle in its cell."""
    boxes = {
        (p.cell.row, p.cell.col, p.cell.row_span, p.cell.col_span): p.box_pt for p in claim.cells
    }
    return len(boxes) == len(known_cells) and all(
        (box := boxes.get(tuple(address))) and (not text_box or box.holds(*Box(*text_box).centre))
        for *address, _, text_box in known_cells
    )


def contact_sheets(outcomes: list[Outcome], count: int, seed: int, path: Path) -> None:
    crops = [(o.pdf, claim, fragment) for o in outcomes for claim, fragment in o.verified]
    drawn = random.Random(seed).sample(crops, min(count, len(crops)))
    for number, start in enumerate(range(0, len(drawn), SHEET_CROPS)):
        size = SHEET_COLUMNS * SHEET_TILE_PX, SHEET_CROPS // SHEET_COLUMNS * SHEET_TILE_PX
        sheet = Image.new("RGB", size, "grey")
        for place, crop in enumerate(drawn[start : start + SHEET_CROPS]):
            row, column = divmod(place, SHEET_COLUMNS)
            sheet.paste(_overlaid(*crop), (column * SHEET_TILE_PX, row * SHEET_TILE_PX))
        sheet.save(path.with_stem(f"{path.stem}-{number}"))


def _overlaid(path: Path, claim: Claim, fragment: Fragment) -> Image.Image:
    crop = fragment.box_pt.grown(4)
    scale = (SHEET_TILE_PX - 8) / max(crop.width, crop.height)
    with pymupdf.open(path) as pdf:
        pixmap = pdf[claim.page].get_pixmap(matrix=pymupdf.Matrix(scale, scale), clip=crop)
    image: Image.Image = pixmap.pil_image()
    draw = ImageDraw.Draw(image)
    for cell in fragment.table.cells:
        if cell.box and min(cell.box.width, cell.box.height) * scale > 4:
            box = cell.box.scaled(scale).moved(-pixmap.x, -pixmap.y)
            draw.rectangle(box.grown(-2), outline="blue")
    for word in fragment.words:
        draw.rectangle(word.box.scaled(scale).moved(-pixmap.x, -pixmap.y), outline="red")
    return image


@click.command()
@click.argument("corpus", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="*", help="A pattern for the documents' paths.")
@click.option("--losses", is_flag=True, help="List every rejection.")
@click.option("--sheet", type=Path, help="Save contact sheets of random crops with overlays.")
@click.option("--crops", default=50, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(corpus: Path, only: str, losses: bool, sheet: Path | None, crops: int, seed: int) -> None:
    outcomes = [label(corpus, source, pdf) for source, pdf in prints_in(corpus, only)]
    for outcome in outcomes if losses else ():
        for loss in outcome.losses:
            table = outcome.tables[loss.table_index]
            where = f"#{loss.table_index} {table.n_rows}×{table.n_cols} page {loss.page}"
            print(outcome.source, where, loss.reason, loss.detail)
    for folder in sorted({Path(outcome.source).parent for outcome in outcomes}):
        report_yield(str(folder), [o for o in outcomes if Path(o.source).parent == folder])
    report_yield("all", outcomes)
    report_reference(corpus, outcomes)
    spent_s, pages = sum(o.locate_s for o in outcomes), sum(o.pages for o in outcomes)
    print(f"locating: {spent_s:.1f} CPU s for {pages} pages")
    if sheet:
        contact_sheets(outcomes, crops, seed, sheet)


if __name__ == "__main__":
    main()

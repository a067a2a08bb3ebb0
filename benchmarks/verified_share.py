"""The share of a dataset's native tables that are verified, as rendered and by who made the PDF.

python -m benchmarks.verified_share DATASET [--only '*/train/*'] [--losses] [--sheet crops.png]
    [--reference CORPUS/printed_tables.jsonl]

A table counts only if every one of its fragments is a row. The documents and their PDFs must still
be where they were when the dataset was built.
"""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from statistics import median

import click
import pymupdf
from PIL import Image

from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.dataset.yields import NOT_SOUGHT
from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.report.overlay import draw_overlay
from hwpgt.table import PT_PER_INCH, Box

RENDERED = "rendered, all tables"
HANCOM = "Hancom's PDFs, 2 × 2 or more"
OTHERS = "other producers' PDFs, 2 × 2 or more"
SAME_BOX_IOU = 0.9
SHEET_COLUMNS, SHEET_ROWS, SHEET_TILE_PX = 3, 2, 660


@dataclass
class Share:
    """The outcome of each table, by document. An outcome is a reason, or None if verified."""

    outcomes: list[list[str | None]] = field(default_factory=list)

    def __str__(self) -> str:
        documents = [each for each in self.outcomes if each]
        counts = Counter(outcome for each in documents for outcome in each)
        total, verified = counts.total(), counts.pop(None, 0)
        if not total:
            return "no tables"
        mean = sum(each.count(None) / len(each) for each in documents) / len(documents)
        return (
            f"{verified} of {total} ({verified / total:.1%}); "
            f"mean over {len(documents)} documents {mean:.1%}; lost: {dict(counts.most_common())}"
        )


def originals(dataset: Dataset, folder: str, columns: Sequence[str]) -> Iterator[Row]:
    rows = dataset.rows(folder, ["sha256", "origin", "variant", "table_index", *columns])
    return (row for row in rows if row["variant"] == ORIGINAL)


def outcomes_of(dataset: Dataset) -> dict[tuple[str, str], dict[int, str | None]]:
    """Return each table's outcome, by document and origin."""
    outcomes: dict[tuple[str, str], dict[int, str | None]] = defaultdict(dict)
    for folder, columns in ("rejects", ["reason"]), ("tables", []):
        for row in originals(dataset, folder, columns):
            outcomes[row["sha256"], row["origin"]].setdefault(row["table_index"], row.get("reason"))
    return outcomes


def producer_of(document: Row) -> str:
    """Return the program that made the document's PDF, without its version."""
    with pymupdf.open(document["print_path"]) as pdf:
        producer = (pdf.metadata or {}).get("producer") or "unknown"
    return producer.rstrip("0123456789. ")


def shares_of(dataset: Dataset, documents: Sequence[Row]) -> Mapping[str, Share]:
    outcomes = outcomes_of(dataset)
    shares = defaultdict(Share, {name: Share() for name in (RENDERED, HANCOM, OTHERS)})
    for document in documents:
        if rendered := outcomes.get((document["sha256"], "rendered")):
            every = range(document["n_tables"])
            shares[RENDERED].outcomes.append([rendered.get(index, "no row") for index in every])
        # Of twins that share a PDF, only the one that owns it has its hash.
        if document["print_sha256"] and (printed := outcomes.get((document["sha256"], "printed"))):
            tables = all_tables(read_document(Path(document["path"]).read_bytes()))
            grids = [i for i, table in enumerate(tables) if min(table.n_rows, table.n_cols) >= 2]
            producer = producer_of(document)
            for name in [HANCOM] if is_hancom(producer) else [OTHERS, f"  {producer}"]:
                shares[name].outcomes.append([printed.get(index, "no row") for index in grids])
    return shares


def is_hancom(producer: str) -> bool:
    return producer.startswith("Hancom")


def compare_with_reference(dataset: Dataset, documents: Sequence[Row], reference: Path) -> None:
    """Print how many of the tables that were found independently in the PDFs have a label there."""
    owners = {Path(d["print_path"]).resolve(): d["sha256"] for d in documents if d["print_sha256"]}
    on_page: dict[tuple[str, int], list[Row]] = defaultdict(list)
    for row in originals(dataset, "tables", ["page", "dpi", "box_pt", "cells", "native_cells"]):
        if row["origin"] == "printed":
            on_page[row["sha256"], row["page"]].append(row)
    total, ious, edge_errors_pt = 0, [], []
    for known in map(json.loads, reference.read_text(encoding="utf-8").splitlines()):
        if not (sha256 := owners.get((reference.parent / known["pdf"]).resolve())):
            continue
        total += 1
        box, rows = Box(*known["box_pt"]), on_page[sha256, known["page"]]
        if boxes := [Box(*row["box_pt"]) for row in rows if has_cells(row, known)]:
            nearest = max(boxes, key=box.iou)
            ious.append(nearest.iou(box))
            edge_errors_pt.append(max(abs(a - b) for a, b in zip(nearest, box, strict=True)))
        else:
            print(f"  not verified: {known['source']}, page {known['page']}, {known['box_pt']}")
    print(f"reference: {len(ious)} of {total} in the right place")
    if ious:
        close = sum(iou >= SAME_BOX_IOU for iou in ious)
        print(f"  IoU ≥ {SAME_BOX_IOU}: {close}; median worst edge {median(edge_errors_pt):.2f} pt")


def has_cells(row: Row, known: Row) -> bool:
    """Return whether the author's grid is the known one, with each text's middle in its cell."""
    corner_px, scale = Box(*row["cells"][0]["box"]), PT_PER_INCH / row["dpi"]
    boxes_pt = {
        (cell["row"], cell["col"], cell["row_span"], cell["col_span"]): Box(*cell["box"])
        .moved(-corner_px.x0, -corner_px.y0)
        .scaled(scale)
        .moved(*row["box_pt"][:2])
        for cell in row["native_cells"]
    }
    return len(boxes_pt) == len(known["cells"]) and all(
        (box := boxes_pt.get(tuple(address))) and (not text_pt or box.holds(*Box(*text_pt).centre))
        for *address, _, text_pt in known["cells"]
    )


def contact_sheets(
    dataset: Dataset, documents: Sequence[Row], count: int, seed: int, path: Path
) -> None:
    """Draw random labels from the PDFs, taking from each document in turn."""
    wanted = {document["sha256"] for document in documents}
    ids: dict[str, list[str]] = defaultdict(list)
    for row in originals(dataset, "tables", ["table_id", "n_rows", "n_cols"]):
        is_grid = min(row["n_rows"], row["n_cols"]) >= 2
        if row["origin"] == "printed" and row["sha256"] in wanted and is_grid:
            ids[row["sha256"]].append(row["table_id"])
    rng = random.Random(seed)
    turns = [
        turn for _, own in sorted(ids.items()) for turn in enumerate(rng.sample(own, len(own)))
    ]
    drawn = {table_id for _, table_id in sorted(turns)[:count]}
    crops = [draw_overlay(row) for row in dataset.rows("tables") if row["table_id"] in drawn]
    tiles = SHEET_COLUMNS * SHEET_ROWS
    for number, start in enumerate(range(0, len(crops), tiles)):
        sheet = Image.new(
            "RGB", (SHEET_COLUMNS * SHEET_TILE_PX, SHEET_ROWS * SHEET_TILE_PX), "grey"
        )
        for place, crop in enumerate(crops[start : start + tiles]):
            crop.thumbnail((SHEET_TILE_PX - 8, SHEET_TILE_PX - 8))
            down, across = divmod(place, SHEET_COLUMNS)
            sheet.paste(crop, (across * SHEET_TILE_PX, down * SHEET_TILE_PX))
        sheet.save(path.with_stem(f"{path.stem}-{number}"))


@click.command()
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="*", help="A pattern for the documents' paths.")
@click.option("--losses", is_flag=True, help="List every rejection.")
@click.option("--sheet", type=Path, help="Save contact sheets of labels from the PDFs.")
@click.option("--reference", type=Path, help="Compare with this list of tables in the PDFs.")
@click.option("--crops", default=24, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(
    root: Path,
    only: str,
    losses: bool,
    sheet: Path | None,
    reference: Path | None,
    crops: int,
    seed: int,
) -> None:
    dataset = Dataset.open(root)
    chosen = [row for row in dataset.rows("documents") if fnmatch(row["path"], only)]
    documents = list({row["sha256"]: row for row in chosen if not row["duplicate_of"]}.values())
    paths = {row["sha256"]: row["path"] for row in documents}
    for row in originals(dataset, "rejects", ["page", "reason", "detail"]) if losses else ():
        if row["sha256"] in paths and row["reason"] not in NOT_SOUGHT:
            where = f"{row['origin']} #{row['table_index']} page {row['page']}"
            print(paths[row["sha256"]], where, row["reason"], row["detail"])
    print("documents:", dict(Counter(row["status"] for row in chosen)))
    for name, share in shares_of(dataset, documents).items():
        print(f"{name}: {share}")
    if reference:
        compare_with_reference(dataset, documents, reference)
    if sheet:
        contact_sheets(dataset, documents, crops, seed, sheet)


if __name__ == "__main__":
    main()

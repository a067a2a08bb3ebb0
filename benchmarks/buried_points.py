"""The default parser on the printed tables that have no label because a decimal point is buried.

python -m benchmarks.buried_points DATASET

A user meets these tables too, so their counts belong with those of `benchmarks.parsers`. The typed
text is taken for their truth. The dataset's documents and PDFs must still be where they were.
"""

from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import click
import pymupdf
from PIL import Image

from hwpgt.dataset.schema import CROP_MARGIN_PT
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.metrics.scores import total
from hwpgt.metrics.suite import main_table, score_table
from hwpgt.parsers.load import DEFAULT_PARSER, load_parser
from hwpgt.pdf.document import rasterise
from hwpgt.pdf.page import read_page
from hwpgt.table import PT_PER_INCH, Table
from hwpgt.truth.printed.locate import locate_tables
from hwpgt.truth.verify import VerificationError, verify

DPI = 200


def buried_tables(dataset: Dataset) -> Iterator[tuple[Table, Image.Image]]:
    rejected = {
        (row["source"], row["table_index"], row["fragment"])
        for row in dataset.rows("rejects")
        if (row["origin"], row["variant"], row["reason"]) == ("printed", ORIGINAL, "overprinted")
    }
    prints = {row["path"]: row["print_path"] for row in dataset.rows("documents")}
    for source in sorted({source for source, *_ in rejected}):
        document = read_document(Path(source).read_bytes())
        tables = all_tables(document)
        with pymupdf.open(prints[source]) as pdf:
            for claim in locate_tables(document, pdf).claims:
                if (source, tables.index(claim.table), claim.fragment) not in rejected:
                    continue
                pixels = rasterise(pdf[claim.page], DPI)
                try:
                    with patch("hwpgt.truth.cell_checks.MAX_BURIED_SHARE", 1):
                        fragment = verify(claim, read_page(pdf[claim.page]), pixels, DPI)
                except VerificationError:
                    continue
                crop_px = fragment.box_pt.grown(CROP_MARGIN_PT).scaled(DPI / PT_PER_INCH)
                yield fragment.table, Image.fromarray(pixels).crop(crop_px).convert("RGB")


@click.command(help=__doc__)
@click.argument("dataset", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(dataset: Path) -> None:
    parser = load_parser(DEFAULT_PARSER)
    sums = total(
        score_table(truth, *main_table(parser.parse_crops([image])[0].tables))
        for truth, image in buried_tables(Dataset.open(dataset))
    )
    print(f"tables: {sums.tables}")
    print(f"numeric cells: {sums.numeric_cells}, of which right: {sums.numeric_cell_match}")
    print(f"cells with △: {sums.triangle_cells}, of which right: {sums.triangle_cell_match}")


if __name__ == "__main__":
    main()

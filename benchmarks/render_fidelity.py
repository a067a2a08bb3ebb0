"""How many tables verify as rendered, and how near their geometry is to Hancom's print.

    python -m benchmarks.render_fidelity DATASET... [--misses]

The datasets come from `hwpgt build` with both origins.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.dataset.yields import count_yields

EDGE_TOLERANCE_PT = 1.0
HEIGHT_TOLERANCE = 0.03
COLUMNS = (
    "sha256",
    "source",
    "table_index",
    "origin",
    "variant",
    "n_fragments",
    "dpi",
    "box_pt",
    "cells",
)


def column_edges_pt(row: Row) -> list[float]:
    """Returns the column edges, measured from the table's left."""
    edges = {}
    for cell in row["cells"]:
        edges[cell["col"]] = cell["box"][0]
        edges[cell["col"] + cell["col_span"]] = cell["box"][2]
    return [(edges[col] - edges[0]) * 72 / row["dpi"] for col in sorted(edges)]


def height_pt(row: Row) -> float:
    return float(row["box_pt"][3] - row["box_pt"][1])


def pairs(dataset: Dataset) -> Iterator[tuple[Row, Row]]:
    """Pairs the tables that are on one page both as rendered and as printed."""
    origins: dict[tuple[str, int], dict[str, Row]] = defaultdict(dict)
    for row in dataset.rows("tables", COLUMNS):
        if row["variant"] == ORIGINAL and row["n_fragments"] == 1:
            origins[row["sha256"], row["table_index"]][row["origin"]] = row
    return ((both["rendered"], both["printed"]) for both in origins.values() if len(both) == 2)


def agreement(rendered: Row, printed: Row, scale: float) -> tuple[bool, bool]:
    ours, theirs = column_edges_pt(rendered), column_edges_pt(printed)
    edges = len(ours) == len(theirs) and all(
        abs(a - b / scale) <= EDGE_TOLERANCE_PT for a, b in zip(ours, theirs, strict=True)
    )
    return edges, abs(height_pt(rendered) * scale / height_pt(printed) - 1) <= HEIGHT_TOLERANCE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="+", type=Dataset.open)
    parser.add_argument("--misses", action="store_true", help="list the tables that differ")
    arguments = parser.parse_args()

    outcomes: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for dataset in arguments.datasets:
        for each in count_yields(dataset):
            if (each.origin, each.variant) == ("rendered", ORIGINAL):
                outcomes.update({"verified": each.verified, **each.rejected})
        for rendered, printed in pairs(dataset):
            edges, height = agreement(rendered, printed, 1.0)
            scale = column_edges_pt(printed)[-1] / column_edges_pt(rendered)[-1]
            counts.update(
                {
                    "pairs": 1,
                    "column edges within 1 pt": edges,
                    "height within 3%": height,
                    "both": edges and height,
                    "both, or so once the print is scaled to the same width": (edges and height)
                    or all(agreement(rendered, printed, scale)),
                }
            )
            if arguments.misses and not (edges and height):
                print(
                    f"{Path(rendered['source']).name} table {rendered['table_index']}: "
                    f"edges agree {edges}, print scale {scale:.3f}, "
                    f"height {height_pt(rendered):.1f} against {height_pt(printed):.1f} pt"
                )
    for totals, whole in ((outcomes, outcomes.total()), (counts, counts["pairs"])):
        for name, count in totals.most_common():
            print(f"{count:>6} of {whole}  {count / whole:7.2%}  {name}")


if __name__ == "__main__":
    main()

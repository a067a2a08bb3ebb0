"""Time and memory of every metric together: `python -m benchmarks.metric_suite CORPUS`."""

import random
import resource
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import fmean, median

from benchmarks.teds import amounts, misparsed
from hwpgt.errors import DocumentError
from hwpgt.hwp.document import all_tables
from hwpgt.hwp.read import read_document
from hwpgt.hwp.sources import find_sources
from hwpgt.hwp.text import native_grid
from hwpgt.metrics.suite import TooLargeError, score_table
from hwpgt.table import Box, Table

LARGE_ROWS, LARGE_COLS = 100, 20


def corpus_tables(folder: str) -> Iterator[Table]:
    """Whole tables of 2 × 2 or more. They are larger than the fragments that a run scores."""
    for source in find_sources([folder]):
        try:
            grids = [native_grid(table) for table in all_tables(read_document(source.read()))]
        except DocumentError:
            continue
        yield from (grid for grid in grids if min(grid.n_rows, grid.n_cols) >= 2)


def scoring_s(table: Table, rng: random.Random) -> float:
    """Against a copy with errors. Cells have boxes, so that GriTS location is computed too."""
    cells = (replace(c, box=Box(c.col, c.row, c.cols.stop, c.rows.stop)) for c in table.cells)
    truth = replace(table, cells=tuple(cells))
    prediction = misparsed(truth, rng)
    start = time.process_time()
    score_table(truth, prediction)
    return time.process_time() - start


def main(folder: str) -> None:
    rng = random.Random(0)
    scoring_s(amounts(3, 3, rng), rng)  # Loads the compiled code.
    large_s = scoring_s(amounts(LARGE_ROWS, LARGE_COLS, rng), rng)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{LARGE_ROWS * LARGE_COLS:,} cells: {large_s:.2f} CPU s, process peak {peak_mb:.0f} MB")
    times_ms, too_large = [], 0
    for table in corpus_tables(folder):
        try:
            times_ms.append(1000 * scoring_s(table, rng))
        except TooLargeError:
            too_large += 1
    print(
        f"{len(times_ms):,} tables: mean {fmean(times_ms):.1f} ms, median {median(times_ms):.1f} "
        f"ms, longest {max(times_ms):,.0f} ms; too large to score: {too_large}"
    )


if __name__ == "__main__":
    main(sys.argv[1])

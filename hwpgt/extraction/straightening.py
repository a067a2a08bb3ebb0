"""A parsed table on one straight grid, however skewed it was or however many pages it ran over."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate
from statistics import median

from hwpgt.extraction.looks import MeasuredLook
from hwpgt.table import Box, Table, Word


def straightened(table: Table, looks: Sequence[MeasuredLook]) -> tuple[Table, list[Word]]:
    """Set the cells on one straight grid, with a box for each word of theirs that has text."""
    xs = _edges(table.n_cols, ((c.cols, c.box.width) for c in table.cells if c.box))
    ys = _edges(table.n_rows, ((c.rows, c.box.height) for c in table.cells if c.box))
    cells, words = [], []
    for index, (cell, look) in enumerate(zip(table.cells, looks, strict=True)):
        box = Box(xs[cell.col], ys[cell.row], xs[cell.cols.stop], ys[cell.rows.stop])
        cells.append(replace(cell, box=box, role=None))
        if cell.text.strip():
            placed = [word.moved(box.x0, box.y0) for word in look.words] or [box]
            words += [Word("", word, index) for word in placed]
    return replace(table, cells=tuple(cells)), words


def _edges(count: int, extents: Iterable[tuple[range, float]]) -> list[float]:
    """Give each row or column its size from the cells that span the fewest others with it."""
    found: dict[range, list[float]] = defaultdict(list)
    for tracks, extent_px in extents:
        found[tracks].append(extent_px)
    sizes: dict[int, float] = {}
    for tracks in sorted(found, key=len):
        unknown = [track for track in tracks if track not in sizes]
        left = median(found[tracks]) - sum(sizes.get(track, 0) for track in tracks)
        sizes |= {track: max(left / len(unknown), 1) for track in unknown}
    return list(accumulate((sizes.get(track, 1) for track in range(count)), initial=0))

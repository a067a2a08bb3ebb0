"""A table's grid lines, solved from its cells' stored sizes."""

from collections.abc import Iterable

from hwpgt.hwp.document import NativeTable


def solve_edges(count: int, spans: Iterable[tuple[int, int, float]]) -> list[float]:
    """The `count + 1` nearest edges that give each (start, span, length) at least its length.

    A track may have no cell of its own, so lengths cannot simply be added up.
    """
    ending_at: list[list[tuple[int, float]]] = [[] for _ in range(count + 1)]
    for start, span, length in spans:
        ending_at[start + span].append((start, length))
    edges = [0.0]
    for ending in ending_at[1:]:
        edges.append(max([edges[-1], *(edges[start] + length for start, length in ending)]))
    return edges


def column_edges_pt(table: NativeTable) -> list[float]:
    gap = table.cell_spacing_pt
    return solve_edges(table.n_cols, ((c.col, c.col_span, c.width_pt + gap) for c in table.cells))

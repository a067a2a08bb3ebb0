import pytest

from hwpgt.hwp.grid import solve_edges


@pytest.mark.parametrize(
    ("count", "spans", "edges"),
    [
        (2, [(0, 1, 10), (1, 1, 20)], [0, 10, 30]),
        # The middle track has no cell of its own.
        (3, [(0, 2, 30), (2, 1, 5), (0, 1, 10), (1, 2, 25)], [0, 10, 30, 35]),
        # A tall merged cell stretches its last row.
        (2, [(0, 1, 10), (1, 1, 10), (0, 2, 50)], [0, 10, 50]),
        (2, [(0, 1, -4), (1, 1, 8)], [0, 0, 8]),
    ],
)
def test_edges_give_every_span_its_length(count, spans, edges):
    assert solve_edges(count, spans) == edges

"""TEDS against an implementation on apted, as in the paper: `python -m benchmarks.teds`."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from apted import APTED, Config
from rapidfuzz.distance import Levenshtein

from hwpgt.formats.tiling import rows_to_table
from hwpgt.korean.folding import fold
from hwpgt.metrics.teds import table_tree, teds
from hwpgt.table import Cell, Table, written_cells

ROWS, COLS = 30, 10
REPEATS = 50


@dataclass
class _Node:
    label: object
    text: str = ""
    children: list["_Node"] = field(default_factory=list)


def python_distance(first: str, second: str) -> float:
    """Levenshtein's in pure Python, as the paper's code has it."""
    above = list(range(len(second) + 1))
    for row, letter in enumerate(first, 1):
        here = [row]
        for col, other in enumerate(second):
            here.append(min(above[col] + (letter != other), above[col + 1] + 1, here[col] + 1))
        above = here
    return above[-1] / max(len(first), len(second), 1)


@dataclass
class _Costs(Config):  # type: ignore[misc]
    text_distance: Callable[[str, str], float]

    def rename(self, node1: _Node, node2: _Node) -> float:
        if node1.label != node2.label:
            return 1.0
        return self.text_distance(node1.text, node2.text)


def _tree(table: Table) -> _Node:
    rows = [_Node("tr") for _ in range(table.n_rows)]
    for cell in written_cells(table):
        rows[cell.row].children.append(_Node((cell.row_span, cell.col_span), fold(cell.text)))
    return _Node("table", children=rows)


def apted_teds(
    truth: Table, prediction: Table, text_distance: Callable[[str, str], float] = python_distance
) -> float:
    distance = APTED(_tree(truth), _tree(prediction), _Costs(text_distance)).compute_edit_distance()
    size = max(table.n_rows + len([*written_cells(table)]) for table in (truth, prediction))
    return max(0.0, 1 - float(distance) / size)


def amounts(n_rows: int, n_cols: int, rng: random.Random) -> Table:
    return rows_to_table(
        [
            [Cell(0, 0, text=f"{rng.randrange(10**7):,}") for _ in range(n_cols)]
            for _ in range(n_rows)
        ]
    )


def misparsed(table: Table, rng: random.Random) -> Table:
    """With a fifth of the texts misread, and some cells lost so that their rows slide."""
    rows: list[list[Cell]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        if rng.random() > 0.02 or cell is table.cells[0]:
            misread = replace(cell, text=cell.text[1:] + "7", superscripts=())
            rows[cell.row].append(misread if rng.random() < 0.2 else cell)
    return rows_to_table(rows)


def main() -> None:
    rng = random.Random(0)
    truth = amounts(ROWS, COLS, rng)
    prediction = misparsed(truth, rng)
    value = teds(table_tree(truth), table_tree(prediction))
    start = time.process_time()
    for _ in range(REPEATS):
        teds(table_tree(truth), table_tree(prediction))
    ours_s = (time.process_time() - start) / REPEATS
    print(f"{ROWS} × {COLS} table, CPU time")
    print(f"{'hwpgt':22} {ours_s * 1000:8.1f} ms  TEDS {value:.12f}")
    for name, text_distance in (
        ("apted, as in the paper", python_distance),
        ("apted with rapidfuzz", Levenshtein.normalized_distance),
    ):
        start = time.process_time()
        value = apted_teds(truth, prediction, text_distance)
        apted_s = time.process_time() - start
        print(f"{name:22} {apted_s * 1000:8.1f} ms  TEDS {value:.12f}  {apted_s / ours_s:,.0f}×")


if __name__ == "__main__":
    main()

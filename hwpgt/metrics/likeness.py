"""How alike two tables or rows are by their text alone, wherever in them it stands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hwpgt.korean.folding import fold
from hwpgt.korean.values import value_of
from hwpgt.table import Cell, Table

PIECE_CHARS = 4

Bag = Counter[str]
"""It counts the runs of three characters in some cells, so a misread letter loses only a few."""


def row_bag(cells: Iterable[Cell]) -> Bag:
    texts = (f" {value_of(cell).folded} " for cell in cells)
    bag = Counter(text[at : at + 3] for text in texts for at in range(len(text) - 2))
    # Blank rows are alike, which is all that tells one empty form from another.
    return bag or Counter([""])


def table_bag(table: Table, from_row: int = 0) -> Bag:
    bag: Bag = Counter()
    for cells in table.cells_by_row()[from_row:]:
        bag.update(row_bag(cells))
    return bag


def likeness(one: Bag, other: Bag) -> float:
    """Return Dice's coefficient: 1 for the same text, and 0 if they share none."""
    return 2 * (one & other).total() / (one.total() + other.total())


def share_in_text(tables: Sequence[Table], text: str) -> list[float]:
    """Return, for each table, the share of its characters that the text has, piece by piece."""
    folded = fold(text)
    known = {
        folded[at : at + size] for size in range(1, PIECE_CHARS + 1) for at in range(len(folded))
    }
    shares = []
    for table in tables:
        texts = (value_of(cell).folded for cell in table.cells)
        pieces = [
            each[at : at + PIECE_CHARS] for each in texts for at in range(0, len(each), PIECE_CHARS)
        ]
        n_found = sum(len(piece) for piece in pieces if piece in known)
        shares.append(n_found / sum(map(len, pieces)) if pieces else 1.0)
    return shares


def shared_counts(ones: Sequence[Bag], others: Sequence[Bag]) -> NDArray[np.int32]:
    """Count what each of `ones` shares with each of `others`."""
    shared = np.zeros((len(ones), len(others)), np.int32)
    left, right = _holders(ones), _holders(others)
    for run in left.keys() & right.keys():
        (rows, counts), (cols, other_counts) = (np.array(side[run]).T for side in (left, right))
        shared[rows[:, None], cols] += np.minimum.outer(counts, other_counts)
    return shared


def likenesses(ones: Sequence[Bag], others: Sequence[Bag]) -> NDArray[np.float64]:
    sizes = np.add.outer([bag.total() for bag in ones], [bag.total() for bag in others])
    return np.asarray(2 * shared_counts(ones, others) / sizes, np.float64)


def _holders(bags: Sequence[Bag]) -> dict[str, list[tuple[int, int]]]:
    holders = defaultdict(list)
    for index, bag in enumerate(bags):
        for run, count in bag.items():
            holders[run].append((index, count))
    return holders

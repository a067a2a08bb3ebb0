"""TEDS (Zhong et al., 2020), exact, by Zhang and Shasha's tree edit distance.

Tables are shallow trees, on which that algorithm is quadratic.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numba import njit
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from hwpgt.metrics.values import value_of
from hwpgt.table import Cell, Table


@dataclass(slots=True)
class Tree:
    """Nodes in postorder."""

    labels: list[Hashable] = field(default_factory=list)
    """Nodes with different labels cost 1 to rename, whatever their content."""
    contents: list[Sequence[str]] = field(default_factory=list)
    first_leaves: list[int] = field(default_factory=list)
    """Where each node's subtree begins."""
    size: int = 0
    """What the distance is divided by: the elements inside the root."""

    def add(self, label: Hashable, first_leaf: int, content: Sequence[str] = "") -> None:
        self.labels.append(label)
        self.contents.append(content)
        self.first_leaves.append(first_leaf)


def table_tree(table: Table) -> Tree:
    rows: list[list[Cell]] = [[] for _ in range(table.n_rows)]
    for cell in table.cells:
        rows[cell.row].append(cell)
    tree = Tree(size=table.n_rows + len(table.cells))
    for cells in rows:
        row_start = len(tree.labels)
        for cell in cells:
            tree.add((cell.row_span, cell.col_span), len(tree.labels), value_of(cell).folded)
        tree.add("tr", row_start)
    tree.add("table", 0)
    return tree


def teds(truth: Tree, prediction: Tree, *, with_text: bool = True) -> float:
    if not truth.size or not prediction.size:
        return 0.0
    if with_text:
        scorer = Levenshtein.normalized_distance
        costs = cdist(truth.contents, prediction.contents, scorer=scorer, dtype=np.float64)
    else:
        costs = np.zeros((len(truth.labels), len(prediction.labels)))
    ids: dict[Hashable, int] = {}
    true_labels, labels = (
        np.array([ids.setdefault(label, len(ids)) for label in tree.labels])
        for tree in (truth, prediction)
    )
    costs[true_labels[:, None] != labels] = 1
    distance = _edit_distance(costs, *_shape(truth), *_shape(prediction))
    return max(0.0, 1 - distance / max(truth.size, prediction.size))


def _shape(tree: Tree) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Each node's first leaf, and the key roots: the highest node above each first leaf."""
    highest = {leaf: node for node, leaf in enumerate(tree.first_leaves)}
    return np.array(tree.first_leaves, np.int64), np.array(sorted(highest.values()), np.int64)


@njit(cache=True)
def _edit_distance(
    costs: NDArray[np.float64],
    leaves_a: NDArray[np.int64],
    roots_a: NDArray[np.int64],
    leaves_b: NDArray[np.int64],
    roots_b: NDArray[np.int64],
) -> float:
    """Overwrites each rename cost, which is read only once, with the two subtrees' distance."""
    forests = np.empty((len(leaves_a) + 1, len(leaves_b) + 1))
    for i in range(len(leaves_a) + 1):
        forests[i, 0] = i
    for j in range(len(leaves_b) + 1):
        forests[0, j] = j
    for root_a in roots_a:
        first_a = leaves_a[root_a]
        for root_b in roots_b:
            first_b = leaves_b[root_b]
            if first_a == root_a and first_b == root_b:
                continue  # Two leaves are as far apart as their rename cost.
            for a in range(first_a, root_a + 1):
                i, before_a = a - first_a, leaves_a[a] - first_a
                for b in range(first_b, root_b + 1):
                    j, before_b = b - first_b, leaves_b[b] - first_b
                    whole_trees = before_a == 0 and before_b == 0
                    rest = forests[i, j] if whole_trees else forests[before_a, before_b]
                    best = min(rest + costs[a, b], forests[i, j + 1] + 1, forests[i + 1, j] + 1)
                    forests[i + 1, j + 1] = best
                    if whole_trees:
                        costs[a, b] = best
    return float(costs[-1, -1])

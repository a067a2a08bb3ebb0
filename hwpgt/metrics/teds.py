"""TEDS (Zhong et al., 2020), computed exactly by Zhang and Shasha's tree edit distance.

Tables are shallow trees, on which that algorithm is quadratic.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np
from lxml import etree
from numba import njit
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from hwpgt.korean.folding import fold
from hwpgt.table import Cell, Table, written_cells

Nodes = NDArray[np.uint32]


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
    for cell in written_cells(table):
        rows[cell.row].append(cell)
    tree = Tree(size=len(rows) + sum(map(len, rows)))
    for cells in rows:
        row_start = len(tree.labels)
        for cell in cells:
            tree.add((cell.row_span, cell.col_span), len(tree.labels), fold(cell.text))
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
    (true_leaves, true_roots), (leaves, roots) = _shape(truth), _shape(prediction)
    _leaf_distances(costs, true_leaves, leaves)
    _subtree_distances(costs, true_leaves, true_roots, leaves, roots)
    return max(0.0, 1 - float(costs[-1, -1]) / max(truth.size, prediction.size))


def _shape(tree: Tree) -> tuple[Nodes, Nodes]:
    """Each node's first leaf, and the key roots: the highest node above each first leaf."""
    highest = {leaf: node for node, leaf in enumerate(tree.first_leaves) if node != leaf}
    return np.array(tree.first_leaves, np.uint32), np.array(sorted(highest.values()), np.uint32)


# Both steps overwrite rename costs with the distances of the two nodes' subtrees.
@njit(cache=True, fastmath={"nnan", "nsz"})
def _leaf_distances(costs: NDArray[np.float64], leaves_a: Nodes, leaves_b: Nodes) -> None:
    """A leaf becomes the node of a subtree that is cheapest, and the others are inserted."""
    # Parents come before their children here, so that they still see rename costs.
    for a in range(len(leaves_a) - 1, -1, -1):
        for b in range(len(leaves_b) - 1, -1, -1):
            if (leaves_a[a] == a) != (leaves_b[b] == b):
                cheapest = 1.0
                for node_a in range(leaves_a[a], a + 1):
                    for node_b in range(leaves_b[b], b + 1):
                        cheapest = min(cheapest, costs[node_a, node_b])
                costs[a, b] = cheapest + (a - leaves_a[a]) + (b - leaves_b[b])


@njit(cache=True, fastmath={"nnan", "nsz"})
def _subtree_distances(
    costs: NDArray[np.float64], leaves_a: Nodes, roots_a: Nodes, leaves_b: Nodes, roots_b: Nodes
) -> None:
    # forests[a, b] is the distance of the key roots' nodes before a and before b, less the
    # cost of deleting and inserting them all. So only a match changes it.
    forests = np.empty((len(leaves_a) + 1, len(leaves_b) + 1))
    for root_a in roots_a:
        first_a = leaves_a[root_a]
        for root_b in roots_b:
            first_b = leaves_b[root_b]
            forests[first_a, first_b : root_b + 2] = 0
            for a in range(first_a, root_a + 1):
                leaf_a = leaves_a[a]
                best = forests[a + 1, first_b] = 0.0
                for b in range(first_b, root_b + 1):
                    leaf_b = leaves_b[b]
                    sizes = (a - leaf_a) + (b - leaf_b) + 2
                    best = min(best, forests[a, b + 1])
                    if leaf_a == first_a and leaf_b == first_b and a != leaf_a and b != leaf_b:
                        best = min(best, forests[a, b] + costs[a, b] - 2)
                        costs[a, b] = best + sizes
                    else:
                        best = min(best, forests[leaf_a, leaf_b] + costs[a, b] - sizes)
                    forests[a + 1, b + 1] = best


# PubTabNet's own tree, for reproducing published figures. Wrappers are nodes, inline tags are
# tokens of a cell's content and count in the size, text is not folded, and `th` has no text.


def pubtabnet_tree(html: str) -> Tree:
    """Of the first table. Unlike in PubTabNet's code, it need not stand in `<html><body>`."""
    parser = etree.HTMLParser(remove_comments=True, remove_pis=True, encoding="utf-8")
    root = etree.fromstring(html.encode(errors="replace") or b" ", parser)
    table = None if root is None else root.find(".//table")
    if table is None:
        return Tree()
    tree = Tree(size=sum(1 for _ in table.iterdescendants()))
    _add(tree, table)
    return tree


def _add(tree: Tree, element: etree._Element) -> None:
    first_leaf = len(tree.labels)
    if element.tag == "td":
        spans = (element.get(name, "1").strip() for name in ("rowspan", "colspan"))
        tree.add(tuple(spans), first_leaf, _tokens(element))
        return
    for child in element:
        _add(tree, child)
    tree.add(str(element.tag), first_leaf)


def _tokens(element: etree._Element) -> list[str]:
    tokens = list(element.text or "")
    for child in element:
        tokens += [f"<{child.tag!s}>", *_tokens(child)]
        if child.tag != "unk":  # The model's token for an unknown character has no end.
            tokens.append(f"</{child.tag!s}>")
        if child.tag != "td":
            tokens += child.tail or ""
    return tokens

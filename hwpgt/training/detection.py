"""Train the find network, which detects the tables on a page."""

from __future__ import annotations

from functools import partial
from itertools import accumulate
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.preprocess import Boxes
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.structure_net import (
    CUT_ABOVE,
    CUT_LEFT,
    LABEL,
    StructureNet,
    describe_nodes,
)
from hwpgt.training.examples import GridExample, document_weights
from hwpgt.training.loop import Phase
from hwpgt.training.page_examples import PageExample, Pages
from hwpgt.training.structure import (
    NodeTargets,
    TargetBatch,
    cut_targets,
    sample_batch,
    structure_loss,
)
from hwpgt.training.synthetic_pages import restyle_page, synthesise_page
from hwpgt.training.synthetic_tables import sample_grid

_SYNTHETIC_PAGE_SHARE = 0.6
# A layout table is better left alone, but a look does not always tell it from any other.
_LAYOUT_WEIGHT = 0.3


def find_phase(
    network: StructureNet, pages: Pages, n_steps: int, rate: float, batch_factor: int = 1
) -> Phase[TargetBatch | None] | None:
    """Return the phase of the find network, or None if there are no pages."""
    if not pages:
        return None
    weights = list(accumulate(document_weights([document for document, _ in pages])))

    def real_page(rng: Random) -> PageExample:
        return rng.choices(pages, cum_weights=weights)[0][1]

    def targets(rng: Random) -> NodeTargets | None:
        is_synthetic = rng.random() < _SYNTHETIC_PAGE_SHARE
        page = synthesise_page(real_page, _page_table, rng) if is_synthetic else real_page(rng)
        return find_targets(restyle_page(page, rng))

    sample = partial(sample_batch, targets, 2 * batch_factor)
    return Phase("find", network, sample, partial(structure_loss, network), n_steps, rate, 0.6)


def _page_table(rng: Random) -> GridExample:
    """Sample one with at least two rows and two columns, as a page's tables have."""
    while min((grid := sample_grid(rng)).owners.shape) < 2:
        pass
    return grid


def find_targets(example: PageExample) -> NodeTargets | None:
    """Say which nodes of a page are in a table, and which sides are a table's edge."""
    if not (separators := propose_separators(example.primitives)):
        return None
    owners = _holders(example.tables, separators)
    inside = owners > 0
    shares = np.where(_holders(example.layouts, separators) > 0, _LAYOUT_WEIGHT, 1.0)
    shares = np.where(inside, 1.0, shares * (_holders(example.ignored, separators) == 0))
    # Slivers between close lines are many, and matter little.
    sizes = np.sqrt(np.outer(np.diff(separators.ys), np.diff(separators.xs)))
    shares *= 3 * sizes / sizes.sum()
    targets, weights = cut_targets(owners)
    targets[..., LABEL], weights[..., LABEL] = inside, shares
    weights[1:, :, CUT_ABOVE] = (shares * (1 + 8 * targets[..., CUT_ABOVE]))[1:]
    weights[:, 1:, CUT_LEFT] = (shares * (1 + 8 * targets[..., CUT_LEFT]))[:, 1:]
    return NodeTargets(describe_nodes(example.primitives, separators), targets, weights)


def _holders(boxes: Boxes, separators: Separators) -> NDArray[np.intp]:
    """Return for each node 1 + the index of the largest box that holds its middle, or 0."""
    ys, xs = ((lines[:-1] + lines[1:]) / 2 for lines in (separators.ys, separators.xs))
    holders = np.zeros(separators.shape, np.intp)
    for index in np.argsort(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)):
        x0, y0, x1, y1 = boxes[index]
        holders[np.outer((ys > y0) & (ys < y1), (xs > x0) & (xs < x1))] = index + 1
    return holders

"""Train the find network, which detects the tables on a page, and validate it."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import accumulate
from random import Random

import numpy as np

from hwpgt.errors import TooIntricateError
from hwpgt.metrics.pages import match_page
from hwpgt.parsers.neural.detection import detect_tables
from hwpgt.parsers.neural.nodes import CUT_ABOVE, CUT_LEFT, LABEL, Floats
from hwpgt.parsers.neural.page_features import describe_page, find_figures, nodes_in
from hwpgt.parsers.neural.separators import Separators, propose_separators
from hwpgt.parsers.neural.structure_net import StructureInference, StructureNet
from hwpgt.table import Box
from hwpgt.training.examples import document_weights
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

_PAGES_PER_BATCH = 3
_SYNTHETIC_PAGE_SHARE = 0.5
# A page with more nodes costs as much as several others, and teaches no more.
_MAX_NODES = 4_000

# A layout table is better left alone, but a look does not always tell it from any other. One ruled
# row is labelled `layout` whether it is a banner or the end of a table, so it says even less.
_LAYOUT_WEIGHT = 0.4
_ONE_ROW_WEIGHT = 0.08
_SAME_BOX_IOU = 0.8
_EDGE_WEIGHT = 8


def find_phase(
    network: StructureNet,
    pages: Pages,
    held_out: Pages,
    n_steps: int,
    rate: float,
    batch_factor: int = 1,
) -> Phase[TargetBatch | None] | None:
    """Return the phase of the find network, or None if there are no pages."""
    if not pages:
        return None
    weights = list(accumulate(document_weights([document for document, _ in pages])))

    def real_page(rng: Random) -> PageExample:
        return rng.choices(pages, cum_weights=weights)[0][1]

    def targets(rng: Random) -> NodeTargets | None:
        is_synthetic = rng.random() < _SYNTHETIC_PAGE_SHARE
        page = synthesise_page(real_page, rng) if is_synthetic else real_page(rng)
        return find_targets(restyle_page(page, rng))

    return Phase(
        "find",
        network,
        partial(sample_batch, targets, _PAGES_PER_BATCH * batch_factor),
        partial(structure_loss, network),
        n_steps,
        rate,
        decay_share=0.7,
        validate=partial(detection_score, network, held_out) if held_out else None,
    )


def find_targets(page: PageExample) -> NodeTargets | None:
    """Say which nodes of a page are in a table, and which sides are a table's edge."""
    separators = propose_separators(page.primitives)
    if not separators or np.prod(separators.shape) > _MAX_NODES:
        return None
    # A nested table is part of the one that holds it. Its rules show it well enough.
    owners = np.zeros(separators.shape, np.intp)
    for number, box in enumerate(sorted(map(Box._make, page.tables), key=lambda box: box.area), 1):
        owners[nodes_in(box, separators)] = number
    shares = np.where(owners > 0, 1, _weights_outside(page, separators))
    # Slivers between close lines are many, and matter little.
    sizes = np.sqrt(np.outer(np.diff(separators.ys), np.diff(separators.xs)))
    shares *= 3 * sizes / sizes.sum()
    targets, weights = cut_targets(owners)
    targets[..., LABEL], weights[..., LABEL] = owners > 0, shares
    weights[1:, :, CUT_ABOVE] = (shares * (1 + _EDGE_WEIGHT * targets[..., CUT_ABOVE]))[1:]
    weights[:, 1:, CUT_LEFT] = (shares * (1 + _EDGE_WEIGHT * targets[..., CUT_LEFT]))[:, 1:]
    return NodeTargets(describe_page(page.primitives, separators), targets, weights)


def _weights_outside(page: PageExample, separators: Separators) -> Floats:
    """Return how sure the truth is, at each node, that no table should be found there."""
    weights = np.ones(separators.shape, np.float32)
    figures = find_figures(page.primitives) if len(page.layouts) else []
    rows = [one.box for one in figures if one.n_rows == 1 < one.transposed().n_rows]
    for box in map(Box._make, page.layouts):
        is_row = any(box.iou(row) > _SAME_BOX_IOU for row in rows)
        weights[nodes_in(box, separators)] = _ONE_ROW_WEIGHT if is_row else _LAYOUT_WEIGHT
    for box in map(Box._make, page.ignored):
        weights[nodes_in(box, separators)] = 0
    return weights


def detection_score(network: StructureNet, pages: Pages) -> float:
    """Return the F1 of detection, in which a table that is found counts as much as its IoU."""
    inference = StructureInference(network)
    overlap, n_boxes = 0.0, 0
    for _, page in pages:
        tables, layouts, ignored = (list(map(Box._make, one.tolist())) for one in page.boxes)
        found: list[Box] = []
        with suppress(TooIntricateError):
            found = detect_tables(page.primitives, inference).tables
        is_unscored = [False] * len(tables) + [True] * len(layouts)
        match = match_page(tables + layouts, is_unscored, found, ignored)
        ious = [tables[i].iou(found[own]) for i, own in match.found.items() if i < len(tables)]
        overlap += 2 * sum(ious)
        n_boxes += len(tables) + len(ious) + len(match.extra)
    return overlap / n_boxes if n_boxes else 1.0

"""Fit the parser's confidence to what it gets right on held-out tables, clean and degraded."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from hwpgt.dataset.documents import ORIGINAL
from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.errors import TooIntricateError
from hwpgt.metrics.doubts import judged_cells
from hwpgt.metrics.wrong_cells import count_numbers
from hwpgt.parsers.neural.confidence import Evidence
from hwpgt.parsers.neural.confidence_net import ConfidenceNet
from hwpgt.parsers.neural.model import Model
from hwpgt.parsers.neural.parser import NeuralParser
from hwpgt.table import Table
from hwpgt.training.examples import DEGRADATIONS, degraded_row, row_image, rows_with
from hwpgt.training.loop import Progress
from hwpgt.training.validation import scored_rows

# Wrong numbers are rare, so tables of numbers are sampled apart from the others.
_MAX_TABLES_OF_EACH_SORT = 200
_MIN_NUMBERS = 6
# One wrong line spoils a whole table, so no table counts as more than so many cells.
_MAX_CELLS_WEIGHT = 100
# This holds the weights near where they were, so that a few tables change them little.
_STIFFNESS = 0.25
_ITERATIONS = 300


class Outcomes(NamedTuple):
    """Cells as the parser saw them, and whether each was right."""

    evidence: Evidence
    is_right: Tensor


def calibrate(
    model: Model, datasets: Sequence[Dataset], held_out: Collection[str], progress: Progress
) -> None:
    """Fit `model.confidence` in place. With no held-out table, it stays as it is."""
    parser = NeuralParser(model.eval().scorers(), model.facts(), "")
    ids = sample_ids(datasets, held_out)
    rows = zip(progress(range(len(ids)), "Calibrating"), rows_with(ids, datasets), strict=True)
    tables = [own for _, row in rows for own in outcomes(parser, row)]
    if tables:
        fit_confidence(model.confidence, tables)


def sample_ids(datasets: Sequence[Dataset], documents: Collection[str]) -> set[str]:
    sorts: tuple[set[str], set[str]] = set(), set()
    for row in scored_rows(datasets, documents, "n_rows", "n_cols", "cells"):
        sorts[count_numbers(Table.from_dict(row)) >= _MIN_NUMBERS].add(row["table_id"])
    return {id_ for ids in sorts for id_ in sorted(ids)[:_MAX_TABLES_OF_EACH_SORT]}


def outcomes(parser: NeuralParser, row: Row) -> Iterator[Outcomes]:
    """Parse a table as it is and, unless it is already a variant, degraded."""
    images = [row_image(row)]
    if row["variant"] == ORIGINAL and row["dpi"]:
        kind = Random(row["table_id"]).choice(DEGRADATIONS)
        images.append(Image.fromarray(degraded_row(row, kind)[1]))
    for image in images:
        with suppress(TooIntricateError):
            if found := parser.evidence(image):
                table, evidence = found
                judged = {
                    one.cell: one.is_right for one in judged_cells(Table.from_dict(row), table)
                }
                kept = [index for index, cell in enumerate(table.cells) if cell in judged]
                if kept:
                    is_right = torch.tensor([judged[table.cells[index]] for index in kept])
                    yield Outcomes(Evidence(*(one[kept] for one in evidence)), is_right)


def fit_confidence(network: ConfidenceNet, tables: Sequence[Outcomes]) -> None:
    """Make the outcomes likeliest. Nothing says which regression a wrong cell is to blame on."""
    device = network.place.bias.device
    evidence = Evidence(*map(np.concatenate, zip(*(one.evidence for one in tables), strict=True)))
    is_right = torch.cat([one.is_right for one in tables]).to(device)
    sizes = torch.tensor([len(one.is_right) for one in tables], device=device)
    weights = (_MAX_CELLS_WEIGHT / sizes).clamp(max=1).repeat_interleave(sizes)
    starts = [(weight, weight.detach().clone()) for weight in network.parameters()]
    optimiser = torch.optim.LBFGS(
        network.parameters(), max_iter=_ITERATIONS, line_search_fn="strong_wolfe"
    )

    def loss() -> Tensor:
        optimiser.zero_grad()
        log_right = functional.logsigmoid(network(evidence)).sum(1).clamp(max=-1e-7)
        log_likelihood = torch.where(is_right, log_right, (-log_right.expm1()).log())
        moved = sum((weight - start).square().sum() for weight, start in starts)
        total: Tensor = (_STIFFNESS * moved - weights @ log_likelihood) / weights.sum()
        torch.autograd.backward(total)
        return total

    optimiser.step(loss)  # type: ignore[no-untyped-call]

"""The page on which people check a dataset's labels: DATASET/report.html."""

from pathlib import PurePath
from typing import NamedTuple

from hwpgt.dataset.shards import Row
from hwpgt.dataset.store import Dataset
from hwpgt.report.dataset_counts import count_dataset
from hwpgt.report.dataset_sample import Crop, draw_crops, load_crop
from hwpgt.report.overlay import draw_overlay
from hwpgt.report.page import image_uri, render_page
from hwpgt.table import Cell

CROP_SIDE_PX = 1100
MAX_LABEL_CELLS = 600


class Figure(NamedTuple):
    row: Row
    """Without its image, cells and words."""
    uri: str
    label_rows: list[list[Cell]]
    """Empty for a label too large to show."""


def dataset_report(dataset: Dataset, seed: int = 0) -> str:
    """Another `seed` draws other crops."""
    draw = draw_crops(dataset, seed)
    return render_page(
        "dataset.html",
        name=dataset.root.resolve().name,
        counts=count_dataset(dataset),
        file_name=lambda path: PurePath(path or "").name,
        **{
            name: [[_figure(crop) for crop in group] for group in groups]
            for name, groups in draw._asdict().items()
        },
    )


def _figure(crop: Crop) -> Figure:
    row = load_crop(crop)
    label_rows: list[list[Cell]] = []
    if len(row["cells"]) <= MAX_LABEL_CELLS:
        label_rows = [[] for _ in range(row["n_rows"])]
        for cell in map(Cell.from_dict, row["cells"]):
            label_rows[cell.row].append(cell)
    facts = {name: value for name, value in row.items() if name not in ("image", "cells", "words")}
    return Figure(facts, image_uri(draw_overlay(row), CROP_SIDE_PX), label_rows)

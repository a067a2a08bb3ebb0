"""Exports for object detectors: PubTables-1M and COCO.

Each has `structure/`, of table crops, and `detection/`, of pages.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from hwpgt.formats.coco import CocoFile
from hwpgt.formats.pubtables import (
    STRUCTURE_CLASSES,
    TABLE,
    LabelledBox,
    structure_boxes,
    to_voc,
    to_words,
    upright_grid,
)
from hwpgt.stages.exporting.folder import write_file
from hwpgt.stages.exporting.samples import Crop, Page, Samples, short_split
from hwpgt.table import Box


def export_pubtables(samples: Samples, folder: Path) -> None:
    structure = folder / "structure"
    for crop, boxes in _structures(samples):
        _write_voc(structure, crop, boxes)
        words = to_words([word for word in crop.words if not crop.table.cells[word.cell].flags])
        write_file(structure / "words" / f"{crop.picture.id}_words.json", _json(words))
        samples.take(crop)
    for page in samples.pages():
        # Table Transformer's loader would learn an ignore region as background.
        if page.unlabelled_px:
            samples.leave_out(page, "ignore_region")
        else:
            _write_voc(folder / "detection", page, _as_tables(page.tables_px))
            samples.take(page)


def export_coco(samples: Samples, folder: Path) -> None:
    def write_image(task: str, sample: Crop | Page) -> tuple[str, tuple[int, int]]:
        picture = sample.picture
        write_file(folder / task / short_split(sample.split) / picture.file_name, picture.data)
        samples.take(sample)
        return picture.file_name, picture.size_px

    structure: dict[str, CocoFile] = defaultdict(lambda: CocoFile(STRUCTURE_CLASSES))
    for crop, boxes in _structures(samples):
        structure[crop.split].add(*write_image("structure", crop), boxes)
    _write_coco(folder / "structure", structure)

    detection: dict[str, CocoFile] = defaultdict(lambda: CocoFile([TABLE]))
    for page in samples.pages():
        tables, ignored = page.tables_px, [*page.unlabelled_px, *page.frames_px]
        detection[page.split].add(
            *write_image("detection", page), _as_tables(tables), _as_tables(ignored)
        )
    _write_coco(folder / "detection", detection)


def _structures(samples: Samples) -> Iterator[tuple[Crop, list[LabelledBox]]]:
    for crop in samples.crops():
        if not all(cell.box for cell in crop.table.cells):
            samples.leave_out(crop, "no_cell_boxes")
        elif grid := upright_grid(crop.table):
            yield crop, structure_boxes(crop.table, grid)
        else:
            samples.leave_out(crop, "skewed")


def _as_tables(boxes_px: Iterable[Box]) -> list[LabelledBox]:
    return [LabelledBox(TABLE, box) for box in boxes_px]


def _json(value: object) -> bytes:
    """In ASCII, since the formats' loaders open files in the system's encoding."""
    return json.dumps(value).encode()


def _write_voc(root: Path, sample: Crop | Page, boxes: Iterable[LabelledBox]) -> None:
    # Table Transformer's training script looks only for .jpg files.
    picture, split = sample.picture.as_jpeg(), short_split(sample.split)
    annotation, whole = f"{split}/{picture.id}.xml", Box(0, 0, *picture.size_px)
    inside = [LabelledBox(name, box.clipped(whole)) for name, box in boxes]
    write_file(root / "images" / picture.file_name, picture.data)
    write_file(root / annotation, to_voc(picture.file_name, picture.size_px, inside))
    with (root / f"{split}_filelist.txt").open("a", encoding="utf-8") as listing:
        print(annotation, file=listing)


def _write_coco(root: Path, by_split: Mapping[str, CocoFile]) -> None:
    for split, coco in by_split.items():
        path = root / "annotations" / f"instances_{short_split(split)}.json"
        write_file(path, _json(coco.to_dict()))

"""COCO: PubTables-1M's boxes, in one object detection file for each split.

An export has `structure/`, of table crops, and `detection/`, of pages.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hwpgt.formats.pubtables import (
    STRUCTURE_CLASSES,
    TABLE,
    LabelledBox,
    as_tables,
    ascii_json,
    structures,
)
from hwpgt.formats.samples import Crop, Page, Samples, short_split, write_file
from hwpgt.table import Box


def export(samples: Samples, folder: Path) -> None:
    def write_image(task: str, sample: Crop | Page) -> tuple[str, tuple[int, int]]:
        picture = sample.picture
        write_file(folder / task / short_split(sample.split) / picture.file_name, picture.data)
        samples.take(sample)
        return picture.file_name, picture.size_px

    structure: dict[str, _CocoFile] = defaultdict(lambda: _CocoFile(STRUCTURE_CLASSES))
    for crop, boxes in structures(samples):
        structure[crop.split].add(*write_image("structure", crop), boxes)
    _write_coco(folder / "structure", structure)

    detection: dict[str, _CocoFile] = defaultdict(lambda: _CocoFile([TABLE]))
    for page in samples.pages():
        tables, ignored = page.tables_px, [*page.unlabelled_px, *page.frames_px]
        detection[page.split].add(
            *write_image("detection", page), as_tables(tables), as_tables(ignored)
        )
    _write_coco(folder / "detection", detection)


class _CocoFile:
    """Every id counts from 1: pycocotools takes an annotation id of 0 for no match."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._class_ids = {name: number for number, name in enumerate(classes, 1)}
        self._images: list[dict[str, Any]] = []
        self._annotations: list[dict[str, Any]] = []

    def add(
        self,
        file_name: str,
        size_px: tuple[int, int],
        boxes: Iterable[LabelledBox],
        ignored: Iterable[LabelledBox] = (),
    ) -> None:
        """An ignored box is a crowd, in which a detection is neither right nor wrong."""
        width, height = size_px
        image = {"id": len(self._images) + 1, "file_name": file_name}
        self._images.append(image | {"width": width, "height": height})
        for is_crowd, listed in enumerate((boxes, ignored)):
            for name, box in listed:
                self._annotate(name, box.clipped(Box(0, 0, width, height)), is_crowd)

    def _annotate(self, name: str, box: Box, is_crowd: int) -> None:
        if box.area:
            self._annotations.append(
                {
                    "id": len(self._annotations) + 1,
                    "image_id": len(self._images),
                    "category_id": self._class_ids[name],
                    "bbox": [round(value, 2) for value in (box.x0, box.y0, box.width, box.height)],
                    "area": round(box.area, 2),
                    "iscrowd": is_crowd,
                    "segmentation": [
                        [box.x0, box.y0, box.x1, box.y0, box.x1, box.y1, box.x0, box.y1]
                    ],
                }
            )

    def to_dict(self) -> dict[str, Any]:
        return {
            "info": {"description": "Exported by hwpgt"},
            "licenses": [],
            "categories": [
                {"id": number, "name": name, "supercategory": "table"}
                for name, number in self._class_ids.items()
            ],
            "images": self._images,
            "annotations": self._annotations,
        }


def _write_coco(root: Path, by_split: Mapping[str, _CocoFile]) -> None:
    for split, coco in by_split.items():
        path = root / "annotations" / f"instances_{short_split(split)}.json"
        write_file(path, ascii_json(coco.to_dict()))

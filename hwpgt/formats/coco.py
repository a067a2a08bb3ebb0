"""COCO's object detection file."""

from collections.abc import Iterable, Sequence
from typing import Any

from hwpgt.formats.pubtables import LabelledBox
from hwpgt.table import Box


class CocoFile:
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

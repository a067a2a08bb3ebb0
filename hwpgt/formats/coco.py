"""COCO: PubTables-1M's boxes, in one object detection file for each split.

An export has `structure/`, of table crops, and `detection/`, of pages.
"""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from hwpgt.formats.pubtables import STRUCTURE_CLASSES, TABLE, LabelledBox, as_tables, structures
from hwpgt.formats.samples import (
    Entry,
    Exporter,
    Sample,
    Samples,
    numbered,
    open_listing,
    short_split,
)
from hwpgt.table import Box

_CLASSES = {"structure": STRUCTURE_CLASSES, "detection": (TABLE,)}
# Every id counts from 1: pycocotools takes an annotation id of 0 for no match.
_CLASS_IDS = {name: number for number, name in enumerate(STRUCTURE_CLASSES, 1)}


class Writer(Exporter):
    @property
    def folders(self) -> Sequence[str]:
        return ("tables", "pages")

    def write(self, samples: Samples) -> None:
        for crop, boxes in structures(samples):
            _add(samples, "structure", crop, boxes)
        for page in samples.pages():
            ignored = as_tables([*page.unlabelled_px, *page.frames_px])
            _add(samples, "detection", page, as_tables(page.tables_px.values()), ignored)

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        with ExitStack() as stack:
            files: dict[str, _CocoFile] = {}
            for name, (image, annotations) in entries:
                if name not in files:
                    files[name] = _CocoFile(
                        stack.enter_context(open_listing(folder / name)),
                        stack.enter_context(TemporaryFile("w+", dir=folder)),
                        _CLASSES[name.partition("/")[0]],
                    )
                files[name].add(image, annotations)
            for file in files.values():
                file.end()


def _add(
    samples: Samples,
    task: str,
    sample: Sample,
    boxes: Iterable[LabelledBox],
    ignored: Iterable[LabelledBox] = (),
) -> None:
    """An ignored box is a crowd, in which a detection is neither right nor wrong."""
    split, (width, height) = short_split(sample.split), sample.picture.image.size
    samples.write_picture(f"{task}/{split}", sample)
    image = json.dumps({"file_name": sample.picture.file_name, "width": width, "height": height})
    annotations = [
        _annotation(name, inside, is_crowd)
        for is_crowd, listed in enumerate((boxes, ignored))
        for name, box in listed
        if (inside := box.clipped(Box(0, 0, width, height))).area
    ]
    samples.enter(f"{task}/annotations/instances_{split}.json", (image, annotations))
    samples.take(sample)


def _annotation(name: str, box: Box, is_crowd: int) -> str:
    x0, y0, x1, y1 = (f"{side:.2f}" for side in box)
    return (
        f'{{"category_id": {_CLASS_IDS[name]}, "iscrowd": {is_crowd}, "area": {box.area:.2f}, '
        f'"bbox": [{x0}, {y0}, {box.width:.2f}, {box.height:.2f}], '
        f'"segmentation": [[{x0}, {y0}, {x1}, {y0}, {x1}, {y1}, {x0}, {y1}]]}}'
    )


class _CocoFile:
    """Writes one JSON object without holding it. The annotations wait in a scratch file."""

    def __init__(self, file: IO[str], scratch: IO[str], classes: Sequence[str]) -> None:
        self._file, self._scratch = file, scratch
        self._n_images = self._n_annotations = 0
        categories = [{"id": _CLASS_IDS[c], "name": c, "supercategory": "table"} for c in classes]
        file.write('{"info": {"description": "Exported by hwpgt"}, "licenses": [], ')
        file.write(f'"categories": {json.dumps(categories)}, "images": [')

    def add(self, image: str, annotations: Iterable[str]) -> None:
        self._n_images += 1
        self._file.write(",\n" * (self._n_images > 1) + numbered(image, id=self._n_images))
        for annotation in annotations:
            self._n_annotations += 1
            whole = numbered(annotation, id=self._n_annotations, image_id=self._n_images)
            self._scratch.write(",\n" * (self._n_annotations > 1) + whole)

    def end(self) -> None:
        self._file.write('], "annotations": [')
        self._scratch.seek(0)
        shutil.copyfileobj(self._scratch, self._file)
        self._file.write("]}\n")

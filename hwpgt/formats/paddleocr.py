"""PaddleOCR's dialect of PubTabNet: a file of lines for each split, and boxes of four corners.

`pubtabnet.py` reads the lines of both dialects.
"""

import re
from pathlib import PurePath

from hwpgt.formats.corners import corners
from hwpgt.formats.pubtabnet import annotation_of
from hwpgt.formats.samples import Exporter, Samples, short_split, to_json

MAX_SPAN = 20
"""PaddleOCR's dictionary has no token for a longer span, and its loader would drop the span."""
_LABEL_FILE = re.compile(r"(?:(?:.*[_.-])?(train|val|test|mixed)|gt)\.txt", re.IGNORECASE)


class Writer(Exporter):
    """Writes `SPLIT.txt` and `images/`."""

    def write(self, samples: Samples) -> None:
        for crop in samples.readable_crops():
            if any(max(cell.row_span, cell.col_span) > MAX_SPAN for cell in crop.table.cells):
                samples.leave_out(crop, "long_span")
                continue
            annotation, split = annotation_of(crop), short_split(crop.split)
            for cell in annotation["cells"]:
                if "bbox" in cell:
                    cell["bbox"] = corners(cell["bbox"])
            name = samples.write_picture("images", crop)
            line = {"filename": name, "split": split, "html": annotation}
            samples.enter(f"{split}.txt", to_json(line))
            samples.take(crop)


def is_label_file(path: PurePath) -> bool:
    """Whether it is named as a split's labels are, or as PPOCRLabel's `gt.txt`."""
    return bool(_LABEL_FILE.fullmatch(path.name))


def split_named_by(path: PurePath) -> str | None:
    """PaddleOCR's lines give no split. The name of their file does."""
    named = _LABEL_FILE.fullmatch(path.name)
    return named[1] if named else None

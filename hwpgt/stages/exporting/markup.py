"""Exports in which a table is a sequence of tokens: PubTabNet and OTSL."""

import json
from pathlib import Path

from hwpgt.formats.otsl import otsl_tokens, to_otsl
from hwpgt.formats.pubtabnet import to_pubtabnet
from hwpgt.stages.exporting.folder import write_file
from hwpgt.stages.exporting.samples import Samples, short_split


def export_pubtabnet(samples: Samples, folder: Path) -> None:
    with (folder / "pubtabnet.jsonl").open("w", encoding="utf-8", newline="\n") as lines:
        for number, crop in enumerate(samples.readable_crops()):
            split, name = short_split(crop.split), crop.picture.file_name
            write_file(folder / split / name, crop.picture.data)
            annotation = to_pubtabnet(crop.table, crop.words)
            line = {"filename": name, "split": split, "imgid": number, "html": annotation}
            print(json.dumps(line, ensure_ascii=False), file=lines)
            samples.take(crop)


def export_otsl(samples: Samples, folder: Path) -> None:
    with (folder / "otsl.jsonl").open("w", encoding="utf-8", newline="\n") as lines:
        for crop in samples.readable_crops():
            name, cells = f"{crop.split}/{crop.picture.file_name}", crop.table.cells
            write_file(folder / name, crop.picture.data)
            line = {
                "id": crop.picture.id,
                "filename": name,
                "split": crop.split,
                "otsl": to_otsl(crop.table),
                "tokens": otsl_tokens(crop.table),
                "boxes": [cell.box for cell in cells],
                "flags": [cell.flags for cell in cells],
            }
            print(json.dumps(line, ensure_ascii=False), file=lines)
            samples.take(crop)

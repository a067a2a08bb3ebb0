"""Hugging Face: a repository for the Hub, which `datasets.load_dataset` opens."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from hwpgt.formats.samples import Crop, Page, Row, RowWriter, Samples

SHARD_BYTES = 256 * 2**20
CARD = """\
---
task_categories: [image-to-text, object-detection]
tags: [table-structure-recognition]
configs: {configs}
---

# Labelled table images

Exported by hwpgt. A row of `tables` is a table's crop, with its `html`, `cells` and `words`. A row
of `pages` is a page, with the boxes of its `tables`. Cell, word and page boxes are x0, y0, x1, y1
in the image's pixels.

- A cell with `flags` shows something that its text does not say. Leave its text out of losses
  and scores.
- `entities` and `links` point into `words` and `entities`. Classes and header links are derived by
  rules; where `undecided` is set there are none.
- A page's `ignore` boxes hold tables that have no labels. They are not background.
- The `mixed` split, if there is one, resembles more than one other split. Do not train on it.
"""


def export(samples: Samples, folder: Path) -> None:
    splits = {
        "tables": _write_shards(samples, folder, "tables", samples.crops(gridless=True)),
        "pages": _write_shards(samples, folder, "pages", samples.pages()),
    }
    configs = [
        {
            "config_name": name,
            "default": name == "tables",
            "data_files": [{"split": split, "path": f"{name}/{split}-*"} for split in present],
        }
        for name, present in splits.items()
        if present
    ]
    # JSON is YAML.
    (folder / "README.md").write_text(CARD.format(configs=json.dumps(configs)), encoding="utf-8")


def _rows(samples: Samples, chosen: Iterable[Crop | Page]) -> Iterator[Row]:
    for sample in chosen:
        # An export gets published, and the folders of the machine that built it should not.
        row: Row = sample.row | {"source": Path(sample.row["source"]).name}
        if isinstance(sample, Page):
            row["tables"] = [table for table in row["tables"] if table["kind"] in samples.kinds]
            row["ignore"] = [*sample.unlabelled_px, *sample.frames_px]
        samples.take(sample)
        yield row


def _write_shards(
    samples: Samples, folder: Path, name: str, chosen: Iterable[Crop | Page]
) -> list[str]:
    """Write the subfolder `name`, and return the splits that have rows."""
    written_bytes: Counter[str] = Counter()
    shards: dict[Path, RowWriter] = {}
    with ExitStack() as stack:
        for row in _rows(samples, chosen):
            split = row["split"]
            path = folder / name / f"{split}-{written_bytes[split] // SHARD_BYTES:05d}.parquet"
            if path not in shards:
                shards[path] = stack.enter_context(samples.source.open_shard(path, name))
            shards[path].add(row)
            written_bytes[split] += len(row["image"]["bytes"])
    return sorted(written_bytes)

"""Hugging Face: a repository for the Hub, which `datasets.load_dataset` opens."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from hwpgt.formats.headers import has_roles
from hwpgt.formats.html import to_html
from hwpgt.formats.markdown import escape_markdown
from hwpgt.formats.samples import Crop, Entry, Exporter, Page, Sample, Samples, to_json, write_lines

SOURCES = "sources.jsonl"
SOURCES_ON_CARD = 100
_PRIVATE_COLUMNS = ("drafted_by", "replaced")
"""One may name a program or a server, and the other is a label that a reviewer found wrong."""
_HANGUL = re.compile("[가-힣]")
# These are the Hub's ids that suit data. It takes any other licence as `other`, with a name.
_HUB_LICENCE = re.compile(
    r"cc0-1\.0|cc-by(-nc)?(-sa|-nd)?-4\.0|cc-by(-sa|-nc|-nc-sa|-nc-nd)?-3\.0|cc-by(-nc|-nc-sa)?-2\.0"
    r"|cdla-(sharing-1|permissive-[12])\.0|odc-by|odbl|pddl|c-uda|mit|apache-2\.0|unknown|other"
)
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")
_CARD = """\
---
{metadata}
---

# Labelled table images

Exported by hwpgt. A row of `tables` is a table's crop, with its `html`, `cells` and `words`. A row
of `pages` is a page, with the boxes of its `tables`. Cell, word and page boxes are x0, y0, x1, y1
in the image's pixels.

- A cell with `flags` shows something that its text does not say. Leave its text out of losses
  and scores.
- Each cell's `role`, and from those `thead`, are derived by rules. A cell's `header` is only its
  author's mark.
- `entities` and `links` point into `words` and `entities`. Classes and header links are derived by
  rules; where `undecided` is set there are none.
- A page's `ignore` boxes hold tables that have no labels. They are not background.
- The labels of rows whose `origin` is `imported` were not verified against their images.
- The `mixed` split, if there is one, resembles more than one other split. Do not train on it.

## Counts

{counts}

## Build settings

{settings}

## Sources

`{listing}` lists all {n_sources:,} source files with their SHA-256. These gave the most tables:

{sources}

## Licence

{licence}
"""


class _Facts(NamedTuple):
    """What the card needs to know of one row."""

    split: str
    origin: str
    variant: str
    source: str
    sha256: str
    is_korean: bool


@dataclass(frozen=True)
class Writer(Exporter):
    """Writes `tables/` and `pages/` as Parquet, with a card and a list of sources."""

    license: str | None = None

    # A batch is a file for each split, and no larger than the dataset's shard.
    batch_rows = 4096

    @property
    def folders(self) -> Sequence[str]:
        return ("tables", "pages")

    def write(self, samples: Samples) -> None:
        _write_shards(samples, "tables", samples.crops(gridless=True))
        _write_shards(samples, "pages", samples.pages())

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        counts = Counter(entries)
        sources = _sources(counts)
        write_lines((Entry(SOURCES, to_json(source)) for source in sources), folder)
        metadata = _metadata(counts) | _licence_metadata(self.license)
        card = _CARD.format(
            # JSON is YAML.
            metadata="\n".join(f"{key}: {json.dumps(value)}" for key, value in metadata.items()),
            counts=_counts(counts),
            settings=_settings(manifest),
            listing=SOURCES,
            n_sources=len(sources),
            sources=_pipes(
                ("File", "Split", "Tables"),
                ((s["name"], s["split"], s["tables"]) for s in sources[:SOURCES_ON_CARD]),
            ),
            licence=_plain(self.license or "None was stated. The sources' own terms apply."),
        )
        (folder / "README.md").write_text(card, encoding="utf-8")


# The rows


def _write_shards(samples: Samples, name: str, chosen: Iterable[Sample]) -> None:
    with ExitStack() as stack:
        shards: dict[str, pq.ParquetWriter] = {}
        for (_, split), group in groupby(chosen, key=lambda sample: (sample.rows, sample.split)):
            table = _published(samples, name, list(group))
            if split not in shards:
                path = samples.path(f"{name}/{split}-{samples.source.number:05d}.parquet")
                shards[split] = stack.enter_context(_open_shard(path, table.schema))
            shards[split].write_table(table)


def _open_shard(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Looking for repeats among images takes long and finds none.
    options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
    return pq.ParquetWriter(path, schema, compression="zstd", **options)


def _published(samples: Samples, name: str, group: Sequence[Sample]) -> pa.Table:
    """Return samples that were read together as rows, and count them."""
    table = group[0].rows.only(sample.place for sample in group).whole()
    changes = [_changes(sample) for sample in group]
    for column in changes[0]:
        field, values = table.field(column), [change[column] for change in changes]
        at = table.column_names.index(column)
        table = table.set_column(at, field, pa.array(values, field.type))
    for sample, change in zip(group, changes, strict=True):
        is_korean = bool(_HANGUL.search(change.get("html") or ""))
        about = sample.split, sample["origin"], sample["variant"], change["source"]
        samples.enter(name, _Facts(*about, sample["sha256"], is_korean))
        samples.take(sample)
    return table.drop_columns([each for each in _PRIVATE_COLUMNS if each in table.column_names])


def _changes(sample: Sample) -> dict[str, Any]:
    # An export gets published, and the folders of the machine that built it should not.
    changes: dict[str, Any] = {"source": PureWindowsPath(sample["source"]).name}
    if isinstance(sample, Page):
        changes["tables"] = [t for t in sample["tables"] if t["table_id"] in sample.tables_px]
        changes["ignore"] = [*sample.unlabelled_px, *sample.frames_px]
    elif isinstance(sample, Crop):
        # Without roles the stored HTML has the same heading, and an imported one its inline tags.
        is_stored = not has_roles(sample.table)
        changes["html"] = (
            sample["html"] if is_stored else to_html(sample.table, sample.heading_rows)
        )
    return changes


# The card


def _metadata(counts: Counter[Entry]) -> dict[str, Any]:
    splits = sorted({(name, facts.split) for name, facts in counts}, key=_in_order)
    n_tables = sum(count for (name, _), count in counts.items() if name == "tables")
    configs = [
        {
            "config_name": name,
            "default": name == splits[0][0],
            "data_files": [{"split": split, "path": f"{name}/{split}-*"} for _, split in present],
        }
        for name, present in groupby(splits, key=lambda pair: pair[0])
    ]
    return {
        **({"language": ["ko"]} if any(facts.is_korean for _, facts in counts) else {}),
        "size_categories": [_SIZES[min(max(len(str(n_tables)) - 3, 0), len(_SIZES) - 1)]],
        "task_categories": ["image-to-text", "object-detection"],
        "tags": ["table-structure-recognition"],
        "configs": configs,
    }


def _in_order(key: tuple[str, ...]) -> tuple[bool, tuple[str, ...]]:
    return key[0] != "tables", key


def _licence_metadata(licence: str | None) -> dict[str, str]:
    if not licence:
        return {}
    # `CC BY 4.0` is the Hub's `cc-by-4.0`.
    name = "-".join(licence.lower().split())
    if _HUB_LICENCE.fullmatch(name):
        return {"license": name}
    return {"license": "other"} | (
        {"license_name": name} if re.fullmatch(r"[a-z0-9.-]+", name) else {}
    )


def _counts(counts: Counter[Entry]) -> str:
    totals: Counter[tuple[str, ...]] = Counter()
    for (name, facts), count in counts.items():
        totals[name, facts.split, facts.origin, facts.variant] += count
    rows = ((*key, f"{totals[key]:,}") for key in sorted(totals, key=_in_order))
    return _pipes(("Config", "Split", "Origin", "Variant", "Rows"), rows)


def _settings(manifest: Mapping[str, Any]) -> str:
    """The rest of the manifest is about the folder and the machine."""
    settings = {**manifest.get("settings", {}), **manifest.get("versions", {})}
    rows = [
        (name, ", ".join(map(str, value)) or "none" if isinstance(value, list) else value)
        for name, value in settings.items()
    ]
    return (
        _pipes(("Setting or program", "Value or version"), rows) if rows else "None are recorded."
    )


def _sources(counts: Counter[Entry]) -> list[dict[str, Any]]:
    tables: Counter[tuple[str, str, str]] = Counter()
    for (name, facts), count in counts.items():
        tables[facts.source, facts.sha256, facts.split] += count * (name == "tables")
    return [
        {"name": name, "sha256": sha256, "split": split, "tables": count}
        for (name, sha256, split), count in tables.most_common()
    ]


def _pipes(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heading, ["---"] * len(heading), *([*map(_plain, row)] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _plain(value: object) -> str:
    return escape_markdown(" ".join(str(value).split()))

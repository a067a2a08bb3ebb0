"""Dataset rows, reduced to what the extractor learns from."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from hwpgt.bros.config import NamingRule
from hwpgt.dataset.store import ORIGINAL, Dataset, stable_id
from hwpgt.entities import NAMING_KINDS, Extraction
from hwpgt.table import Box, Table, Word

_COLUMNS = (
    *("table_id", "sha256", "table_index", "fragment", "origin", "variant", "kind", "split"),
    *("n_rows", "n_cols", "cells", "words", "entities", "links"),
)


@dataclass(frozen=True, slots=True)
class Source:
    table_id: str
    document: str
    native_id: str
    """The same for a table's rendering and its print."""
    is_layout: bool
    table: Table | None
    """If each entity is a cell with a box."""
    words: list[Word]
    truth: Extraction


def read_sources(datasets: Sequence[Dataset], splits: Collection[str]) -> Iterator[Source]:
    """Variants are left out: they have the same words as their originals."""
    for dataset in datasets:
        for row in dataset.rows("tables", _COLUMNS):
            if row["split"] not in splits or row["variant"] != ORIGINAL or not row["entities"]:
                continue
            words = [Word(word["text"], Box(*word["box"]), word["cell"]) for word in row["words"]]
            has_grid = row["cells"] and all(cell["box"] for cell in row["cells"])
            yield Source(
                row["table_id"],
                row["sha256"],
                stable_id(row["sha256"], row["table_index"], row["fragment"]),
                row["kind"] == "layout",
                Table.from_dict(row) if has_grid else None,
                words,
                Extraction.from_dict(row),
            )


def some_labelled(sources: Sequence[Source], n_tables: int, seed: int) -> list[Source]:
    """A smaller choice is part of every larger one."""
    ids = {source.native_id for source in sources if source.truth.has_classes}
    chosen = set(sorted(ids, key=lambda id_: stable_id(seed, id_))[:n_tables])
    return [source for source in sources if source.native_id in chosen]


def classes_in(sources: Iterable[Source]) -> set[str]:
    return {entity.label for source in sources for entity in source.truth.entities if entity.label}


def has_stray_words(source: Source) -> bool:
    return sum(len(entity.words) for entity in source.truth.entities) < len(source.words)


def naming_rules_in(sources: Iterable[Source]) -> set[NamingRule]:
    return {
        (truth.entities[source].label or "", kind, truth.entities[target].label or "")
        for truth in (each.truth for each in sources)
        for source, target, kind in truth.links
        if kind in NAMING_KINDS
    }

"""Entity, link and record scores of one table. Counts, so that a dataset's rates are sums."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from hwpgt import versions
from hwpgt.entities import NAMING_KINDS, NEIGHBOUR_KINDS, Entity, Extraction, Fact, Link, facts_of
from hwpgt.korean.values import Value, equal, value_of
from hwpgt.metrics.scores import rate
from hwpgt.table import Cell

MIN_ENTITY_IOU = 0.5
ENTITY_SIGNATURE = f"entities:{versions.ENTITY_METRICS}|iou:{MIN_ENTITY_IOU}"

ENTITY_LABELS = {
    "entity_f1": "Entity F1",
    "link_f1": "Link F1",
    "record_match": "Record match",
    "neighbour_link_f1": "Neighbour link F1",
    "entity_coverage": "Entity coverage",
}
"""Each is an attribute of EntityScores."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EntityScores:
    """A table without true classes counts only in `tables` and the neighbour links."""

    tables: int = 0
    labelled_tables: int = 0
    true_entities: int = 0
    predicted_entities: int = 0
    matched_entities: int = 0
    true_links: int = 0
    predicted_links: int = 0
    matched_links: int = 0
    true_neighbour_links: int = 0
    predicted_neighbour_links: int = 0
    matched_neighbour_links: int = 0
    true_records: int = 0
    matched_records: int = 0

    @property
    def entity_f1(self) -> float | None:
        return rate(2 * self.matched_entities, self.true_entities + self.predicted_entities)

    @property
    def link_f1(self) -> float | None:
        return rate(2 * self.matched_links, self.true_links + self.predicted_links)

    @property
    def neighbour_link_f1(self) -> float | None:
        both = self.true_neighbour_links + self.predicted_neighbour_links
        return rate(2 * self.matched_neighbour_links, both)

    @property
    def record_match(self) -> float | None:
        return rate(self.matched_records, self.true_records)

    @property
    def entity_coverage(self) -> float | None:
        return rate(self.labelled_tables, self.tables)

    def to_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ENTITY_LABELS} | asdict(self)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> EntityScores:
        return cls(**{name: data[name] for name in ENTITY_COUNTS})


ENTITY_COUNTS = tuple(field.name for field in fields(EntityScores))


def total_entity_scores(scores: Iterable[EntityScores]) -> EntityScores:
    listed = list(scores)
    return EntityScores(**{name: sum(getattr(s, name) for s in listed) for name in ENTITY_COUNTS})


def score_extraction(
    truth: Extraction, prediction: Extraction, *, has_grid: bool = True
) -> EntityScores:
    """A table on which the extractor failed is scored with `Extraction()`.

    A truth without a grid, as an imported form is, cannot say which neighbours are wrong.
    """
    placed = _placed(truth.entities, prediction.entities)
    right = _right_links(placed, truth, prediction)
    counts = {"tables": 1}
    if has_grid and truth.entities:
        counts |= {
            "true_neighbour_links": len(_neighbours(truth.links)),
            "predicted_neighbour_links": len(_neighbours(prediction.links)),
            "matched_neighbour_links": len(_neighbours(right)),
        }
    if truth.has_classes:
        facts = facts_of(truth)
        counts |= {
            "labelled_tables": 1,
            "true_entities": len(truth.entities),
            "predicted_entities": len(prediction.entities),
            "matched_entities": len(_with_class(placed, truth, prediction)),
            "true_links": len(_named_ends(truth.links)),
            "predicted_links": len(_named_ends(prediction.links)),
            "matched_links": len(_named_ends(right)),
            "true_records": len(facts),
            "matched_records": _count_matched(facts, facts_of(prediction)),
        }
    return EntityScores(**counts)


def right_entities(truth: Extraction, prediction: Extraction) -> dict[int, int]:
    """For each predicted entity with the place and class of a true one, that one's index."""
    return _with_class(_placed(truth.entities, prediction.entities), truth, prediction)


def right_links(truth: Extraction, prediction: Extraction) -> set[Link]:
    """The right predicted links. Both ends need their place, and in a naming link their class."""
    return _right_links(_placed(truth.entities, prediction.entities), truth, prediction)


def _right_links(placed: Mapping[int, int], truth: Extraction, prediction: Extraction) -> set[Link]:
    classed = _with_class(placed, truth, prediction)
    neighbours, named = _neighbours(truth.links), _named_ends(truth.links)

    def is_right(link: Link) -> bool:
        if link.kind in NEIGHBOUR_KINDS:
            return (placed.get(link.source), placed.get(link.target), link.kind) in neighbours
        return (classed.get(link.source), classed.get(link.target)) in named

    return set(filter(is_right, prediction.links))


def _placed(truth: Sequence[Entity], predicted: Sequence[Entity]) -> dict[int, int]:
    """For each predicted entity that lies on a true one, that one's index. One to one."""
    if not truth or not predicted:
        return {}
    boxes = np.array([entity.box for entity in truth])
    candidates = []
    for index, entity in enumerate(predicted):
        x0, y0, x1, y1 = entity.box
        near = (boxes[:, 0] <= x1) & (boxes[:, 2] >= x0) & (boxes[:, 1] <= y1) & (boxes[:, 3] >= y0)
        for other in np.flatnonzero(near).tolist():
            iou = 1.0 if entity.box == truth[other].box else entity.box.iou(truth[other].box)
            if iou >= MIN_ENTITY_IOU:
                candidates.append((-iou, index, other))
    placed: dict[int, int] = {}
    taken = set()
    for _, index, other in sorted(candidates):
        if index not in placed and other not in taken:
            placed[index] = other
            taken.add(other)
    return placed


def _with_class(
    placed: Mapping[int, int], truth: Extraction, prediction: Extraction
) -> dict[int, int]:
    return {
        index: other
        for index, other in placed.items()
        if prediction.entities[index].label == truth.entities[other].label
    }


def _neighbours(links: Iterable[Link]) -> set[Link]:
    return {link for link in links if link.kind in NEIGHBOUR_KINDS}


def _named_ends(links: Iterable[Link]) -> set[tuple[int, int]]:
    return {(source, target) for source, target, kind in links if kind in NAMING_KINDS}


def _count_matched(truth: Sequence[Fact], predicted: Sequence[Fact]) -> int:
    """Records match one to one by what they say, wherever they stand."""
    unused: dict[int, list[list[Value]]] = dict(enumerate(map(_values, predicted)))
    by_key = defaultdict(list)
    for index, said in unused.items():
        for key in said[0][0].lookup_keys():
            by_key[key].append(index)
    for true in map(_values, truth):
        alike = sorted({index for key in true[0][0].lookup_keys() for index in by_key[key]})
        found = next((i for i in alike if i in unused and _say_the_same(true, unused[i])), None)
        if found is not None:
            del unused[found]
    return len(predicted) - len(unused)


def _values(fact: Fact) -> list[list[Value]]:
    return [
        [value_of(Cell(0, 0, text=each.text, superscripts=each.superscripts)) for each in part]
        for part in ((fact.value,), fact.row_headers, fact.column_headers, fact.keys)
    ]


def _say_the_same(true: list[list[Value]], predicted: list[list[Value]]) -> bool:
    return all(
        len(one) == len(other) and all(map(equal, one, other))
        for one, other in zip(true, predicted, strict=True)
    )

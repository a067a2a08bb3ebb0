"""Entity labels as BROS's training files (SPADE) and as FUNSD's annotations.

Both link a name to what it names, as a question to its answer. Our links run the other way.
"""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from hwpgt.entities import LINK_KINDS, NAMING_KINDS, NO_CELL, Entity, Extraction, Link, LinkKind
from hwpgt.korean.folding import fold
from hwpgt.table import Box, Word

Json = dict[str, Any]


class Annotation(NamedTuple):
    words: tuple[Word, ...]
    extraction: Extraction
    size_px: tuple[float, float] | None = None
    """Of the image that the boxes were drawn on, if the file says."""


def to_spade(
    words: Sequence[Word], extraction: Extraction, image_path: str, size_px: tuple[int, int]
) -> Json:
    """The words go from top to bottom: in the order of their cells they would give the answer."""
    order = sorted(range(len(words)), key=lambda index: (words[index].box.y0, words[index].box.x0))
    place = {index: number for number, index in enumerate(order)}
    members = [[place[index] for index in entity.words] for entity in extraction.entities]
    classes = defaultdict(list)
    for entity, own in zip(extraction.entities, members, strict=True):
        classes[entity.label].append(own)
    links = {
        kind: [[members[s][0], members[t][0]] for s, t, each in extraction.links if each == kind]
        for kind in LINK_KINDS
    }
    return {
        "meta": {
            "image_path": image_path,
            "imageSize": {"width": size_px[0], "height": size_px[1]},
        },
        "words": [{"text": words[i].text, "boundingBox": _corners(words[i].box)} for i in order],
        "parse": {
            "class": dict(classes),
            "relations": [pair[::-1] for kind in NAMING_KINDS for pair in links[kind]],
            "links": links,
        },
    }


def from_spade(data: Mapping[str, Any]) -> Annotation:
    """Raises ValueError, KeyError or TypeError for a file that is not well formed."""
    written = [(word["text"], word["boundingBox"]) for word in data["words"]]
    parse = data["parse"]
    groups = [(label, own) for label, entities in parse["class"].items() for own in entities]
    entity_at = {own[0]: index for index, (_, own) in enumerate(groups) if own}
    pairs = parse.get("links") or {"key": [pair[::-1] for pair in parse.get("relations") or ()]}
    links = []
    for kind, listed in pairs.items():
        if kind not in LINK_KINDS:
            raise ValueError(f"there is no kind of link {kind!r}, only {', '.join(LINK_KINDS)}")
        links += _links(listed, entity_at, kind, "is not the first word of an entity")
    size = (data.get("meta") or {}).get("imageSize")
    size_px = (float(size["width"]), float(size["height"])) if size else None
    return _annotation(written, groups, links)._replace(size_px=size_px)


def from_funsd(data: Mapping[str, Any]) -> Annotation:
    """Raises as `from_spade` does."""
    entries = data["form"]
    written: list[tuple[Any, Any]] = []
    groups = []
    for entry in entries:
        own = [(word["text"], word["box"]) for word in entry.get("words") or [entry]]
        groups.append((entry["label"], range(len(written), len(written) + len(own))))
        written += own
    entity_of = {entry.get("id", index): index for index, entry in enumerate(entries)}
    if len(entity_of) < len(entries):
        raise ValueError("two entities have the same id")
    pairs = [pair[::-1] for entry in entries for pair in entry.get("linking") or ()]
    return _annotation(written, groups, _links(pairs, entity_of, "key", "is no entity's id"))


def _links(
    pairs: Iterable[Sequence[Any]], entity_of: Mapping[Any, int], kind: LinkKind, fault: str
) -> list[Link]:
    links = []
    for pair in pairs:
        if len(pair) != 2:
            raise ValueError(f"the link {pair} does not have two ends")
        if unknown := [end for end in pair if end not in entity_of]:
            raise ValueError(f"a link ends at {unknown[0]!r}, which {fault}")
        links.append(Link(entity_of[pair[0]], entity_of[pair[1]], kind))
    return links


def _annotation(
    written: Sequence[tuple[Any, Any]],
    groups: Sequence[tuple[Any, Sequence[int]]],
    links: Iterable[Link],
) -> Annotation:
    """Blank words go, as FUNSD has some, and with them any entity that has no other."""
    _check_members([index for _, own in groups for index in own], len(written))
    kept = [index for index, (text, _) in enumerate(written) if fold(_text(text))]
    words = tuple(Word(_text(written[i][0]), _box(written[i][1]), NO_CELL) for i in kept)
    place = {index: number for number, index in enumerate(kept)}
    entities = {
        index: Entity.of(_label(label), own, words)
        for index, (label, members) in enumerate(groups)
        if (own := [place[member] for member in members if member in place])
    }
    if not entities:
        raise ValueError("the label has no entity with any words")
    if max(max(word.box) for word in words) <= 1:
        raise ValueError("the boxes are shares of the image's size; give them in pixels")
    number = {index: count for count, index in enumerate(entities)}
    alive = (
        Link(number[source], number[target], kind)
        for source, target, kind in links
        if source != target and source in number and target in number
    )
    return Annotation(words, Extraction(tuple(entities.values()), tuple(dict.fromkeys(alive))))


def _check_members(members: Sequence[Any], n_words: int) -> None:
    seen = set()
    for member in members:
        if type(member) is not int or not 0 <= member < n_words:
            raise ValueError(f"there is no word {member!r}: they count from 0 to {n_words - 1}")
        if member in seen:
            raise ValueError(f"word {member} is in two entities")
        seen.add(member)


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"the text {value!r} is not in quotes")
    return unicodedata.normalize("NFC", value.strip())


def _label(value: object) -> str:
    if not (label := _text(value)):
        raise ValueError("an entity has no class")
    return label


def _corners(box: Box) -> list[list[float]]:
    return [[box.x0, box.y0], [box.x1, box.y0], [box.x1, box.y1], [box.x0, box.y1]]


def _box(written: Sequence[Any]) -> Box:
    """From four corners, or from two opposite ones as x0, y0, x1, y1."""
    is_nested = all(isinstance(point, list) for point in written)
    flat = [number for point in written for number in point] if is_nested else written
    try:
        numbers = list(map(float, flat))
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) not in (4, 8) or not all(map(math.isfinite, numbers)):
        raise ValueError(f"the box {written} is neither four corners nor x0, y0, x1, y1")
    xs, ys = numbers[::2], numbers[1::2]
    if not is_nested and len(numbers) == 4 and (xs[1] < xs[0] or ys[1] < ys[0]):
        raise ValueError(f"the box {written} ends before it starts; is it x, y, width, height?")
    return Box(min(xs), min(ys), max(xs), max(ys))

"""Entity labels as BROS's training files (SPADE) and as FUNSD's annotations.

Both link a name to what it names, as a question to its answer. Our links run the other way.
"""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from hwpgt.entities import LINK_KINDS, NAMING_KINDS, NO_CELL, Entity, Extraction, Link, LinkKind
from hwpgt.errors import HwpgtError
from hwpgt.extras import require
from hwpgt.formats.corners import corners, read_corners
from hwpgt.formats.samples import Entry, Exporter, Samples, short_split, to_json, write_lines
from hwpgt.korean.folding import fold
from hwpgt.table import Word

SPLIT_LIST_PREFIX = "preprocessed_files_"
"""A SPADE folder lists each split's files in a text file whose name starts with this."""
CLASS_LIST = "class_names.txt"
BACKGROUND_CLASS = "others"
"""BROS keeps the first class for words that are in no entity."""

Json = dict[str, Any]


class Annotation(NamedTuple):
    words: tuple[Word, ...]
    extraction: Extraction
    size_px: tuple[float, float] | None = None
    """This is the size of the image that the boxes were drawn on, if the file gives it."""


# Writing


@dataclass(frozen=True)
class Writer(Exporter):
    """Words have `tokens` only from a tokenizer that the user names.

    BROS takes any numbers there for its own tokenizer's ids, and would train on nonsense.
    """

    tokenizer: str | None = None

    def write(self, samples: Samples) -> None:
        for crop in samples.crops(gridless=True):
            if not crop.extraction.has_classes:
                samples.leave_out(crop, "no_entity_classes")
                continue
            image, name = samples.write_picture("images", crop), f"preprocessed/{crop.id}.json"
            document = _to_spade(crop.words, crop.extraction, image, crop.picture.image.size)
            document["meta"]["voca"] = self.tokenizer
            if self.tokenizer:
                for word in document["words"]:
                    word["tokens"] = _load_tokenizer(self.tokenizer)(word["text"])
            samples.write(name, to_json(document).encode())
            samples.enter(_split_list(crop.split), (name, list(document["parse"]["class"])))
            samples.take(crop, writes_headers=False)

    def finish(self, entries: Iterator[Entry], folder: Path, manifest: Mapping[str, Any]) -> None:
        classes: set[str] = set()

        def line(entry: Entry) -> Entry:
            name, own = entry.value
            classes.update(own)
            return Entry(entry.listing, name)

        write_lines(map(line, entries), folder)
        names = [BACKGROUND_CLASS, *sorted(classes - {BACKGROUND_CLASS})]
        write_lines((Entry(CLASS_LIST, name) for name in names), folder)
        # BROS's training opens both lists, even if one has no files.
        if (folder / _split_list("train")).exists():
            (folder / _split_list("validation")).touch()


def _split_list(split: str) -> str:
    return f"{SPLIT_LIST_PREFIX}{short_split(split)}.txt"


@lru_cache(maxsize=1)
def _load_tokenizer(name: str) -> Callable[[str], list[int]]:
    require("transformers", "--tokenizer")
    from transformers import AutoTokenizer

    try:
        loaded = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise HwpgtError(f"Cannot load the tokenizer {name}: {error}") from error
    return lambda text: list(loaded.encode(text, add_special_tokens=False))


def _to_spade(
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
        "words": [{"text": words[i].text, "boundingBox": corners(words[i].box)} for i in order],
        "parse": {
            "class": dict(classes),
            "relations": [pair[::-1] for kind in NAMING_KINDS for pair in links[kind]],
            "links": links,
        },
    }


# Reading


def read_annotation(data: Mapping[str, Any], format: str) -> Annotation:
    """Read a "spade" or "funsd" file. A malformed one raises ValueError, KeyError or TypeError."""
    shown = "spade" if "parse" in data else "funsd" if "form" in data else format
    if shown != format:
        raise ValueError(f"it is in {shown} form; import it with --format {shown}")
    return _from_spade(data) if format == "spade" else _from_funsd(data)


def image_named_in(path: Path) -> str | None:
    """The image that a SPADE file names. A fault in the file is reported when it is imported."""
    try:
        name = json.loads(path.read_text("utf-8-sig"))["meta"]["image_path"]
        return PureWindowsPath(name).as_posix()
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None


def _from_spade(data: Mapping[str, Any]) -> Annotation:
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


def _from_funsd(data: Mapping[str, Any]) -> Annotation:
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
    """Blank words, which FUNSD has, are dropped, and so is an entity that has only those."""
    _check_members([index for _, own in groups for index in own], len(written))
    kept = [index for index, (text, _) in enumerate(written) if fold(_text(text))]
    words = tuple(Word(_text(written[i][0]), read_corners(written[i][1]), NO_CELL) for i in kept)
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

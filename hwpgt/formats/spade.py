"""Entity labels as BROS's training files (SPADE) and as FUNSD's annotations.

Both link a name to what it names, as a question to its answer. Our links run the other way.
"""

import json
import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from hwpgt.entities import LINK_KINDS, NAMING_KINDS, NO_CELL, Entity, Extraction, Link, LinkKind
from hwpgt.errors import HwpgtError
from hwpgt.extras import require
from hwpgt.formats.samples import Samples, short_split, write_file
from hwpgt.korean.folding import fold
from hwpgt.table import Box, Word

SPLIT_LIST_PREFIX = "preprocessed_files_"
"""A SPADE folder lists each split's files in a text file whose name starts with this."""
OWN_VOCABULARY = "vocab.txt"
BACKGROUND_CLASS = "others"
"""BROS keeps the first class for words that are in no entity."""
_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")

Json = dict[str, Any]


class Annotation(NamedTuple):
    words: tuple[Word, ...]
    extraction: Extraction
    size_px: tuple[float, float] | None = None
    """This is the size of the image that the boxes were drawn on, if the file gives it."""


# Writing


def export(samples: Samples, folder: Path, tokenizer: str | None = None) -> None:
    """Without a tokenizer each character is a token, of a vocabulary that is written too."""
    vocabulary = {token: index for index, token in enumerate(_SPECIAL_TOKENS)}

    def characters(text: str) -> list[int]:
        pieces = (f"##{char}" if at else char for at, char in enumerate("".join(text.split())))
        return [vocabulary.setdefault(piece, len(vocabulary)) for piece in pieces]

    tokens_of = _load_tokenizer(tokenizer) if tokenizer else characters
    names: dict[str, list[str]] = defaultdict(list)
    classes: set[str] = set()
    for crop in samples.crops(gridless=True):
        extraction = Extraction.from_dict(crop.row)
        if not extraction.has_classes:
            samples.leave_out(crop, "no_entity_classes")
            continue
        image, name = f"images/{crop.picture.file_name}", f"preprocessed/{crop.picture.id}.json"
        document = _to_spade(crop.words, extraction, image, crop.picture.size_px)
        document["meta"]["voca"] = tokenizer or OWN_VOCABULARY
        for word in document["words"]:
            word["tokens"] = tokens_of(word["text"])
        write_file(folder / image, crop.picture.data)
        write_file(folder / name, json.dumps(document, ensure_ascii=False).encode())
        names[short_split(crop.split)].append(name)
        classes.update(document["parse"]["class"])
        samples.take(crop)
    for split, listed in names.items():
        _write_lines(folder / f"{SPLIT_LIST_PREFIX}{split}.txt", listed)
    _write_lines(
        folder / "class_names.txt", [BACKGROUND_CLASS, *sorted(classes - {BACKGROUND_CLASS})]
    )
    if not tokenizer:
        _write_lines(folder / OWN_VOCABULARY, vocabulary)


def _load_tokenizer(name: str) -> Callable[[str], list[int]]:
    require("transformers", "--tokenizer")
    from transformers import AutoTokenizer

    try:
        loaded = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise HwpgtError(f"Cannot load the tokenizer {name}: {error}") from error
    return lambda text: list(loaded.encode(text, add_special_tokens=False))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_file(path, "".join(f"{line}\n" for line in lines).encode())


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
        "words": [{"text": words[i].text, "boundingBox": _corners(words[i].box)} for i in order],
        "parse": {
            "class": dict(classes),
            "relations": [pair[::-1] for kind in NAMING_KINDS for pair in links[kind]],
            "links": links,
        },
    }


def _corners(box: Box) -> list[list[float]]:
    return [[box.x0, box.y0], [box.x1, box.y0], [box.x1, box.y1], [box.x0, box.y1]]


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


def _box(written: Sequence[Any]) -> Box:
    """A box is written as four corners, or as two opposite ones: x0, y0, x1, y1."""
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

"""A folder that BROS's training code reads."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from hwpgt.entities import Extraction
from hwpgt.errors import HwpgtError
from hwpgt.formats.spade import to_spade
from hwpgt.stages.exporting.folder import write_file
from hwpgt.stages.exporting.samples import Samples, short_split

OWN_VOCABULARY = "vocab.txt"
BACKGROUND_CLASS = "others"
"""BROS keeps the first class for words that are in no entity."""
_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")


def export_spade(samples: Samples, folder: Path, tokenizer: str | None = None) -> None:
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
        document = to_spade(crop.words, extraction, image, crop.picture.size_px)
        document["meta"]["voca"] = tokenizer or OWN_VOCABULARY
        for word in document["words"]:
            word["tokens"] = tokens_of(word["text"])
        write_file(folder / image, crop.picture.data)
        write_file(folder / name, json.dumps(document, ensure_ascii=False).encode())
        names[short_split(crop.split)].append(name)
        classes.update(document["parse"]["class"])
        samples.take(crop)
    for split, listed in names.items():
        _write_lines(folder / f"preprocessed_files_{split}.txt", listed)
    _write_lines(
        folder / "class_names.txt", [BACKGROUND_CLASS, *sorted(classes - {BACKGROUND_CLASS})]
    )
    if not tokenizer:
        _write_lines(folder / OWN_VOCABULARY, vocabulary)


def _load_tokenizer(name: str) -> Callable[[str], list[int]]:
    from transformers import AutoTokenizer

    try:
        loaded = AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise HwpgtError(f"Cannot load the tokenizer {name}: {error}") from error
    return lambda text: list(loaded.encode(text, add_special_tokens=False))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    write_file(path, "".join(f"{line}\n" for line in lines).encode())

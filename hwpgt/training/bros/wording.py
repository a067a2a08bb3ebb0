"""The texts of the training tables, sorted by the part that they play."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from random import Random

from hwpgt.entities import NAMING_KINDS, Extraction
from hwpgt.truth.entities.wording import is_short

_MAX_PER_DOCUMENT = 40
_MAX_LETTERS = 160
# A word is rare if so few documents use it, and so small a share of them.
_RARE_USERS, _RARE_SHARE = 2, 0.25
_RATE = re.compile(r"[(\[<][-+△▲]?[\d.,]+%?p?[)\]>]")
_LETTERS = re.compile(r"[가-힣]{2,}|[A-Za-z]{2,}")
_AMOUNT = re.compile(r"[-+△▲]?\d{1,3}(,\d{3})*(\.\d+)?%?")


def roles_of(truth: Extraction) -> list[str]:
    """For each entity: what it names, or else its class; and the form of its text."""
    named = {target: kind for _, target, kind in truth.links if kind in NAMING_KINDS}
    return [
        role_of(named.get(index, entity.label), entity.text) if entity.label else ""
        for index, entity in enumerate(truth.entities)
    ]


def role_of(part: str, text: str) -> str:
    letters = "".join(text.split())
    if len(letters) > 2 and _AMOUNT.fullmatch(letters) and "\n" not in text:
        form = "amount"
    elif _RATE.fullmatch(letters):
        form = "rate"
    elif sum(map(str.isalpha, letters)) <= sum(map(str.isdigit, letters)):
        form = "digit" if len(letters) < 3 else "stack" if "\n" in text else "figures"
    else:
        form = "label" if len(letters) < 9 else "phrase" if is_short(letters) else "prose"
    return f"{part} {form}"


class Wording:
    def __init__(self, texts: Iterable[tuple[str, str, str]]) -> None:
        """Each text comes with its document and its role. No document may crowd out the rest."""
        own: dict[tuple[str, str], set[str]] = defaultdict(set)
        users: dict[str, set[str]] = defaultdict(set)
        for document, role, text in texts:
            for word in _LETTERS.findall(text):
                users[word].add(document)
            if role and text.strip() and len(text) <= _MAX_LETTERS:
                own[role, document].add(text)
        self._texts: dict[str, list[str]] = defaultdict(list)
        for (role, _), found in sorted(own.items()):
            self._texts[role] += Random(0).sample(sorted(found), min(len(found), _MAX_PER_DOCUMENT))
        limit = min(_RARE_USERS, _RARE_SHARE * len(set().union(*users.values())))
        self._rare = {word for word, documents in users.items() if len(documents) <= limit}
        self._rare_alike: dict[tuple[int, bool], list[str]] = defaultdict(list)
        for word in sorted(self._rare):
            self._rare_alike[len(word), word.isascii()].append(word)

    def disguised(self, texts: Iterable[str], rng: Random) -> list[str]:
        """With new words for the rare ones, by which a network could learn a table by heart."""

        @cache
        def disguise(word: str) -> str:
            if word not in self._rare:
                return word
            return rng.choice(self._rare_alike[len(word), word.isascii()])[:-1] + word[-1]

        return [_LETTERS.sub(lambda found: disguise(found[0]), text) for text in texts]

    def like(self, role: str, rng: Random) -> str:
        """Empty if no text has that role."""
        return rng.choice(texts) if (texts := self._texts.get(role)) else ""

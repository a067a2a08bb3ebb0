"""Random choices, words and phrases."""

import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from random import Random
from typing import TypeVar

T = TypeVar("T")


@cache
def _word_lists() -> dict[str, list[str]]:
    listed = tomllib.loads(files("hwpgt.synth.varied").joinpath("words.toml").read_text("utf-8"))
    return {kind: [w.replace("_", " ") for w in words.split()] for kind, words in listed.items()}


class Chance(Random):
    """A `kind` is the name of a list in words.toml."""

    def happens(self, probability: float) -> bool:
        return self.random() < probability

    def weighted(self, weights: Mapping[T, float]) -> T:
        return self.choices(list(weights), list(weights.values()))[0]

    def word(self, *kinds: str) -> str:
        return self.choice(_word_lists()[self.choice(kinds)])

    def words(self, kind: str, count: int) -> list[str]:
        """They repeat only once the list is used up."""
        listed = _word_lists()[kind]
        drawn = self.sample(listed, min(count, len(listed)))
        return [drawn[index % len(drawn)] for index in range(count)]

    def place(self) -> str:
        return "".join(self.words("syllables", 2)) + self.choice("시군구읍면동리")

    def office(self) -> str:
        return self.word("subjects") + self.word("offices")

    def topic(self) -> str:
        subject = self.word("latin" if self.happens(0.1) else "subjects")
        return subject + self.choice([" ", " ", ""]) + self.word("actions")

    def project(self) -> str:
        before = [self.word("qualifiers")] * self.happens(0.4)
        after = [self.word("things")] * self.happens(0.6)
        aside = f"({self.word('latin', 'hanja', 'statuses')})" * self.happens(0.12)
        return " ".join([*before, self.topic(), *after]) + aside

    def sentence(self) -> str:
        parts = [self.word("clauses")] * self.happens(0.6)
        if self.happens(0.15):
            parts.append(f"「{self.topic()}법」 제{self.randint(2, 60)}조에 따른")
        if self.happens(0.5):
            parts.append(self.project() + self.choice([",", " 및", " 등"]))
        parts.append(self.project())
        if self.happens(0.3):
            parts.append(f"({self.randint(1, 2500):,}{self.word('counters')})")
        return " ".join([*parts, self.word("endings")])

    def bullets(self, most: int) -> str:
        bullet = self.word("bullets")
        count = self.randint(1, most) if bullet[-1] not in "①.)" else 1
        lines = (self.choice([self.sentence, self.project])() for _ in range(count))
        return "\n".join(f"{bullet} {line}" for line in lines)

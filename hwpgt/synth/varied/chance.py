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

    def body(self) -> str:
        """A firm or a public body."""
        name = self.choice([self.word("subjects"), self.place()[:-1], self.word("loanwords")])
        return self.word("body_patterns").format(name)

    def person(self) -> str:
        return self.word("surnames") + "".join(self.words("given_names", 2))

    def digits(self, count: int) -> str:
        return "".join(self.choices("0123456789", k=count))

    def phone(self) -> str:
        """No real number has the exchange 000, or any other that starts with 0."""
        return f"{self.word('area_codes')}-0{self.digits(2)}-{self.digits(4)}"

    def english(self, most: int) -> str:
        return " ".join(self.words("english", self.randint(1, most)))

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
        if self.happens(0.3):
            parts.insert(0, self.word("subjects", "nouns") + self.word("particles"))
        return " ".join([*parts, self.word("endings")])

    def phrase(self) -> str:
        """Nouns, as headings and short items are written."""
        words = [self.word("nouns", "nouns", "subjects", "loanwords") for _ in range(3)]
        joint = self.weighted({" ": 8, "·": 1, ", ": 1, " 및 ": 2, "": 1, "/": 0.3})
        return joint.join(words[: self.randint(1, 3)]) + f" {self.word('actions', 'nouns')}"

    def quantity(self) -> str:
        amount = self.choice([self.randint(1, 30), self.randint(1, 99) * 10 ** self.randint(0, 3)])
        bound = self.weighted({"": 5, " 이상": 1, " 이하": 1, " 미만": 1, " 이내": 1, " 초과": 0.4})
        return f"{amount:,}{self.word('counters')}{bound}"

    def bullets(self, most: int) -> str:
        bullet = self.word("bullets")
        count = self.randint(1, most) if bullet[-1] not in "①.)" else 1
        lines = []
        for _ in range(count):
            lead = f"({self.word('nouns')}) " * self.happens(0.12)
            line = self.choice([self.sentence, self.project, self.phrase])()
            lines.append(f"{bullet} {lead}{line}")
            if most > 1 and self.happens(0.2):
                lines.append(f"  {self.choice('-*·→')} {self.phrase()}: {self.quantity()}")
        return "\n".join(lines)

    def spaced(self, label: str, probability: float) -> str:
        """Authors pad short labels with spaces, to the width of their neighbours."""
        if not (2 <= len(label) <= 4 and label.isalpha() and self.happens(probability)):
            return label
        return (" " * self.randint(1, 4 if len(label) == 2 else 1)).join(label)

    def footnotes(self) -> str:
        lead = self.choice(["주: ", "주 : ", "", "※ ", "* "])
        count = self.randint(1, 4) if lead[:1] in ("주", "") else 0
        notes = [f"{n + 1}) {self.choice([self.phrase, self.sentence])()}" for n in range(count)]
        source = f"\n자료: {self.body()}" * self.happens(0.3)
        return lead + (self.choice(["\n     ", "   "]).join(notes) or self.sentence()) + source

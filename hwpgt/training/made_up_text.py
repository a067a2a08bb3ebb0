"""The text of made-up tables: only the widths of its words, in ems."""

from dataclasses import dataclass, replace
from random import Random

_DATE_DIGITS: tuple[tuple[float, ...], ...] = ((4,), (4,), (2,), (4.5, 1), (4.5, 2.5))
_DIGIT_EM = 0.55
_DIGIT_HEIGHT_EM = 0.74
_HANGUL_HEIGHT_EM = 0.92


@dataclass(frozen=True, slots=True)
class MadeUpLine:
    words_em: list[float]
    height_em: float = _HANGUL_HEIGHT_EM
    indent_em: float = 0.0


def label(rng: Random, max_words: int, spaced: bool = False) -> MadeUpLine:
    if spaced:
        return MadeUpLine([0.92] * rng.randint(2, 4))
    lengths = rng.choices([1, 2, 2, 2, 3, 3, 4, 5, 7], k=rng.randint(1, max_words))
    return MadeUpLine([length * rng.uniform(0.85, 1.02) for length in lengths])


def paragraphs(rng: Random, count: int, width_em: float) -> list[MadeUpLine]:
    """Some are indented under others, and a blank line may come before those that are not."""
    indented, is_parted = rng.choice([0, 0.5]), rng.random() < 0.25
    lines = _paragraph(rng, width_em)
    for _ in range(count - 1):
        indent_em = rng.choice([0.5, 1, 1.5]) * (rng.random() < indented)
        lines += [MadeUpLine([])] * (is_parted and not indent_em)
        lines += [
            replace(line, indent_em=line.indent_em + indent_em)
            for line in _paragraph(rng, width_em - indent_em)
        ]
    return lines


def _paragraph(rng: Random, width_em: float) -> list[MadeUpLine]:
    """A bullet, full lines that hang under its text, and a short last one."""
    lines: list[MadeUpLine] = []
    for left in range(rng.choice([1, 1, 2, 2, 3, 4]), 0, -1):
        words = [] if lines else [0.6]
        goal_em = width_em if left > 1 else rng.uniform(3, width_em)
        while (room_em := goal_em - bool(lines) - sum(words) - 0.55 * len(words)) > 0.9:
            words.append(min(rng.randint(2, 5) * 0.96, room_em))
        lines.append(MadeUpLine(words, indent_em=1.1 * bool(lines)))
    return lines


def number(n_digits: float, height_em: float = _DIGIT_HEIGHT_EM) -> MadeUpLine:
    return MadeUpLine([max(n_digits, 0.8) * _DIGIT_EM], height_em)


def date(rng: Random) -> MadeUpLine:
    return MadeUpLine([n * _DIGIT_EM for n in rng.choice(_DATE_DIGITS)], _DIGIT_HEIGHT_EM)

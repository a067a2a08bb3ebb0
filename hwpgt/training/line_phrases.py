"""Choose what synthetic lines say: real and made-up cell texts, and drills for rare characters."""

from __future__ import annotations

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from hwpgt.parsers.neural.alphabet import ASCII, Alphabet, is_syllable, is_unit_sign
from hwpgt.synth.random_text import (
    CIRCLED,
    Rng,
    amount,
    date_or_code,
    lone_symbol,
    note_mark,
    rate,
    wording,
)

_MAX_CHARS = 14
_MADE_UP_WORDING_SHARE = 0.2
_NOTE_MARK_SHARE = 0.045
_PUNCTUATED_SHARE = 0.07
# Without these, the recogniser would take a comma or a point from habit and not from the pixels.
_MISTYPED_AMOUNT_SHARE = 0.07
_CONFUSABLE = (
    "「{word}」", "「{word}」{short}", "『{word}』", "{short}」제{digit}조", "〃", "〃", ":",
    "( : )", "{capital}0{digit}", "{capital}{pair}.{digit}", "{capital}I",
    "I{capital}", "{capital}O{short}", "{pair} : {pair}", "{pair}. . .", "20 . . .",
    "{short}다.", "{word}함.", "{digit}. {word}", "('{pair}.{digit})", "{word},{word}",
    "{word}·{word}", "{short}이{word}", "{digit}이{short}", "g/{area}", "{pair}{area}",
    "원/{area})", "{word}{circled}", "{circled}×{pair}", "{digit}÷{digit}", "▴{word}",
    "▲{word}", "[ ]{word}", "[{word}]", "{word}____", "{word}*", "{word}……{pair}",
    "{arrow}", "{arrow}", "{arrow}", "000", "OOO", "○○○", "{pair}mm", "{digit}mm×{digit}",
    "{digit}.", "<{word}>", "{short}: {word}", "▪{word}", "▪ {short}", "{pair}:00",
    "{capital}{capital}-",
)  # fmt: skip
_LATIN_WORD = re.compile(r"[A-Za-z]{2,16}")


class Phrase(NamedTuple):
    """The text of a synthetic line. `raised` is the part that is set as a superscript."""

    text: str
    raised: range = range(0)
    is_amount: bool = False


class Phrases:
    """Samples the texts of lines, so that every class of an alphabet gets its turn."""

    def __init__(self, texts: Sequence[str], alphabet: Alphabet) -> None:
        """`texts` is real wording. Without any, syllables are sampled evenly."""
        self._texts = [text for text in texts if len(text) > 1]
        self._text_weights = list(accumulate(min(len(text), 24) for text in self._texts))
        self._raisable = alphabet.raised
        self._hangul = [char for char in alphabet.plain if is_syllable(char)]
        self._hanja = [char for char in alphabet.plain if "一" <= char <= "鿿"]
        self._symbols = sorted({*alphabet.plain} - {" ", *ASCII, *self._hangul, *self._hanja})
        self._unit_signs = list(filter(is_unit_sign, self._symbols))
        counts = Counter("".join(texts))
        # Flatter than real use, so that the syllables of names and loan words get their turn.
        self._syllable_weights, self._hanja_weights, self._symbol_weights = (
            list(accumulate((counts[char] + floor) ** power for char in chars))
            for chars, floor, power in (
                (self._hangul, 1, 0.28),
                (self._hanja, 0.3, 0.5),
                (self._symbols, 1, 0.3),
            )
        )
        self._latin_words = sorted(set(_LATIN_WORD.findall(" ".join(texts))))
        self._makers: dict[Callable[[Rng], str], float] = {
            self._wording: 27,
            self._syllables: 19,
            self._bulleted: 6,
            _amount: 32,
            rate: 12,
            date_or_code: 6,
            self._measure: 3,
            self._latin: 11,
            self._with_symbols: 6,
            self._with_hanja: 2.5,
            lone_symbol: 4,
            self._confusable: 9,
        }

    def sample(self, rng: Rng) -> Phrase:
        maker = rng.weighted(self._makers)
        text, is_amount = maker(rng).strip(), maker in (_amount, rate)
        if not is_amount and rng.happens(_PUNCTUATED_SHARE):
            text += rng.choice([",", ",", ".", ".", ".", ":", " :", "]", ")", ";"])
        if not rng.happens(_NOTE_MARK_SHARE):
            return Phrase(text, is_amount=is_amount)
        mark = note_mark(rng, 0.8) or rng.choice(self._raisable)
        after = rng.choice(["", " ", ", "]) + self._word(rng) if rng.happens(0.2) else ""
        return Phrase(text + mark + after, range(len(text), len(text + mark)), is_amount)

    def _wording(self, rng: Rng) -> str:
        if self._texts and not rng.happens(_MADE_UP_WORDING_SHARE):
            (text,) = rng.choices(self._texts, cum_weights=self._text_weights)
        else:
            text = wording(rng)
        length = rng.randint(2, _MAX_CHARS)
        # Bullets stand at the start of a text, and full stops at its end.
        last = max(len(text) - length, 0)
        start = rng.choice([0, last, *rng.choices(range(last + 1), k=4)])
        text = text[start : start + length]
        return " ".join(text.replace(" ", "")) if length < 5 and rng.happens(0.3) else text

    def _word(self, rng: Rng) -> str:
        return "".join(
            rng.choices(self._hangul, cum_weights=self._syllable_weights, k=rng.randint(1, 4))
        )

    def _syllables(self, rng: Rng) -> str:
        joint = rng.choice(["", "", "", " ", " ", " ", "·", "·", ", ", "/", "."])
        words = [self._word(rng) for _ in range(rng.randint(1, 4))]
        if rng.happens(0.15):
            words[-1] = words[-1].join(rng.word("brackets"))
        return joint.join(words)

    def _bulleted(self, rng: Rng) -> str:
        return rng.word("bullets") + rng.choice(["", " ", " "]) + self._word(rng)[:2]

    def _measure(self, rng: Rng) -> str:
        """Write a unit as one sign, or as the letters that the sign is drawn with."""

        def unit() -> str:
            sign = rng.choice(rng.choice([self._unit_signs, "㎎㎎㎍㎏㎖㎜㎝㎞㎡㎥ℓ"]))
            letters = unicodedata.normalize("NFKC", sign)
            return letters if letters.isalpha() and rng.happens(0.35) else sign

        units = "/".join(unit() for _ in range(rng.choice([1, 1, 2])))
        number = f"{rng.uniform(0, 300):.{rng.choice([0, 0, 1])}f}"
        return rng.choice(["{0}{1}", "{0}{1}", "{0} {1}", "({1})", "{1}"]).format(number, units)

    def _confusable(self, rng: Rng) -> str:
        """Write characters that differ by a stroke or two, in the places where they stand."""
        return rng.choice(_CONFUSABLE).format(
            word=self._word(rng)[:2],
            short=self._word(rng)[0],
            capital=rng.choice(string.ascii_uppercase),
            digit=rng.randrange(10),
            pair=rng.digits(2),
            area=rng.choice("㎡㎥㎢㎠"),
            arrow=rng.choice("→⇒⇨➔➡▶↓⇩←⟹"),
            circled=rng.choice(CIRCLED[:9]),
        )

    def _with_symbols(self, rng: Rng) -> str:
        def symbol() -> str:
            if rng.happens(0.25):
                return rng.choice(string.punctuation)
            return str(rng.choices(self._symbols, cum_weights=self._symbol_weights)[0])

        def rest() -> str:
            return rng.choice([self._word(rng)[:1], str(rng.randint(0, 99)), "", ""])

        return "".join(symbol() + rng.choice(["", " "]) + rest() for _ in range(rng.randint(1, 5)))

    def _latin(self, rng: Rng) -> str:
        def word() -> str:
            if self._latin_words and rng.happens(0.5):
                return str(rng.choice(self._latin_words))
            if rng.happens(0.4):
                return rng.word("latin", "english")
            letters = string.ascii_lowercase + "eeeaaooiitnsr"
            invented = "".join(rng.choices(letters, k=rng.randint(1, 7)))
            numbered = rng.choice([invented, invented[:3].upper()]) + str(rng.randrange(30))
            return rng.choice([invented, invented.title(), invented.upper(), numbered])

        text = rng.choice("    -/_.").join(word() for _ in range(rng.randint(1, 2)))
        form = rng.choice(
            ["{0}"] * 5 + ["({0})", "{1}({0})", "{0}{1}", "{1} {0}", "[{0}]", "{{{0}}}"]
        )
        return form.format(text, self._word(rng))

    def _with_hanja(self, rng: Rng) -> str:
        n_chars = rng.randint(1, 8)
        hanja = "".join(rng.choices(self._hanja, cum_weights=self._hanja_weights, k=n_chars))
        return rng.choice([hanja, f"{self._word(rng)[:2]}({hanja})", hanja + self._word(rng)[:2]])


def _amount(rng: Rng) -> str:
    text = amount(rng)
    marks = [at for at, char in enumerate(text) if char in ".,"]
    if not marks or not rng.happens(_MISTYPED_AMOUNT_SHARE):
        return text
    at = rng.choice(marks)
    return text[:at] + rng.choice(["." if text[at] == "," else ","] * 3 + [""]) + text[at + 1 :]

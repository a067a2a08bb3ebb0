"""Turn the evidence about a cell into the probability that it is right, and reasons for doubt.

A cell is right if its place is and its text is. Each has a logistic regression, and the confidence
is their product, so the lower of the two names the doubt. `training/calibration.py` fits them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.cell_texts import CellText, TextEvidence
from hwpgt.parsers.neural.grid import N_PLACE_DOUBTS

# A cell is doubtful below these. A wrong number costs more than a wrong letter in a sentence.
_SURE_NUMBER = 0.98
_SURE_TEXT = 0.8
SMALLEST_DOUBT = 1e-5

N_PLACE_INPUTS, N_TEXT_INPUTS = N_PLACE_DOUBTS + 5, 2 * len(TextEvidence._fields) + 3
_DOUBT, _DIGITS, _SMALLNESS = map(TextEvidence._fields.index, ("doubt", "digit_share", "smallness"))

_Floats = NDArray[np.float32]


class Evidence(NamedTuple):
    """The inputs of the two regressions, with a row for each cell. The first sums up the rest."""

    place: _Floats
    text: _Floats

    @classmethod
    def of(cls, place_doubts: _Floats, texts: Sequence[CellText]) -> Evidence:
        """Gather the evidence about the cells of one table."""
        text = np.array([one.evidence for one in texts], np.float32)
        doubts = np.hstack([place_doubts[:, :-1].sum(axis=1, keepdims=True), place_doubts])
        scaled = 1 - np.log(doubts.clip(SMALLEST_DOUBT, 1)) / log(SMALLEST_DOUBT)
        # How the rest of the table reads tells of the image's quality, and how many are numbers.
        overall = np.tile(text[:, [_DOUBT, _DIGITS, _SMALLNESS]].mean(axis=0), (len(text), 1))
        digits = text[:, _DIGITS, None]
        return cls(np.hstack([scaled, overall, digits]), np.hstack([text, text * digits, overall]))


class Confidence(NamedTuple):
    """The fitted regressions."""

    weights: Mapping[str, _Floats]
    """They have the names that `ConfidenceNet` gives them."""

    def judge(self, evidence: Evidence) -> list[tuple[float, tuple[str, ...]]]:
        """Return each cell's confidence, and its doubts."""
        places, texts = (
            np.exp(-np.logaddexp(0, -self._logits(name, inputs))).tolist()
            for name, inputs in evidence._asdict().items()
        )
        has_digits = (evidence.text[:, _DIGITS] > 0.3).tolist()
        judged: list[tuple[float, tuple[str, ...]]] = []
        for place, text, is_number in zip(places, texts, has_digits, strict=True):
            is_sure = place * text >= (_SURE_NUMBER if is_number else _SURE_TEXT)
            judged.append((place * text, () if is_sure else ("place" if place < text else "text",)))
        return judged

    def _logits(self, name: str, inputs: _Floats) -> _Floats:
        return np.asarray(inputs @ self.weights[f"{name}.weight"][0] + self.weights[f"{name}.bias"])

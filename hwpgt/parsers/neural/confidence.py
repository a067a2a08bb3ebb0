"""Turn the evidence about a cell into the probability that it is right, and reasons for doubt.

A cell is right if its place is and its text is. Each has a logistic regression, and the confidence
is their product, so the lower of the two names the doubt. `training/calibration.py` fits them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from hwpgt.parsers.neural.cell_texts import CellText, TextEvidence
from hwpgt.parsers.neural.grid import N_PLACE_DOUBTS

# A cell is doubtful below these. A wrong number costs more than a wrong letter in a sentence.
_SURE_NUMBER = 0.98
_SURE_TEXT = 0.8
_SMALLEST_DOUBT = 1e-5

_N_TEXT = len(TextEvidence._fields)
_DOUBT, _DIGITS, _SMALLNESS = map(TextEvidence._fields.index, ("doubt", "digit_share", "smallness"))


class Evidence(NamedTuple):
    """The inputs of the two regressions, with a row for each cell. The first sums up the rest."""

    place: Tensor
    text: Tensor

    @classmethod
    def of(cls, place_doubts: NDArray[np.float32], texts: Sequence[CellText]) -> Evidence:
        """Gather the evidence about the cells of one table."""
        text = torch.from_numpy(np.array([one.evidence for one in texts], np.float32))
        doubts = torch.from_numpy(place_doubts)
        doubts = torch.cat([doubts[:, :-1].sum(1, keepdim=True), doubts], 1)
        scaled = 1 - doubts.clamp(_SMALLEST_DOUBT, 1).log() / np.log(_SMALLEST_DOUBT)
        # How the rest of the table reads tells of the image's quality, and how many are numbers.
        overall = text[:, [_DOUBT, _DIGITS, _SMALLNESS]].mean(0).expand(len(text), -1)
        digits = text[:, _DIGITS, None]
        return cls(
            torch.cat([scaled, overall, digits], 1), torch.cat([text, text * digits, overall], 1)
        )


class ConfidenceNet(nn.Module):
    """Until it is fitted, it takes the other networks' own probabilities at their word."""

    def __init__(self) -> None:
        super().__init__()
        self.place, self.text = nn.Linear(N_PLACE_DOUBTS + 5, 1), nn.Linear(2 * _N_TEXT + 3, 1)
        for regression in (self.place, self.text):
            nn.init.zeros_(regression.weight)
            nn.init.constant_(regression.bias, -np.log(_SMALLEST_DOUBT))
            nn.init.constant_(regression.weight[:, :1], np.log(_SMALLEST_DOUBT))

    def forward(self, evidence: Evidence) -> Tensor:
        """Return cells × 2: the logits that the place is right, and that the text is."""
        place, text = (one.to(self.place.bias.device) for one in evidence)
        return torch.cat([self.place(place), self.text(text)], 1)

    @torch.inference_mode()
    def judge(self, evidence: Evidence) -> list[tuple[float, tuple[str, ...]]]:
        """Return each cell's confidence, and its doubts."""
        has_digits = (evidence.text[:, _DIGITS] > 0.3).tolist()
        judged: list[tuple[float, tuple[str, ...]]] = []
        for (place, text), is_number in zip(
            self(evidence).sigmoid().tolist(), has_digits, strict=True
        ):
            is_sure = place * text >= (_SURE_NUMBER if is_number else _SURE_TEXT)
            judged.append((place * text, () if is_sure else ("place" if place < text else "text",)))
        return judged

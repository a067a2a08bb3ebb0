"""The two regressions of `confidence.py`, in the form that is fitted and stored."""

import numpy as np
import torch
from torch import Tensor, nn

from hwpgt.parsers.neural.confidence import (
    N_PLACE_INPUTS,
    N_TEXT_INPUTS,
    SMALLEST_DOUBT,
    Confidence,
    Evidence,
)


class ConfidenceNet(nn.Module):
    """Until it is fitted, it takes the other networks' own probabilities at their word."""

    def __init__(self) -> None:
        super().__init__()
        self.place, self.text = nn.Linear(N_PLACE_INPUTS, 1), nn.Linear(N_TEXT_INPUTS, 1)
        for regression in (self.place, self.text):
            nn.init.zeros_(regression.weight)
            nn.init.constant_(regression.bias, -np.log(SMALLEST_DOUBT))
            nn.init.constant_(regression.weight[:, :1], np.log(SMALLEST_DOUBT))

    def forward(self, evidence: Evidence) -> Tensor:
        """Return cells × 2: the logits that the place is right, and that the text is."""
        place, text = (torch.from_numpy(one).to(self.place.bias.device) for one in evidence)
        return torch.cat([self.place(place), self.text(text)], 1)

    def fitted(self) -> Confidence:
        return Confidence({name: one.cpu().numpy() for name, one in self.state_dict().items()})

"""What the parser needs of a model, in a form that does not depend on what runs its networks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwpgt.parsers.neural.alphabet import Alphabet
from hwpgt.parsers.neural.confidence import Confidence
from hwpgt.parsers.neural.nodes import NodeScorer
from hwpgt.parsers.neural.recogniser import FrameScorer
from hwpgt.provenance import TrainingRecord


class ModelFacts(NamedTuple):
    """The plain data of a weights file, which the steps around the networks use."""

    alphabet: Alphabet
    log_bigram_counts: NDArray[np.float32]
    confidence: Confidence
    trained_on: TrainingRecord


class Scorers(NamedTuple):
    """The networks, by their names in the weights file. Each takes and returns NumPy arrays."""

    reader: FrameScorer
    split: NodeScorer
    merge: NodeScorer
    find: NodeScorer

"""Find the tables on a page, and confirm each by what was read in it."""

from __future__ import annotations

import numpy as np

from hwpgt.parsers.neural.detection import table_regions
from hwpgt.parsers.neural.preprocess import Preprocessed
from hwpgt.parsers.neural.separators import propose_separators
from hwpgt.parsers.neural.structure_net import StructureInference, describe_nodes
from hwpgt.parsers.pages import is_grid
from hwpgt.table import Box, Parsed

# A detected table is a picture if it has this many words, and under this share of them are sure.
_MIN_PICTURE_WORDS = 8
_MIN_SURE_SHARE = 0.15
_SURE_CONFIDENCE = 0.8


def find_tables(preprocessed: Preprocessed, network: StructureInference) -> list[Box]:
    """Return the boxes of the regions that look like tables, from top to bottom."""
    primitives = preprocessed.primitives
    if not (separators := propose_separators(primitives)):
        return []
    (logits,) = network.predict([describe_nodes(primitives, separators)])
    return preprocessed.upright.source_boxes(table_regions(primitives, separators, logits))


def confirmed(found: Parsed) -> Parsed:
    """Return the answer for a detected region if it is a table, or else an empty one."""
    return found if _is_table(found) else Parsed()


def _is_table(found: Parsed) -> bool:
    """Tell a table from a picture that was detected as one, whose words are mostly unsure."""
    is_sure = [word.confidence > _SURE_CONFIDENCE for word in found.words]
    is_picture = len(is_sure) >= _MIN_PICTURE_WORDS and np.mean(is_sure) < _MIN_SURE_SHARE
    return not is_picture and all(map(is_grid, found.tables))

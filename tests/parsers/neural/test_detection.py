import numpy as np
import pytest

from hwpgt.parsers.neural.detection import table_regions
from hwpgt.parsers.neural.preprocess import Primitives
from hwpgt.parsers.neural.rules import Kind
from hwpgt.parsers.neural.separators import Separators
from hwpgt.parsers.neural.structure_net import CUT_LEFT, LABEL, N_LOGITS, NodeLogits

XS, YS = [0, 100, 200, 300, 400], [0, 50, 100]


@pytest.mark.parametrize(
    ("stretches", "boxes"),
    [
        ([(0, 400)], [(0, 0, 400, 100)]),
        ([(0, 198), (202, 400)], [(0, 0, 200, 100), (200, 0, 400, 100)]),
    ],
    ids=["rules run on", "rules stop"],
)
def test_an_edge_parts_two_tables_only_if_their_rules_stop_there(stretches, boxes):
    across = [(y, start, end, 1, Kind.SOLID) for y in YS for start, end in stretches]
    down = [(x, 0, 100, 1, Kind.SOLID) for x in XS]
    primitives = Primitives(
        np.zeros((0, 4), "f4"), np.array(across, "f4"), np.array(down, "f4"), 20
    )
    logits = np.full((2, 4, N_LOGITS), -9, "f4")
    logits[..., LABEL] = logits[:, 2, CUT_LEFT] = 9
    separators = Separators(np.array(YS, "f4"), np.array(XS, "f4"))
    assert table_regions(primitives, separators, NodeLogits.of(logits)) == boxes

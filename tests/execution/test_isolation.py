import sys

import pytest

from hwpgt.errors import HwpgtError
from hwpgt.execution.isolation import isolate


@pytest.mark.parametrize(
    ("items", "results", "batches"),
    [
        ([1, 2], [1, 0.5], [[1, 2]]),
        ([0], ["ZeroDivisionError: division by zero"], [[0]]),
        ([0, 2], ["ZeroDivisionError: division by zero", 0.5], [[0, 2], [0], [2]]),
    ],
)
def test_items_are_tried_alone_only_if_their_batch_fails(items, results, batches):
    tried = []

    def invert(batch):
        tried.append(batch)
        return [1 / item for item in batch]

    assert (isolate(invert, items, str), tried) == (results, batches)


def test_work_that_exits_is_a_miss():
    assert isolate(lambda _: sys.exit(3), ["image"], str) == ["SystemExit: 3"]


@pytest.mark.parametrize(
    "fault", [HwpgtError("no key"), ImportError("no module"), RuntimeError("CUDA error: lost")]
)
def test_a_fault_of_the_set_up_stops_the_run(fault):
    def fail(_):
        raise fault

    with pytest.raises(HwpgtError, match=str(fault)):
        isolate(fail, [1, 2], str)

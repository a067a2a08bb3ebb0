import pytest
import torch

from hwpgt.errors import HwpgtError
from hwpgt.execution.devices import Batcher

ITEMS = ["ccc", "a", "bb", "d", "eee", "f"]


class Device:
    """Holds `memory` letters at once."""

    def __init__(self, memory=99):
        self.memory, self.events = memory, []

    def start(self, batch):
        if len("".join(batch)) > self.memory:
            raise torch.OutOfMemoryError
        self.events.append(("start", batch))

        def finish():
            self.events.append(("finish", batch))
            return [item.upper() for item in batch]

        return finish


def test_batches_hold_items_of_one_size_and_answers_keep_their_order():
    device = Device()
    assert Batcher(99).run(ITEMS, len, device.start, same_size=True) == [i.upper() for i in ITEMS]
    started = [batch for event, batch in device.events if event == "start"]
    assert started == [["a", "d", "f"], ["bb"], ["ccc", "eee"]]


def test_a_batch_is_decoded_only_once_the_next_is_running():
    device = Device()
    Batcher(1).run(["a", "b", "c"], len, device.start)
    order = [f"{event} {batch[0]}" for event, batch in device.events]
    assert order == ["start a", "start b", "finish a", "start c", "finish b", "finish c"]


def test_batches_shrink_after_running_out_of_memory_and_stay_small():
    batcher = Batcher(1000)
    assert batcher.run(ITEMS, len, Device(memory=3).start) == [item.upper() for item in ITEMS]
    assert batcher.budget <= 3


def test_no_memory_even_for_one_item_is_said_plainly():
    with pytest.raises(HwpgtError, match="--device cpu"):
        Batcher(1000).run(ITEMS, len, Device(memory=2).start)

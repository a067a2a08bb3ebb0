from itertools import cycle
from random import Random

import numpy as np
import pytest
import torch
from torch.nn import functional

from hwpgt.parsers.neural.recognition_net import RecognitionNet
from hwpgt.training.recogniser import TextBatch, ctc_loss, pack_strips
from hwpgt.training.synthetic_lines import TrainingLine


def test_ctc_over_the_batchs_classes_has_the_gradient_of_ctc_over_all(monkeypatch):
    monkeypatch.setattr("hwpgt.training.recogniser._OPEN_GATE_COST", 0)
    monkeypatch.setattr("hwpgt.training.recogniser._MIN_CLASSES", 10_000)
    torch.manual_seed(0)
    reader = RecognitionNet().eval()
    pixels = np.random.default_rng(0).integers(0, 255, (24, 150), np.uint8)
    (strip,) = pack_strips(
        cycle([TrainingLine(pixels, "488韓")]), reader.config.alphabet, 1, Random(0)
    )

    frames = reader(torch.from_numpy(strip.pixels)[None, None] / 255)[0]
    gate = reader.gate(frames)
    characters = functional.logsigmoid(gate) + reader.classify(frames).log_softmax(-1)
    log_p = torch.cat([functional.logsigmoid(-gate), characters], -1)
    ends = [*strip.starts[1:], (len(log_p), len(strip.classes))]
    plain = sum(
        functional.ctc_loss(
            log_p[frame:end_frame],
            torch.tensor(strip.classes[first:end]) + 1,
            [end_frame - frame],
            [end - first],
            reduction="sum",
        )
        for (frame, first), (end_frame, end) in zip(strip.starts, ends, strict=True)
    ) / len(strip.classes)
    ours = ctc_loss(reader, TextBatch.of([strip]))

    assert ours.item() == pytest.approx(plain.item(), rel=1e-3)
    for weight in (reader.prior, reader.gate.weight):
        expected, got = (
            torch.autograd.grad(loss, weight, retain_graph=True) for loss in (plain, ours)
        )
        torch.testing.assert_close(got, expected, atol=2e-3, rtol=1e-2)


def test_a_step_may_leave_the_first_layers_alone():
    reader = RecognitionNet()
    line = TrainingLine(np.random.default_rng(0).integers(0, 255, (24, 150), np.uint8), "가1")
    batch = TextBatch.of(pack_strips(cycle([line]), reader.config.alphabet, 1, Random(0)))
    ctc_loss(reader, batch._replace(n_frozen=4)).backward()
    learns = [next(layer.parameters()).grad is not None for layer in reader.shapes]
    assert learns == [False] * 4 + [True] * 6

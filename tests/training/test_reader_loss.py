from itertools import cycle
from random import Random

import numpy as np
import pytest
import torch
from torch.nn import functional

from hwpgt.parsers.neural.recogniser import SPACE, LineReader, spell
from hwpgt.training.glyph_bank import TypeCase
from hwpgt.training.recogniser import TextBatch, ctc_loss, pack_strips
from hwpgt.training.synthetic_lines import Phrase, Phrases, TrainingLine, draw_line
from tests.parsers.neural.drawing import needs_font


def test_ctc_over_the_batchs_classes_has_the_gradient_of_ctc_over_all():
    torch.manual_seed(0)
    reader = LineReader().eval()
    pixels = np.random.default_rng(0).integers(0, 255, (24, 150), np.uint8)
    (strip,) = pack_strips(cycle([TrainingLine(pixels, [5, 9, 9, 700])]), 1, Random(0))

    frames = reader(torch.from_numpy(strip.pixels)[None, None] / 255)[0]
    gate = reader.gate(frames)
    characters = functional.logsigmoid(gate) + reader.classify(frames).log_softmax(-1)
    log_p = torch.cat([functional.logsigmoid(-gate), characters], -1)
    targets = torch.tensor(strip.classes) + 1
    plain = functional.ctc_loss(log_p, targets, [len(log_p)], [len(targets)])
    ours = ctc_loss(reader, TextBatch.of([strip]))

    assert ours.item() == pytest.approx(plain.item(), rel=1e-3)
    for weight in (reader.prior, reader.gate.weight):
        expected, got = (
            torch.autograd.grad(loss, weight, retain_graph=True) for loss in (plain, ours)
        )
        torch.testing.assert_close(got, expected, atol=2e-3, rtol=1e-2)


@needs_font
def test_a_drawn_line_says_where_its_characters_are():
    case = TypeCase.gather()
    for seed in range(20):
        line = draw_line(Phrase("합계 △1,205", range(8, 9)), case, Random(seed))
        assert spell(line.classes) == ("합계 △1,205", ((8, 9),))
        middles = np.mean(line.spans_px, axis=1)[np.array(line.classes) != SPACE]
        assert np.all(np.diff(middles) > 0)
        for index, (x0, x1) in zip(line.classes, line.spans_px, strict=True):
            assert index == SPACE or line.pixels[:, int(x0) : int(x1) + 1].any()


def test_phrases_are_seeded_and_rich_in_the_minus_sign():
    phrases = Phrases(["보도자료 배포"])
    texts = [phrases.draw(Random(seed)).text for seed in range(500)]
    assert texts == [phrases.draw(Random(seed)).text for seed in range(500)]
    assert sum("△" in text for text in texts) > 10

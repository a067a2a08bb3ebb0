"""Read line images into words."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

import numpy as np
import torch

from hwpgt.parsers.neural.alphabet import CLASSES, PLAIN, SPACE
from hwpgt.parsers.neural.batches import Batcher, to_host
from hwpgt.parsers.neural.line_image import INKED, MAX_GAP_PX, LineImage
from hwpgt.parsers.neural.reader_net import FRAME_PX, LINE_HEIGHT_PX, LineReader

_MARGIN_PX = 8
_BUCKET_PX = 32
_BATCH_WIDTH_PX = {"cpu": 3_000, "cuda": 400_000}
_NO_CHARACTER = -1
_PLACING_ERROR_PX = 4
_LEADERS = {2: "‥", 3: "…"}


@dataclass(frozen=True, slots=True)
class LineWord:
    classes: list[int]
    x0_px: float
    x1_px: float
    """In the ink that the line image was made from."""
    confidence: float
    """The probability of its least certain character."""


class Reading:
    def __init__(self, reader: LineReader) -> None:
        self._reader = reader
        self._device = reader.prior.device
        self._batcher = Batcher(_BATCH_WIDTH_PX[self._device.type])

    def read(self, lines: Sequence[LineImage]) -> list[list[LineWord]]:
        # A line's padding depends on its own width alone, so its batch cannot change its text.
        return self._batcher.run(lines, _padded_width_px, self._start, same_size=True)

    @torch.inference_mode()
    def _start(self, lines: list[LineImage]) -> Callable[[], list[list[LineWord]]]:
        pixels = np.zeros((len(lines), 1, LINE_HEIGHT_PX, _padded_width_px(lines[0])), np.uint8)
        for padded, line in zip(pixels, lines, strict=True):
            padded[0, :, _MARGIN_PX : _MARGIN_PX + line.pixels.shape[1]] = line.pixels
        on_gpu = self._device.type == "cuda"
        with torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            frames = self._reader(torch.from_numpy(pixels).to(self._device) / 255)
            is_open = self._reader.gate(frames)[..., 0] > 0
            # Picking out the open frames saves a CPU most of the work, but would stall a GPU.
            chosen = slice(None) if on_gpu else is_open
            sure, best = self._reader.classify(frames[chosen]).float().softmax(-1).max(-1)
        classes, confidences = best.new_zeros(is_open.shape), sure.new_zeros(is_open.shape)
        classes[chosen], confidences[chosen] = best, sure
        wait = to_host(classes.masked_fill(~is_open, _NO_CHARACTER), confidences)

        def finish() -> list[list[LineWord]]:
            frame_classes, frame_confidences = (tensor.tolist() for tensor in wait())
            return list(map(decode_line, lines, frame_classes, frame_confidences))

        return finish


def _padded_width_px(line: LineImage) -> int:
    width_px = line.pixels.shape[1] + _MARGIN_PX + MAX_GAP_PX
    return int(-(-width_px // _BUCKET_PX) * _BUCKET_PX)


@dataclass(frozen=True, slots=True)
class _Character:
    index: int
    x_px: float
    confidence: float


def decode_line(line: LineImage, classes: list[int], confidences: list[float]) -> list[LineWord]:
    characters = _counted_dots(_characters(classes, confidences), line)
    words = [
        list(word)
        for is_space, word in groupby(characters, lambda character: character.index == SPACE)
        if not is_space
    ]
    inked = np.flatnonzero(line.pixels.max(axis=0) > INKED)
    if not words or not len(inked):
        return []
    # Two words part at the widest stretch of paper between them.
    starts, ends = [inked[0]], []
    paper = np.diff(inked, append=inked[-1])
    for before, after in pairwise(words):
        first, last = np.searchsorted(inked, [before[-1].x_px - _PLACING_ERROR_PX, after[0].x_px])
        first = min(first, len(inked) - 1)
        at = first + int(paper[first : max(last, first + 1)].argmax())
        ends.append(max(inked[at], starts[-1]))
        starts.append(inked[min(at + 1, len(inked) - 1)])
    ends.append(inked[-1])
    return [
        LineWord(
            [character.index for character in word],
            float(line.source_x[start]) - 0.5,
            float(line.source_x[end]) + 0.5,
            min(character.confidence for character in word),
        )
        for word, start, end in zip(words, starts, ends, strict=True)
    ]


def _counted_dots(characters: list[_Character], line: LineImage) -> list[_Character]:
    """Dots alone have no baseline or spacing to go by, so the reader miscounts them."""
    read = {CLASSES[character.index] for character in characters} - {" "}
    if not read or not read <= set(".·‥…"):
        return characters
    is_inked = line.pixels.max(axis=0) > INKED
    n_dots = int(np.count_nonzero(np.diff(is_inked, prepend=False, append=False))) // 2
    if n_dots not in _LEADERS:
        return characters
    text = "." * n_dots if read == {"."} else _LEADERS[n_dots]
    return [replace(characters[0], index=PLAIN.index(char)) for char in text]


def _characters(classes: list[int], confidences: list[float]) -> list[_Character]:
    characters, frame = [], 0
    for index, run in groupby(classes):
        length = len(list(run))
        if index != _NO_CHARACTER:
            x_px = (frame + length / 2) * FRAME_PX - _MARGIN_PX
            characters.append(_Character(index, x_px, max(confidences[frame : frame + length])))
        frame += length
    return characters

"""True words made like words that were read from an image."""

from dataclasses import replace
from random import Random

import numpy as np
from numpy.typing import NDArray

from hwpgt.bros.boxes import group_boxes, in_ems, skewed
from hwpgt.training.bros.example import Example

_MISREADINGS = "0123456789.,-·()l|ㅇ가이사기대수정지△○"
_MAX_JOINED_GAP_EM = 0.8
_MAX_SKEW = 0.008


def worn(example: Example, rng: Random) -> Example:
    noise = np.random.default_rng(rng.getrandbits(64))
    if rng.random() < 0.3:
        example = _split(_joined(example, noise, rng.uniform(0, 0.3)), noise, rng.uniform(0, 0.06))
    if rng.random() < 0.35:
        example = _misread(example, rng, rng.choice([0.02, 0.05, 0.25]))
    boxes = example.boxes_em
    if rng.random() < 0.45:
        # The reader gives every word the height of its line.
        lines = np.cumsum(np.concatenate([[False], ~_goes_on(example)]))
        boxes = boxes.copy()
        boxes[:, 1::2] = group_boxes(boxes, lines)[lines, 1::2]
    jitter = noise.normal(0, rng.choice([0.005, 0.02, 0.04]), boxes.shape)
    boxes = boxes + jitter + rng.uniform(-0.02, 0.05) * np.array([-1, -1, 1, 1])
    if rng.random() < 0.15:
        boxes = skewed(boxes, rng.uniform(-_MAX_SKEW, _MAX_SKEW))
    # The em is only an estimate, and type may be narrow or wide.
    scale = rng.uniform(0.9, 1.12) * np.tile([rng.uniform(0.9, 1.1), 1], 2)
    return replace(example, boxes_em=(in_ems(boxes) * scale).astype(np.float32))


def _goes_on(example: Example) -> NDArray[np.bool_]:
    """For each word but the first, whether it is on one line of one entity with the last."""
    last, word = example.boxes_em[:-1], example.boxes_em[1:]
    is_beside = (word[:, 0] > last[:, 0]) & (word[:, 1] < last[:, 3] + 0.1)
    result: NDArray[np.bool_] = is_beside & (np.diff(example.owners) == 0)
    return result


def _joined(example: Example, noise: np.random.Generator, share: float) -> Example:
    gaps = example.boxes_em[1:, 0] - example.boxes_em[:-1, 2]
    joins = _goes_on(example) & (gaps < _MAX_JOINED_GAP_EM) & (noise.random(len(gaps)) < share)
    is_start = np.concatenate([[True], ~joins])
    texts: list[str] = []
    for text, starts in zip(example.texts, is_start.tolist(), strict=True):
        texts.append(text if starts else texts.pop() + text)
    boxes = group_boxes(example.boxes_em, np.cumsum(is_start) - 1)
    return replace(example, texts=texts, boxes_em=boxes, owners=example.owners[is_start])


def _split(example: Example, noise: np.random.Generator, share: float) -> Example:
    lengths = np.array([len(text) for text in example.texts])
    splits = (noise.random(len(lengths)) < share) & (lengths > 1)
    words = np.repeat(np.arange(len(lengths)), 1 + splits)
    texts, boxes = [example.texts[word] for word in words.tolist()], example.boxes_em[words]
    for at in np.flatnonzero(np.diff(words) == 0).tolist():
        text, cut = texts[at], int(noise.integers(1, len(texts[at])))
        x = boxes[at, 0] + (boxes[at, 2] - boxes[at, 0]) * cut / len(text)
        texts[at : at + 2] = text[:cut], text[cut:]
        boxes[at, 2], boxes[at + 1, 0] = x - 0.1, x + 0.1
    return replace(example, texts=texts, boxes_em=boxes, owners=example.owners[words])


def _misread(example: Example, rng: Random, share: float) -> Example:
    texts = list(example.texts)
    for word in rng.sample(range(len(texts)), int(share * len(texts) + rng.random())):
        text, at = texts[word], rng.randrange(max(len(texts[word]), 1))
        is_hangul = "가" <= text[at : at + 1] <= "힣"
        wrong = chr(rng.randint(ord("가"), ord("힣"))) if is_hangul else rng.choice(_MISREADINGS)
        texts[word] = text[:at] + rng.choice([wrong, wrong, ""]) + text[at + 1 :] or wrong
    return replace(example, texts=texts)

"""Makes a drawing like what is found in a scan, a photo or a screenshot. Lengths are in ems.

`degraded_words` leaves every cell some words. `degraded` also loses words, adds specks and wears
the rules, though never so much of one that its line could not be seen.
"""

from dataclasses import replace
from itertools import pairwise
from random import Random

import numpy as np

from hwpgt.synth.blocks import Floats
from hwpgt.synth.layout import DOTTED, KIND, SHADE, SOLID, WEIGHT, Drawing, Mask

_MISREADINGS = "0123456789.,-·()l|ㅇ가이사기대수정지△○"
_MAX_JOINED_GAP_EM = 0.7
# Ink falls apart at a gap this wide.
_SPLIT_GAP_EM = 0.3
_MIN_SIDE_EM = 0.04
_USUAL_BREAK_EM, _MAX_BROKEN_SHARE, _SHORTEST_RULE_EM = 0.7, 0.3, 0.3
_SAME_PLACE_EM = 0.3
# The two strokes of a double rule.
_HEAVY_WEIGHT, _DOUBLE_GAP_EM = 2.5, 0.12


def degraded_words(drawing: Drawing, rng: Random) -> Drawing:
    """Join, split and misread some words, and jitter their boxes."""
    if not len(drawing.boxes):
        return drawing
    noise = np.random.default_rng(rng.getrandbits(64))
    if rng.random() < 0.3:
        reach_em = _MAX_JOINED_GAP_EM * (noise.random(len(drawing.boxes) - 1) < rng.uniform(0, 0.5))
        drawing = _split(joined(drawing, reach_em), rng, rng.uniform(0, 0.08))
    if rng.random() < 0.35:
        drawing = _misread(drawing, rng, rng.choice([0.01, 0.02, 0.05, 0.15]))
    jitter = noise.normal(0, rng.choice([0.005, 0.02, 0.03]), drawing.boxes.shape)
    boxes = drawing.boxes + jitter + rng.uniform(-0.02, 0.04) * np.array([-1, -1, 1, 1])
    boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + _MIN_SIDE_EM)
    return replace(drawing, boxes=boxes.astype(np.float32))


def degraded(drawing: Drawing, rng: Random) -> Drawing:
    drawing, noise = degraded_words(drawing, rng), np.random.default_rng(rng.getrandbits(64))
    rules, n_words = _worn(drawing.rules, rng, noise), len(drawing.boxes)
    if n_words and rng.random() < 0.15:
        # Now and then the stroke of a tall letter passes for a rule.
        x0, y0, x1, y1 = drawing.boxes[noise.integers(n_words, size=rng.randint(1, 3))].T
        x, ones = x0 + (x1 - x0) * noise.random(len(x0)), np.ones_like(x0)
        rules = np.vstack(
            [rules, np.array([x, y0 - 0.15, x, y1 + 0.15, 2.5 * ones, SOLID * ones]).T]
        )
    drawing = replace(drawing, rules=rules.astype(np.float32))
    if n_words and rng.random() < 0.25:
        # Dots and dashes are the first to go.
        is_faint = drawing.boxes[:, 3] - drawing.boxes[:, 1] < 0.3
        chances = rng.uniform(0, 0.02) * np.where(is_faint, 15, 1)
        drawing = drawing.with_words(np.flatnonzero(noise.random(n_words) >= chances))
    return _with_specks(drawing, rng, noise) if rng.random() < 0.12 else drawing


# Words


def goes_on(drawing: Drawing) -> Mask:
    """For each word but the first, whether it is on one line of one cell with the last."""
    last, word = drawing.boxes[:-1], drawing.boxes[1:]
    is_beside = (word[:, 0] > last[:, 0]) & (word[:, 1] < last[:, 3]) & (last[:, 1] < word[:, 3])
    return np.asarray(is_beside & (np.diff(drawing.holders) == 0))


def joined(drawing: Drawing, reach_em: float | Floats, joint: str = "") -> Drawing:
    """Join the words of a line across gaps under `reach_em`."""
    boxes = drawing.boxes
    joins = goes_on(drawing) & (boxes[1:, 0] - boxes[:-1, 2] < reach_em)
    if not joins.any():
        return drawing
    starts = np.flatnonzero(np.append(True, ~joins))
    texts = [joint.join(drawing.texts[a:b]) for a, b in pairwise([*starts.tolist(), len(boxes)])]
    corners = np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)
    return Drawing(texts, np.hstack(corners), drawing.holders[starts], drawing.rules)


def _split(drawing: Drawing, rng: Random, share: float) -> Drawing:
    """A sign or a bullet parts from its word more easily than anything else."""
    leading_share, cuts = rng.choice([0, 0.5, 1]), {}
    words: list[int] = []
    for word, text in enumerate(drawing.texts):
        if len(text) > 1 and text[0] in "△▲▽▼▪◦·•" and rng.random() < leading_share:
            cuts[len(words)] = 1
        elif len(text) > 1 and rng.random() < share:
            cuts[len(words)] = rng.randrange(1, len(text))
        words += [word] * (1 + (len(words) in cuts))
    drawing = drawing.with_words(np.array(words, np.intp))
    texts, boxes = list(drawing.texts), drawing.boxes
    for at, cut in cuts.items():
        x0, _, x1, _ = boxes[at].tolist()
        gap = min(_SPLIT_GAP_EM, (x1 - x0) / 3)
        boxes[at, 2] = x0 + (x1 - x0 - gap) * cut / len(texts[at])
        boxes[at + 1, 0] = boxes[at, 2] + gap
        texts[at : at + 2] = texts[at][:cut].strip(), texts[at][cut:].strip()
    return replace(drawing, texts=texts)


def _misread(drawing: Drawing, rng: Random, share: float) -> Drawing:
    texts = list(drawing.texts)
    for word in rng.sample(range(len(texts)), int(share * len(texts) + rng.random())):
        text, at = texts[word], rng.randrange(max(len(texts[word]), 1))
        is_hangul = "가" <= text[at : at + 1] <= "힣"
        wrong = chr(rng.randint(ord("가"), ord("힣"))) if is_hangul else rng.choice(_MISREADINGS)
        texts[word] = text[:at] + rng.choice([wrong, wrong, ""]) + text[at + 1 :] or wrong
    return replace(drawing, texts=texts)


def with_loose_jamo(drawing: Drawing, rng: Random) -> Drawing:
    """In most fonts, some final consonants are found as boxes of their own, inside their words."""
    share, words, boxes = rng.choice([0, 0.2, 0.4, 0.6]), [], []
    for word, (text, box) in enumerate(zip(drawing.texts, drawing.boxes.tolist(), strict=True)):
        x0, y0, x1, y1 = box
        if "가" <= text[:1] <= "힣" and len(text) > 1 and y1 - y0 < 1.2 and rng.random() < share:
            step = (x1 - x0) / len(text)
            x = x0 + step * (rng.randrange(len(text)) + 0.18)
            words.append(word)
            boxes.append((x, y1 - rng.uniform(0.25, 0.4), x + 0.64 * step, y1))
    return Drawing(
        [*drawing.texts, *[""] * len(words)],
        np.vstack([drawing.boxes, np.array(boxes, np.float32).reshape(-1, 4)]),
        np.append(drawing.holders, drawing.holders[words]),
        drawing.rules,
    ).with_words(np.argsort([*range(len(drawing.boxes)), *words], kind="stable"))


def _with_specks(drawing: Drawing, rng: Random, noise: np.random.Generator) -> Drawing:
    """Add dirt that passes for words, clear of the real ones. It belongs to no cell."""
    if not len(words := drawing.boxes):
        return drawing
    low, high, count = words[:, :2].min(axis=0), words[:, 2:].max(axis=0), rng.randint(1, 12)
    corners = low + (high - low) * noise.random((count, 2))
    specks = np.hstack([corners, corners + noise.uniform(0.08, 0.3, (count, 2))]).astype("f4")
    gaps = np.maximum(specks[:, None, :2] - words[:, 2:], words[:, :2] - specks[:, None, 2:])
    specks = specks[(gaps > (_SPLIT_GAP_EM, 0.1)).any(axis=2).all(axis=1)]
    texts = [*drawing.texts, *rng.choices(["", ".", "·", "-", ",", "'"], k=len(specks))]
    holders = np.append(drawing.holders, np.full(len(specks), drawing.holders[-1] + 1))
    return Drawing(texts, np.vstack([words, specks]), holders, drawing.rules)


# Rules


def _worn(rules: Floats, rng: Random, noise: np.random.Generator) -> Floats:
    is_shade = rules[:, KIND] == SHADE
    if rng.random() < 0.2:
        # Fills fade, but only an edge that is ruled too may go: any other may be all that shows.
        inset = (rules[:, None, :4] - rules[~is_shade, :4]) * np.array([1, 1, -1, -1])
        rules = rules[~(is_shade & (inset > -_SAME_PLACE_EM).all(axis=2).any(axis=1))]
    rules = rules * np.array([1, 1, 1, 1, rng.uniform(0.6, 1.7), 1], np.float32)
    if rng.random() < 0.1:
        doubles = rules[rules[:, WEIGHT] > _HEAVY_WEIGHT]
        doubles[:, :4] += _DOUBLE_GAP_EM * np.tile(doubles[:, :2] == doubles[:, 2:4], 2)
        rules = np.vstack([rules, doubles])
    if rng.random() < 0.15:
        is_dotted = (rules[:, KIND] == SOLID) & (noise.random(len(rules)) < rng.random())
        rules[is_dotted, KIND], rules[is_dotted, WEIGHT] = DOTTED, 0
    for _ in range(rng.choice([1, 1, 2, 3]) * (rng.random() < 0.2)):
        rules = _broken(rules, noise)
    # A rule is found to within a pixel or so, and its tips less exactly.
    is_along = np.tile(rules[:, :2] != rules[:, 2:4], 2)
    tips = np.abs(noise.normal(0, 0.03, is_along.shape)) * (-1, -1, 1, 1)
    rules[:, :4] += np.where(is_along, tips, noise.normal(0, 0.012, (len(rules), 1)))
    return rules


def _broken(rules: Floats, noise: np.random.Generator) -> Floats:
    """A scan loses stretches of a faint rule, and the tips of any."""
    is_hit = noise.random(len(rules)) < noise.uniform(0.05, 0.5)
    before, after = rules[is_hit], rules[is_hit]
    reach = before[:, 2:4] - before[:, :2]
    lost = noise.exponential(_USUAL_BREAK_EM, len(reach)) / np.maximum(reach.sum(axis=1), 0.1)
    lost = np.minimum(lost, _MAX_BROKEN_SHARE)[:, None]
    start = noise.uniform(-0.2, 1.2, lost.shape).clip(0, 1) * (1 - lost)
    before[:, 2:4] = before[:, :2] + start * reach
    after[:, :2] += (start + lost) * reach
    pieces = np.vstack([before, after])
    is_left = (pieces[:, 2:4] - pieces[:, :2]).sum(axis=1) > _SHORTEST_RULE_EM
    return np.vstack([rules[~is_hit], pieces[is_left]])

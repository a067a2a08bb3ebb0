"""Recognise the words in the image of a line.

1. A small convolutional network gives a class, or none, to each narrow frame of the line.
2. The frames are decoded as in CTC, and each word gets the ends of its ink.

The alphabet of classes comes first. Changing it needs new weights.
"""

from __future__ import annotations

import copy
import string
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from hwpgt.execution.devices import Batcher, to_host
from hwpgt.parsers.neural.text_lines import INKED_LEVEL, LINE_HEIGHT_PX, MAX_GAP_PX, LineImage

# The network. Squeezed digits are some 7 pixels apart, and CTC needs a blank between two alike.
FRAME_PX = 2
_FRAMES_PER_STRIDE = 2
_CHANNELS = 192
_FRAME_CHANNELS = 192
_EMBEDDING = 128
_PARTS_PER_CLASS = 5

# Batches. A line gets a margin, and is padded to a whole number of buckets.
_MARGIN_PX = 8
_BUCKET_PX = 32
_BATCH_WIDTH_PX = {"cpu": 3_000, "cuda": 400_000}

# Decoding. A character's frames may lie this far from its ink.
_PLACING_ERROR_PX = 4
_NO_CHARACTER = -1
_LEADERS = {2: "‥", 3: "…"}


# The alphabet


HANGUL = bytes(
    byte for lead in range(0xB0, 0xC9) for trail in range(0xA1, 0xFF) for byte in (lead, trail)
).decode("euc-kr")
"""These are the 2,350 syllables of KS X 1001."""
ASCII = string.digits + string.ascii_letters + string.punctuation.replace("`", "")
SYMBOLS = (
    "△▲▽▼○●◎□■▣◇◆☆★▷▶◁◀▴▸▪▫•◦❍ㅇ☑✓※·…‥→←↑↓↔⇒⇨☞☎↳"
    "►√◈⊙◐◑♣♠♥↕↗↘↙↖⇔⇦⇧⇩➔➡➢¼½¾∑∴Ω㉳㉴㉵㉤㉥㉦ⓔⓕ⑴⑵⑶⑷⑸㎠㎤㏄㎉㎐"
    "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳➊➋➌➍➎➏➐➑➒㉮㉯㉰㉱㉲㉠㉡㉢㉣ⓐⓑⓒⓓ"
    "ⅡⅢⅣⅤⅥⅦⅧⅨⅩⅠⅰⅱⅲⅳ「」『』【】《》〈〉〔〕㈜"
    "㎡㎥㎢㎞㎝㎜㎛㎏㎎㎍㎖㎘ℓ㏊㎾㎿㎒㎓℃°‰₩€¥£§±×÷≤≥≒≠∞αβγμㄱㄴㄷㄹ"
)
# The Hanja taught in Korean schools that Unicode's Unihan database ranks as most frequent, and
# those that headlines and forms use.
HANJA = (
    "一丁三上下不且世丙中主久之乎乙也了事二五亞交人今他代令以件任企似但位低住何佛作使來例便保信修"
    "個候借假備傳像價億元兄兆先光兒入內全兩八公六共其円再冬出分別利到制則前副力功加動務勞化北區十"
    "千半南印原去參又及友反取受口叫可右各合同名向否告命和品員問喜單器四回因國圓圖土在地型城基報場"
    "增士夏外多夢大天太央失奇女好如始姓姜子字學安完官定客室家容實寫將專對小少就尹局山崔州工左差己"
    "已市希師帶常平年幾府度廳建式引弗弟弱張強强形影後得從心必快念思性怪情想意愛感應成我或戰所手才"
    "打把投持指接提換支收改放政故整數文料新方於日明星春是時更書曾最會月有朋服望期木未本朴李東板林"
    "果校株格案條業樂標樣機檢權次歌歐歡正此死母每比氏民氣水求決沒法洞洲活流海減港滿漁濫火無然爲父"
    "片版物特獨率王班現球理生産用由甲男界留番畫當發白百的目直相看眼知破硏確社神私秋科秒稅程種究空"
    "立章竹笑第等算管節系級組結給統經線總美義老考者而耶聯聲聽能脫腦自至臺與興舊般色花若英華萬著處"
    "號行表被裝複西要見視親覺觀解言計討記設許訴註試話該認語誤說誰課請論講謝識警議讀變讓象財買貸費"
    "資走起超趙路身車軍較轉農近迷通速造連週進運過道遠選還邊邑那郡部都鄭里重野量金銀錄錢錯長門開間"
    "關院除陳隊雖難電需露靑非面韓音項頭題額類風飛馬驗體高鳳黃點黨龍"
)
RAISABLE = string.digits + "()*,+-주abp"
"""Each of these has a second class, for when it is set as a superscript."""

PLAIN = " " + ASCII + SYMBOLS + HANJA + HANGUL
CLASSES = PLAIN + RAISABLE
SPACE = 0
_FIRST_RAISED = len(PLAIN)

# Pixels cannot tell these apart, so each group is one class: its first character.
_LOOK_ALIKES = (
    "·․ㆍ⋅‧･・∙ᆞ",
    "'‘’`´′",
    '"“”″',
    "~∼〜",
    "-‐‑‒–—―−─",
    "△Δ∆▵",
    "○◯〇",
    "□☐◻",
    "■◼",
    "▪￭◾",
    "•⦁",
    "◦∘",
    ":∶",
    "▸‣",
    "✓✔",
    "「｢",
    "」｣",
    "₩￦",
    "μµ",
    "*∗",
    "×✕",
    "〈\u2329",
    "〉\u232a",
    *map("".join, zip("①②③④⑤⑥⑦⑧⑨", "➀➁➂➃➄➅➆➇➈", strict=True)),
    *map("".join, zip("➊➋➌➍➎➏➐➑➒", "❶❷❸❹❺❻❼❽❾", strict=True)),
)
_FULL_WIDTH_OFFSET = 0xFEE0
_FOLDED = {chr(ord(char) + _FULL_WIDTH_OFFSET): char for char in ASCII} | {
    char: group[0] for group in _LOOK_ALIKES for char in group[1:]
}
_PLAIN_CLASS = {char: index for index, char in enumerate(PLAIN)}
_RAISED_CLASS = {char: _FIRST_RAISED + index for index, char in enumerate(RAISABLE)}
_RAISED_FORMS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾", "0123456789()", strict=True))

_FIRST_SYLLABLE = 0xAC00
_N_VOWELS, _N_FINALS = 21, 28
# Where a vowel stands (0 beside the initial, 1 below it, 2 both) decides the initial's shape.
_VOWEL_PLACE = (0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 1, 1, 2, 2, 2, 1, 1, 2, 0)


def class_of(char: str, raised: bool = False) -> int | None:
    """Return the class that stands for a character, if any does."""
    if char.isspace():
        return SPACE
    if char in _RAISED_FORMS:
        return _RAISED_CLASS[_RAISED_FORMS[char]]
    char = _FOLDED.get(char) or unicodedata.normalize("NFC", char)
    return (_RAISED_CLASS if raised else _PLAIN_CLASS).get(char)


def spell(classes: Sequence[int]) -> tuple[str, tuple[tuple[int, int], ...]]:
    """Return the text of some classes, and the ranges of it that are superscripts."""
    ranges: list[tuple[int, int]] = []
    for at, index in enumerate(classes):
        if index >= _FIRST_RAISED:
            start = ranges.pop()[0] if ranges and ranges[-1][1] == at else at
            ranges.append((start, at + 1))
    return "".join(CLASSES[index] for index in classes), tuple(ranges)


# 1. The network


class RecognitionNet(nn.Module):
    """Turns lines (batch × 1 × 24 × width, 0 to 1) into a feature vector for every frame.

    `gate` says whether a frame holds a character and `classify` says which. They are apart so that
    the costly choice among 3,000 classes is made only where there is something to choose.
    """

    parts: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            _conv(1, 24, (4, 4), (2, 2), (1, 1)),
            _conv(24, 32, (3, 3), (1, 1), (1, 1)),
            _conv(32, 64, (3, 3), (2, 2), (1, 1)),
            _Residual(_conv(64, 64, (3, 3), (1, 1), (1, 1))),
            _conv(64, 96, (3, 3), (2, 1), (1, 1)),
            _conv(96, _CHANNELS, (3, 3), (1, 1), (0, 1)),
            *(
                _Residual(_conv(_CHANNELS, _CHANNELS, (1, 3), (1, 1), (0, reach), reach))
                for reach in (1, 2, 3)
            ),
            _conv(_CHANNELS, _FRAMES_PER_STRIDE * _FRAME_CHANNELS, (1, 1), (1, 1), (0, 0)),
        )
        self.gate = nn.Linear(_FRAME_CHANNELS, 1)
        self.hidden = nn.Sequential(
            nn.Linear(_FRAME_CHANNELS, 2 * _CHANNELS),
            nn.ReLU(),
            nn.Linear(2 * _CHANNELS, _EMBEDDING),
        )
        parts = _class_parts()
        self.register_buffer("parts", parts, persistent=False)
        self.embedding = nn.EmbeddingBag(
            int(parts.max()) + 1, _EMBEDDING, mode="sum", padding_idx=0
        )
        nn.init.normal_(self.embedding.weight, std=0.02)
        self.prior = nn.Parameter(torch.zeros(len(CLASSES)))
        self._summed: Tensor | None = None

    def forward(self, lines: Tensor) -> Tensor:
        features: Tensor = self.shapes(lines.contiguous(memory_format=torch.channels_last))
        return features.squeeze(2).transpose(1, 2).reshape(len(lines), -1, _FRAME_CHANNELS)

    def classify(self, frames: Tensor) -> Tensor:
        weight = self.embedding(self.parts) if self._summed is None else self._summed
        return nn.functional.linear(self.hidden(frames), weight, self.prior)

    @torch.no_grad()
    def fused(self) -> RecognitionNet:
        """Return a quicker copy for inference, with norms folded in and embeddings summed."""
        network = copy.deepcopy(self).eval()
        network._summed = network.embedding(network.parts)
        for block in list(network.shapes.modules()):
            if isinstance(block, nn.Sequential) and isinstance(block[0], nn.Conv2d):
                block[0] = fuse_conv_bn_eval(block[0], cast(nn.BatchNorm2d, block[1]))
                del block[1]
        return network


class _Residual(nn.Module):
    def __init__(self, change: nn.Module) -> None:
        super().__init__()
        self.change = change

    def forward(self, features: Tensor) -> Tensor:
        changed: Tensor = features + self.change(features)
        return changed


def _conv(
    n_in: int,
    n_out: int,
    kernel: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, int],
    dilation: int = 1,
) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(n_in, n_out, kernel, stride, padding, (1, dilation), bias=False),
        nn.BatchNorm2d(n_out),
        nn.ReLU(inplace=True),
    )


def _class_parts() -> Tensor:
    """List the embeddings that each class sums. Syllables share jamo, so rare ones learn too."""
    numbers: dict[object, int] = {None: 0}
    syllables = set(HANGUL)
    rows = []
    for index, char in enumerate(CLASSES):
        parts: list[object] = [index]
        if char in syllables:
            initial, rest = divmod(ord(char) - _FIRST_SYLLABLE, _N_VOWELS * _N_FINALS)
            vowel, final = divmod(rest, _N_FINALS)
            parts += [
                ("initial", initial),
                ("placed initial", initial, _VOWEL_PLACE[vowel], final > 0),
                ("vowel", vowel),
                ("final", final),
            ]
        parts += [None] * (_PARTS_PER_CLASS - len(parts))
        rows.append([numbers.setdefault(part, len(numbers)) for part in parts])
    return torch.tensor(rows)


class Recogniser:
    """Runs a `RecognitionNet` over many lines, in batches."""

    def __init__(self, network: RecognitionNet) -> None:
        self._network = network
        self._device = network.prior.device
        self._batcher = Batcher(_BATCH_WIDTH_PX[self._device.type])

    def recognise(self, lines: Sequence[LineImage]) -> list[list[LineWord]]:
        # A line's padding depends on its own width alone, so its batch cannot change its text.
        return self._batcher.run(lines, _padded_width_px, self._start, same_size=True)

    @torch.inference_mode()
    def _start(self, lines: list[LineImage]) -> Callable[[], list[list[LineWord]]]:
        pixels = np.zeros((len(lines), 1, LINE_HEIGHT_PX, _padded_width_px(lines[0])), np.uint8)
        for padded, line in zip(pixels, lines, strict=True):
            padded[0, :, _MARGIN_PX : _MARGIN_PX + line.pixels.shape[1]] = line.pixels
        on_gpu = self._device.type == "cuda"
        with torch.autocast(self._device.type, torch.float16, enabled=on_gpu):
            frames = self._network(torch.from_numpy(pixels).to(self._device) / 255)
            is_open = self._network.gate(frames)[..., 0] > 0
            # Picking out the open frames saves a CPU most of the work, but would stall a GPU.
            chosen = slice(None) if on_gpu else is_open
            sure, best = self._network.classify(frames[chosen]).float().softmax(-1).max(-1)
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


# 2. Decoding


@dataclass(frozen=True, slots=True)
class LineWord:
    """A recognised word. Its ends are in the ink that the line image was made from."""

    classes: list[int]
    x0_px: float
    x1_px: float
    confidence: float
    """The probability of its least certain character."""


@dataclass(frozen=True, slots=True)
class _Character:
    index: int
    x_px: float
    confidence: float


def decode_line(line: LineImage, classes: list[int], confidences: list[float]) -> list[LineWord]:
    """Turn the class and the confidence of each frame into words."""
    characters = _counted_dots(_characters(classes, confidences), line)
    words = [
        list(word)
        for is_space, word in groupby(characters, lambda character: character.index == SPACE)
        if not is_space
    ]
    inked = np.flatnonzero(line.pixels.max(axis=0) > INKED_LEVEL)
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


def _characters(classes: list[int], confidences: list[float]) -> list[_Character]:
    """Collapse each run of frames of one class into a character, as CTC does."""
    characters, frame = [], 0
    for index, run in groupby(classes):
        length = len(list(run))
        if index != _NO_CHARACTER:
            x_px = (frame + length / 2) * FRAME_PX - _MARGIN_PX
            characters.append(_Character(index, x_px, max(confidences[frame : frame + length])))
        frame += length
    return characters


def _counted_dots(characters: list[_Character], line: LineImage) -> list[_Character]:
    """Count lone dots in the ink. With no baseline to go by, the network miscounts them."""
    read = {CLASSES[character.index] for character in characters} - {" "}
    if not read or not read <= set(".·‥…"):
        return characters
    is_inked = line.pixels.max(axis=0) > INKED_LEVEL
    n_dots = int(np.count_nonzero(np.diff(is_inked, prepend=False, append=False))) // 2
    if n_dots not in _LEADERS:
        return characters
    text = "." * n_dots if read == {"."} else _LEADERS[n_dots]
    return [replace(characters[0], index=PLAIN.index(char)) for char in text]

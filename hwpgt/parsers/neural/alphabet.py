"""The characters that the reader can answer with. Changing them needs new weights."""

import string
import unicodedata
from collections.abc import Sequence

HANGUL = bytes(
    byte for lead in range(0xB0, 0xC9) for trail in range(0xA1, 0xFF) for byte in (lead, trail)
).decode("euc-kr")
"""The 2,350 syllables of KS X 1001."""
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
"""Each has a second class, for when it is set as a superscript."""

PLAIN = " " + ASCII + SYMBOLS + HANJA + HANGUL
CLASSES = PLAIN + RAISABLE
SPACE = 0
FIRST_RAISED = len(PLAIN)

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
_RAISED_CLASS = {char: FIRST_RAISED + index for index, char in enumerate(RAISABLE)}
_RAISED_FORMS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾", "0123456789()", strict=True))


def class_of(char: str, raised: bool = False) -> int | None:
    """The class that stands for a character, if any does."""
    if char.isspace():
        return SPACE
    if char in _RAISED_FORMS:
        return _RAISED_CLASS[_RAISED_FORMS[char]]
    char = _FOLDED.get(char) or unicodedata.normalize("NFC", char)
    return (_RAISED_CLASS if raised else _PLAIN_CLASS).get(char)


def spell(classes: Sequence[int]) -> tuple[str, tuple[tuple[int, int], ...]]:
    """The text of some classes, and the ranges of it that are superscripts."""
    ranges: list[tuple[int, int]] = []
    for at, index in enumerate(classes):
        if index >= FIRST_RAISED:
            start = ranges.pop()[0] if ranges and ranges[-1][1] == at else at
            ranges.append((start, at + 1))
    return "".join(CLASSES[index] for index in classes), tuple(ranges)

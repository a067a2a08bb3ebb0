"""The characters that a recogniser tells apart. A weights file carries its own alphabet."""

from __future__ import annotations

import string
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

SPACE = 0
"""The class of the space, which comes first in every alphabet."""
RAISED = "^"
"""The token of a superscript is this, followed by its character."""

Ranges = tuple[tuple[int, int], ...]

# The alphabet of weights that carry none, as 0.3.0 wrote them. It must never change.
_KS_SYLLABLES = bytes(
    byte for lead in range(0xB0, 0xC9) for trail in range(0xA1, 0xFF) for byte in (lead, trail)
).decode("euc-kr")
ASCII = string.digits + string.ascii_letters + string.punctuation.replace("`", "")
_FIRST_SYMBOLS = (
    "△▲▽▼○●◎□■▣◇◆☆★▷▶◁◀▴▸▪▫•◦❍ㅇ☑✓※·…‥→←↑↓↔⇒⇨☞☎↳"
    "►√◈⊙◐◑♣♠♥↕↗↘↙↖⇔⇦⇧⇩➔➡➢¼½¾∑∴Ω㉳㉴㉵㉤㉥㉦ⓔⓕ⑴⑵⑶⑷⑸㎠㎤㏄㎉㎐"
    "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳➊➋➌➍➎➏➐➑➒㉮㉯㉰㉱㉲㉠㉡㉢㉣ⓐⓑⓒⓓ"
    "ⅡⅢⅣⅤⅥⅦⅧⅨⅩⅠⅰⅱⅲⅳ「」『』【】《》〈〉〔〕㈜"
    "㎡㎥㎢㎞㎝㎜㎛㎏㎎㎍㎖㎘ℓ㏊㎾㎿㎒㎓℃°‰₩€¥£§±×÷≤≥≒≠∞αβγμㄱㄴㄷㄹ"
)
# The Hanja taught in Korean schools that Unicode's Unihan database ranks as most frequent, and
# those that headlines and forms use.
_FIRST_HANJA = (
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
_FIRST_RAISABLE = string.digits + "()*,+-주abp"

# What new weights add. KS X 1001 lacks these syllables of names, loan words and slips of the hand.
_MORE_SYLLABLES = (
    "갋갣걥겂겷곂괐괢굠굥궸귕귬긂긇긓깄깯꺆꺍꺠껓껕꼉꼳꽅꽸꿘꿹뀰뀼낻냗냡냣냬넏넢넫녇녱놁놑놰"
    "뇄뇡뇸눍눝뉻늗늧늼닁닏닽댠됬됭둗둚뒙딮딷떄뗴똠똡똣똭똰뙇뙜뚧뛀뜌뜳뜽뜾랃랟랲럔럲럳렏렜롣"
    "롹뢔뤤맜맟맫먄몱뫠뫴뭥뮊뮹믁믕믜밷뱜뱡볌볻볿봥봽뵴붠붴뷀뷁븡븨빋빧뺜뺴뽓뽜뾱뿕뿝뿨쀠쁭샏"
    "샾섁섿셱솀솁솓솦쇵숖쉪슌싥싳싿쌋쌰썜썻쎔쎠쎤쎵쎼쏼쑊쑝쒐쒬쓔씃씿앋앜얔얬얭옄옏옝옦옫왘왭"
    "왰욷웇웈웟웤웻윜윾읩읭읰읻잌잍잨잫쟵젉젹졋좬즁즒즤짣짲쨰쫃쫒쫜쬭쬲쮀쮓쯍찓찟챂쳥촥쵀췍칢"
    "칮칰칻캌캨캰컄컾켘켙콛콬쿈쿜쿽큨큩큲킄킆탇탘턻텤톧톹퇻툶퉷튭튽팊팓팤팯펖펲펵퐉픠핰핳핻햏"
    "햔햣헗헠헡헣헿혯홥홨횽훕휔흝흨힣"
)
_MORE_SYMBOLS = (
    "⓪㉑㉒㉓㉔㉕㉖㉗㉘㉙㉚➓㉶㉷㉸㉧㉨ⓖⓗⒶⒷⒸⒹ⑹⑺⑻⑼⑽㈎㈏㈐㈑㈀㈁㈂ⅴⅵⅪⅫ⇐⇑⇓❖❏"
    "➤➜☏☒✗⊕∵≦≧≫≪⋮¶†‡㊞®©™Φ∅πθλσδ⅓⅔㎟㎣㎗㎕㎈㎸㎽㎃㎑㎩㎪㎫㎧㏈㏗㏘"
    "․〃㎳ㅁㅂㅅㅈㅊㅋㅎ"
)
_MORE_HANJA = (
    "乾仁伊債兵券午協吳善團均域壬委婦孫宅宋居屬庚廣延徐戊拂捺揭損敎旣柳査歲歷殘油泰洪濕濠營申"
    "畜病癸益監督祖禮稿積累署育胃舍藥詳證豫貨賃質越載辛避郵醫閱附雨雪震靜願顫鼻齡"
)
_MORE_RAISABLE = "」※cer"

# Pixels cannot tell these apart, so those that an alphabet lacks take the class of the first.
_LOOK_ALIKES = (
    "·․ㆍ⋅‧･・∙ᆞ⸱",
    "'‘’`´′ʹ",
    '"“”″ˮ',
    "~∼〜˜",
    "-‐‑‒–—―−─",
    "△Δ∆▵",
    "○◯〇",
    "□☐◻▢⎕",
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
    "×✕⨯☓",
    "●⚫",
    "◆♦",
    "◇⋄",
    "°˚",
    "⇒⟹",
    "⇐⟸",
    "〈\u2329",
    "〉\u232a",
    *map("".join, zip("①②③④⑤⑥⑦⑧⑨", "➀➁➂➃➄➅➆➇➈", strict=True)),
    *map("".join, zip("➊➋➌➍➎➏➐➑➒", "❶❷❸❹❺❻❼❽❾", strict=True)),
)
_FULL_WIDTH_OFFSET = 0xFEE0
_FOLDED = {chr(ord(char) + _FULL_WIDTH_OFFSET): char for char in ASCII} | {
    char: group[0] for group in _LOOK_ALIKES for char in group[1:]
}
_RAISED_FORMS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾⁺⁻", "0123456789()+-", strict=True))


@dataclass(frozen=True)
class Alphabet:
    """The classes of a recogniser: first the plain characters, then the superscripts."""

    plain: str
    raised: str

    @cached_property
    def chars(self) -> str:
        """The character of each class."""
        return self.plain + self.raised

    @cached_property
    def tokens(self) -> list[str]:
        """The token of each class: its character, after `RAISED` if it is a superscript."""
        return [*self.plain, *(RAISED + char for char in self.raised)]

    @cached_property
    def _classes(self) -> dict[tuple[str, bool], int]:
        return {(char, at >= len(self.plain)): at for at, char in enumerate(self.chars)}

    def class_of(self, char: str, raised: bool = False) -> int | None:
        """Return the class that stands for a character, if any does."""
        if char.isspace():
            return SPACE
        if char in _RAISED_FORMS:
            return self._classes.get((_RAISED_FORMS[char], True))
        if (char, raised) not in self._classes:
            char = _FOLDED.get(char) or unicodedata.normalize("NFC", char)
        return self._classes.get((char, raised))

    def encode(self, text: str, superscripts: Ranges = ()) -> list[int] | None:
        """Return the class of each character, or None if one of them has none."""
        raised = {at for start, end in superscripts for at in range(start, end)}
        classes = [self.class_of(char, at in raised) for at, char in enumerate(text)]
        known = [index for index in classes if index is not None]
        return known if len(known) == len(classes) else None

    def spell(self, classes: Sequence[int]) -> tuple[str, Ranges]:
        """Return the text of some classes, and the ranges of it that are superscripts."""
        return spelt(self.tokens[index] for index in classes)


def spelt(tokens: Iterable[str]) -> tuple[str, Ranges]:
    """Return the text of some tokens, and the ranges of it that are superscripts."""
    text = ""
    ranges: list[tuple[int, int]] = []
    for at, token in enumerate(tokens):
        text += token[-1]
        if len(token) > 1:
            start = ranges.pop()[0] if ranges and ranges[-1][1] == at else at
            ranges.append((start, at + 1))
    return text, tuple(ranges)


def is_syllable(char: str) -> bool:
    return "가" <= char <= "힣"


def is_unit_sign(char: str) -> bool:
    """Tell whether this is one sign that is drawn as a unit's letters, such as ㎎."""
    return "㎀" <= char <= "㏟"


RELEASED_ALPHABET = Alphabet(
    " " + ASCII + _FIRST_SYMBOLS + _FIRST_HANJA + _KS_SYLLABLES, _FIRST_RAISABLE
)
NEW_ALPHABET = Alphabet(
    RELEASED_ALPHABET.plain + _MORE_SYMBOLS + _MORE_HANJA + _MORE_SYLLABLES,
    _FIRST_RAISABLE + _MORE_RAISABLE,
)

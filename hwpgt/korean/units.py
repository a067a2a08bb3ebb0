"""Units: their spellings, the words that scale a number, and the lines that state them.

A table states its unit in a unit line, such as `(단위: 백만원)`, or in a header's brackets.
년, 월, 분기, 차, 위, 급 and 호 do not make a cell a quantity: they name a time or a rank.
"""

import re
import unicodedata
from decimal import Context, Decimal, localcontext

_SPELLINGS = {
    "원": ("KRW",),
    "달러": ("불", "USD", "$"),
    "엔": ("JPY",),
    "유로": ("EUR", "€"),
    "%": ("퍼센트",),
    "%p": ("%P", "%포인트", "%pt"),
    "p": ("P", "pt", "포인트"),
    "톤": ("t", "ton"),
    "L": ("l", "리터"),
    "mL": ("ml",),
    "kL": ("kl",),
    "kg": ("Kg", "KG"),
    "km": ("Km",),
    "m": ("미터",),
    "m2": ("제곱미터",),
}
_OTHERS = """
    위안 명 인 건 개 개소 개사 개교 개국 개월 개동 곳 대 회 점 배 권 장 매 부 종 식 세 가구 세대
    두 마리 척 필지 평 쪽 면 편 표 석 본 주 일 시간 분 초 박스 세트 좌 도 EA ea ‰ bp °C ° ppm ppb
    mm cm mm2 cm2 km2 cm3 m3 ha mg g μg W kW MW GW Wh kWh MWh GWh V kV Hz MHz GHz dB cc kcal toe
    KB MB GB TB 바이트 배럴
"""
UNITS = {unit: unit for unit in (*_OTHERS.split(), *_SPELLINGS)} | {
    spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings
}
"""This maps each spelling to its unit."""
# Korean fonts draw the backslash as ₩.
CURRENCIES = {
    "₩": "원",
    "\\": "원",
    "KRW": "원",
    "US$": "달러",
    "USD": "달러",
    "$": "달러",
    "¥": "엔",
    "€": "유로",
    "£": "파운드",
}
"""These are the units that are written before the number."""

_CJK_UNIT_SIGNS = (*range(0x3380, 0x33E0), ord("ℓ"), ord("℃"), ord("µ"))
SPELL_OUT = {
    code: unicodedata.normalize("NFKC", chr(code)).replace("∕", "/") for code in _CJK_UNIT_SIGNS
}
"""This is a table for `str.translate` that turns ㎡ into m2."""

_SMALL_POWERS = {"": 0, "십": 1, "백": 2, "천": 3}
_LARGE_POWERS = {"": 0, "만": 4, "억": 8, "조": 12}
SCALE_WORDS = "십백천만억조"
_TERM = re.compile(r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+)([십백천]?)([만억조]?)")
MAX_AMOUNT_CHARACTERS = 60
_EXACT = Context(prec=2 * MAX_AMOUNT_CHARACTERS)

# Unit lines:
_UNIT_WORD = r"(?:단\s*위|單\s*位|[Uu]nits?)"
_MEASURE = r"(?:%p?|％|(?:[십백천만억조]+\s*)?(?:원|명|건|개|개소|톤|달러|불|호|가구|대))"
_UNIT_LINE = re.compile(
    # In brackets, which may hold brackets: (단위: 억원(%)), (2024년 기준, 단위 : 명), [단위 천원]
    rf"[(（\[<〈](?:[^()（）\[\]<>〈〉\n]*[,，]\s*)?\s*{_UNIT_WORD}(?:\s*[:：;]|\s+(?={_MEASURE}))"
    r"(?:[^()（）\[\]<>〈〉\n]|\([^()\n]*\))+[)）\]>〉]"
    # Or bare, to the end of the line. `사업단위: …` is another word.
    rf"|(?<!\w){_UNIT_WORD}\s*[:：][^\n]*\S"
)
# Statistics leave the word out: (억원, %), (전년동기대비, %p), (천명).
_BARE_UNITS = re.compile(
    rf"^\s*(\((?:[^()\n]*,\s*)?{_MEASURE}\s*(?:,[^()\n]*)?\))\s*$", re.MULTILINE
)

# Units in unit lines and headers:
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]")
_ALL_IN_BRACKETS = re.compile(r"^\s*([(\[<〈][^()\[\]<>〈〉\n]+[)\]>〉])\s*$", re.MULTILINE)
_WITHOUT_COLON = re.compile(rf"^\s*({_UNIT_WORD}\s+{_MEASURE}(?:\s*,.*\S)?)\s*$", re.MULTILINE)
_AFTER_UNIT_WORD = re.compile(rf"{_UNIT_WORD}\s*[:：;]?\s*(.*)")
_MARKS = r"[\W\d⁰¹²³⁴⁵⁶⁷⁸⁹]*"
# Brackets and note marks may follow. An exchange rate is in won, and 법률 is a law.
_RATE = re.compile(rf"((?<![법환자규])[률율]|비중|구성비){_MARKS}(\(.*\){_MARKS})?$")
_BASIS = re.compile(r"(대\s*비|[년기월]\s*비|기\s*준)$")
_LEVEL_POWERS = {ord("²"): "2", ord("³"): "3"}
_LIST_COMMA = re.compile(r"[,，](?!000)")
_BARE_HEADERS = ("%", "%p", "원", "명", "건", "달러", "톤", "㎡")
# The added ones are units in a header, though after a number they do not make it a quantity.
_IN_HEADERS = {*UNITS, "호", "년", "파운드", "학점", "M/T", "M/M", "TEU", "CGT", "GT", "TOE", "US$"}
_PER = ("월", "연", "년", "B", "b", "bbl", "h", "s", "1인", "인당", "1인당")
# In a header's brackets these are more often a weekday or a note than a unit: (p) is provisional.
_AMBIGUOUS_UNITS = ("일", "주", "본", "부", "표", "면", "p", "P", "V", "W", "L")


def read_amount(text: str) -> Decimal | None:
    """Return the value of `1234.5`, `4천만` or `1조2000억`, written without commas or spaces."""
    terms = _TERM.findall(text) if len(text) <= MAX_AMOUNT_CHARACTERS else []
    if not terms or "".join(map("".join, terms)) != text:
        return None
    total = Decimal(0)
    group_power = 0
    with localcontext(_EXACT):
        # From the right, as the 만 of 1천5백만 scales the 1천 too.
        for index, (digits, small, large) in enumerate(reversed(terms)):
            group_power = _LARGE_POWERS[large] or group_power
            step = Decimal(10) ** (_SMALL_POWERS[small] + group_power)
            if index and ("." in digits or not (small or large) or total >= step):
                return None
            total += Decimal(digits) * step
    return total


def unit_line(text: str) -> str:
    """Return the first unit line in the text, as it is written, or "" if there is none."""
    if found := _UNIT_LINE.search(text):
        return " ".join(found[0].split())
    found = _BARE_UNITS.search(text)
    return " ".join(found[1].split()) if found else ""


def stated_units(text: str) -> str:
    """Return the text's unit line, or else a line in any brackets that lists a unit: `[천ha]`.

    Scores skip unit lines, so `unit_line` keeps to the sure ones.
    """
    if line := unit_line(text):
        return line
    listed = (line for line in _ALL_IN_BRACKETS.findall(text) if _clear_units(line[1:-1]))
    return " ".join(next(listed, "".join(_WITHOUT_COLON.findall(text)[:1])).split())


def is_named_unit_line(text: str) -> bool:
    """Return whether the whole text is a unit line that has the word for "unit" in it."""
    return bool(_UNIT_LINE.fullmatch(text))


def is_unit_line(text: str) -> bool:
    """Return whether the whole text is a unit line, with or without the word for "unit"."""
    text = " ".join(text.split())
    return bool(text) and unit_line(text) == text


def corner_unit(text: str) -> str:
    """Return the table's unit line from its corner cell, or "" if there is none.

    `구분 (단위: 원)` has one. In `금액 (원)` the unit is only that column's.
    """
    line = unit_line(text)
    return line if is_unit_line(text) or is_named_unit_line(line) else ""


def _parts(listed: str) -> list[str]:
    return [part.strip() for part in _LIST_COMMA.split(listed)]


def unit_of_line(text: str) -> str | None:
    """Return what the text's unit line says, such as `백만원` for `(단위: 백만원)`."""
    line = stated_units(text)
    inside = line[1:-1] if line[:1] in "(（[<〈" else line
    if named := _AFTER_UNIT_WORD.search(inside):
        # 전년동월대비 is what the values are compared with, and no unit.
        return ", ".join(part for part in _parts(named[1]) if not _BASIS.search(part)) or None
    return _units_among(inside) or inside or None


def unit_of_header(text: str) -> str | None:
    """Return the unit that a header states, such as `억원` for `매출액(억원)`."""
    if _AFTER_UNIT_WORD.search(text) and (unit := unit_of_line(text)):
        return unit
    if (bare := "".join(text.split())) in _BARE_HEADERS or (
        bare[:1] in SCALE_WORDS and _is_unit(bare)
    ):
        return bare
    # Some do without brackets: `비중, %`.
    last = _LIST_COMMA.split(bare)[-1]
    after_comma = [last] if re.fullmatch(_MEASURE, last) and len(last) < len(bare) else []
    lists = [*_BRACKETED.findall(text)[::-1], *after_comma]
    return next(filter(None, map(_clear_units, lists)), None)


def _clear_units(listed: str) -> str:
    units = _units_among(listed)
    return "" if units in _AMBIGUOUS_UNITS else units


def _units_among(listed: str) -> str:
    """Keep only the units of a list, such as the `%` of `전기비, %`."""
    parts = ("".join(part.split()) for part in _parts(listed))
    return ", ".join(filter(_is_unit, parts))


def _is_unit(text: str) -> bool:
    first, *per = text.translate(SPELL_OUT | _LEVEL_POWERS).split("/")
    parts = [first, *(part for part in per if part not in _PER)]
    is_known = (p in _IN_HEADERS or p.lstrip(SCALE_WORDS) in _IN_HEADERS for p in parts)
    return text in _IN_HEADERS or all(is_known)


def names_a_rate(header: str) -> bool:
    return bool(_RATE.search("".join(header.split())))


def listed_units(listed: str) -> list[str]:
    """Split `명, %` into its units. In `명(%)` the second is that of the numbers in brackets."""
    parts = (part.strip(" )") for part in _LIST_COMMA.split(listed.replace("(", ",")))
    return [part for part in parts if part] or [listed]

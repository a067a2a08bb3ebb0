"""The units that make a cell a quantity, and the words that scale its number.

년, 월, 분기, 차, 위, 급 and 호 are absent on purpose: they name a time or a rank.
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
"""Each spelling's unit."""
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
"""Units that are written before the number."""

_CJK_UNIT_SIGNS = (*range(0x3380, 0x33E0), ord("ℓ"), ord("℃"), ord("µ"))
SPELL_OUT = {
    code: unicodedata.normalize("NFKC", chr(code)).replace("∕", "/") for code in _CJK_UNIT_SIGNS
}
"""A `str.translate` table from ㎡ to m2."""

_SMALL_POWERS = {"": 0, "십": 1, "백": 2, "천": 3}
_LARGE_POWERS = {"": 0, "만": 4, "억": 8, "조": 12}
SCALE_WORDS = "십백천만억조"
_TERM = re.compile(r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+)([십백천]?)([만억조]?)")
MAX_AMOUNT_CHARACTERS = 60
_EXACT = Context(prec=2 * MAX_AMOUNT_CHARACTERS)


def read_amount(text: str) -> Decimal | None:
    """The value of `1234.5`, `4천만` or `1조2000억`, written without commas or spaces."""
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

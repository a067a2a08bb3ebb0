"""Which unit a number is in, where its table states several.

A header's unit comes before the table's. From a list such as `(단위: 개, 억원, %)`, the wording of
the headers picks one, and failing that the form of the number does.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from hwpgt.korean.units import SCALE_WORDS, listed_units, names_a_rate, unit_of_header

# For each kind of unit, its spellings and the words that head its values.
_KINDS = (
    (
        "원|달러|불|엔|유로|위안|USD|\\$",
        "액|금$|예산|결산|비용|가격|단가|매출|소득|임금|급여|환율|수지|자산|부채|이익|수[입출]|지출|[업건]비|료$",
    ),
    (
        "명|인",
        "인원|인구|인력|[자원생객인민아]수|[업입험자급상]자|정원|현원|고용|[가-힣]{2}자$|학생|교원|직원",
    ),
    ("건|회", "건수|횟수|건$|실적"),
    (
        "개|개소|개사|개교|곳|동|대|종",
        "(체|업|관|장|교|설|소|사|개|목|동|대|원)수|개소|수량|업체|(학교|학급|기업|기관|시설|점포)$",
    ),
    ("가구|세대|호", "가구|세대|호수|주택"),
    ("m2|m²|㎡|km2|km²|㎢|ha|평", "면적"),
    ("m|km|㎞", "연장|길이|거리"),
    ("톤|t|kg|㎏", "량|무게"),
    ("p|P|pt|포인트", "지수|[BCE]SI|PMI|KOSPI|주가|순환변동치"),
    ("세", "연령|나이"),
    ("시간|분|일|개월|년", "시간|기간|일수|연수|근속"),
    ("점", "점수|배점|평점|만족도"),
    ("배", "배율|배수"),
)
_PERCENT, _POINTS = ("%", "％"), ("%p", "%P", "%포인트")
_CHANGE = re.compile(r"증감|차이|전.{0,4}[비차]|대비|변동|등락|기여도")
_GROWTH = re.compile(r"전(년|월|기|분기|주).{0,3}비$|대비$|[A-Z]/[A-Z]|YoY|QoQ|MoM")
_IN_PERCENT = re.compile(r"금리|점유|자립도|RO[AE]|NIM")
_AMOUNT_UNIT = re.compile(rf"[{SCALE_WORDS} ]*(원|달러|명|건|개|개소|개사|가구|호|대|톤|ha|㎡)")
# What these head is in no unit of the table's, unless that is of their own kind.
_COUNT = re.compile(r"(인원|수량|건수|횟수|개수|면적|기간|일수)수?$")
_PURE_NUMBER = re.compile(r"(배수|배율|지수)\W*$")
_DIFFERENCE = re.compile(r"(증감|증가|감소|증△감)[액수량폭분]?(\(.*\))?|차이|차액")
_LABEL = re.compile(r"^(.{0,3}[연년]도|.{0,2}순위|.{0,4}(번호|코드)|연번|등급|주석|페이지|쪽)$")
MIN_INDEX_LEVEL = 30
"""A smaller number in the row of an index is its change."""
MIN_LEVEL_AMONG_PERCENTS = 70
"""Where the only unit is %, it takes more to show that a number is the index itself."""


class ChosenUnit(NamedTuple):
    unit: str | None
    is_unclear: bool = False
    """Nothing but the form of the number spoke for it."""


class Peers(NamedTuple):
    """What the other numbers of the table show."""

    has_rates: bool = False
    """Some header names a rate."""
    are_amounts_whole: bool = False
    """No number outside brackets has decimals, unless it is a rate."""
    is_among_fractions: bool = False
    """Most numbers of its column have decimals, and none has thousands."""


def choose_unit(
    number: str, headers: Sequence[str], table_unit: str | None, peers: Peers
) -> ChosenUnit:
    """Return the unit of a number that does not spell its own. `headers` start with the nearest."""
    is_rate = is_a_rate(number, headers)
    stated = [(name, unit) for name in headers if (unit := unit_of_header(name))]
    nearest = "".join("".join(headers[:1]).split())
    if table_unit and nearest in re.split(r"\s*[,/]\s*", table_unit):
        return ChosenUnit(nearest)
    # Where a row in 억원 crosses a column in %, the column is worked out from the row.
    for name, unit in sorted(stated, key=lambda each: each[1] not in (*_PERCENT, *_POINTS)):
        if not is_rate or names_a_rate(name) or not _AMOUNT_UNIT.fullmatch(unit):
            return _from_list(listed_units(unit), number, headers, peers)
    if not table_unit:
        return ChosenUnit(None)
    if _AMOUNT_UNIT.fullmatch(table_unit) and (is_rate or _PURE_NUMBER.search(nearest)):
        return ChosenUnit(None)
    units = listed_units(table_unit)
    if units == ["%"] and not is_rate and _is_index_level(number, headers):
        return ChosenUnit(None)
    is_in_money = all(_heads("금액", unit) or unit in _PERCENT for unit in units)
    if _LABEL.match(nearest) or (_COUNT.search(nearest) and is_in_money and units != ["%"]):
        return ChosenUnit(None)
    return _from_list(units, number, headers, peers)


def is_a_rate(number: str, headers: Sequence[str]) -> bool:
    """A rate's header may also stand over the amounts that it is worked out from."""
    return "," not in number and any(map(names_a_rate, headers))


def _whole_part(number: str) -> int:
    return int(re.findall(r"\d+", number.replace(",", "") + " 0")[0])


def _is_index_level(number: str, headers: Sequence[str]) -> bool:
    is_index = any(_PURE_NUMBER.search(name.split("(")[0]) for name in headers)
    return is_index and _whole_part(number) >= MIN_LEVEL_AMONG_PERCENTS


def _is_a_share(number: str) -> bool:
    return "," not in number and number.lstrip()[:1] in "([<" and "." in number


def _from_list(
    units: Sequence[str], number: str, headers: Sequence[str], peers: Peers
) -> ChosenUnit:
    if len(units) == 1:
        # In brackets under whole amounts, it is a rate whose unit only a note gives.
        is_other = peers.are_amounts_whole and _is_a_share(number)
        is_other = is_other and bool(_AMOUNT_UNIT.fullmatch(units[0]))
        return ChosenUnit(None if is_other else units[0])
    names = ["".join(name.split()) for name in headers]
    percent, points = (next((u for u in units if u in of), None) for of in (_PERCENT, _POINTS))
    others = [unit for unit in units if unit not in (percent, points)]
    is_small = "," not in number
    is_change = is_small and any(_CHANGE.search(n) and not names_a_rate(n) for n in names)
    is_fraction = is_small and ("." in number or peers.is_among_fractions)
    is_rate = is_a_rate(number, headers) or (is_fraction and any(map(_IN_PERCENT.search, names)))
    if points and is_change and (not others or is_rate):
        return ChosenUnit(points)
    is_low = is_small and _whole_part(number) < MIN_INDEX_LEVEL
    # Beside a column of rates, 증감 is the change in the amount.
    is_difference = peers.has_rates and any(map(_DIFFERENCE.fullmatch, names))
    is_growth = is_fraction and any(map(_GROWTH.search, names)) and not is_difference
    if percent and (not others or is_rate or is_growth or _is_a_share(number)):
        return ChosenUnit(percent)
    for name in names:
        if named := [unit for unit in others if _heads(name, unit)]:
            is_index_change = percent and is_low and _heads("지수", named[0])
            return ChosenUnit(percent if is_index_change else named[0], len(named) > 1)
    # Rates go by many names, so a small fraction may be one.
    may_be_rate = bool(percent) and is_small and "." in number and not is_difference
    if may_be_rate and (len(others) > 1 or not peers.has_rates):
        return ChosenUnit(percent, True)
    return ChosenUnit((others or units)[0], may_be_rate or len(others) > 1)


def _heads(name: str, unit: str) -> bool:
    bare = unit.replace(" ", "").lstrip(SCALE_WORDS)
    return any(re.fullmatch(units, bare) and re.search(words, name) for units, words in _KINDS)

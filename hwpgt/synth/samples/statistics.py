"""A statistical release: half-ruled tables with superscript notes."""

from dataclasses import replace

from hwpgt.hwp.document import Document
from hwpgt.synth.build import THIN, document
from hwpgt.synth.papers.look import HALF_RULED, Look
from hwpgt.synth.papers.prose import PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet, entries, figure
from hwpgt.synth.papers.typeset import typeset

QUARTERS = {"2024": ("3/4", "4/4"), "2025": ("1/4", "2/4", "3/4")}
LOAN_CHANGES = {
    "기업대출": {
        "대기업": (41.2, -18.5, 27.9, 12.4, -6.3),
        "중소기업": (186.0, 74.3, 152.8, 203.1, 304.0),
    },
    "가계대출": {
        "주택담보대출": (233.7, 118.6, 64.2, 171.5, 96.8),
        "기타대출": (-35.4, -12.9, -58.1, 8.7, -21.6),
    },
}
NOTES = {"중소기업": "1)", "기타대출": "2)"}
ONE_OFF_CHANGE = 304.0
RATES = {
    "정기예금(1년)": (3.41, 3.22, 2.96, 2.68, 2.57),
    "기업대출": (4.78, 4.69, 4.41, 4.15, 4.02),
    "가계대출": (4.12, 4.64, 4.53, 4.27, 4.19),
}
LOOK = Look(
    replace(HALF_RULED, between_groups=None),
    head_font="함초롬바탕",
    body_font="함초롬바탕",
    head_fill=None,
    total_fill=None,
)


def _header() -> list[list[Entry]]:
    years = [Entry(year, "head", 1, len(quarters)) for year, quarters in QUARTERS.items()]
    *final, provisional = entries("head", *(q for each in QUARTERS.values() for q in each))
    return [[Entry("", "head", 2), *years], [*final, replace(provisional, note="p")]]


def _row(name: str, values: list[float], total: bool) -> list[Entry]:
    stub = Entry(name if total else f"  {name}", "item", note=NOTES.get(name, ""), total=total)
    return [stub] + [
        Entry(figure(value, 1, "-"), "number", note="3)" * (value == ONE_OFF_CHANGE), total=total)
        for value in values
    ]


def _loans() -> Sheet:
    rows = _header()
    for group, items in LOAN_CHANGES.items():
        rows.append(_row(group, [sum(each) for each in zip(*items.values(), strict=True)], True))
        rows += [_row(name, list(values), False) for name, values in items.items()]
    series = [values for items in LOAN_CHANGES.values() for values in items.values()]
    rows.append(_row("합계", [sum(each) for each in zip(*series, strict=True)], True))
    return Sheet(rows, header_rows=2, stub_cols=1)


def _rates() -> Sheet:
    spread = [a - b for a, b in zip(RATES["가계대출"], RATES["정기예금(1년)"], strict=True)]
    rows = [
        [Entry(name, "item"), *entries("number", *(figure(rate, 2) for rate in rates))]
        for name, rates in RATES.items()
    ]
    bracketed = entries("number", *(f"({figure(gap, 2)})" for gap in spread))
    rows.append([Entry("(예대금리차)", "item", note="1)"), *bracketed])
    return Sheet(_header() + rows, header_rows=2, stub_cols=1)


def statistics() -> Document:
    prose, width_pt = Prose(body_font="함초롬바탕", size_pt=11), table_width_pt(PORTRAIT)
    centred = replace(LOOK, number_align="center", rules=replace(LOOK.rules, after_stub=THIN))
    return document(
        prose.title("2025년 3/4분기 가상지역 금융 동향"),
        prose.byline("가상경제연구원 조사통계팀"),
        prose.heading("Ⅰ. 여신"),
        prose.point("중소기업대출은 정책자금 공급으로 증가 폭이 커졌으나 가계대출은 둔화", "□"),
        prose.table_title("예금은행 대출 증감"),
        prose.unit("기간 중, 십억원"),
        prose.table(typeset(_loans(), replace(LOOK, number_align="center"), width_pt)),
        prose.note("주: 1) 개인사업자 포함   2) 신용대출, 예·적금담보대출 등"),
        prose.note("     3) 특별 경영안정자금 85.0십억원 포함   p는 잠정치"),
        prose.heading("Ⅱ. 금리"),
        prose.point("수신금리와 대출금리가 모두 3분기 연속 하락", "□"),
        prose.table_title("신규취급액 기준 가중평균금리"),
        prose.unit("연 %, %p"),
        prose.table(typeset(_rates(), centred, width_pt)),
        prose.note("주: 1) 가계대출 금리에서 정기예금 금리를 뺀 값"),
        page=PORTRAIT,
    )

"""A budget: merged headers, row-spanning stubs, subtotals, △ negatives and unit lines."""

from collections.abc import Iterable

from hwpgt.hwp.document import Document
from hwpgt.synth.build import document, rule
from hwpgt.synth.papers.look import Look, Rules
from hwpgt.synth.papers.prose import PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet, entries, figure
from hwpgt.synth.papers.typeset import typeset

Amounts = tuple[int, int]
"""This year's and next year's, in millions of won."""

REVENUE = {
    "지방세": (218_450, 224_930),
    "세외수입": (46_720, 43_185),
    "지방교부세": (187_300, 179_640),
    "국·도비 보조금": (264_815, 291_470),
    "보전수입 등": (31_905, 34_215),
}
SPENDING = {
    "사회복지": {
        "기초생활 보장": (92_340, 98_715),
        "보육·청소년": (104_260, 101_880),
        "노인·장애인": (131_575, 146_020),
    },
    "지역개발": {
        "도로·교통": (88_910, 79_465),
        "도시재생": (41_230, 44_800),
        "상하수도": (57_645, 57_645),
    },
    "산업·문화": {"중소기업 지원": (63_480, 71_355), "문화·관광": (48_120, 45_790)},
    "일반행정": {"행정운영경비": (109_830, 117_270), "예비비": (11_800, 10_500)},
}
LOOK = Look(Rules(under_header=rule(0.5, "double")), size_pt=9.5, row_padding_pt=5)


def _sum(amounts: Iterable[Amounts]) -> Amounts:
    before, after = zip(*amounts, strict=True)
    return sum(before), sum(after)


def _figures(amounts: Amounts, whole: Amounts, total: bool = False) -> list[Entry]:
    before, after = amounts
    texts = (
        *(figure(before), figure(100 * before / whole[0], 1)),
        *(figure(after), figure(100 * after / whole[1], 1)),
        *(figure(after - before), figure(100 * (after - before) / before, 1)),
    )
    return entries("number", *texts, total=total)


def _top_rows(whole: Amounts, stub_cols: int) -> list[list[Entry]]:
    groups = "2025년 예산(A)", "2026년 예산안(B)", "증감(B-A)"
    return [
        [Entry("구  분", "head", 2, stub_cols), *(Entry(name, "head", 1, 2) for name in groups)],
        entries("head", "금액", "구성비", "금액", "구성비", "금액", "증감률"),
        [Entry("합  계", "stub", 1, stub_cols, total=True), *_figures(whole, whole, total=True)],
    ]


def _revenue() -> Sheet:
    whole = _sum(REVENUE.values())
    rows = [[Entry(name, "stub"), *_figures(amounts, whole)] for name, amounts in REVENUE.items()]
    return Sheet(_top_rows(whole, 1) + rows, header_rows=2, stub_cols=1)


def _spending() -> Sheet:
    whole = _sum(amounts for items in SPENDING.values() for amounts in items.values())
    rows = _top_rows(whole, 2)
    for field, items in SPENDING.items():
        stubs = Entry(field, "stub", len(items) + 1), Entry("소계", "stub", total=True)
        rows.append([*stubs, *_figures(_sum(items.values()), whole, total=True)])
        rows += [[Entry(name, "stub"), *_figures(each, whole)] for name, each in items.items()]
    return Sheet(rows, header_rows=2, stub_cols=2)


def budget() -> Document:
    prose, width_pt = Prose(size_pt=11), table_width_pt(PORTRAIT)
    before, after = _sum(REVENUE.values())
    return document(
        prose.title("2026년도 가상시 일반회계 예산안"),
        prose.byline("2025. 11. 20.  가상시 기획예산과"),
        prose.heading("1. 세입"),
        prose.point(f"총규모는 {after:,}백만원으로 전년보다 {after - before:,}백만원 증가"),
        prose.unit("백만원, %"),
        prose.table(typeset(_revenue(), LOOK, width_pt)),
        prose.heading("2. 세출"),
        prose.point("돌봄 수요에 맞추어 복지 지출을 늘리고, 준공된 도로 사업비는 감액"),
        prose.unit("백만원, %"),
        prose.table(typeset(_spending(), LOOK, width_pt)),
        prose.note("※ △는 감소를 뜻하며, 구성비는 반올림하여 합계와 다를 수 있음"),
        page=PORTRAIT,
    )

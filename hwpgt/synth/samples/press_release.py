"""A press release: a title in a frame, captions, a diagonal, white on dark, and no rules at all."""

from dataclasses import replace

from hwpgt.hwp.document import Document, NativeTable
from hwpgt.hwp.styles import WHITE, BorderFill
from hwpgt.synth.build import cell, document, font, table
from hwpgt.synth.papers.look import HEAVY, NO_RULES, OPEN_SIDED, Look
from hwpgt.synth.papers.prose import PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet, entries, figure
from hwpgt.synth.papers.typeset import typeset

SEASONS = "봄", "여름", "가을", "겨울"
VISITORS = {
    "해안권": (412.6, 1_035.2, 388.4, 176.9),
    "산악권": (298.1, 254.7, 671.3, 342.0),
    "도심권": (523.8, 467.5, 540.2, 495.6),
}
SPENDING = {
    "숙박": (61_200, 68_400),
    "음식": (48_900, 52_300),
    "교통": (27_500, 25_100),
    "쇼핑·체험": (33_800, 31_900),
}
SATISFACTION = {"관광 안내": (78.2, 83.6), "대중교통": (71.5, 69.8), "청결(淸潔)": (85.0, 88.1)}


def _visitors() -> Sheet:
    def row(name: str, values: list[float], total: bool = False) -> list[Entry]:
        texts = (figure(value, 1) for value in [*values, sum(values)])
        return [Entry(name, "stub", total=total), *entries("number", *texts, total=total)]

    header = [Entry("계절\n권역", "corner"), *entries("head", *SEASONS, "연간")]
    rows = [row(name, list(values)) for name, values in VISITORS.items()]
    sums = row("계", [sum(each) for each in zip(*VISITORS.values(), strict=True)], total=True)
    return Sheet([header, *rows, sums], header_rows=1, stub_cols=1)


def _changes(label: str, items: dict[str, tuple[float, float]], decimals: int) -> Sheet:
    rows = [entries("head", label, "’24년", "’25년", "증감")]
    for name, (before, after) in items.items():
        change = figure(after - before, decimals, minus="▽", plus="▲")
        texts = figure(before, decimals), figure(after, decimals), change
        rows.append([Entry(name, "stub"), *entries("number", *texts)])
    return Sheet(rows, header_rows=1, stub_cols=1)


def _framed(title: str, width_pt: float) -> NativeTable:
    frame = BorderFill(top=HEAVY, bottom=HEAVY)
    content = cell(title, style=font("HY헤드라인M", 18, bold=True), borders=frame, fill="#eef3fa")
    return table([[content]], widths_pt=[width_pt], heights_pt=44, inline=True)


def press_release() -> Document:
    prose, width_pt = Prose(size_pt=11), table_width_pt(PORTRAIT)
    visitors = sum(map(sum, VISITORS.values()))
    dark = Look(OPEN_SIDED, head_fill="#1f3864", head_color=WHITE, negative_color="#0000ff")
    bare = Look(NO_RULES, head_fill=None, number_align="center", row_padding_pt=5)
    spending, satisfaction = _changes("항목", {**SPENDING}, 0), _changes("분야", SATISFACTION, 1)
    return document(
        prose.byline("보도자료  2026. 1. 15.(목)  가상시 관광진흥과"),
        prose.table(_framed(f"지난해 가상시 관광객 {visitors / 10:,.0f}만 명", width_pt)),
        prose.point("가상시는 2025년 관광 실태조사 결과를 발표하였다.", "□"),
        prose.point("여름에는 해안권, 가을에는 산악권에 방문객이 몰렸다."),
        prose.table(
            typeset(_visitors(), Look(), width_pt, caption="<표 1> 권역별 방문객(단위: 천 명)")
        ),
        prose.point("숙박과 음식 지출은 늘었으나 교통과 쇼핑·체험 지출은 줄었다."),
        prose.table(
            typeset(
                spending,
                replace(dark, stripe_fill="#eef3fa"),
                0.8 * width_pt,
                caption="<표 2> 1인당 평균 지출(단위: 원)",
            )
        ),
        prose.point("만족도는 대중교통을 뺀 모든 분야에서 올랐다."),
        prose.table(typeset(satisfaction, bare, 0.7 * width_pt, "<표 3> 만족도(단위: 점)")),
        page=PORTRAIT,
    )

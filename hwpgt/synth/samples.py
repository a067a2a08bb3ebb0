"""Builds the documents in samples/. The city, its offices and every figure are invented."""

from collections.abc import Iterable
from dataclasses import replace
from random import Random

from hwpgt.hwp.document import Document, NativeTable
from hwpgt.hwp.styles import WHITE, BorderFill
from hwpgt.synth.build import THIN, cell, document, font, rule, table
from hwpgt.synth.table_spec import (
    HALF_RULED,
    HEAVY,
    NO_RULES,
    OPEN_SIDED,
    Entry,
    Look,
    Rules,
    TableSpec,
    entries,
    figure,
    form_spec,
)
from hwpgt.synth.typeset import PORTRAIT, Prose, table_width_pt, typeset

# An application form: an irregular grid, blank cells and check boxes


_FORM_UNITS = 24
_APPLICATION_LOOK = Look(
    OPEN_SIDED, "돋움", "돋움", row_padding_pt=14, head_fill="#e7e7e7", bold_heads=False
)
_DECLARATION = (
    "\n「가상시 마을공동체 지원 조례」 제8조에 따라 위와 같이 보조금을 신청합니다.\n"
    "\n년        월        일\n\n신청인                    (서명 또는 인)\n\n가상시장 귀하\n"
)
_COSTS = {"강사 수당": (1_800, 200), "재료비": (2_350, 450), "홍보물 제작": (640, 0)}


def _field(label: str, label_units: int, value: str, value_units: int) -> list[Entry]:
    return [Entry(label, "head", 1, label_units), Entry(value, "prose", 1, value_units)]


def _cost(name: str, grant: int, own: int, total: bool = False) -> list[Entry]:
    amounts = (f"{amount:,}" if amount else "-" for amount in (grant + own, grant, own))
    figures = (Entry(amount, "number", 1, 5, total=total) for amount in amounts)
    return [Entry(name, "stub", 1, 6, total=total), *figures]


def _form() -> TableSpec:
    applicant = Entry("신청\n단체", "head", 3, 3)
    project = Entry("신청\n사업", "head", 3, 3)
    costs = Entry("사업비\n(천원)", "head", len(_COSTS) + 2, 3)
    columns = (Entry(name, "head", 1, 5) for name in ("계", "보조금", "자부담"))
    attachments = _field("첨부\n서류", 3, "1. 사업계획서 1부\n2. 회원 명부 1부", 16)
    grant, own = map(sum, zip(*_COSTS.values(), strict=True))
    return form_spec(
        [
            _field("접수번호", 3, "", 4)
            + _field("접수일", 4, "", 3)
            + _field("처리기간", 5, "14일", 5),
            [applicant, *_field("단체명", 4, "가상동 텃밭 모임", 7), *_field("대표자", 5, "", 5)],
            _field("설립일", 4, "2021. 4. 12.", 7) + _field("회원 수", 5, "27명", 5),
            _field("소재지", 4, "가상시 예시로 12, 2층", 17),
            [project, *_field("사업명", 4, "이웃과 함께 가꾸는 옥상 텃밭", 17)],
            _field("분야", 4, "□ 돌봄   ■ 환경   □ 문화   □ 기타(          )", 17),
            _field("기간", 4, "2026. 3. 1. ~ 2026. 11. 30. (9개월)", 17),
            [costs, Entry("항목", "head", 1, 6), *columns],
            *(_cost(name, *amounts) for name, amounts in _COSTS.items()),
            _cost("합계", grant, own, total=True),
            [Entry(_DECLARATION, "word", 1, _FORM_UNITS)],
            [*attachments, Entry("수수료\n없음", "word", 1, 5)],
        ]
    )


def _approvals() -> TableSpec:
    return TableSpec([entries("head", "담당", "팀장", "과장"), entries("word", "", "", "")], 1)


def _application() -> Document:
    prose, width_pt = Prose("돋움", "돋움", "돋움", size_pt=11), table_width_pt(PORTRAIT)
    return document(
        prose.note("■ 가상시 마을공동체 지원 조례 시행규칙 [별지 제1호서식]"),
        prose.title("마을공동체 보조금 신청서"),
        prose.table(typeset(_form(), _APPLICATION_LOOK, width_pt)),
        prose.note("※ 아래 칸은 신청인이 적지 않습니다."),
        prose.table(typeset(_approvals(), _APPLICATION_LOOK, width_pt / 2)),
        page=PORTRAIT,
    )


# A budget: merged headers, row-spanning stubs, subtotals, △ negatives and unit lines


_Amounts = tuple[int, int]
"""This year's and next year's, in millions of won."""

_BUDGET_REVENUE = {
    "지방세": (218_450, 224_930),
    "세외수입": (46_720, 43_185),
    "지방교부세": (187_300, 179_640),
    "국·도비 보조금": (264_815, 291_470),
    "보전수입 등": (31_905, 34_215),
}
_BUDGET_SPENDING = {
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
_BUDGET_LOOK = Look(Rules(under_header=rule(0.5, "double")), size_pt=9.5, row_padding_pt=5)


def _sum(amounts: Iterable[_Amounts]) -> _Amounts:
    before, after = zip(*amounts, strict=True)
    return sum(before), sum(after)


def _figures(amounts: _Amounts, whole: _Amounts, total: bool = False) -> list[Entry]:
    before, after = amounts
    texts = (
        *(figure(before), figure(100 * before / whole[0], 1)),
        *(figure(after), figure(100 * after / whole[1], 1)),
        *(figure(after - before), figure(100 * (after - before) / before, 1)),
    )
    return entries("number", *texts, total=total)


def _top_rows(whole: _Amounts, stub_cols: int) -> list[list[Entry]]:
    groups = "2025년 예산(A)", "2026년 예산안(B)", "증감(B-A)"
    return [
        [Entry("구  분", "head", 2, stub_cols), *(Entry(name, "head", 1, 2) for name in groups)],
        entries("head", "금액", "구성비", "금액", "구성비", "금액", "증감률"),
        [Entry("합  계", "stub", 1, stub_cols, total=True), *_figures(whole, whole, total=True)],
    ]


def _revenue() -> TableSpec:
    whole = _sum(_BUDGET_REVENUE.values())
    rows = [
        [Entry(name, "stub"), *_figures(amounts, whole)]
        for name, amounts in _BUDGET_REVENUE.items()
    ]
    return TableSpec(_top_rows(whole, 1) + rows, header_rows=2, stub_cols=1)


def _spending() -> TableSpec:
    whole = _sum(amounts for items in _BUDGET_SPENDING.values() for amounts in items.values())
    rows = _top_rows(whole, 2)
    for field, items in _BUDGET_SPENDING.items():
        stubs = Entry(field, "stub", len(items) + 1), Entry("소계", "stub", total=True)
        rows.append([*stubs, *_figures(_sum(items.values()), whole, total=True)])
        rows += [[Entry(name, "stub"), *_figures(each, whole)] for name, each in items.items()]
    return TableSpec(rows, header_rows=2, stub_cols=2)


def _budget() -> Document:
    prose, width_pt = Prose(size_pt=11), table_width_pt(PORTRAIT)
    before, after = _sum(_BUDGET_REVENUE.values())
    return document(
        prose.title("2026년도 가상시 일반회계 예산안"),
        prose.byline("2025. 11. 20.  가상시 기획예산과"),
        prose.heading("1. 세입"),
        prose.point(f"총규모는 {after:,}백만원으로 전년보다 {after - before:,}백만원 증가"),
        prose.unit("백만원, %"),
        prose.table(typeset(_revenue(), _BUDGET_LOOK, width_pt)),
        prose.heading("2. 세출"),
        prose.point("돌봄 수요에 맞추어 복지 지출을 늘리고, 준공된 도로 사업비는 감액"),
        prose.unit("백만원, %"),
        prose.table(typeset(_spending(), _BUDGET_LOOK, width_pt)),
        prose.note("※ △는 감소를 뜻하며, 구성비는 반올림하여 합계와 다를 수 있음"),
        page=PORTRAIT,
    )


# A register of three pages, whose header repeats on each


_DISTRICTS = "가람", "나래", "다솜", "라온", "마루", "바른", "새솔", "아름", "자올", "한울", "해솔"
_FACILITIES = "주민센터", "도서관", "경로당", "체육관", "보건지소", "어린이집", "공영주차장"
_FINDINGS = {"A": "", "B": "경미한 균열", "C": "옥상 방수 보수"}
_FACILITIES_LOOK = Look(
    Rules(between_rows=rule(0.12, "dot")),
    "돋움",
    "굴림",
    size_pt=9,
    width=0.95,
    spacing=-0.03,
    row_padding_pt=9,
    head_fill="#e2efda",
)


def _register() -> TableSpec:
    rng = Random("facilities")
    rows: list[list[Entry]] = []
    area_sum = cost_sum = 0
    for district in _DISTRICTS:
        names = rng.sample(_FACILITIES, rng.randint(5, len(_FACILITIES)))
        for index, name in enumerate(names):
            grade = rng.choice("AABBBC")
            tenths, cost = rng.randint(900, 38_000), rng.randint(2_000, 95_000)
            cost *= grade != "A"
            area_sum, cost_sum = area_sum + tenths, cost_sum + cost
            built = f"{rng.randint(1988, 2022)}. {rng.randint(1, 12)}."
            rows.append(
                [Entry(f"{district}동", "stub", len(names))] * (index == 0)
                + [Entry(str(len(rows) + 1), "word"), Entry(f"{district} {name}", "item")]
                + [Entry(built, "word"), Entry(figure(tenths / 10, 1), "number")]
                + entries("word", grade, _FINDINGS[grade])
                + [Entry(figure(cost) if cost else "-", "number")]
            )
    names = ["행정동", "연번", "시설명", "준공", "연면적\n(㎡)"]
    header = [
        [*(Entry(name, "head", 2) for name in names), Entry("점검 결과", "head", 1, 3)],
        entries("head", "등급", "지적 사항", "보수비(천원)"),
    ]
    total = [
        Entry(f"합계({len(rows)}개소)", "stub", 1, 4, total=True),
        *entries("number", figure(area_sum / 10, 1), "", "", figure(cost_sum), total=True),
    ]
    return TableSpec([*header, *rows, total], header_rows=2, stub_cols=1)


def _facilities() -> Document:
    prose = Prose()
    return document(
        prose.title("2025년 공공시설 안전점검 결과"),
        prose.byline("가상시 안전총괄과"),
        prose.heading("1. 점검 개요"),
        prose.point("기간: 2025. 9. 1. ~ 10. 17."),
        prose.point("C등급 시설은 2026년 상반기에 먼저 보수할 계획임"),
        prose.heading("2. 시설별 결과"),
        prose.table(typeset(_register(), _FACILITIES_LOOK, table_width_pt(PORTRAIT))),
        prose.note("※ 등급: A(우수), B(양호), C(보통)"),
        page=PORTRAIT,
    )


# A public notice: wrapped text, and tables inside a table


_INNER_WIDTH_PT = 370.0
_GRANT_NOTICE_LOOK = Look(body_font="함초롬바탕", line_spacing=150, row_padding_pt=10)
_INNER_LOOK = Look(Rules(sides=None), size_pt=9, row_padding_pt=6, head_fill="#fff2cc")
_TRACKS = {"기초": (20, 50, "70%"), "고도화": (8, 200, "50%"), "AI 실증": (3, 450, "50%")}
_CRITERIA = {
    "필요성": ("현장 문제와 도입 목표가 구체적인가", 30),
    "실현 가능성": ("추진 인력, 일정과 자부담 조달 계획이 적정한가", 45),
    "기대 효과": ("생산성 향상과 고용 유지 효과가 있는가", 25),
}


def _tracks() -> TableSpec:
    rows = [entries("head", "유형", "기업 수", "한도(백만원)", "예산(백만원)", "지원 비율")]
    for name, (firms, limit, share) in _TRACKS.items():
        figures = entries("number", str(firms), str(limit), f"{firms * limit:,}")
        rows.append([Entry(name, "stub"), *figures, Entry(share, "word")])
    all_firms = sum(firms for firms, _, _ in _TRACKS.values())
    funds = sum(firms * limit for firms, limit, _ in _TRACKS.values())
    sums = entries("number", str(all_firms), "-", f"{funds:,}", total=True)
    rows.append([Entry("계", "stub", total=True), *sums, Entry("-", "word", total=True)])
    return TableSpec(rows, header_rows=1, stub_cols=1)


def _criteria() -> TableSpec:
    rows = [
        [Entry(name, "stub"), Entry(question, "prose"), Entry(str(points), "word")]
        for name, (question, points) in _CRITERIA.items()
    ]
    return TableSpec(
        [entries("head", "항목", "평가 내용", "배점"), *rows], header_rows=1, stub_cols=1
    )


def _outline() -> TableSpec:
    def row(label: str, text: str, inner: TableSpec | None = None) -> list[Entry]:
        table = typeset(inner, _INNER_LOOK, _INNER_WIDTH_PT) if inner else None
        return [Entry(label, "stub"), Entry(text, "prose", inner=table)]

    rows = [
        entries("head", "구분", "내용"),
        row(
            "신청 자격",
            "○ 공고일 현재 가상시에 공장을 두고 1년 이상 가동 중인 중소 제조기업으로서 "
            "국세와 지방세를 체납하지 않은 기업\n○ 최근 3년간 같은 사업의 지원을 받은 기업은 제외",
        ),
        row("지원 내용", "○ 설비와 소프트웨어(MES, ERP 등) 도입 비용", _tracks()),
        row("선정 방법", "○ 서면 평가 70점 이상인 기업을 현장 확인 후 선정", _criteria()),
        row("접수 기간", "2026. 2. 2.(월) 09:00 ~ 2. 27.(금) 18:00"),
    ]
    return TableSpec(rows, header_rows=1, stub_cols=1, shares=(1, 5))


def _grant_notice() -> Document:
    prose = Prose()
    look = replace(_GRANT_NOTICE_LOOK, stub_fill="#f2f2f2")
    return document(
        prose.note("가상산업진흥원 공고 제2026-7호"),
        prose.title("제조 현장 디지털 전환 지원사업 공고"),
        prose.point(
            "지역 중소기업의 생산성을 높이기 위하여 다음과 같이 참여 기업을 모집하오니 "
            "기한 안에 신청하시기 바랍니다.",
            "□",
        ),
        prose.heading("1. 사업 개요"),
        prose.table(typeset(_outline(), look, table_width_pt(PORTRAIT))),
        prose.heading("2. 유의 사항"),
        prose.point("제출한 서류는 돌려주지 않으며, 거짓으로 밝혀지면 선정을 취소합니다."),
        page=PORTRAIT,
    )


# A press release: a title in a frame, captions, a diagonal, white on dark, and no rules at all


_SEASONS = "봄", "여름", "가을", "겨울"
_VISITORS = {
    "해안권": (412.6, 1_035.2, 388.4, 176.9),
    "산악권": (298.1, 254.7, 671.3, 342.0),
    "도심권": (523.8, 467.5, 540.2, 495.6),
}
_VISITOR_SPENDING = {
    "숙박": (61_200, 68_400),
    "음식": (48_900, 52_300),
    "교통": (27_500, 25_100),
    "쇼핑·체험": (33_800, 31_900),
}
_SATISFACTION = {"관광 안내": (78.2, 83.6), "대중교통": (71.5, 69.8), "청결(淸潔)": (85.0, 88.1)}


def _visitors() -> TableSpec:
    def row(name: str, values: list[float], total: bool = False) -> list[Entry]:
        texts = (figure(value, 1) for value in [*values, sum(values)])
        return [Entry(name, "stub", total=total), *entries("number", *texts, total=total)]

    header = [Entry("계절\n권역", "corner"), *entries("head", *_SEASONS, "연간")]
    rows = [row(name, list(values)) for name, values in _VISITORS.items()]
    sums = row("계", [sum(each) for each in zip(*_VISITORS.values(), strict=True)], total=True)
    return TableSpec([header, *rows, sums], header_rows=1, stub_cols=1)


def _changes(label: str, items: dict[str, tuple[float, float]], decimals: int) -> TableSpec:
    rows = [entries("head", label, "’24년", "’25년", "증감")]
    for name, (before, after) in items.items():
        change = figure(after - before, decimals, minus="▽", plus="▲")
        texts = figure(before, decimals), figure(after, decimals), change
        rows.append([Entry(name, "stub"), *entries("number", *texts)])
    return TableSpec(rows, header_rows=1, stub_cols=1)


def _framed(title: str, width_pt: float) -> NativeTable:
    frame = BorderFill(top=HEAVY, bottom=HEAVY)
    content = cell(title, style=font("HY헤드라인M", 18, bold=True), borders=frame, fill="#eef3fa")
    return table([[content]], widths_pt=[width_pt], heights_pt=44, inline=True)


def _press_release() -> Document:
    prose, width_pt = Prose(size_pt=11), table_width_pt(PORTRAIT)
    visitors = sum(map(sum, _VISITORS.values()))
    dark = Look(OPEN_SIDED, head_fill="#1f3864", head_color=WHITE, negative_color="#0000ff")
    bare = Look(NO_RULES, head_fill=None, number_align="center", row_padding_pt=5)
    spending, satisfaction = (
        _changes("항목", {**_VISITOR_SPENDING}, 0),
        _changes("분야", _SATISFACTION, 1),
    )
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


# A statistical release: half-ruled tables with superscript notes


_QUARTERS = {"2024": ("3/4", "4/4"), "2025": ("1/4", "2/4", "3/4")}
_LOAN_CHANGES = {
    "기업대출": {
        "대기업": (41.2, -18.5, 27.9, 12.4, -6.3),
        "중소기업": (186.0, 74.3, 152.8, 203.1, 304.0),
    },
    "가계대출": {
        "주택담보대출": (233.7, 118.6, 64.2, 171.5, 96.8),
        "기타대출": (-35.4, -12.9, -58.1, 8.7, -21.6),
    },
}
_NOTES = {"중소기업": "1)", "기타대출": "2)"}
_ONE_OFF_CHANGE = 304.0
_RATES = {
    "정기예금(1년)": (3.41, 3.22, 2.96, 2.68, 2.57),
    "기업대출": (4.78, 4.69, 4.41, 4.15, 4.02),
    "가계대출": (4.12, 4.64, 4.53, 4.27, 4.19),
}
_STATISTICS_LOOK = Look(
    replace(HALF_RULED, between_groups=None),
    head_font="함초롬바탕",
    body_font="함초롬바탕",
    head_fill=None,
    total_fill=None,
)


def _quarters_header() -> list[list[Entry]]:
    years = [Entry(year, "head", 1, len(quarters)) for year, quarters in _QUARTERS.items()]
    *final, provisional = entries("head", *(q for each in _QUARTERS.values() for q in each))
    return [[Entry("", "head", 2), *years], [*final, replace(provisional, note="p")]]


def _loan_row(name: str, values: list[float], total: bool) -> list[Entry]:
    stub = Entry(name if total else f"  {name}", "item", note=_NOTES.get(name, ""), total=total)
    return [stub] + [
        Entry(figure(value, 1, "-"), "number", note="3)" * (value == _ONE_OFF_CHANGE), total=total)
        for value in values
    ]


def _loans() -> TableSpec:
    rows = _quarters_header()
    for group, items in _LOAN_CHANGES.items():
        rows.append(
            _loan_row(group, [sum(each) for each in zip(*items.values(), strict=True)], True)
        )
        rows += [_loan_row(name, list(values), False) for name, values in items.items()]
    series = [values for items in _LOAN_CHANGES.values() for values in items.values()]
    rows.append(_loan_row("합계", [sum(each) for each in zip(*series, strict=True)], True))
    return TableSpec(rows, header_rows=2, stub_cols=1)


def _rates() -> TableSpec:
    spread = [a - b for a, b in zip(_RATES["가계대출"], _RATES["정기예금(1년)"], strict=True)]
    rows = [
        [Entry(name, "item"), *entries("number", *(figure(rate, 2) for rate in rates))]
        for name, rates in _RATES.items()
    ]
    bracketed = entries("number", *(f"({figure(gap, 2)})" for gap in spread))
    rows.append([Entry("(예대금리차)", "item", note="1)"), *bracketed])
    return TableSpec(_quarters_header() + rows, header_rows=2, stub_cols=1)


def _statistics() -> Document:
    prose, width_pt = Prose(body_font="함초롬바탕", size_pt=11), table_width_pt(PORTRAIT)
    centred = replace(
        _STATISTICS_LOOK,
        number_align="center",
        rules=replace(_STATISTICS_LOOK.rules, after_stub=THIN),
    )
    return document(
        prose.title("2025년 3/4분기 가상지역 금융 동향"),
        prose.byline("가상경제연구원 조사통계팀"),
        prose.heading("Ⅰ. 여신"),
        prose.point("중소기업대출은 정책자금 공급으로 증가 폭이 커졌으나 가계대출은 둔화", "□"),
        prose.table_title("예금은행 대출 증감"),
        prose.unit("기간 중, 십억원"),
        prose.table(typeset(_loans(), replace(_STATISTICS_LOOK, number_align="center"), width_pt)),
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


SAMPLES = {
    "application": _application,
    "budget": _budget,
    "facilities": _facilities,
    "grant_notice": _grant_notice,
    "press_release": _press_release,
    "statistics": _statistics,
}

"""A public notice: wrapped text, and tables inside a table."""

from dataclasses import replace

from hwpgt.hwp.document import Document
from hwpgt.synth.build import document
from hwpgt.synth.papers.look import Look, Rules
from hwpgt.synth.papers.prose import PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet, entries
from hwpgt.synth.papers.typeset import typeset

INNER_WIDTH_PT = 370.0
LOOK = Look(body_font="함초롬바탕", line_spacing=150, row_padding_pt=10)
INNER_LOOK = Look(Rules(sides=None), size_pt=9, row_padding_pt=6, head_fill="#fff2cc")
TRACKS = {"기초": (20, 50, "70%"), "고도화": (8, 200, "50%"), "AI 실증": (3, 450, "50%")}
CRITERIA = {
    "필요성": ("현장 문제와 도입 목표가 구체적인가", 30),
    "실현 가능성": ("추진 인력, 일정과 자부담 조달 계획이 적정한가", 45),
    "기대 효과": ("생산성 향상과 고용 유지 효과가 있는가", 25),
}


def _tracks() -> Sheet:
    rows = [entries("head", "유형", "기업 수", "한도(백만원)", "예산(백만원)", "지원 비율")]
    for name, (firms, limit, share) in TRACKS.items():
        figures = entries("number", str(firms), str(limit), f"{firms * limit:,}")
        rows.append([Entry(name, "stub"), *figures, Entry(share, "word")])
    all_firms = sum(firms for firms, _, _ in TRACKS.values())
    funds = sum(firms * limit for firms, limit, _ in TRACKS.values())
    sums = entries("number", str(all_firms), "-", f"{funds:,}", total=True)
    rows.append([Entry("계", "stub", total=True), *sums, Entry("-", "word", total=True)])
    return Sheet(rows, header_rows=1, stub_cols=1)


def _criteria() -> Sheet:
    rows = [
        [Entry(name, "stub"), Entry(question, "prose"), Entry(str(points), "word")]
        for name, (question, points) in CRITERIA.items()
    ]
    return Sheet([entries("head", "항목", "평가 내용", "배점"), *rows], header_rows=1, stub_cols=1)


def _outline() -> Sheet:
    def row(label: str, text: str, inner: Sheet | None = None) -> list[Entry]:
        table = typeset(inner, INNER_LOOK, INNER_WIDTH_PT) if inner else None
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
    return Sheet(rows, header_rows=1, stub_cols=1, shares=(1, 5))


def grant_notice() -> Document:
    prose = Prose()
    look = replace(LOOK, stub_fill="#f2f2f2")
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

"""A register of three pages, whose header repeats on each."""

from random import Random

from hwpgt.hwp.document import Document
from hwpgt.synth.build import document, rule
from hwpgt.synth.papers.look import Look, Rules
from hwpgt.synth.papers.prose import PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet, entries, figure
from hwpgt.synth.papers.typeset import typeset

DISTRICTS = "가람", "나래", "다솜", "라온", "마루", "바른", "새솔", "아름", "자올", "한울", "해솔"
FACILITIES = "주민센터", "도서관", "경로당", "체육관", "보건지소", "어린이집", "공영주차장"
FINDINGS = {"A": "", "B": "경미한 균열", "C": "옥상 방수 보수"}
LOOK = Look(
    Rules(between_rows=rule(0.12, "dot")),
    "돋움",
    "굴림",
    size_pt=9,
    width=0.95,
    spacing=-0.03,
    row_padding_pt=9,
    head_fill="#e2efda",
)


def _register() -> Sheet:
    random = Random("facilities")
    rows: list[list[Entry]] = []
    area_sum = cost_sum = 0
    for district in DISTRICTS:
        names = random.sample(FACILITIES, random.randint(5, len(FACILITIES)))
        for index, name in enumerate(names):
            grade = random.choice("AABBBC")
            tenths, cost = random.randint(900, 38_000), random.randint(2_000, 95_000)
            cost *= grade != "A"
            area_sum, cost_sum = area_sum + tenths, cost_sum + cost
            built = f"{random.randint(1988, 2022)}. {random.randint(1, 12)}."
            rows.append(
                [Entry(f"{district}동", "stub", len(names))] * (index == 0)
                + [Entry(str(len(rows) + 1), "word"), Entry(f"{district} {name}", "item")]
                + [Entry(built, "word"), Entry(figure(tenths / 10, 1), "number")]
                + entries("word", grade, FINDINGS[grade])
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
    return Sheet([*header, *rows, total], header_rows=2, stub_cols=1)


def facilities() -> Document:
    prose = Prose()
    return document(
        prose.title("2025년 공공시설 안전점검 결과"),
        prose.byline("가상시 안전총괄과"),
        prose.heading("1. 점검 개요"),
        prose.point("기간: 2025. 9. 1. ~ 10. 17."),
        prose.point("C등급 시설은 2026년 상반기에 먼저 보수할 계획임"),
        prose.heading("2. 시설별 결과"),
        prose.table(typeset(_register(), LOOK, table_width_pt(PORTRAIT))),
        prose.note("※ 등급: A(우수), B(양호), C(보통)"),
        page=PORTRAIT,
    )

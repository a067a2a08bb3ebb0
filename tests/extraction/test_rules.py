"""Tables are drawn as text: `<` and `^` merge left and up, `#` shades and `!` is bold."""

import random

import pytest

from hwpgt.entities import NAMING_KINDS, NEIGHBOUR_KINDS, facts_of
from hwpgt.extraction.rules import entities_of, read_table
from hwpgt.pdf.colors import PAPER
from hwpgt.table import Box, Cell, Table, Word
from hwpgt.truth.kind import Look


def read(drawing, kind="data", is_continued=False, flags=()):
    rows = [[text.strip() for text in line.split("|")] for line in drawing.strip("\n").split(";")]
    cells, looks, words = [], [], []
    for row, texts in enumerate(rows):
        for col, marked in enumerate(texts):
            if marked in ("<", "^"):
                continue
            wide = next(n for n, t in enumerate([*texts[col + 1 :], ""], 1) if t != "<")
            under = [*(line[col] for line in rows[row + 1 :]), ""]
            tall = next(n for n, t in enumerate(under, 1) if t != "^")
            box = Box(100 * col, 30 * row, 100 * (col + wide), 30 * (row + tall))
            text = marked.lstrip("#!$")
            if text:
                words.append(Word(text, box.grown(-5), len(cells)))
            cells.append(Cell(row, col, tall, wide, text, flags=flags, box=box))
            fill = (220, 220, 220) if marked.startswith("#") else PAPER
            looks.append(Look(fill, marked.startswith("!"), marked.startswith("$")))
    table = Table(len(rows), len(rows[0]), tuple(cells))
    reading = read_table(table, words, looks, kind=kind, ruling="ruled", is_continued=is_continued)
    return reading, words


def label(drawing, **options):
    reading, words = read(drawing, **options)
    return entities_of(reading, words), reading.undecided


def said(extraction):
    return [
        "/".join(e.text for e in (*f.keys, *f.row_headers, *f.column_headers)) + f"={f.value.text}"
        for f in facts_of(extraction)
    ]


CASES = {
    "shaded heading": ("#과일|#산지; 배|나주; 귤|제주", "배/산지=나주 귤/산지=제주"),
    "bold heading": ("!과일|!산지; 배|나주; 귤|제주", "배/산지=나주 귤/산지=제주"),
    "years over numbers": ("|2023|2024; 쌀|1.5|△2", "쌀/2023=1.5 쌀/2024=△2"),
    "two levels each way": (
        "구분|<|예산|<; ^|^|국비|시비; 복지|노인|1|2; ^|아동|3|",
        "복지/노인/예산/국비=1 복지/노인/예산/시비=2 복지/아동/예산/국비=3",
    ),
    "an unmerged group": (
        "구분|<|금액; 복지|노인|10; |아동|20",
        "복지/노인/금액=10 복지/아동/금액=20",
    ),
    "title, unit and note": (
        "쌀값|<|<; ||(단위: 원); 구분|봄|가을; 쌀|1|2; 주: 잠정|<|<",
        "쌀/봄=1 쌀/가을=2",
    ),
    "sections": (
        "구분|금액; 세입|<; 지방세|7; 세출|<; 인건비|5; 합계|12",
        "세입/지방세/금액=7 세출/인건비/금액=5 합계/금액=12",
    ),
    "a row of shares": ("구분|봄; 쌀|10; |(2.5)", "쌀/봄=10 쌀/봄=(2.5)"),
    "numbered rows": ("연번|품명|수량; 1|책상|4; 2|의자|8", "1/책상/수량=4 2/의자/수량=8"),
    "one record": ("#접수|#발표; 3월 초|4월 말", "접수=3월 초 발표=4월 말"),
    "folded": (
        "#동|#인구|#동|#인구; 가|1,100|다|3,300; 나|2,200||",
        "가/인구=1,100 다/인구=3,300 나/인구=2,200",
    ),
    "stacked": ("구분|봄; 쌀|1; 구분|가을; 쌀|2", "쌀/봄=1 쌀/가을=2"),
    "shaded keys": ("#품종|신고|#산지|나주; #등급|특|<|<", "품종=신고 산지=나주 등급=특"),
    "field names": (
        "성명|김가람|소속|총무과; 나이|30|경력|4",
        "성명=김가람 소속=총무과 나이=30 경력=4",
    ),
    "a group of keys": (
        "신청인|성명|김가람|전화|02-123-4567; ^|주소|가상시|<|<",
        "신청인/성명=김가람 신청인/전화=02-123-4567 신청인/주소=가상시",
    ),
    "a table in a form": (
        "#사업명|텃밭|<|<; #사업비|항목|국비|시비; ^|씨앗|10|20",
        "사업명=텃밭 사업비/씨앗/국비=10 사업비/씨앗/시비=20",
    ),
    "framed prose": ("|알림|; 내일은 쉽니다|<|<", ""),
}


@pytest.mark.parametrize(("drawing", "expected"), CASES.values(), ids=CASES)
def test_each_value_is_linked_to_all_that_names_it(drawing, expected):
    extraction, undecided = label(drawing)
    assert undecided is None
    assert " ".join(said(extraction)) == expected


def test_classes():
    extraction, _ = label("쌀값|<; 구분|봄; 쌀|1; 자료: 농협|<")
    assert [e.label for e in extraction.entities] == [
        *("other", "header", "header", "header", "value", "other")
    ]
    assert [e.label for e in label("#성명|; #주소|가상시")[0].entities] == ["key", "key", "value"]


def test_a_continued_table_has_only_the_headers_that_it_shows():
    drawing = "배|나주|가을; 귤|제주|겨울"
    assert said(label(drawing, is_continued=True)[0]) == [
        "배=나주",
        "배=가을",
        "귤=제주",
        "귤=겨울",
    ]
    repeated = "#과일|#산지; 귤|제주; 감|상주"
    assert said(label(repeated, is_continued=True)[0]) == ["귤/산지=제주", "감/산지=상주"]


@pytest.mark.parametrize(
    ("drawing", "options", "reason"),
    [
        ("#접수|⇒|#심사; 3월||4월", {}, "diagram"),
        ("구분|봄; 쌀|1", {"kind": "layout"}, "layout"),
        ("구분|봄; 쌀|1", {"flags": ("table",)}, "nested_table"),
        ("1,000|2,000; 3,000|", {}, "no_structure"),
    ],
)
def test_an_undecidable_table_keeps_its_neighbours_alone(drawing, options, reason):
    extraction, undecided = label(drawing, **options)
    assert undecided == reason
    assert {entity.label for entity in extraction.entities} == {None}
    assert {link.kind for link in extraction.links} == set(NEIGHBOUR_KINDS)


def test_neighbours_pass_over_blanks_and_fan_out_from_merged_cells():
    extraction, _ = label("a|b|<; ^||c; d|e|")
    texts = [entity.text for entity in extraction.entities]
    found = {
        kind: {texts[s] + texts[t] for s, t, k in extraction.links if k == kind}
        for kind in NEIGHBOUR_KINDS
    }
    assert found == {"right": {"ab", "ac", "de"}, "down": {"ad", "be", "bc"}}


def random_drawing(rng):
    texts = ["", "", "구분", "성명", "주소", "비고", "1", "2,500", "(원)", "※ 주", "배", "가" * 40]
    n_rows, n_cols = rng.randint(1, 7), rng.randint(1, 6)
    grid = [[None] * n_cols for _ in range(n_rows)]
    for row in range(n_rows):
        for col in range(n_cols):
            if grid[row][col] is not None:
                continue
            room = next(n for n, t in enumerate([*grid[row][col:], ""]) if t is not None)
            wide = min(room, rng.choice([1, 1, 1, 2, 6]))
            for below in range(row, min(n_rows, row + rng.choice([1, 1, 1, 2, 3]))):
                grid[below][col : col + wide] = ["<" if below == row else "^"] * wide
            grid[row][col] = rng.choice(["", "", "#", "!"]) + rng.choice(texts)
    return ";".join("|".join(row) for row in grid)


def test_any_grid_gets_consistent_labels_or_a_reason():
    rng = random.Random(7)
    for _ in range(3000):
        drawing = random_drawing(rng)
        extraction, undecided = label(drawing, is_continued=rng.random() < 0.3)
        assert extraction.has_classes == (undecided is None), drawing
        assert len(set(extraction.links)) == len(extraction.links), drawing
        for source, target, kind in extraction.links:
            if kind in NAMING_KINDS:
                ends = extraction.entities[source].label, extraction.entities[target].label
                assert ends == ("value", "key" if kind == "key" else "header"), drawing

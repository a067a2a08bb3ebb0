import pytest

from hwpgt.hwp.document import Drawing, Placement, Shape, TextRun
from hwpgt.hwp.styles import Border, BorderFill
from hwpgt.synth.build import UNRULED, cell, font, paragraph, table
from hwpgt.table import Box, Cell, Table
from hwpgt.truth.kind import native_kind, table_kind
from tests.truth.pages import claim_of, page_of, verified

PICTURE = Drawing(Placement(70, 70), (Shape("picture", Box(0, 0, 70, 70)),))
INNER = table([["가", "나"], ["1", "2"]])
HIDDEN = TextRun("비밀", font(color="#ffffff"))


def label(text):
    return cell(text, fill="#dddddd")


@pytest.mark.parametrize(
    ("kind", "rows", "options"),
    [
        ("layout", [["제목"]], {}),
        ("layout", [["붙임", "1", "제목"]], {}),
        ("layout", [["가"], ["나"]], {}),
        ("layout", [["", ""], ["", ""]], {"widths_pt": [0, -5]}),
        ("layout", [["가", ""], ["나", ""]], {"widths_pt": [100, 1]}),
        ("layout", [["가", HIDDEN], ["나", ""]], {"borders": UNRULED}),
        ("layout", [[PICTURE, PICTURE], ["전경", "내부"]], {"heights_pt": [80, 20]}),
        ("layout", [[cell("비교", col_span=2)], [INNER, INNER]], {"heights_pt": [20, 80]}),
        ("layout", [["참고", ""], [cell(INNER, col_span=2)]], {"heights_pt": [20, 80]}),
        ("data", [["사진", "설명"], [PICTURE, "본관"]], {"heights_pt": [20, 80]}),
        ("data", [["구분", "금액"], ["합계", "△1,200"]], {}),
        ("data", [["가", "나"], ["다", "라"]], {"heights_pt": 0}),
        ("data", [[label("용어"), label("뜻")], [label("세입"), "들어오는 돈"]], {}),
        ("form", [[label("과제"), "표 읽기"], [label("기간"), "올해"]], {}),
        ("form", [["접수", "창구"], ["성 명", "홍길동"], ["주 소", "세종시"]], {}),
        ("form", [["유형", "□ 신규  □ 변경"], ["내용", "없음"]], {}),
        ("form", [["품목", "수량"], ["", ""], ["", ""]], {}),
    ],
)
def test_kind(kind, rows, options):
    assert native_kind(table(rows, **options)) == kind


# --- Figures, each beside the tables that come nearest to it


def bare(content="", sides="", **options):
    """A cell that has rules only on these sides."""
    return cell(content, borders=BorderFill(**dict.fromkeys(sides.split(), Border())), **options)


def large(text, **options):
    return bare(text, style=font(size_pt=20), **options)


def wide(content, span):
    return cell(content, col_span=span)


def between(joint, steps):
    return [each for step in steps for each in (joint, step)][1:]


def flow(arrow):
    joint = bare(arrow, row_span=2)
    return table([between(joint, ["공고", "접수", "선정"]), ["시청", "구청", "위원회"]], **NARROW)


NARROW = {"widths_pt": [50, 25, 50, 25, 50]}
GAP = bare()
DOWN = [bare("▼"), GAP]
STEPS = [["공고", "누리집에 게시"], ["접수", "전자우편"], ["선정", "위원회 심의"]]
CHART = [
    [wide("위원장", 2), GAP, GAP],
    [bare("", "right"), GAP, GAP, GAP],
    [wide("사무국", 2), GAP, "자문단"],
]
TIERS = [["비전", "살기 좋은 도시"], ["목표", "안전한 거리"], ["추진과제", "보도 정비"]]
FIELDS = [["성명", "홍길동"], ["주소", "세종시"]]
CONTACTS = [["담당 부서", "통계과"], ["책임자", "홍길동"]]
TAB = [
    [bare("", "bottom"), cell("유의 사항", row_span=2), bare("", "bottom")],
    [bare("", "left"), bare("", "right")],
    [bare("기한을 지킬 것", "left right bottom", col_span=3)],
]

CHAPTERS = ["1. 개요", "2. 현황", "3. 계획", "4. 일정", "5. 예산"]


def listing(numbers, **options):
    return table([[name, str(n)] for name, n in zip(CHAPTERS, numbers, strict=True)], **options)


DIAGRAMS = {
    "typed arrows": flow("⇒"),
    "pointers": flow("▶"),
    "drawn arrows": flow(PICTURE),
    "one line of steps": table([between("→", ["공고", "접수", "선정"])]),
    "steps that run on": table(
        [[*between("→", ["공고", "접수", "심사"]), "→"], ["선정", "→", "협약", "", "", ""]]
    ),
    "labelled arrows": table(
        [["기업", bare("신청 →"), "전담기관"], [GAP, GAP, bare("↓ 추천")], [GAP, GAP, "심의위원회"]]
    ),
    "steps down": table(between(DOWN, STEPS)),
    "a connector": table(CHART, widths_pt=[40] * 4),
    "branches with no lines": table(
        [[GAP, "본부", GAP], [GAP] * 3, ["기획팀", GAP, "운영팀"]], widths_pt=[60] * 3
    ),
    "tiers": table(between([GAP, GAP], TIERS)),
}
LAYOUTS = {
    "a box with a tab": table(TAB, heights_pt=[12, 12, 40]),
    "a tab on top": table([[GAP, "유의 사항", GAP], [wide("기한을 지킬 것", 3)]]),
    "a banner with ornaments": table(
        [[cell("Ⅰ", row_span=2), cell("개요", row_span=2), ""], [""]], widths_pt=[30, 200, 10]
    ),
    "a title block": table([[large("결과 보고", col_span=2)], ["2026. 6. 25.", "산업과"]]),
    "a logo": table(
        [[bare(PICTURE), bare("배포 즉시 보도")], [bare("제목: 통화정책", "top", col_span=2)]],
        heights_pt=[20, 40],
    ),
    "a press release's name": table([[large("보도자료", col_span=2)], *CONTACTS]),
    "a logo and an embargo": table(
        [[wide(PICTURE, 2)], ["보도 일시", "3. 2. 조간"], *CONTACTS] * 2
    ),
    "an embargo": table([["보도시점", "3. 2. 조간"], ["배포", "3. 1."]]),
    "numbered pictures": table(
        [["①", PICTURE, "②", PICTURE], ["③", PICTURE, "④", PICTURE]],
        widths_pt=[20, 80] * 2,
        heights_pt=80,
    ),
    "charts under units": table(
        [["(%)", "(조원)", "(%)", "(명)"], [wide(PICTURE, 2), wide(PICTURE, 2)]],
        heights_pt=[20, 80],
    ),
    "a fraction": table(
        [[bare("보유율 =", row_span=2), bare("보유 인원", "bottom")], [bare("총원")]]
    ),
    "a signature block": table([["위탁자", "수탁자"], ["시장 (인)", "대표 (인)"]], borders=UNRULED),
    "contents": listing([1, 3, 3, 8, 12], borders=UNRULED),
    "contents with leaders": table(
        [["본문", "붙임"], [[paragraph(f"{name}\t{name[0]}") for name in CHAPTERS]] * 2]
    ),
    "boxes for digits": table([["", "", "-"], ["", "×", "×"]], widths_pt=[18] * 3),
}
TABLES = {
    "old and new values": table([["구분", "현행", "", "개선"], ["기간", "한 달", "→", "두 달"]]),
    "labelled steps": table(
        [["구분", *between("→", ["공고", "접수", "선정"])], ["일정", *"가나다라마"]]
    ),
    "signs of change": table(
        [["품목", wide("전월비", 2), wide("전년비", 2)], ["쌀", "▲", "3", "▼", "1"]]
    ),
    "marks under headings": table([["가", "평가", "나", "평가", "다"], between("△", "라마바")]),
    "a picture after each name": table(
        [["본관", PICTURE, "별관", PICTURE, "정문", PICTURE]] * 2, widths_pt=[70, 20] * 3
    ),
    "steps under headings": table([["단계", "내용"], *between(DOWN, STEPS)]),
    "a form that ends in steps": table(
        [
            [wide("신청인", 2), wide("법에 따라 위와 같이 허가를 신청합니다", 3)],
            between("→", ["접수", "검토", "통보"]),
        ]
    ),
    "labels beside pairs of fields": table(
        [[cell("신청인", row_span=2), ""], [""], [GAP, GAP], [cell("대리인", row_span=2), ""], [""]]
    ),
    "two tables side by side": table(
        [["가", "나", GAP, "다", "라"], ["마", "바", GAP, "사", "아"]]
    ),
    "cards in rows and columns": table(between([GAP] * 3, [between(GAP, row) for row in STEPS])),
    "cards of old and new": table(
        between([GAP] * 3, [["현행", GAP, "개선"], *[["한 달", bare("→"), "두 달"]] * 2])
    ),
    "steps with labels at their left": table(
        [
            [
                "단계",
                *between(bare("▶", row_span=2), ["공고하기", "접수하기", "심사하기", "선정하기"]),
            ],
            ["담당", *["시청 총무과"] * 4],
        ]
    ),
    "a matrix with open corners": table(
        [[GAP, "첫해", "끝해", GAP], ["학계", wide(PICTURE, 2), "비중"]], heights_pt=[20, 40]
    ),
    "tiers as rows": table(TIERS),
    "labels and blank fields": table([["성명", ""], ["주소", ""]]),
    "an underlined field": table([[bare("성명"), bare("", "bottom")], [GAP, bare("(인)")]]),
    "fields with open sides": table(
        [[bare(n, "top bottom right"), bare("", "top bottom")] for n in "가나"]
    ),
    "headings over blanks": table([["담당", "과장"], ["", ""]]),
    "a large title over fields": table([[large("신청서", col_span=2)], *FIELDS]),
    "a large title over one deep field": table(
        [[large("진술서", col_span=2)], ["내용", ""]], heights_pt=[30, 200]
    ),
    "all in large type": table([[large("구분"), large("금액")], [large("식비"), large("만원")]]),
    "press releases as an item": table([["수단", "횟수"], ["보도자료", "매주"]]),
    "when articles appeared": table([["보도일시", "매체"], ["3. 2.", "신문"]]),
    "pictures with labels": table(
        [["구분", "사진"], ["공사 전", PICTURE], ["공사 후", PICTURE]], heights_pt=[20, 80, 80]
    ),
    "prose round nested tables": table(
        [["현행", "개정안"], [["조문 " * 50, INNER], ["조문 " * 50, INNER]]], heights_pt=[20, 200]
    ),
    "a page of two wordings": table([["조문 " * 50, "개정 " * 50]]),
    "a formula in a ruled table": table([[cell("점수 =", row_span=2), "가점"], ["감점"]]),
    "a ruled list of signatures": table([["위탁자", "수탁자"], ["시장 (인)", "대표 (인)"]]),
    "amounts to sign for": table(
        [["식비", "9,000", "(인)"], ["숙박비", "70,000", "(인)"]], borders=UNRULED
    ),
    "numbered items whose amounts rise": listing([1, 3, 3, 8, 12]),
    "numbered items with amounts and no rules": listing([10, 3, 30, 8, 12], borders=UNRULED),
    "no rules": table([["구분", "금액"], ["식비", "만원"]], borders=UNRULED),
}


@pytest.mark.parametrize("name", DIAGRAMS)
def test_a_diagram_is_no_table(name):
    assert native_kind(DIAGRAMS[name]) == "diagram"


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout_is_no_table(name):
    assert native_kind(LAYOUTS[name]) == "layout"


@pytest.mark.parametrize("name", TABLES)
def test_a_table_that_resembles_a_figure_is_still_scored(name):
    assert native_kind(TABLES[name]) in ("data", "form")


@pytest.mark.parametrize(
    "drawn",
    [
        DIAGRAMS["typed arrows"],
        DIAGRAMS["a connector"],
        DIAGRAMS["tiers"],
        LAYOUTS["a box with a tab"],
        TABLES["headings over blanks"],
        TABLES["no rules"],
    ],
)
def test_the_page_gives_the_kind_that_the_file_does(drawn):
    assert verified(claim_of(drawn), page_of(drawn)).kind == native_kind(drawn)


def test_an_imported_table_has_a_kind_without_rules_or_boxes():
    pictures = (Cell(0, 0, flags=("picture",)), Cell(0, 1, flags=("picture",)))
    headings = (Cell(0, 0, text="가"), Cell(0, 1, text="나"))
    below = (Cell(1, 0, text="전경"), Cell(1, 1, text="내부"))
    kinds = [table_kind(Table(2, 2, (*above, *below))) for above in (pictures, headings)]
    assert kinds == ["layout", "data"]


def lines(*texts):
    return [paragraph(text) for text in texts]


def on_page(drawn):
    shown = verified(claim_of(drawn), page_of(drawn))
    return shown.kind, shown.table.n_rows, shown.table.n_cols


def test_a_table_whose_rows_join_into_one_is_still_scored():
    rows = [["가. 신청을 받은", "가. 신청을 받는"], ["날부터 센다.", "때부터 센다."]]
    drawn = table([[bare(text, "left right") for text in row] for row in rows], heights_pt=16)
    assert on_page(drawn) == ("data", 1, 2)


def test_one_text_with_a_bar_beside_it_is_layout():
    drawn = table([[cell(fill="#8888dd", row_span=2), bare("제안서")], [bare("시청")]])
    assert on_page(drawn) == ("layout", 1, 2)


def test_rows_typed_into_one_cell_each_are_scored():
    drawn = table([[lines("쌀", "보리", "콩"), lines("1,200", "350", "47")]], heights_pt=50)
    assert on_page(drawn) == ("data", 3, 2)


def test_prose_over_a_few_aligned_words_stays_layout():
    prose = lines("위 사람은 맡은 일에서 알게 된 비밀을", "어디에도 알리지 않을 것을 서약합니다")
    amounts = lines(*(f"{name}{' ' * 30}1,000" for name in ("착수", "중도", "잔금")))
    drawn = table([[prose], [amounts]], widths_pt=[220], heights_pt=50)
    assert on_page(drawn) == ("layout", 4, 2)


def test_a_listing_with_a_few_aligned_lines_stays_layout():
    amounts = (f"{name}{' ' * 30}1,000" for name in ("착수", "중도", "잔금"))
    drawn = table(
        [[lines("시작", "준비")], [lines(*amounts)], ["끝"], ["닫기"]],
        widths_pt=[220],
        heights_pt=[32, 48, 20, 20],
    )
    assert on_page(drawn) == ("layout", 6, 2)

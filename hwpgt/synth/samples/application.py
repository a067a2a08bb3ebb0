"""An application form: an irregular grid, blank cells and check boxes."""

from hwpgt.hwp.document import Document
from hwpgt.synth.build import document
from hwpgt.synth.papers.look import OPEN_SIDED, Look
from hwpgt.synth.papers.prose import PORTRAIT, Prose, table_width_pt
from hwpgt.synth.papers.sheet import Entry, Sheet, entries, form_sheet
from hwpgt.synth.papers.typeset import typeset

UNITS = 24
LOOK = Look(OPEN_SIDED, "돋움", "돋움", row_padding_pt=14, head_fill="#e7e7e7", bold_heads=False)
DECLARATION = (
    "\n「가상시 마을공동체 지원 조례」 제8조에 따라 위와 같이 보조금을 신청합니다.\n"
    "\n년        월        일\n\n신청인                    (서명 또는 인)\n\n가상시장 귀하\n"
)
COSTS = {"강사 수당": (1_800, 200), "재료비": (2_350, 450), "홍보물 제작": (640, 0)}


def _field(label: str, label_units: int, value: str, value_units: int) -> list[Entry]:
    return [Entry(label, "head", 1, label_units), Entry(value, "prose", 1, value_units)]


def _cost(name: str, grant: int, own: int, total: bool = False) -> list[Entry]:
    amounts = (f"{amount:,}" if amount else "-" for amount in (grant + own, grant, own))
    figures = (Entry(amount, "number", 1, 5, total=total) for amount in amounts)
    return [Entry(name, "stub", 1, 6, total=total), *figures]


def _form() -> Sheet:
    applicant = Entry("신청\n단체", "head", 3, 3)
    project = Entry("신청\n사업", "head", 3, 3)
    costs = Entry("사업비\n(천원)", "head", len(COSTS) + 2, 3)
    columns = (Entry(name, "head", 1, 5) for name in ("계", "보조금", "자부담"))
    attachments = _field("첨부\n서류", 3, "1. 사업계획서 1부\n2. 회원 명부 1부", 16)
    grant, own = map(sum, zip(*COSTS.values(), strict=True))
    return form_sheet(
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
            *(_cost(name, *amounts) for name, amounts in COSTS.items()),
            _cost("합계", grant, own, total=True),
            [Entry(DECLARATION, "word", 1, UNITS)],
            [*attachments, Entry("수수료\n없음", "word", 1, 5)],
        ]
    )


def _approvals() -> Sheet:
    return Sheet([entries("head", "담당", "팀장", "과장"), entries("word", "", "", "")], 1)


def application() -> Document:
    prose, width_pt = Prose("돋움", "돋움", "돋움", size_pt=11), table_width_pt(PORTRAIT)
    return document(
        prose.note("■ 가상시 마을공동체 지원 조례 시행규칙 [별지 제1호서식]"),
        prose.title("마을공동체 보조금 신청서"),
        prose.table(typeset(_form(), LOOK, width_pt)),
        prose.note("※ 아래 칸은 신청인이 적지 않습니다."),
        prose.table(typeset(_approvals(), LOOK, width_pt / 2)),
        page=PORTRAIT,
    )

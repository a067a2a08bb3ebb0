"""What a cell's wording suggests about its part in a table.

Texts here have no whitespace, except where a function says so.
"""

import re

from hwpgt.korean.units import stated_units

MONTHS = 12
MAX_TITLE_LETTERS = 50
MAX_LABEL_LETTERS = 30
"""The limit counts Hangul. Two Latin letters count as one, since they take the room of one."""

_CORNER = re.compile(
    r".{0,2}구분|분류|(평가|세부)?항목|종류|유형|연번|순번|번호|순서|순위|일련번호|연도|년도|분야|단계|품목|지역"
    r"|(?!성별).{1,4}별|No\.?|NO\.?|Item|Category"
)
_COLUMN_NAME = re.compile(
    r"비고|(주요|세부|상세)?내[용역]|설명|합?계|[소총]계|금액|수량|단가|규격|배점|비율|증감률?"
    r"|위치|의미|.{0,2}지표|현행|개정안?|변경[전후]|Description|Remarks?|Total"
)
_TERM = re.compile(
    r"\D{0,12}(기준|내용|내역|사항|구분|종류|명칭|기간|일자|일시|시간|시기|방법|방식|대상|[금급산]액|여부|유무|결과|현황"
    r"|사유|번호|장소|등급|점수|평점|단위|항목|요소|분야|유형|형태|주체|목적|범위|요건|조건|근거|서류|인원|비율|의견"
    r"|실적|자격|역할|용도|[건개횟일]수|일정|개요|특징|효과|계획서?|전공)|기관|대학|학[과부]|과정|학점|학년|과목|직종"
)
_RANGE = re.compile(
    r".*\d.*(이상|이하|미만|초과|이내).{0,3}|\d[\d,.]*\D{0,3}[-~∼～]\d[\d,.]*\D{0,3}"
)
_ITEM_WORD = re.compile(
    r"(?!설명|.{0,2}서명|인명).*(명|명칭|이름|품목|종목|과목|세목|비목|적요|목적|용도|제목|서류)"
    r"|(사용|집행|지출|거래|사업|계약|구[입매])내[역용]|내역|(세부|내역|단위)?사업"
)
_DATE = re.compile(r"['‘’`]?\d{1,4}[-./년월]\d{1,2}([-./월]\d{0,2})?[.일]?(\(.\))?([\d:]+)?")
_DUMMY_DATE = re.compile(r"0000|(19|20)?(XX|xx|○○|OO|yy|YY)+[.년]")
_CONTACT = re.compile(r".*(\d{2,4}[-)]\d{3,4}-\d{4}|@|https?:|www\.).*")
_SOURCE = re.compile(r"조사|통계|자료|출처|연보")
_TERM_OF_A_FORM = re.compile(r"(처리|유효)기[간한].+")
_FIELD_NAME = re.compile(
    r"성명|이름|성별|연령|.{0,4}(주소|소재지)|생년월일|.{1,7}번호|.{0,3}연락처|전화|휴대(전화|폰)|팩스|이메일"
    r"|전자우편|담당(자|부서|과|기관)?|책임자|신청(인|자|일자?)|대표자?|소속|직[위급책]|부서|상호|관계"
    r"|.{0,4}(기관|업체|회사|기업|단체|법인|부서|사업|과제|대표자|제품|모델|국가)명|(접수|처리|발급)일[자시]?|.{0,4}기간|일시|장소"
    r"|제목|수신자?|참조|작성(자|일자?)|보도(시점|일시)|배포(일시)?|홈페이지|업[종태]|목적|대상"
    r"|(?i:e-?mail|fax|tel|name|address|date|phone)"
)
_ASIDE = re.compile(r"\([^()]*\)$|[:：*]$")
_TOTAL = re.compile(r"[<(\[]?(합|소|총|누|총합)?계[>)\]]?")
_GRAND_TOTAL = re.compile(r"[<(\[]?(합|총|총합)?계[>)\]]?")
REMARK_MARK = re.compile("[※*＊∗]")
_NOTE = re.compile(
    REMARK_MARK.pattern + r"|\(?(주\d?|자료|출처|참고|비고|註|Notes?|Source)[:：).]|비고[(1].{20}"
    # Official forms open by saying which boxes to tick and which fields to leave.
    r"|\W?((\[\]|□)[안내]?에는|(바탕)?색상?이어두운)"
)
_UNIT = re.compile(r"[(\[<]?단위[:：].*|[(\[].*[)\]]")
_BULLET = re.compile(r"[-–·•∙ㆍ‧▪▫■□○ㅇ◦●◎◇◆▶▷▸►❍※*☞✓∘￭⦁]|[o.][가-힣]")
_ARROW = re.compile(r"[→⇒⇨➡➔➜➩⟹▶►▷↓⇓⇩⬇←⇐⇦↔⇔⇄]+")
_TO_FILL_IN = re.compile(
    r".*([☐☑□\u20de]|\[\]|\(\)|[:：]|_{2}|○○|(?<![A-Z])OO+(?![A-Z])|(?<![\d,.])00[가-힣]).*|\(?(인|서명|서명또는인)\)"
    r"|(?!(일시|지[분원]|일[부지]|부지|개시일?|\d*부)$)[\d.~년월일시분부터까지원명개]+"
)
_TIME = re.compile(r"\d:\d\d")
_PERIOD = re.compile(r"(19|20)\d\d(\.\d{1,2})?\.?(\D.*|\d\))?|\d{1,2}[일세]")
_SERIAL = re.compile(r"\d{1,3}\.?|[①-⑳]")
_NO_VALUE = re.compile(r"[-–—.·‥…]+")
_FIELD_TEXT = re.compile(
    r"[\W_]*(?:[십백천만억]*원|[명개건회분세급년월일시층]|(?i:km|m|kg|cm)|㎡|개월)?[\W_]*"
    r"|\([^()\d]*\)|.*(○○|ㅇㅇ|(?<![A-Z])OO+(?![A-Z])).*|\(?(예시?|(?i:ex\.?))[):].*"
    r"|(19|20)\d{0,2}\W*|①.*②.*|[일一][금金].{0,8}|예\W?아니[오요]|유/무|적/부"
)
_GLOSS = re.compile(r"(?<=\w)\([^()□]*[^():：]\)$")
_BLANKS = re.compile(r"[☐☑]|\[\s+\](?!\s*[내안속는에])|_{3}|년\s+월|\(\s*서명")
_STATEMENT = re.compile(r".{4,}(니다|시오|세요|니까|[한된있없는이]다)[.?]?(\(.*\))?|.*니다\..*")
_ADDRESSEE = re.compile(r".*(귀하|귀중)")
_ENTRY = re.compile(r"[^(\[<]*[:：].*")
_HEADING = re.compile(r".*(사항|요령|방법|절차|정보|현황|내용|내역|개요|사유|의견|서류|안내|계획)")
_DOCUMENT_NAME = re.compile(
    r".*(서|표|증|(안|통신|공고|안내|결의)문|대장|일지|기록부|현황)(\(.*\))?[\]>】]?"
)
_FORM_IMPRINT = re.compile(
    r"(■?.{0,50}[\[(<【〔](별[지표첨][^\]]{0,16}|서식.{1,5}|제.{1,5}서식)[\])>】〕]([<(].{0,20}[>)])?)?"
    r"(\((\d+쪽중)?(제?\d+[쪽면])?([앞뒤뒷][쪽면])?\))?|[앞뒤뒷][쪽면]|\d{3}(mm|㎜)[×xX*]\d{3}(mm|㎜).*"
)
_REQUIREMENT_FIELD = re.compile(
    r"요구(사항)?(분류|구분|유형|(고유)?번호|고유ID|ID|명칭?|이름|정의|(상세|세부)?(설명|내용)|출처)"
    r"|(고유|식별)번호|산출(정보|물)|정의"
)
_OLD_TEXT = re.compile(r"현행|기존|당초|종전|(변경|개정|개선)?전|(?i:as-?is|before)")
_CLASS_WORD = re.compile(r".{0,4}(구분|항목|분류)")
_RANK = re.compile(
    r"등급|월|주차?|학[년기]|차[수시]|회차|구간|연령|호봉|년차|연차|.{0,4}(기간|연수|경력|규모)"
)
_IN_ENGLISH = re.compile(r"(?<=[가-힣)])[A-Za-z][A-Za-z()]{3,}$")
_MEASURE = re.compile(r".*(%|대비|[기년월]비|=100|[천만억]원|달러).*")
_PERIOD_NAME = re.compile(r"['‘’]?\d{1,4}(년도?|월|일|분기)(\d{1,2}월)?|[년연]?월일")
_PART_OF_YEAR = re.compile(
    r"(?P<number>\d{1,2})((/4(분기)?|분기|[Qq]|월)[중말]?|말|\.)?|[Qq](?P<quarter>[1-4])|(?P<half>[상하])(반기?)?"
)
_NOTE_MARKS = re.compile(
    r"(\^?[pPeErR*]\)?|\(([A-Za-z]|잠정|전망|추정|속보)\)|\d\)|[⁰¹²³⁴⁵⁶⁷⁸⁹⁾])+$"
)
_YEAR_AND_PART = re.compile(r"(?P<year>['‘’`ʹ]?((19|20)\d\d|\d\d)(년|(?=\.)))\.?(?P<part>.+)")
_YEAR = re.compile(r"(['‘’`ʹ]\d\d|(19|20)\d\d|\d\d(?=년))(년도?|\.)?")
_BREAK_MARK = re.compile(r"[⋮⋯︙⁝┆┊≈]+")
_UNFINISHED = re.compile(r".+([·ㆍ‧∙,]|및)")
_NAMED_TOTAL = re.compile(r".*[합소총]계")
_CODE_WORD = re.compile(r".*(번호|코드|ID)")
_DAYS_OR_MONTHS = re.compile(r"\d{1,2}\.\d{1,2}일.{0,2}|\d{1,2}[~∼～-]\d{1,2}월.{0,2}")
_OFFICE = re.compile(
    r"[장차]관|대표(이사)?|부?(회|사|이사|위원|총|원|청|처|시|본부|조합)장|도지사|군수|교육감"
)
_PRICE = re.compile(r"단가|금액|가격|[료무]비|경비|비용|소요액|합계액|번호|비고")

IN_BRACKETS = "()"
# Each style of numbering, under the name of its first marker.
_NUMBERINGS = {
    "1.": r"\d{1,2}\.(?!\d|\s*\d{1,2}\b)",
    "1.1": r"\d{1,2}[.-]\d{1,2}\.?\s+(?!\d{1,2}\b)",
    "1)": r"\d{1,2}\)",
    "(1)": r"\(\d{1,2}\)|[⑴-⒇]",
    "①": r"[①-⑳❶-❿➀-➓]",
    "가.": r"[가나다라마바사아자차카타파하]\.",
    "가)": r"\(?[가나다라마바사아자차카타파하]\)",
    "Ⅰ.": r"[Ⅰ-Ⅻ]|[IVX]+\.",
    "○": r"[○ㅇ◦❍〇∘]|o\s",
    "·": r"[·•∙ㆍ‧⦁․･]",
    "-": r"[-–−‐―]",
    "<>": r"[<〈\[【].*[>〉\]】]$",
    IN_BRACKETS: r"\([^()]*\)$",
}

# A table's kind is decided on these alone, so a wider list would change stored labels.
_NUMBER_LIKE = re.compile(r"[(\[]?[-+−△▲▼▽]?[\d,.]*\d[^\d]{0,4}(\(.*\d.*\))?")
# One □ is a bullet; several on a line are choices.
_CHOICES = re.compile(r"[☐☑]|[□■][^□■\n]+□|\[\s+\]")
_FORM_LABEL = re.compile(
    r"성명|이름|주소|소재지|생년월일|(주민|사업자|법인)등록번호|연락처|전화(번호)?|팩스|이메일|전자우편"
    r"|담당(자|부서)|책임자|신청(인|자)|대표자?|소속|직위|(기관|업체|회사|사업|과제)명|접수(번호|일자?)"
)


def is_short(text: str, letters: int = MAX_LABEL_LETTERS) -> bool:
    return sum(1 if char.isascii() else 2 for char in text) <= 2 * letters


def is_corner_word(text: str) -> bool:
    """Such words head a column of row headers."""
    return bool(_CORNER.fullmatch(_ASIDE.sub("", text)))


def is_column_name(text: str) -> bool:
    return bool(_COLUMN_NAME.fullmatch(_ASIDE.sub("", text)))


def is_field_name(text: str) -> bool:
    return bool(_FIELD_NAME.fullmatch(_ASIDE.sub("", _IN_ENGLISH.sub("", without_number(text)))))


def is_office(text: str) -> bool:
    """Return whether it is the title of one who signs for an organisation."""
    return bool(_OFFICE.fullmatch(text))


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text))


def ends_in_total(text: str) -> bool:
    """Return whether it is the word for a total, alone or as in `자산총계`."""
    return is_total(text) or bool(_NAMED_TOTAL.fullmatch(text))


def is_code_word(text: str) -> bool:
    """Such words head a column of numbers or codes, which stand for things but do not name them."""
    return bool(_CODE_WORD.fullmatch(text))


def is_grand_total(text: str) -> bool:
    return bool(_GRAND_TOTAL.fullmatch(text))


def is_note(text: str) -> bool:
    """`※접수번호` is none, but a field that the office fills in."""
    return bool(_NOTE.match(text)) and not (text[0] == "※" and is_field_name(text[1:]))


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def has_bullet(text: str) -> bool:
    return bool(_BULLET.match(text)) and len(text) > 1


def list_marker(text: str) -> str:
    """Name the style of bullet or number that starts a text with its whitespace, or return ""."""
    text = " ".join(text.split())
    styles = (name for name, style in _NUMBERINGS.items() if re.match(style, text))
    return next(styles, text[0] if has_bullet(text) else "") if any(map(str.isalpha, text)) else ""


def without_number(text: str) -> str:
    """Leave out the circled number by which a form's instructions refer to a field."""
    return re.sub("^[①-⑳㉑-㉟㊱-㊿]", "", text)


def opens_with_a_title(text: str) -> bool:
    """Return whether a document's name has only its translation and remarks on the lines below.

    The text has its whitespace.
    """
    first, *rest = ["".join(line.split()) for line in text.strip().split("\n")]
    is_name = is_document_name(first) and is_short(first) and not is_entry(first)
    return is_name and all(line.isascii() or line[0] in "([" or is_note(line) for line in rest)


def title_in(line: str) -> str:
    """Return a line, with its whitespace but not its unit, or "" if it reads as no title."""
    line = " ".join(line.split())
    title = line.replace(stated_units(line), "").strip()
    text = "".join(title.split())
    is_prose = is_note(text) or is_statement(text) or list_marker(title) == IN_BRACKETS
    is_name = any(map(str.isalpha, text)) and is_short(text, MAX_TITLE_LETTERS)
    return title if is_name and not is_prose else ""


def part_of_year(text: str) -> int | None:
    """Return the number of a month, a quarter or a half, such as 3 for `3/4`."""
    if not (found := _PART_OF_YEAR.fullmatch(_NOTE_MARKS.sub("", text))):
        return None
    return int(found["number"] or found["quarter"] or " 상하".index(found["half"]))


def year_in(text: str) -> str:
    """Return the year that shares a cell with a part of it, such as `23` for `23.1/4`, or ""."""
    found = _YEAR_AND_PART.fullmatch(text)
    if not found or not is_within_a_year(found["part"]):
        return ""
    # `5.25` and `11.26일` are days.
    may_be_month = len(found["year"]) == 2 and int(found["year"]) <= MONTHS
    return "" if may_be_month and re.fullmatch(r"\d+[일.]?", found["part"]) else found["year"]


def without_year(text: str) -> str:
    return text.removeprefix(year_in(text)).lstrip(".")


def is_year(text: str) -> bool:
    """Return whether it is a year and no more, as `2023p` and `'23년` are."""
    return bool(_YEAR.fullmatch(text) or _YEAR.fullmatch(_NOTE_MARKS.sub("", text)))


def is_break_mark(text: str) -> bool:
    """Such marks stand for rows or columns that were left out."""
    return bool(_BREAK_MARK.fullmatch(text))


def is_unfinished(text: str) -> bool:
    """Return whether a label goes on in the next row, as `전기·운수 및` must."""
    return bool(_UNFINISHED.fullmatch(text))


def is_within_a_year(text: str) -> bool:
    """Return whether it is a half, a quarter, a month, some months or a day, with no year."""
    return part_of_year(text) is not None or bool(_DAYS_OR_MONTHS.fullmatch(text))


def without_gloss_like(header: str, following: str) -> str:
    """Over `(3년, BBB-)`, `금리(3년, AA-)` stands only for 금리. Both have their whitespace."""
    name, _, gloss = header.rpartition("(")
    is_like = gloss.endswith(")") and gloss.count(",") == following.count(",") > 0
    return name.strip() if name and is_like and list_marker(following) == IN_BRACKETS else header


def is_unit_word(text: str) -> bool:
    return text in ("단위", "單位") or text.lower() == "unit"


def is_price(text: str) -> bool:
    return bool(_PRICE.search(text))


def is_arrow(text: str) -> bool:
    return bool(_ARROW.fullmatch(text))


def is_to_fill_in(text: str) -> bool:
    """Return whether it has boxes to tick, a blank date such as `년 월 일`, or a place for a seal.

    A colon at the end only closes a label.
    """
    return bool(_TO_FILL_IN.fullmatch(text.rstrip(":：")))


def is_field_text(text: str) -> bool:
    """Return whether it is what a form prints in a field: a blank, a bare unit or an example."""
    if text.endswith((":)", "：)")) and is_field_name(text):
        # `주소 (전화번호: )` is a label, with a second one in its field.
        return False
    text = _GLOSS.sub("", text)
    return is_to_fill_in(text) or bool(_FIELD_TEXT.fullmatch(text))


def has_blanks(text: str) -> bool:
    """Return whether running text, with its whitespace, has boxes to tick or gaps to write in."""
    return bool(_BLANKS.search(text))


def is_statement(text: str) -> bool:
    return bool(_STATEMENT.fullmatch(text))


def is_addressee(text: str) -> bool:
    return bool(_ADDRESSEE.fullmatch(text))


def is_entry(text: str) -> bool:
    """Return whether it is a label and its value in one, such as `사업명:텃밭`."""
    return bool(_ENTRY.fullmatch(text) or _TERM_OF_A_FORM.fullmatch(text))


def is_heading(text: str) -> bool:
    """Such words head a part of a form."""
    return bool(_HEADING.fullmatch(text))


def is_document_name(text: str) -> bool:
    return bool(_DOCUMENT_NAME.fullmatch(text))


def is_form_imprint(text: str) -> bool:
    """Return whether it is an official form's number, its page or its paper size."""
    return bool(text and _FORM_IMPRINT.fullmatch(text))


def is_requirement_field(text: str) -> bool:
    """Such words label the rows of a card in a request for proposals."""
    return bool(_REQUIREMENT_FIELD.fullmatch(text))


def is_old_text(text: str) -> bool:
    """Such words head the left side of a comparison, which names no rows."""
    return bool(_OLD_TEXT.fullmatch(_ASIDE.sub("", text)))


def is_class_word(text: str) -> bool:
    """These corner words head row headers in any column."""
    return bool(_CLASS_WORD.fullmatch(_ASIDE.sub("", text)))


def is_rank(text: str) -> bool:
    """The numbers under such a word name their rows."""
    return bool(_RANK.fullmatch(text))


def states_a_measure(text: str) -> bool:
    return bool(_MEASURE.fullmatch(text))


def is_period_name(text: str) -> bool:
    return bool(_PERIOD_NAME.fullmatch(_GLOSS.sub("", text)))


def is_datum(text: str) -> bool:
    """Return whether it holds a telephone number, an address on the internet or a time of day."""
    return is_contact(text) or bool(_TIME.search(text))


def is_contact(text: str) -> bool:
    return bool(_CONTACT.fullmatch(text))


def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


def is_dummy_date(text: str) -> bool:
    """Return whether it only shows how a date is to be written, as `20XX.XX.XX` does."""
    return bool(_DUMMY_DATE.match(text))


def is_item_word(text: str) -> bool:
    """Such words head the column that says what each row of a list or a ledger is about."""
    return bool(_ITEM_WORD.fullmatch(_ASIDE.sub("", text)))


def cites_a_source(text: str) -> bool:
    return bool(_SOURCE.search(text))


def is_term(text: str) -> bool:
    """Return whether it is a word for a kind of thing, as a label is, rather than for a thing."""
    tests = (is_corner_word, is_item_word, is_field_name, is_column_name)
    return bool(_TERM.fullmatch(_ASIDE.sub("", text))) or any(test(text) for test in tests)


def is_range(text: str) -> bool:
    """Such texts head classes, as `10% 이상` and `11~30` do."""
    return bool(_RANGE.fullmatch(text))


def is_procedure(text: str) -> bool:
    return text.endswith("처리절차")


def is_period(text: str) -> bool:
    """Return whether it is a year, a day or an age, which reads as a number but heads others."""
    return bool(_PERIOD.fullmatch(text))


def is_serial(text: str) -> bool:
    return bool(_SERIAL.fullmatch(text))


def is_no_value(text: str) -> bool:
    return bool(_NO_VALUE.fullmatch(text))


def looks_like_number(text: str) -> bool:
    """Return whether it is digits with a short suffix. Unlike in `numbers`, dates pass."""
    return bool(_NUMBER_LIKE.fullmatch(text))


def is_form_label(text: str) -> bool:
    """Return whether it is one of the few field names that seldom occur outside a form."""
    return bool(_FORM_LABEL.fullmatch(text))


def has_choices(text: str) -> bool:
    """Return whether a text, with its whitespace, has boxes to tick."""
    return bool(_CHOICES.search(text))

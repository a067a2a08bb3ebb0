"""What a cell's wording suggests about its part in a table.

Texts here have no whitespace, except where a function says so.
"""

import re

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
_FIELD_NAME = re.compile(
    r"성명|이름|성별|연령|.{0,4}주소|소재지|생년월일|.{1,7}번호|.{0,3}연락처|전화|휴대(전화|폰)|팩스|이메일"
    r"|전자우편|담당(자|부서|과|기관)?|책임자|신청(인|자|일자?)|대표자?|소속|직[위급책]|부서|상호|관계"
    r"|.{0,4}(기관|업체|회사|기업|단체|법인|부서|사업|과제|대표자|제품|모델|국가)명|접수일[자시]?|.{0,4}기간|일시|장소"
    r"|제목|수신자?|참조|작성(자|일자?)|보도(시점|일시)|배포(일시)?|홈페이지|업[종태]|목적|대상"
    r"|(?i:e-?mail|fax|tel|name|address|date|phone)"
)
_ASIDE = re.compile(r"\([^()]*\)$|[:：*]$")
_TOTAL = re.compile(r"[<(\[]?(합|소|총|누|총합)?계[>)\]]?")
_GRAND_TOTAL = re.compile(r"[<(\[]?(합|총|총합)?계[>)\]]?")
_NOTE = re.compile(r"[※*]|\(?(주\d?|자료|출처|참고|비고|註|Notes?|Source)[:：).]")
_UNIT = re.compile(r"[(\[<]?단위[:：].*|[(\[].*[)\]]")
_BULLET = re.compile(r"[-–·•∙ㆍ‧▪▫■□○ㅇ◦●◎◇◆▶▷▸►❍※*☞✓∘￭⦁]|[o.][가-힣]")
_ARROW = re.compile(r"[→⇒⇨➡➔➜➩⟹▶►▷↓⇓⇩⬇←⇐⇦↔⇔⇄]+")
_TO_FILL_IN = re.compile(
    r".*([☐☑□]|\[\]|\(\)|[:：]|_{2}|○○|OO|(?<![\d,.])00[가-힣]).*|\(?(인|서명|서명또는인)\)"
    r"|[\d.~년월일시분부터까지원명개]+"
)
_DATUM = re.compile(r".*(\d{2,4}[-)]\d{3,4}-\d{4}|@|https?:|www\.|\d{1,2}:\d\d).*")
_PERIOD = re.compile(r"(19|20)\d\d(\.\d{1,2})?\.?(\D.*|\d\))?|\d{1,2}[일세]")
_SERIAL = re.compile(r"\d{1,3}\.?|[①-⑳]")
_NO_VALUE = re.compile(r"[-–—.·‥…]+")
_PART_OF_YEAR = re.compile(
    r"(?P<number>\d{1,2})(/4(분기)?|분기|[Qq]|월중?|월말|\.)?|[Qq](?P<quarter>[1-4])|(?P<half>[상하])반기?"
)
_NOTE_MARKS = re.compile(r"([pPeErR*]\)?|\([pPeErR]\)|\d\))+$")

IN_BRACKETS = "()"
# Each style of numbering, under the name of its first marker.
_NUMBERINGS = {
    "1.": r"\d{1,2}\.(?!\s*\d)",
    "1.1": r"\d{1,2}[.-]\d{1,2}\.?\s+[^\d\s]",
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


def is_short(text: str) -> bool:
    return sum(1 if char.isascii() else 2 for char in text) <= 2 * MAX_LABEL_LETTERS


def is_corner_word(text: str) -> bool:
    """Such words head a column of row headers."""
    return bool(_CORNER.fullmatch(_ASIDE.sub("", text)))


def is_column_name(text: str) -> bool:
    return bool(_COLUMN_NAME.fullmatch(_ASIDE.sub("", text)))


def is_field_name(text: str) -> bool:
    return bool(_FIELD_NAME.fullmatch(_ASIDE.sub("", text)))


def is_total(text: str) -> bool:
    return bool(_TOTAL.fullmatch(text))


def is_grand_total(text: str) -> bool:
    return bool(_GRAND_TOTAL.fullmatch(text))


def is_note(text: str) -> bool:
    return bool(_NOTE.match(text))


def is_unit(text: str) -> bool:
    return bool(_UNIT.fullmatch(text))


def has_bullet(text: str) -> bool:
    return bool(_BULLET.match(text)) and len(text) > 1


def list_marker(text: str) -> str:
    """Name the style of bullet or number that starts a text with its whitespace, or return ""."""
    text = " ".join(text.split())
    styles = (name for name, style in _NUMBERINGS.items() if re.match(style, text))
    return next(styles, text[0] if has_bullet(text) else "") if len(text) > 1 else ""


def part_of_year(text: str) -> int | None:
    """Return the number of a month, a quarter or a half, such as 3 for `3/4`."""
    if not (found := _PART_OF_YEAR.fullmatch(_NOTE_MARKS.sub("", text))):
        return None
    return int(found["number"] or found["quarter"] or " 상하".index(found["half"]))


def is_arrow(text: str) -> bool:
    return bool(_ARROW.fullmatch(text))


def is_to_fill_in(text: str) -> bool:
    """Return whether it has boxes to tick, a blank date such as `년 월 일`, or a place for a seal.

    A colon at the end only closes a label.
    """
    return bool(_TO_FILL_IN.fullmatch(text.rstrip(":：")))


def is_datum(text: str) -> bool:
    """Return whether it holds a telephone number, an address on the internet or a time of day."""
    return bool(_DATUM.fullmatch(text))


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

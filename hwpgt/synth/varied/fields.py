"""The columns of lists and the fields of forms: names, with values that suit them."""

from collections.abc import Callable

from hwpgt.synth.papers.sheet import Entry, Role
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.values import Source, dates, numbers


def prose_entry(chance: Chance, text: str) -> Entry:
    """Now and then a word or two stand out, or a remark follows in smaller type."""
    words = text.split(" ")
    start = chance.randrange(len(words))
    stress = " ".join(words[start : start + chance.randint(1, 3)]) * chance.happens(0.25)
    aside = f"({chance.phrase()})" if text and chance.happens(0.12) else ""
    return Entry(text, "prose", stress=stress, aside=aside)


def field(chance: Chance) -> tuple[str, Callable[[], Entry]]:
    """A name, and the source of its values."""
    names, role, source = chance.choice(_kinds(chance))

    def value() -> Entry:
        return prose_entry(chance, source()) if role == "prose" else Entry(source(), role)

    return chance.choice(names.split("|")), value


def _kinds(chance: Chance) -> list[tuple[str, Role, Source]]:
    def sometimes(source: Source) -> Source:
        return lambda: source() if chance.happens(0.3) else ""

    def code() -> str:
        return f"{chance.choice('ABCDEFGHKMPRSTX')}{chance.randint(1, 99):02}-{chance.digits(4)}"

    def address() -> str:
        road = "".join(chance.words("syllables", 2))
        return f"{chance.word('regions')} {chance.place()} {road}로 {chance.randint(1, 400)}"

    def mailbox() -> str:
        return f"{chance.word('english')}{chance.digits(chance.randint(0, 4))}@example.kr"

    def won() -> str:
        hundred_millions = f"{chance.randint(1, 90)}억" * chance.happens(0.5)
        return f"{hundred_millions}{chance.randint(1, 9)}{chance.choice(['천', '백', '0'])}만원"

    def two_lines() -> str:
        return f"{chance.body()}\n({chance.office()})"

    def listing() -> str:
        return ", ".join(chance.words(chance.choice(["goods", "nouns"]), chance.randint(2, 6)))

    def days() -> Source:
        day = dates(chance)
        return (lambda: f"{day()} ~ {day()}") if chance.happens(0.2) else day

    text_role: Role = chance.choice(["prose", "word"])
    return [
        ("사업명|과제명|세부 사업|건명", text_role, chance.project),
        ("항목|명칭|종류|업무|제목", text_role, chance.phrase),
        ("주요 내용|추진 계획|사유|설명", "prose", chance.sentence),
        ("세부 내용|지원 내용|역할|조치 사항", "prose", lambda: chance.bullets(2)),
        ("품목|대상|제출 서류|범위", text_role, listing),
        ("담당 부서|부서명|소관", "word", chance.office),
        ("기관명|업체명|상호|주관 기관|소속", "word", chance.choice([chance.body, two_lines])),
        ("지역|위치|대상지", "word", chance.place),
        ("소재지|주소", "prose", address),
        ("일자|기간|일시|시행일", "word", days()),
        ("금액|사업비|예산액|단가(원)", "number", numbers(chance, ("△", ""))),
        ("수량|규모|인원|실적", "number", numbers(chance, ("-", ""))),
        ("기준|한도|요건|목표", "word", chance.quantity),
        ("과태료|지원액|수수료|매출액", "word", won),
        ("상태|결과|등급", "word", lambda: chance.word("statuses")),
        ("성명|대표자|이름", "word", chance.person),
        ("담당자|위원", "word", lambda: f"{chance.word('surnames')}○○ {chance.word('ranks')}"),
        ("연락처|전화|전화번호", "word", chance.phone),
        ("전자우편|이메일|E-mail", "word", mailbox),
        ("코드|관리번호|ID", "word", code),
        ("영문명|Name|Description", text_role, lambda: chance.english(5).capitalize()),
        ("분야|Type|규격", "word", lambda: chance.word("latin", "subjects", "loanwords", "hanja")),
        ("비고|비 고|참고", "word", sometimes(lambda: chance.word("statuses", "latin"))),
    ]

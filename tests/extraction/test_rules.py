"""Tables are drawn as text, in which `<` and `^` merge left and up.

Before a cell's text, `#` shades, `!` is bold, `+` is large, `_` indents, `~` centres, `'` sets it
in the top corner, and `@` hands it over as a note.
"""

import random
from dataclasses import replace

import pytest

from hwpgt.entities import NAMING_KINDS, NEIGHBOUR_KINDS, facts_of
from hwpgt.extraction.rules import entities_of, read_table
from hwpgt.pdf.colors import PAPER
from hwpgt.table import ASIDE_ROLES, Box, Cell, Table, Word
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
            text = marked.lstrip("#!+_~'@")
            marks = marked[: len(marked) - len(text)]
            if text:
                width = min(6 * len(text), 70)
                x = box.centre[0] - width / 2 if "~" in marks else box.x0 + 5 + 8 * marks.count("_")
                y = box.y0 + 2 if "'" in marks else box.centre[1] - 5
                words.append(Word(text, Box(x, y, x + width, y + 10), len(cells)))
            role = "note" if "@" in marks else None
            cells.append(Cell(row, col, tall, wide, text, flags=flags, box=box, role=role))
            fill = (220, 220, 220) if "#" in marks else PAPER
            looks.append(Look(fill, "!" in marks, size_pt=16 if "+" in marks else 10))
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
    "a ledger's item after a date": (
        "번호|일자|품명|금액; 1|3.2.|책상|4,000; 2|3.5.|의자|8,000",
        "1/3.2./책상/금액=4,000 2/3.5./의자/금액=8,000",
    ),
    "a ledger's item after its amount": (
        "일자|금액|집행내역; 2024-03-02|4,000|간담회; 2024-03-05|8,000|다과",
        "2024-03-02/간담회/금액=4,000 2024-03-05/다과/금액=8,000",
    ),
    "cases after a size": (
        "#장소|#정원|#기준|#요금; 강당|300|평일|50; ^|^|주말|70",
        "강당/정원=300 강당/평일/요금=50 강당/주말/요금=70",
    ),
    "a year in the cell of its first quarter": (
        "|23.3/4|4/4|24.1/4; 쌀|1.5|2.5|3.5",
        "쌀/23.3/4=1.5 쌀/23.3/4/4/4=2.5 쌀/24.1/4=3.5",
    ),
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
    "indented rows": (
        "구분|호; 수도권|412; _공공|120; __임대|70; _민간|292; 지방|305; _공공|140",
        "수도권/호=412 수도권/공공/호=120 수도권/공공/임대/호=70 수도권/민간/호=292 "
        "지방/호=305 지방/공공/호=140",
    ),
    "centred rows are not indented": (
        "구분|호; ~서울특별시|412; ~경기|120",
        "서울특별시/호=412 경기/호=120",
    ),
    "a centred total is not indented": (
        "구분|호; 서울|4; 경기|1; ~전국|5",
        "서울/호=4 경기/호=1 전국/호=5",
    ),
    "numbers set flush right": ("구분|호; 10. 가평|4; _9. 양평|1", "10. 가평/호=4 9. 양평/호=1"),
    "bullets": (
        "구분|원; 물가|3; ○ 상품|2; - 석유|1; ㅇ 집세|4; 임금|5",
        "물가/원=3 물가/○ 상품/원=2 물가/○ 상품/- 석유/원=1 물가/ㅇ 집세/원=4 임금/원=5",
    ),
    "a bold row is under no plain one": ("구분|원; · 쌀|3; !② 과일|2", "· 쌀/원=3 ② 과일/원=2"),
    "a label in brackets": ("구분|원; 수출|30; (증감)|2", "수출/원=30 수출/(증감)/원=2"),
    "section rows that were not merged": (
        "구분|호; !수도권|; 공공|1; !지방|; 공공|2; 합계|3",
        "수도권/공공/호=1 지방/공공/호=2 합계/호=3",
    ),
    "a row without values is no section": ("구분|호; 서울|1; 세종|; 대전|2", "서울/호=1 대전/호=2"),
    "a section ends with its indented rows": (
        "구분|호; 총지수|3; !근원|; _식료품|1; 기대|2",
        "총지수/호=3 근원/식료품/호=1 기대/호=2",
    ),
    "a wide label over its parts": (
        "구분|<|원; 수입|<|9; |국세|7; 지출|<|5",
        "수입/원=9 수입/국세/원=7 지출/원=5",
    ),
    "a label runs on down": ("구분|원; 쌀|10; |20", "쌀/원=10 쌀/원=20"),
    "a total does not run on": ("구분|원; 계|30; |20", "계/원=30 원=20"),
    "a header runs on to the right": (
        "#구분|#수출|#|#수입|#; ^|#금액|#비중|#금액|#비중; 쌀|1|2|3|4",
        "쌀/수출/금액=1 쌀/수출/비중=2 쌀/수입/금액=3 쌀/수입/비중=4",
    ),
    "a year over one of its quarters": (
        "구분||2023||2024|; ^|3/4|4/4|1/4|2/4|3/4p; 쌀|1|2|3|4|5",
        "쌀/2023/3/4=1 쌀/2023/4/4=2 쌀/2024/1/4=3 쌀/2024/2/4=4 쌀/2024/3/4p=5",
    ),
    "a year runs on over its whole": (
        "구분|2023||2024; ^|4/4|연간|1/4; 쌀|1|2|3",
        "쌀/2023/4/4=1 쌀/2023/연간=2 쌀/2024/1/4=3",
    ),
    "plain years over months": (
        "|2023||2024; |11월|12월|1월; 쌀|1.1|1.2|1.3",
        "쌀/2023/11월=1.1 쌀/2023/12월=1.2 쌀/2024/1월=1.3",
    ),
    "a corner of two blanks": (
        "||쌀|콩; 2023.|11월|1.1|1.2",
        "2023./11월/쌀=1.1 2023./11월/콩=1.2",
    ),
    "age groups head columns": (
        "연령|20대|30대|40대; 인원|5|6|7",
        "인원/20대=5 인원/30대=6 인원/40대=7",
    ),
    "a word leads one row of figures": (
        "#비율|#10%이하|#20%이하; 가산|9학점|6학점",
        "가산/10%이하=9학점 가산/20%이하=6학점",
    ),
    "a ranking": (
        "순위|2023|<|2024|<; ^|국가|금액|국가|금액; 1|중국|1,100|미국|3,300; 2|미국|900|칠레|400",
        "1/중국/2023/금액=1,100 1/미국/2024/금액=3,300 2/미국/2023/금액=900 2/칠레/2024/금액=400",
    ),
    "folded, with other headers": (
        "구분|봄|구분|가을; 쌀|1,100|콩|3,300; 밀|2,200|팥|400",
        "쌀/봄=1,100 콩/가을=3,300 밀/봄=2,200 팥/가을=400",
    ),
    "folded into bands": (
        "서울|부산|대구; 1,100|1,200|1,300; 인천|광주|대전; 2,200|2,300|400",
        "서울=1,100 부산=1,200 대구=1,300 인천=2,200 광주=2,300 대전=400",
    ),
    "cases over their marks": (
        "#항목|#기준|<|<; 실적|9건 이상|5건 이상|4건 이하; ^|8|7|6",
        "실적/기준/9건 이상=8 실적/기준/5건 이상=7 실적/기준/4건 이하=6",
    ),
    "an item after its code": (
        "#ID|#품명|#수량; A-1|책상|4; A-2|의자|8",
        "A-1/책상/수량=4 A-2/의자/수량=8",
    ),
    "accounts": (
        "구분|원; Ⅰ. 유동자산|9; 현금|9; 자산총계|9; Ⅰ. 유동부채|4",
        "Ⅰ. 유동자산/원=9 Ⅰ. 유동자산/현금/원=9 자산총계/원=9 Ⅰ. 유동부채/원=4",
    ),
    "the closing total is under no row": (
        "구분|호; 서울|4; 경기|1; _계|5",
        "서울/호=4 경기/호=1 계/호=5",
    ),
    "sections over the amounts alone": (
        "#구분|#봄|#가을; |금액|<; 쌀|150|250; |<비중>|; 쌀|3.1|4.1",
        "금액/쌀/봄=150 금액/쌀/가을=250 <비중>/쌀/봄=3.1 <비중>/쌀/가을=4.1",
    ),
    "a plain second row of headers": (
        "#구분|#23년|#24년; |실적|전망; 쌀|150|250",
        "쌀/23년/실적=150 쌀/24년/전망=250",
    ),
    "a plain heading beside a shaded stub": (
        "#연도|2022|2023|2024; #건수|15|25|35",
        "건수/2022=15 건수/2023=25 건수/2024=35",
    ),
    "counts under the corner are values": (
        "구분|<|비고; 국문|40|가; 영문|30|나; 중문|20|다",
        "국문/구분=40 국문/비고=가 영문/구분=30 영문/비고=나 중문/구분=20 중문/비고=다",
    ),
    "sections of a form": (
        "#1. 개요|<; #사업명|텃밭; #2. 효과|<; 이웃이 가까워진다.|<",
        "1. 개요/사업명=텃밭 2. 효과=이웃이 가까워진다.",
    ),
}


@pytest.mark.parametrize(("drawing", "expected"), CASES.values(), ids=CASES)
def test_each_value_is_linked_to_all_that_names_it(drawing, expected):
    extraction, undecided = label(drawing)
    assert undecided is None
    assert " ".join(said(extraction)) == expected


LONG = "가" * 40
WIDE = "|<" * 14
ROLES = {
    "every part": (
        "쌀값|<|<; ||(단위: 원); |봄|가을; 쌀|1|; 주: [ ]내는 잠정|<|<",
        "T UUU CCC RVV N",
    ),
    "a unit in the corner": ("(단위 : 억원)|1월|2월; 수입|120|135", "UCC RVV"),
    "a unit beside the title": ("쌀값|<|(단위: 원); 구분|봄|가을; 쌀|1|2", "TU CCC RVV"),
    "a given role is kept": ("@잠정치|@전국; 구분|봄; 쌀|1; @합계 제외|", "NN CC RV NN"),
    "a labelled fact on top is data": ("사업명: 텃밭|<; 구분|봄; 쌀|1", "V CC RV"),
    "a sentence at the foot is data": ("구분|봄; 쌀|1; 모두 완료하였습니다.|<", "CC RV V"),
    "starred headers are no notes": ("#*품목|#*수량; 쌀|1", "CC RV"),
    "a starred line to tick is no note": ("#성명|; ※ 동의 [ ]예 [ ]아니요|<", "KV V"),
    "a footnote": ("구분|봄; 쌀|1; 1) 잠정치|<", "CC RV N"),
    "an official form": (
        "[별지 제3호서식]|<|<; +휴학 신청서|<|<; #'접수번호|#'접수일|#'처리기간;"
        "신청인|성명|; ^|학과|;"
        "위와 같이 신청합니다.|<|<; 가상대학교 총장|귀하|; 210mm×297mm[백상지]|<|<",
        "N T KKK KKV KV V VVV N",
    ),
    "a title beside an approval box": (
        "+출장 복명서|<|결재|담당|과장; ^|^|^||; 성명||소속||<",
        "TRCC VV KVKV",
    ),
    "a card whose first row is shaded": (
        "#요구사항 번호|#SFR-001; #요구사항 명칭|검색; #산출정보|",
        "KV KV KV",
    ),
    "groups of plain keys": ("수급자|명칭||기호|; 일시||<|시간|분", "KKVKV KVKV"),
    "a value before a gap": ("등록|산학과||부서|; 공개|||장소|", "KVVKV KVVKV"),
    "texts beside boxes to tick": ("#형태|□|본사|□|지사; #주소||<|<|<", "KVVVV KV"),
    "a list inside a form": (
        "성명||주소|<; 가족|관계|이름|나이; ^|||; ^|||; 특기||<|<",
        "KVK RCCC VVV VVV KV",
    ),
    "a label beside a blank list": ("공간|명칭|면적|비고; ^|||; ^|||", "RCCC VVV VVV"),
    "fields after a table in a form": (
        "#업체|가상|<; #사유|#품목|<; 확장|쌀|<; #서류|신청서|<",
        "KV CC VV KV",
    ),
    "old and new text": (f"현행|개정안; 제1조 (생략)|제1조 (같음); <신설>|{LONG}", "CC VV VV"),
    "a column to fill in": (
        "연번|사업명|금액; 1|예시|; 2||; 3||",
        "CCC RVV RVV RVV",
    ),
    "a column of units": ("품명|단위|수량; 의자|개|4; ^|조|2", "CCC RVV VV"),
    "items after a class": ("구분|항목|적용; 보안|- 암호화|○; 망|- 분리|", "CCC RRV RRV"),
    "a total among values": ("번호|도서|가격; 1||; 2||; |계|9", "CCC RVV RVV RRV"),
    "labels in their fields": ("신고인|성명|직업; ^|주소|<", "KKK K"),
    "a tall label over pairs is no heading": (
        "입찰|!공고|!제1호|<|<; ^|!건명||<|<; 입찰자|!상호||<|<",
        "KKV KV KKV",
    ),
    "margins": ("|과목|학점|비고; ^|||; ^|||", "VCCC VVV VVV"),
    "keys whose text is on the page before": (f"#|{LONG}; #산출정보|", "KV KV"),
    "a section whose rows are on the next page": (
        "구분|금액; #세입|<; 지방세|7; #세출|<",
        "CC R RV R",
    ),
    "a signature is no section": ("#성명|; !년 월 일 (서명)|<; #비고|", "KV V KV"),
    "numbers that are ranks": ("등급|조정률; -1|-4; 0|0; 1|4", "CC RV RV RV"),
    "a heading to fill in": ("|( )요일|( )요일; 시업|시 분|시 분", "CCC RVV"),
    "field names over blank rows": (
        "전|<|후|<; 소속|번호|소속|관리번호; |||; |||",
        "CC CCCC VVVV VVVV",
    ),
    "a shaded row of fields": ("#문서|#|#직원|#; 성명||주소|", "KVKV KVKV"),
    "one row that a word names": (f"#분야명|#당초|#변경; 의약품|{LONG}|{LONG}", "CCC RVV"),
    "lists side by side": (
        "#구분|#미래|#주력|#기반; 산업|1. 정보|3. 차|5. 배; ^|2. 전지|4. 철|6. 돈",
        "CCCC RVVV VVV",
    ),
    "scores as headers": ("!구분|!1점|!2점|!3점; 거리|가깝다|보통|멀다", "CCCC RVVV"),
    "two terms over their things": ("전공명|학위명; 심리학|문학사", "CC RV"),
    "a column of keys is of one kind": (f"가람|나; {LONG}|다; 라온|마", "KV KV KV"),
    "a form's term is no section": ("+신청서|<; #처리기간 3일|<; 성명|; 주소|", "T V KV KV"),
    "a source at the foot": ("구분|봄; 쌀|1; <농림부, 2024년 실태조사>|<", "CC RV N"),
    "a field under a list": ("품명|<|코드|가격; |<||; |<||; 확약||<|<", "CCC VVV VVV KV"),
    "a term beside a title": ("+입찰 신청서|처리기간; ^|즉시; 성명|; 주소|", "TK V KV KV"),
    "bold labels and plain entries": ("!전형|일반|!모집|수시; !학과||!반|", "KVKV KVKV"),
    "classes over their scores": ("비율|10% 이하|11~20%|21% 이상; 학점|9|6|3", "CCCC RVVV"),
    "years of service": ("근속|봉급; 1|1,000; 5|1,200; 10|1,500; 20|1,900", "CC RV RV RV RV"),
    "a column before remarks alone": (
        "#어학|#합격|#비고; 영어|500점 이상|가; ^|700점 이상|^",
        "CCC RVV V",
    ),
    "a title in a tab": ("#봉사||; 평가항목|기준|비고; 처장|0.3|학기당", "TTT CCC RVV"),
    "lengths of time": ("연구 기간|실적; 6개월|0.6; 12개월|1.2", "CC RV RV"),
    "a field for the office": ("※접수번호|; 성명|; 주소|", "KV KV KV"),
    "a class after its code": (
        "분류번호|분류|금액; 가-1|주간|8,000; 가-2|야간|9,000",
        "CCC RRV RRV",
    ),
    "a count of the rows' names": (
        "대분류|중분류|점수; 계|2|30; 운영|인사|10; ^|시설|20",
        "CCC RVV RRV RV",
    ),
    "numbers left to fill in": ("#연번|#직책|#성명; |원장|; |강사|", "CCC RRV RRV"),
    "a heading over ranges": ("학점|분포; 수|0~40%; 우|0~100%", "CC RV RV"),
    "a long key": (f"성명|; {LONG}|; 주소|", "KV KV KV"),
    "a shaded choice": ("#주거|자택 □|#기숙사 □|자취 □; #주소||<|<", "KVVV KV"),
    "a remark in a field is no note": ("#|※ 자유롭게 적으세요; #주소|", "KV KV"),
    "a total under an inner table": ("자금|항목|예산|지출; ^|||; ^|||; 계|||", "RCCC VVV VVV RVVV"),
    "a plain heading": ("경과|학점; 개발 후 1년|인정; 개발 후 5년|폐기", "CC RV RV"),
    "three levels of keys": (
        "반장|과장|<|<; 실무|총괄|상황|· 2명; ^|^|수습|· 4명; ^|인원|9명|<",
        "KV KKKV KV KV",
    ),
    "a group whose name is on the page before": (
        "#시도|#군|#섬; |완도|넙도; ^|진도|모도; ^|영광|송이도",
        "CCC RRV RV RV",
    ),
    "bold choices are no section": ("#성명|; !동의 □ 거부 □|<; #비고|", "KV V KV"),
    "a title of a second table": (
        "#성명||<; 1. 실적|<|<; #구분|#봄|#가을; 쌀|1|2",
        "KV T CCC RVV",
    ),
    "a title with its translation and a remark": (
        "휴학 신청서\nLeave of Absence\n(주의: 곧 내십시오.)\n(Be on time.)|<; 성명|; 주소|",
        "T KV KV",
    ),
    "a title over a pledge is running text": (
        "서약서\n본인은 규정을 지킬 것을 서약합니다.|<; 성명|; 주소|",
        "V KV KV",
    ),
    "a note with a wide star": ("성명|; 주소|; ＊ 빠짐없이 적으십시오.|<", "KV KV N"),
    "a note on the boxes to tick": ("• [ ]에는 표시를 합니다.|<; 성명|; 주소|", "N KV KV"),
    "a note under the word for it": (f"구분|봄; 쌀|1; 비고\n{LONG}|<", "CC RV N"),
    "a pointer to the next page": ("성명|; 주소|; +☞ 뒤쪽에도 적습니다.|<", "KV KV N"),
    "an instruction beside a form's term": (
        "+신청서|<; ※ 빠짐없이 적습니다.|처리기간 3일; 성명|; 주소|",
        "T NV KV KV",
    ),
    "items after tags that recur": (
        "구분|구비서류|방법; 필수|등본|우편; 선택|사진|^; 필수|원서|^; 필수|통장|^",
        "CCC RRV RR RR RR",
    ),
    "a numbered field is no footnote": ("성명||소속|; '① 맡은 일|<|<|<; ^|^|^|^", "KVKV K "),
    "a numbered label with a remark": (
        "신고인|①성명|②전화; ^|③거처 ※ 같으면 비웁니다.|<",
        "KKK K",
    ),
    "a label with a second one in its field": (
        "신고인|성명|직업; ^|⑤ 주소 (전화: )|<",
        "KKK K",
    ),
    "a range among keys": (
        "성명||<; 근속|5년 미만|; ^|5년~9년|; ^|10년 이상|; 주소||<",
        "KV KKV KV KV KV",
    ),
    "a section that opens with a titled table": (
        "#성명||<; 2. 실적|<|<; 1) 판매|<|<; #구분|#봄|#가을; 쌀|1|2",
        "KV T T CCC RVV",
    ),
    "a field before a titled table": (
        "#성명||<; 2. 연혁|<|<; 3. 판매|<|<; #구분|#봄|#가을; 쌀|1|2",
        "KV K T CCC RVV",
    ),
    "signatures side by side": (
        "가람부|나래협회; 장관|회장; 다솜공단|라온; 이사장|대표",
        "?? ?? ?? ??",
    ),
    "offices as keys and values": ("반원|직원; 본부장|시장; 간사|과장", "KV KV KV"),
    "a caption beside a logo": (
        "|<|!과일 시세 (www.example.org)|<; #과일|#산지|#봄|#가을; 배|나주|1|2; 귤|제주|3|4",
        "TT CCCC RVVV RVVV",
    ),
    "a margin that is cut short": (
        f"|위와 같이 알립니다.{WIDE * 2}|<|<|<; ^|인적|성명{WIDE}|{WIDE}|;^|^|주소{WIDE}|{WIDE}|^",
        "VV KKVV KV",
    ),
    "headers under the corner": (
        "#등급|<|<|#점수; #채권|#어음|#기업|^; AA|A1|AA|5.0; BB|B|BB|4.5; 없음|<|<|0",
        "CC CCC RRRV RRRV RV",
    ),
    "an old table beside its new version": (
        "#작년|<|#올해|<; #규모|#점수|#규모|#점수; 소형|1.5|중소형|2.5; 대형|3.5|초대형|4.5",
        "CC CCCC RVRV RVRV",
    ),
    "long cases and what follows from them": (
        f"#발생일|#반환액; {'가' * 35}|{'나' * 20}; {'다' * 35}|{'라' * 20}",
        "CC RV RV",
    ),
}
LETTERS = {"column_header": "C", "row_header": "R", None: "?"}


def roles(reading):
    rows = reading.table.cells_by_row()
    return " ".join("".join(LETTERS.get(c.role) or c.role[0].upper() for c in row) for row in rows)


@pytest.mark.parametrize(("drawing", "expected"), ROLES.values(), ids=ROLES)
def test_every_cell_has_its_role(drawing, expected):
    assert roles(read(drawing)[0]) == expected


@pytest.mark.parametrize(("text", "role"), [("가 정 통 신 문", "T"), ("가 족 현 황", "K")])
def test_a_title_under_an_approval_box_may_be_barely_larger(text, role):
    reading, words = read(f"번호||결재|; !{text}|<|<|<; 성명||주소|")
    cells = tuple(replace(cell, role=None) for cell in reading.table.cells)
    looks = [Look(bold=True, size_pt=11) if cell.text == text else Look() for cell in cells]
    table = Table(3, 4, cells)
    again = read_table(table, words, looks, kind="form", ruling="ruled", is_continued=False)
    assert roles(again).split()[1] == role


def test_a_continued_table_starts_with_no_title():
    assert roles(read("수도권|<|<; 공공|1|2; 민간|3|4", is_continued=True)[0])[0] != "T"
    assert roles(read(f"|{LONG}; {LONG}|{LONG}", is_continued=True)[0]) == "VV VV"


@pytest.mark.parametrize("kind", ["layout", "diagram"])
def test_what_is_no_table_has_no_roles(kind):
    assert roles(read("@그림|<; 구분|봄; 쌀|1", kind=kind)[0]) == "? ?? ??"


def test_a_table_that_holds_another_has_roles():
    assert roles(read("구분|봄; 쌀|1", flags=("table",))[0]) == "CC RV"


def test_an_equation_is_written_though_it_has_no_words():
    reading, words = read("원자|||; 가|2|3|4; 나|1|3|7")
    cells = [
        replace(c, role=None, flags=() if c.text else ("equation",)) for c in reading.table.cells
    ]
    table, looks = Table(3, 4, tuple(cells)), [Look()] * len(cells)
    again = read_table(table, words, looks, kind="data", ruling="ruled", is_continued=False)
    assert roles(again) == "CCCC RVVV RVVV"
    assert said(entities_of(again, words))[:1] == ["가=2"]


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
    texts += ["- 쌀", "계", "1/4", "23.1/4", "(단위: 원)", "신청서", "□", "⇒", "모두 마쳤습니다."]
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
            grid[row][col] = rng.choice(["", "", "#", "#", "!", "_", "+", "'"]) + rng.choice(texts)
    return ";".join("|".join(row) for row in grid)


def test_any_grid_gets_consistent_labels_or_a_reason():
    rng = random.Random(7)
    for _ in range(3000):
        drawing = random_drawing(rng)
        reading, words = read(drawing, is_continued=rng.random() < 0.3)
        extraction, undecided = entities_of(reading, words), reading.undecided
        assert {cell.role is None for cell in reading.table.cells} == {bool(undecided)}, drawing
        for row in reading.table.slots():
            if sum(cell.text == "2,500" for cell in set(row)) > 1:
                assert not all(cell.role in ASIDE_ROLES for cell in row), drawing
        assert extraction.has_classes == (undecided is None), drawing
        assert len(set(extraction.links)) == len(extraction.links), drawing
        for source, target, kind in extraction.links:
            if kind in NAMING_KINDS:
                ends = extraction.entities[source].label, extraction.entities[target].label
                assert ends == ("value", "key" if kind == "key" else "header"), drawing


def test_a_heading_waits_for_its_rows_past_a_sentence():
    drawing = "#과일|#산지|#수량; 아래와 같이 신청합니다.|<|<; 배|나주|3; 귤|제주|5"
    assert "배/산지=나주" in said(label(drawing)[0])

"""Figures, periods and headers as Korean statistics and budgets write them."""

# ruff: noqa: SIM905
from collections.abc import Callable
from random import Random

from hwpgt.training.bros.wording import Wording

Writer = Callable[[], str]

CORNERS = (
    "구분",
    "구분",
    "구 분",
    "구 분",
    "구    분",
    "항목",
    "분류",
    "연도",
    "지역",
    "유형",
    "분야",
)
MINUS_SIGNS = ("△", "△", "-", "-", "△ ", "▲")
SERIAL_HEADERS = ("연번", "번호", "순번", "No.", "순위")
UNIT_LINES = (
    "(단위: 억원)",
    "(단위 : 명, %)",
    "(조원, %)",
    "(전년동기대비, %)",
    "(%)",
    "(단위: 천원)",
)
RATE_NAMES = ("(증감률)", "(증가율)", "(비중)", "(구성비)", "(%)", "(전년비, %)", "(전년동기 대비)")
_TO_FILL_IN = (
    "년    월    일",
    "20  .    .    .  ~  20  .    .    .",
    "(서명 또는 인)",
    "□ 예     □ 아니오",
    "[ ] 신규   [ ] 변경    [ ] 기타 (        )",
    "(전화번호:              )",
    "원",
)
_MEASURES = tuple(
    "금액 비중 구성비 증감 증감률 증감액 전년비 전월비 전년동기대비 전년|대비 예산 결산 "
    "실적 계획 목표 누계 당월 연간 상반기 하반기 합계 소계 계 평균 건수 인원 비율 수량 단가 "
    "남자 여자 국비 지방비 집행률 지수 면적 비고 잠정 전망 수입 지출 잔액 기여도 최고 최저".split()
)
_MEASURE_TAILS = (
    "(A)",
    "(B)",
    "(B-A)",
    "(B/A)",
    "(%)",
    "(%p)",
    "(명)",
    "(억원)",
    "(C=A+B)",
    "(천원)",
)
_TOTALS = (
    "합계",
    "계",
    "소계",
    "총계",
    "합 계",
    "소 계",
    "전체",
    "평균",
    "기타",
    "(증감률)",
    "(비중)",
)
_BULLETS = ("○", "-", "ㅇ", "·", "□", "▪", "①", "◦", "1.", "가.", "Ⅰ.")
_UNITS = ("%", "%", "명", "원", "건", "개", "억원", "천원", "%p", "점", "회")
_MARKS = ("○", "○", "×", "O", "X", "-", "●", "△", "유", "무")


def figures(rng: Random, minus: str) -> Writer:
    """Writes the numbers of one column or row."""
    n_digits, n_decimals = (
        rng.choice([1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 9]),
        rng.choice([0, 0, 1, 1, 2]),
    )
    n_decimals *= n_digits < 6
    negative = rng.choice([0, 0, 0, 0.1, 0.5])
    plus, unit = rng.choice([""] * 12 + ["+"]), rng.choice(_UNITS) * (rng.random() < 0.1)
    spread = rng.choice([0.3, 1, 2.5])

    def write() -> str:
        amount = 10 ** (n_digits - spread * rng.random())
        return f"{minus if rng.random() < negative else plus}{amount:,.{n_decimals}f}{unit}"

    return write


def rates(rng: Random, minus: str) -> Writer:
    """Writes shares or growth rates, most often in brackets."""
    signs = rng.choice([[""], ["", minus], ["", "", minus], ["+", minus]])
    form = rng.choice(["({})"] * 8 + ["({}%)", "({}%)", "[{}]", "<{}>"])
    return lambda: form.format(f"{rng.choice(signs)}{100 * rng.random() ** 3:.1f}")


def to_fill_in(rng: Random) -> str:
    return rng.choice(_TO_FILL_IN)


def marks(rng: Random) -> Writer:
    chosen = rng.sample(_MARKS, 2)
    return lambda: rng.choice(chosen)


def serials(rng: Random) -> Writer:
    numbers = iter(range(rng.choice([1, 1, 1, rng.randint(2, 80)]), 1000))
    return lambda: str(next(numbers))


def periods(rng: Random) -> Writer:
    """Writes one period after another."""
    year, steps = rng.randint(1998, 2027), iter(range(rng.randrange(4), 1000))
    forms = rng.choice(
        [
            ["{y}"],
            ["{y}년"],
            ["'{s:02}"],
            ["’{s:02}년"],
            ["{m}월"],
            ["{q}/4"],
            ["{q}분기"],
            ["'{s:02}.{m}월"],
            ["{y}. {m}"],
            ["{y}.{m:02}"],
            ["{y}년\n{m}월"],
            ["{m}.{q}일"],
            ["{y}.{q}/4", "{q}/4", "{q}/4", "{q}/4"],
            ["'{s:02}.{m}월", "{m}월", "{m}월"],
            ["{y}", "{y}", "{y}p", "{y}.{m}"],
        ]
    )

    def write() -> str:
        step = next(steps)
        now = year + step % 9
        return forms[step % len(forms)].format(y=now, s=now % 100, m=step % 12 + 1, q=step % 4 + 1)

    return write


def column_headers(wording: Wording, rng: Random) -> Writer:
    tailed, made_up = rng.choice([0, 0, 0.3, 0.9]), rng.choice([0.1, 0.5, 1])
    joint = rng.choice(["\n", "\n", "", " "])
    period = periods(rng)

    def write() -> str:
        role = rng.choice(["column_header label"] * 4 + ["column_header phrase"])
        text = "" if rng.random() < made_up else wording.like(role, rng)
        if not text:
            text = rng.choice(_MEASURES).replace("|", "\n")
            if rng.random() < 0.15:
                text = period() + rng.choice(["\n", " "]) + text
        if len(text) == 2 and rng.random() < 0.15:
            text = (" " * rng.randint(1, 3)).join(text)
        return text + (joint + rng.choice(_MEASURE_TAILS)) * (rng.random() < tailed)

    return write


def row_headers(wording: Wording, rng: Random, is_flush_left: bool) -> Writer:
    roles = (
        ["row_header label"] * 3 + ["value label"] + ["row_header phrase"] * rng.choice([0, 1, 5])
    )
    bullets = rng.sample(_BULLETS, 3) if is_flush_left and rng.random() < 0.5 else [""] * 3
    n_levels = rng.choice([1, 2, 3]) if is_flush_left else 1
    joint, is_spread = rng.choice([" ", " ", ""]), rng.random() < 0.2

    def write() -> str:
        text = wording.like(rng.choice(roles), rng) if rng.random() < 0.9 else ""
        text = text or rng.choice(_TOTALS)
        if is_spread and 1 < len(letters := "".join(text.split())) < 6:
            text = (" " * (0, 0, 8, 3, 1, 1)[len(letters)]).join(letters)
        level = rng.randrange(n_levels)
        return "  " * level + (bullets[level] + joint + text).lstrip()

    return write


def entries(wording: Wording, rng: Random, may_be_prose: bool) -> Writer:
    """Writes a column of words."""
    forms = rng.choice([["label"], ["label"], ["label", "phrase"], ["figures"], ["phrase"]])
    n_items = rng.choice([1, 1, 1, 1, 2, 3])
    if may_be_prose and rng.random() < 0.7:
        forms, n_items = rng.choice([["phrase"], ["phrase", "prose"]]), rng.choice([1, 1, 2, 3, 6])
    bullets = rng.sample(_BULLETS[:8], 2) if may_be_prose and rng.random() < 0.6 else ["", ""]
    joint, indented = rng.choice(["\n"] * 6 + ["\n\n"]), rng.choice([0, 0.4])

    def item(level: bool) -> str:
        said = wording.like(f"value {rng.choice(forms)}", rng) or rng.choice(_MEASURES[:8])
        if not bullets[0]:
            return said
        return f"{'  ' * level}{bullets[level]} {said.lstrip(''.join(_BULLETS[:8]) + ' ')}"

    def write() -> str:
        count = rng.randint(1, n_items)
        return joint.join(item(bool(at) and rng.random() < indented) for at in range(count))

    return write

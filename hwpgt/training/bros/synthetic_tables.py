"""Synthetic tables and forms for the extractor, labelled by the same rules as the truth.

A grid is sampled, text generators fill it with figures, periods and the training tables' own words,
and the rules then decide its classes and links.
"""

# ruff: noqa: SIM905

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random

import numpy as np

from hwpgt.entities import OTHER
from hwpgt.extraction.cells import UndecidableError, table_lines
from hwpgt.extraction.rules import decide_roles
from hwpgt.table import Cell, Table
from hwpgt.training.bros.examples import bits
from hwpgt.training.bros.layout import LabelledGrid, TextPool, TextStyle, role_of
from hwpgt.training.bros.table_plans import SyntheticCell, SyntheticTable, sample_table
from hwpgt.truth.kind import Look

TextGenerator = Callable[[], str]

_CORNERS = (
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
_SERIAL_HEADERS = ("연번", "번호", "순번", "No.", "순위")
_UNIT_LINES = (
    "(단위: 억원)",
    "(단위 : 명, %)",
    "(조원, %)",
    "(전년동기대비, %)",
    "(%)",
    "(단위: 천원)",
)
_RATE_NAMES = (
    "(증감률)",
    "(증가율)",
    "(비중)",
    "(구성비)",
    "(%)",
    "(전년비, %)",
    "(전년동기 대비)",
)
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

_SHADED = Look(fill=(217, 217, 217))
_ANCHORS = {"left": 0.0, "centre": 0.5, "spread": 0.5, "right": 1.0}
_UNWRAPPED_EM = 45.0
_MAX_FORM_WORDS = 150
_UNFILLED_SHARE = 0.04
# A long narrow table is often folded into two, side by side.
_FOLDED_SHARE, _MAX_FOLDED_COLUMNS = 0.12, 4


# Text, as Korean statistics and budgets write it.


def figures(rng: Random, minus: str) -> TextGenerator:
    """Make a generator of the numbers of one column or row."""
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


def _rates(rng: Random, minus: str) -> TextGenerator:
    """Make a generator of shares or growth rates, most often in brackets."""
    signs = rng.choice([[""], ["", minus], ["", "", minus], ["+", minus]])
    form = rng.choice(["({})"] * 8 + ["({}%)", "({}%)", "[{}]", "<{}>"])
    return lambda: form.format(f"{rng.choice(signs)}{100 * rng.random() ** 3:.1f}")


def _to_fill_in(rng: Random) -> str:
    return rng.choice(_TO_FILL_IN)


def _tick_marks(rng: Random) -> TextGenerator:
    chosen = rng.sample(_MARKS, 2)
    return lambda: rng.choice(chosen)


def _serials(rng: Random) -> TextGenerator:
    numbers = iter(range(rng.choice([1, 1, 1, rng.randint(2, 80)]), 1000))
    return lambda: str(next(numbers))


def _periods(rng: Random) -> TextGenerator:
    """Make a generator of one period after another."""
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


def _column_headers(pool: TextPool, rng: Random) -> TextGenerator:
    tailed, synthetic_share = rng.choice([0, 0, 0.3, 0.9]), rng.choice([0.1, 0.5, 1])
    joint = rng.choice(["\n", "\n", "", " "])
    period = _periods(rng)

    def write() -> str:
        role = rng.choice(["column_header label"] * 4 + ["column_header phrase"])
        text = "" if rng.random() < synthetic_share else pool.like(role, rng)
        if not text:
            text = rng.choice(_MEASURES).replace("|", "\n")
            if rng.random() < 0.15:
                text = period() + rng.choice(["\n", " "]) + text
        if len(text) == 2 and rng.random() < 0.15:
            text = (" " * rng.randint(1, 3)).join(text)
        return text + (joint + rng.choice(_MEASURE_TAILS)) * (rng.random() < tailed)

    return write


def _row_headers(pool: TextPool, rng: Random, is_flush_left: bool) -> TextGenerator:
    roles = (
        ["row_header label"] * 3 + ["value label"] + ["row_header phrase"] * rng.choice([0, 1, 5])
    )
    bullets = rng.sample(_BULLETS, 3) if is_flush_left and rng.random() < 0.5 else [""] * 3
    n_levels = rng.choice([1, 2, 3]) if is_flush_left else 1
    joint, is_spread = rng.choice([" ", " ", ""]), rng.random() < 0.2

    def write() -> str:
        text = pool.like(rng.choice(roles), rng) if rng.random() < 0.9 else ""
        text = text or rng.choice(_TOTALS)
        if is_spread and 1 < len(letters := "".join(text.split())) < 6:
            text = (" " * (0, 0, 8, 3, 1, 1)[len(letters)]).join(letters)
        level = rng.randrange(n_levels)
        return "  " * level + (bullets[level] + joint + text).lstrip()

    return write


def _entries(pool: TextPool, rng: Random, may_be_prose: bool) -> TextGenerator:
    """Make a generator of the texts of a column of words."""
    forms = rng.choice([["label"], ["label"], ["label", "phrase"], ["figures"], ["phrase"]])
    n_items = rng.choice([1, 1, 1, 1, 2, 3])
    if may_be_prose and rng.random() < 0.7:
        forms, n_items = rng.choice([["phrase"], ["phrase", "prose"]]), rng.choice([1, 1, 2, 3, 6])
    bullets = rng.sample(_BULLETS[:8], 2) if may_be_prose and rng.random() < 0.6 else ["", ""]
    joint, indented = rng.choice(["\n"] * 6 + ["\n\n"]), rng.choice([0, 0.4])

    def item(level: bool) -> str:
        said = pool.like(f"value {rng.choice(forms)}", rng) or rng.choice(_MEASURES[:8])
        if not bullets[0]:
            return said
        return f"{'  ' * level}{bullets[level]} {said.lstrip(''.join(_BULLETS[:8]) + ' ')}"

    def write() -> str:
        count = rng.randint(1, n_items)
        return joint.join(item(bool(at) and rng.random() < indented) for at in range(count))

    return write


# Tables and forms.


@dataclass(frozen=True, slots=True)
class _FilledCell:
    cell: Cell
    anchor: float = 0.5
    wrap_em: float = _UNWRAPPED_EM
    is_shaded: bool = False


def sample_grid(pool: TextPool, classes: Sequence[str], n_words: int, rng: Random) -> LabelledGrid:
    """Sample a table or form of about `n_words`. It has no widths or heights yet."""
    while True:
        if n_words < _MAX_FORM_WORDS and rng.random() < 0.2:
            written = list(_form(pool, n_words, rng))
        else:
            plans = [sample_table(rng) for _ in range(1 + n_words // 70)]
            plan = min(plans, key=lambda plan: abs(np.log(_expected_words(plan) / n_words)))
            written = _filled_in(plan, pool, rng) if plan.head_rows else []
        try:
            if written:
                return _labelled(written, classes, rng)
        except UndecidableError:
            continue


def _expected_words(plan: SyntheticTable) -> float:
    return len(plan.cells) * (4 if plan.has_prose else 1.3)


def _labelled(written: list[_FilledCell], classes: Sequence[str], rng: Random) -> LabelledGrid:
    written.sort(key=lambda each: (each.cell.row, each.cell.col))
    cells = tuple(each.cell for each in written)
    table = Table(max(c.rows.stop for c in cells), max(c.cols.stop for c in cells), cells)
    looks = [_SHADED if each.is_shaded else Look() for each in written]
    lines = table_lines(table, looks, [cell for cell in cells if cell.text])
    roles = decide_roles(lines, is_continued=False, is_ruled=True)
    owners = table.owners()
    number_of = {found: owners[found.top, found.left] for found in roles.classes}
    numbers = np.full(len(cells), classes.index(OTHER))
    numbers[list(number_of.values())] = [classes.index(label) for label in roles.classes.values()]
    names = np.zeros((len(cells), len(cells)), np.uint8)
    parts: dict[Cell, str] = {found.cell: label for found, label in roles.classes.items()}
    for value, name, kind in roles.links:
        names[number_of[value], number_of[name]] = bits(kind)
        parts[name.cell] = kind
    style = TextStyle.sample(rng)
    anchors = np.array([(each.anchor, 0.5) for each in written], np.float32)
    if rng.random() < 0.1:
        anchors[[not each.is_shaded for each in written], 1] = 0
    return LabelledGrid(
        owners,
        np.zeros(table.n_cols, np.float32),
        np.zeros(table.n_rows, np.float32),
        [style.set(each.cell.text, each.wrap_em, each.anchor) for each in written],
        anchors,
        (0.5 - anchors) * np.array([rng.triangular(0.3, 2, 0.5), 0.4], np.float32),
        [role_of(parts[cell], cell.text) if cell in parts else "" for cell in cells],
        numbers,
        names,
        has_classes=True,
    )


def _filled_in(plan: SyntheticTable, pool: TextPool, rng: Random) -> list[_FilledCell]:
    written, head, draw = list(_table(plan, pool, rng)), plan.head_rows, rng.random()
    n_cols = max(each.cell.cols.stop for each in written)
    if draw < _UNFILLED_SHARE:
        first_field = rng.choice([0, plan.n_stubs])
        return [
            replace(each, cell=replace(each.cell, text=""))
            if each.cell.row >= head.stop and each.cell.col >= first_field
            else each
            for each in written
        ]
    is_narrow = n_cols <= _MAX_FOLDED_COLUMNS and all(w.cell.col_span < n_cols for w in written)
    if 1 - draw < _FOLDED_SHARE and is_narrow:
        again = zip(written, _table(plan, pool, rng), strict=True)
        beside = [first if first.cell.row in head else other for first, other in again]
        written += [replace(w, cell=replace(w.cell, col=w.cell.col + n_cols)) for w in beside]
    return written


def _table(plan: SyntheticTable, pool: TextPool, rng: Random) -> Iterator[_FilledCell]:
    head, n_cols = plan.head_rows, max(cell.col + cell.col_span for cell in plan.cells)
    is_list = plan.has_prose or (not plan.rate_rows | plan.rate_cols and rng.random() < 0.2)
    is_numbered = is_list and plan.n_stubs == 1 and rng.random() < 0.4
    headers = {
        row: _periods(rng) if not is_list and rng.random() < 0.4 else _column_headers(pool, rng)
        for row in head
    }
    stub_align = next(c.align for c in plan.cells if c.row >= head.stop)
    stubs = [_row_headers(pool, rng, stub_align == "left") for _ in range(plan.n_stubs)]
    if is_numbered or rng.random() < 0.15:
        stubs[-1] = _serials(rng) if is_numbered else _periods(rng)
    values = _Values(plan, n_cols, is_list, pool, rng)
    header_wrap_em, stub_wrap_em = (rng.choice([rng.uniform(4, 10), 14, 20]) for _ in range(2))
    rate_name = rng.choice(_RATE_NAMES)
    for planned in sorted(plan.cells, key=lambda cell: (cell.row, cell.col)):
        cell = Cell(planned.row, planned.col, planned.row_span, planned.col_span)
        anchor = _ANCHORS[planned.align]
        if not planned.lines:
            yield _FilledCell(cell, is_shaded=cell.row in head)
        elif cell.col_span == n_cols:
            yield _FilledCell(replace(cell, text=_banner(planned, plan, pool, rng)), anchor)
        elif planned.is_rate:
            is_name = cell.row in head or cell.col < plan.n_stubs
            named = _FilledCell(replace(cell, text=rate_name), anchor, is_shaded=cell.row in head)
            yield named if is_name else values.rate(cell)
        elif cell.row in head:
            said = headers[cell.row]()
            if cell.col < plan.n_stubs and (is_numbered or rng.random() < 0.7):
                said = rng.choice(_SERIAL_HEADERS if is_numbered else _CORNERS)
            yield _FilledCell(replace(cell, text=said), 0.5, header_wrap_em * cell.col_span, True)
        elif cell.col < plan.n_stubs:
            said = stubs[cell.cols.stop - 1]()
            if cell.row_span > 2 and len(said) < 6 and rng.random() < 0.25:
                said = "\n".join(said.replace(" ", ""))
            yield _FilledCell(replace(cell, text=said), anchor, stub_wrap_em * cell.col_span)
        else:
            yield values.written(cell)


def _banner(planned: SyntheticCell, plan: SyntheticTable, pool: TextPool, rng: Random) -> str:
    said = pool.like(rng.choice(["other phrase", "value phrase"]), rng)
    if planned.row >= plan.row_groups[-1]:
        return f"{rng.choice(['주:', '주 : 1)', '※', '*', '자료:'])} {said}"
    if planned.row >= plan.head_rows.stop:
        section = pool.like("row_header label", rng) or "기타"
        return rng.choice(["{}", "< {} >", "□ {}", "1. {}"]).format(section)
    return rng.choice(_UNIT_LINES) if planned.align == "right" else f"< {said} >"


class _Values:
    """Each column has its own kind of value. Some rows add shares in brackets, or are shares."""

    def __init__(
        self, plan: SyntheticTable, n_cols: int, is_list: bool, pool: TextPool, rng: Random
    ) -> None:
        self._rng, has_prose = rng, plan.has_prose
        minus, anchor = rng.choice(MINUS_SIGNS), rng.choice([1, 1, 0.5])
        alike = figures(rng, minus) if rng.random() < 0.4 else None
        self._columns: dict[int, tuple[TextGenerator, float, float]] = {}
        for column in range(plan.n_stubs, n_cols):
            if rng.random() < (0.7 if is_list else 0.03):
                generator = _entries(pool, rng, has_prose)
                wrap_em = rng.uniform(6, 34 if has_prose else 14)
                self._columns[column] = (
                    generator,
                    rng.choice([0, 0.5, 0.5 * (not has_prose)]),
                    wrap_em,
                )
            elif is_list and rng.random() < 0.25:
                self._columns[column] = _tick_marks(rng), 0.5, _UNWRAPPED_EM
            else:
                self._columns[column] = alike or figures(rng, minus), anchor, _UNWRAPPED_EM
        self._rates, self._rate_anchor = _rates(rng, minus), rng.choice([anchor] * 4 + [0.5])
        self._dashed = rng.choice([0, 0, 0.05, 0.3])
        is_plain = is_list or plan.rate_rows or plan.rate_cols
        self._with_share = 0 if is_plain else rng.choice([0] * 9 + [0.3, 1])
        self._form = rng.choice(["{}\n{}", "{}\n{}", "{} {}", "{}{}", "{1}"])
        self._row, self._row_has_share = -1, False

    def written(self, cell: Cell) -> _FilledCell:
        generator, anchor, wrap_em = self._columns[cell.col]
        if cell.row != self._row:
            self._row, self._row_has_share = cell.row, self._rng.random() < self._with_share
        said = "-" if self._rng.random() < self._dashed else generator()
        if self._row_has_share:
            said = self._form.format(said, self._rates())
        return _FilledCell(replace(cell, text=said), anchor, wrap_em)

    def rate(self, cell: Cell) -> _FilledCell:
        said = "-" if self._rng.random() < self._dashed else self._rates()
        return _FilledCell(replace(cell, text=said), self._rate_anchor)


def _form(pool: TextPool, n_words: int, rng: Random) -> Iterator[_FilledCell]:
    """Make rows of one or more keys, each with its field, and some of them under a group's key."""
    n_pairs, has_groups = rng.choice([1, 1, 2, 2, 3]), rng.random() < 0.4
    n_cols, anchor = 2 * n_pairs + has_groups, rng.choice([0, 0, 0.5])
    filled, row = rng.choice([0.2, 0.8, 1, 1]), 0
    titled, to_fill = rng.choice([0, 0, 0.25]), rng.choice([0, 0.3])
    field = _entries(pool, rng, may_be_prose=n_pairs == 1)

    def key(cell: Cell) -> _FilledCell:
        said = pool.like(rng.choice(["key label"] * 5 + ["key phrase"]), rng) or "성명"
        return _FilledCell(replace(cell, text=said), 0.5, 7, is_shaded=True)

    while row < max(n_words // (5 * n_pairs + 2), 2):
        if rng.random() < titled:
            title = pool.like(rng.choice(["other label", "other phrase", "other prose"]), rng)
            yield _FilledCell(Cell(row, 0, 1, n_cols, title or "신청서"), rng.choice([0, 0.5]), 40)
            row += 1
        n_rows = rng.randint(2, 4) if has_groups and rng.random() < 0.7 else 1
        if n_rows > 1:
            yield key(Cell(row, 0, n_rows))
        for own_row in range(row, row + n_rows):
            own_pairs = rng.choice([n_pairs, rng.randint(1, n_pairs)])
            for pair in range(own_pairs):
                col = has_groups + 2 * pair
                start = 0 if n_rows == 1 and not pair else col
                yield key(Cell(own_row, start, 1, col + 1 - start))
                span = n_cols - col - 1 if pair == own_pairs - 1 else 1
                said = rng.choice([field, _entries(pool, rng, False)])()
                said = _to_fill_in(rng) if rng.random() < to_fill else said
                cell = Cell(own_row, col + 1, 1, span, said * (rng.random() < filled))
                yield _FilledCell(cell, anchor, 36 * span / n_cols + 4)
        row += n_rows

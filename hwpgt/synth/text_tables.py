"""Tables of words: registers, outlines, comparisons and schedules."""

from dataclasses import replace

from hwpgt.synth.numeric_tables import names, parts
from hwpgt.synth.random_text import CIRCLED, Chance, field, periods, prose_entry, serials
from hwpgt.synth.table_spec import Entry, Sheet, entries, form_sheet, framed

# MERGED synth.varied.boxes
# Tables that arrange a page more than they list: contacts, steps, banners and framed text.


def contacts_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """The box at the end of a press release. No rule parts a name from its number."""
    phone = chance.choice(["({})", "({})", "{}", "☎ {}"])
    phone_apart, merged_role = chance.happens(0.7), chance.happens(0.6)
    rows: list[list[Entry]] = []
    for index in range(chance.weighted({1: 5, 2: 2, 4: 1})):
        height = chance.weighted({2: 6, 3: 2, 4: 1})
        band = []
        for place in range(height):
            rank = Entry(chance.spaced(chance.word("ranks"), 0.6), "word")
            name, number = chance.person(), phone.format(chance.phone())
            person = [
                Entry(name, "word", open_sides=("right",)),
                Entry(number, "word", open_sides=("left",)),
            ]
            row = [rank, *(person if phone_apart else [Entry(f"{name} {number}", "word")])]
            if place < 2 or not merged_role:
                span = height - 1 if place and merged_role else 1
                row.insert(0, Entry("담당자" if place else "책임자", "word", span))
            band.append(row)
        label = f"<{chance.word('nouns')}>" if index else "담당 부서"
        office = f"{chance.body()}\n{chance.office()}"
        band[0][:0] = [Entry(label, "word", height), Entry(office, "word", height)]
        rows += band
    return Sheet(rows)


def steps_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Boxes with arrows between them."""
    n_steps, arrow = chance.randint(3, max(most_cols // 3, 3)), chance.choice("→⇒▶➡⇨")
    numbered, has_details = chance.happens(0.5), chance.happens(0.4)
    rows: list[list[Entry]] = [[] for _ in range(2 + has_details)]
    for step in range(n_steps):
        if step:
            rows[0].append(Entry(arrow, "stub", len(rows), open_sides=("top", "bottom")))
        rows[0].append(Entry(f"{CIRCLED[step]} " * numbered + chance.topic(), "head"))
        rows[1].append(Entry(chance.choice([chance.office, chance.body])(), "word"))
        if has_details:
            rows[2].append(Entry(f"• {chance.phrase()}", "prose"))
    return Sheet(rows, shares=([5, 1] * n_steps)[:-1])


def banner_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """The heading of an appendix."""
    tag = f"{chance.choice(['붙임', '참고', '별첨'])} {chance.randint(1, 9)}"
    gap = Entry("", "word", open_sides=("top", "bottom"))
    title = Entry(chance.project(), "prose", total=True)
    return Sheet([[*entries("head", tag), gap, title]], shares=[10, 2, 70])


def notice_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Text in a frame."""
    heading = entries("head", f"< {chance.project()} >")
    return Sheet([heading] * chance.happens(0.4) + [[prose_entry(chance, chance.bullets(5))]])


# MERGED synth.varied.forms
# Forms: bands of labels and fields whose edges do not line up.


UNITS = 30
NARROWEST_FIELD_UNITS = 8
BLANKS = ("년    월    일", "(서명 또는 인)", "(전화:          )", "원", "㎡", "명")


def _cuts(chance: Chance, units: int, count: int) -> list[int]:
    """About equal widths that add up to `units`."""
    widths = [units // count] * count
    widths[-1] += units % count
    if count > 1 and widths[0] > NARROWEST_FIELD_UNITS:
        shift = chance.choice([0, 0, 1, 2])
        widths[0], widths[-1] = widths[0] - shift, widths[-1] + shift
    return widths


def _answer(chance: Chance, value: Entry, units: int, filled_share: float) -> Entry:
    if units > NARROWEST_FIELD_UNITS and chance.happens(0.25):
        empty, ticked = chance.choice([("□", "■"), ("[  ]", "[√]"), ("○", "●")])
        options = chance.words(chance.choice(["statuses", "subjects"]), units // 5)
        boxes = (f"{ticked if chance.happens(filled_share / 3) else empty} {o}" for o in options)
        return Entry("  ".join(boxes), "prose", 1, units)
    if chance.happens(filled_share):
        return replace(value, col_span=units, role="prose" if value.role == "prose" else "word")
    return Entry(chance.choice(BLANKS) if chance.happens(0.15) else "", "number", 1, units)


def _fields(chance: Chance, units: int, label_units: int, filled_share: float) -> list[Entry]:
    count = chance.randint(1, units // (label_units + 5))
    row = []
    for width in _cuts(chance, units, count):
        name, value = field(chance)
        label = chance.spaced(name if chance.happens(filled_share) else chance.word("labels"), 0.2)
        if label_units:
            answer = _answer(chance, value(), width - label_units, filled_share)
            row += [Entry(label, "head", 1, label_units), answer]
        else:
            row.append(Entry(label + "\n" * (count % 2), "prompt", 1, width))
    return row


def _grid(chance: Chance, units: int, n_rows: int, filled_share: float) -> list[list[Entry]]:
    """Columns to fill in, under their names."""
    widths = _cuts(chance, units, chance.randint(2, units // 6))
    columns = [(*field(chance), width) for width in widths]
    rows = [[Entry(name, "head", 1, width) for name, _, width in columns]]
    for _ in range(n_rows - 1):
        filled = chance.happens(filled_share)
        rows.append(
            [
                replace(value() if filled else Entry("", "word"), col_span=width)
                for _, value, width in columns
            ]
        )
    return rows


def random_form(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    filled_share = chance.choice([0.0, 0.0, 0.5, 0.95])
    # With no units for it, a label sits in its field's corner, as in statutory forms.
    label_units = chance.weighted({0: 1, 4: 2, 5: 2}) if most_cols > 6 else 7
    side_units = chance.choice([0, 3, 4])
    rows: list[list[Entry]] = []
    for height in parts(chance, max(n_rows, 3), [1, 2, 3, 3, 4]):
        side = side_units * (height > 1)
        if height > 2 and chance.happens(0.35):
            band = _grid(chance, UNITS - side, height, filled_share)
        else:
            band = [_fields(chance, UNITS - side, label_units, filled_share) for _ in range(height)]
        if side:
            band[0].insert(0, Entry(chance.word("parties"), "head", height, side))
        elif height > 1 and chance.happens(0.4):
            band.insert(0, [Entry(chance.word("parties"), "section", 1, UNITS)])
        rows += band
    if chance.happens(0.5):
        closing = f"위와 같이 {chance.project()} 신청서를 제출합니다.\n\n{BLANKS[0]}\n"
        rows.append([Entry(f"{closing}신청인          {BLANKS[1]}", "word", 1, UNITS)])
    if chance.happens(0.7):
        return form_sheet(rows)
    hint = "※ [  ]에는 해당되는 곳에 √표를 합니다." * chance.happens(0.5)
    return framed(form_sheet(rows), f"{chance.topic()} {chance.word('paper_names')}", hint)


def summary_form(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Filled in, as the summary of a project or a requirement: labels on the left, then text."""
    label_units = chance.randint(6, 9)
    rest, rows = UNITS - label_units, []

    def line(units: int, most: int) -> list[Entry]:
        text = chance.choice([chance.project(), chance.phrase(), chance.bullets(most)])
        label = Entry(chance.spaced(chance.word("summary_labels"), 0.15), "head", 1, units)
        return [label, replace(prose_entry(chance, text), col_span=rest)]

    for height in parts(chance, min(max(n_rows, 2), 10), [1, 1, 1, 1, 2, 3]):
        if height > 1:
            band = [line(label_units // 2, 5) for _ in range(height)]
            side_units = label_units - label_units // 2
            band[0].insert(0, Entry(chance.word("summary_labels"), "head", height, side_units))
            rows += band
        elif chance.happens(0.3):
            rows.append(_fields(chance, UNITS, label_units, 1.0))
        else:
            rows.append(line(label_units, 3))
    return form_sheet(rows)


def signature_form(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    labels = chance.words("labels", chance.randint(2, 4))
    party = Entry(chance.spaced(chance.word("parties"), 0.3), "word", len(labels))
    rows = [
        [Entry(f"{chance.spaced(label, 0.7)} :", "word"), Entry("", "number")] for label in labels
    ]
    rows[0].insert(0, party)
    rows[-1][-1] = Entry(chance.choice(["(인)", "(서명)", BLANKS[1]]), "number")
    return Sheet(rows, shares=[2, 3, 5])


# MERGED synth.varied.lists
# Tables of words: registers, outlines, comparisons and schedules.


COMPARISONS = ("현행|개정안", "현 행|개 선", "변경 전|변경 후|사유", "As-Is|To-Be", "내용|비고")


def register_sheet(chance: Chance, n_rows: int, most_cols: int, merged_share: float = 0.2) -> Sheet:
    """A record a row. Some columns merge their runs of equal values."""
    n_fields = round(chance.triangular(2, max(3, most_cols * 3 // 4), 3))
    fields = dict(field(chance) for _ in range(n_fields))
    if len(fields) == 1 or chance.happens(0.6):
        serial = serials(chance)
        fields = {chance.choice(["연번", "No.", "순번"]): lambda: Entry(serial(), "word"), **fields}
    rows: list[list[Entry]] = [[] for _ in range(n_rows)]
    never_merged = chance.choice([0, len(fields) - 1])
    for col, value in enumerate(fields.values()):
        merged = col != never_merged and chance.happens(merged_share)
        row = 0
        for height in parts(chance, n_rows, [1, 2, 3, 5] if merged else [1]):
            rows[row].append(replace(value(), row_span=height))
            row += height
    heads = entries("head", *(chance.spaced(name, 0.25) for name in fields))
    header = [heads]
    if len(heads) > 3 and chance.happens(0.25):
        start = chance.randint(1, len(heads) - 2)
        end = chance.randint(start + 2, len(heads))
        tall = [replace(head, row_span=2) for head in heads]
        group = Entry(chance.topic(), "head", 1, end - start)
        header = [[*tall[:start], group, *tall[end:]], heads[start:end]]
    if merged_share and len(heads) > 2 and chance.happens(0.12):
        total = Entry(chance.word("totals"), "stub", 1, len(heads) - 1, total=True)
        rows.append([total, Entry(chance.quantity(), "number", total=True)])
    return Sheet(header + rows, header_rows=len(header))


def outline_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Labels beside text that wraps."""
    columns = chance.choice(COMPARISONS).split("|") if chance.happens(0.5) else ["주요 내용"]
    columns = columns[: max(most_cols // 4, 1)]
    header = [entries("head", chance.word("corners"), *columns)] * chance.happens(0.8)
    rows = [
        [Entry(name, "stub" if header else "head")]
        + [prose_entry(chance, chance.bullets(3) * chance.happens(0.9)) for _ in columns]
        for name in names(chance, max(n_rows // 3, 2))
    ]
    return Sheet(header + rows, header_rows=len(header), stub_cols=1)


def criteria_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Groups of items, each with its explanation and its points."""
    header = entries("head", *chance.word("criteria_heads").split("|"))
    unit, rows = chance.choice(["", "", "점", "%"]), []
    for height in parts(chance, n_rows // 2 + 2, [1, 2, 2, 3, 4]):
        group = [
            [Entry(chance.phrase(), "stub"), prose_entry(chance, chance.bullets(2))]
            for _ in range(height)
        ]
        points_span = chance.choice([1, 1, height])
        for row in group[::points_span]:
            row.append(Entry(f"{5 * chance.randint(1, 8)}{unit}", "word", points_span))
        group[0].insert(0, Entry(chance.topic(), "stub", height))
        rows += group
    if chance.happens(0.5):
        total = Entry(chance.word("totals"), "stub", 1, 3, total=True)
        rows.append([total, Entry(f"100{unit}", "word", total=True)])
    return Sheet([header, *rows], header_rows=1, stub_cols=2)


def agenda_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """The times of a meeting. Their length is a column under the same header, often unruled."""
    length = chance.choice(["{}’", "({}’)", "{}분", "‘{}"])
    dash, bullet = chance.choice("~-∼"), chance.word("bullets")[0]
    is_open = chance.happens(0.4)
    header = [
        Entry(chance.spaced("시간", 0.6), "head", 1, 2),
        *(Entry(chance.spaced(name, 0.5), "head") for name in ("내용", "비고")),
    ]
    rows, minute = [], 30 * chance.randint(16, 30)
    for index in range(min(n_rows + 1, 12)):
        if index and chance.happens(0.1):
            rows.append([Entry(f"{index}부  {chance.topic()}", "word", 1, 4, total=True)])
        start, minute = minute, minute + 5 * chance.randint(1, 8)
        times = dash.join(f"{at // 60 % 24:02}:{at % 60:02}" for at in (start, minute))
        item = chance.bullets(3) if chance.happens(0.2) else f"{bullet} {chance.phrase()}"
        who = chance.choice([chance.office(), chance.body(), chance.word("ranks"), ""])
        rows.append(
            [
                Entry(times, "word", open_sides=("right",) if is_open else ()),
                Entry(
                    length.format(minute - start), "word", open_sides=("left",) if is_open else ()
                ),
                prose_entry(chance, item),
                Entry(who, "word"),
            ]
        )
    return Sheet([header, *rows], header_rows=1)


def reference_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """The fields or codes of a technical manual."""
    heads = chance.word("manual_heads").split("|")
    joined = chance.choice(["{}{}", "{}_{}", "{}.{}"])
    case = chance.choice([str.capitalize, str.lower, str.upper])
    numbered = len(heads) == 2 and chance.happens(0.6)
    rows = []
    for index in range(n_rows):
        name = str(index) if numbered else joined.format(*map(case, chance.words("english", 2)))
        between = [chance.word("data_types"), str(2 ** chance.randint(0, 6))][: len(heads) - 2]
        meaning = chance.choice([chance.phrase(), chance.phrase(), chance.english(6)])
        if chance.happens(0.15):
            meaning += "".join(
                f"\n{n} = {chance.word('nouns')}" for n in range(chance.randint(2, 4))
            )
        rows.append([Entry(name, "item"), *entries("word", *between), Entry(meaning, "prose")])
    return Sheet([entries("head", *heads), *rows], header_rows=1, stub_cols=1)


def amendment_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """A law before and after, in which dashes stand for the words that stay."""
    rows = []
    for _ in range(max(n_rows // 4, 1)):
        article = f"제{chance.randint(1, 90)}조({chance.topic()}) ① "
        kept, old, new = chance.sentence(), chance.phrase(), chance.phrase()
        repeated = chance.choice([kept, " ".join("-" * len(word) * 2 for word in kept.split())])
        before, after = f"{article}{kept} {old}.", f"{article}{repeated} {new}."
        if chance.happens(0.4):
            before, after = f"{before}\n② ∼ ④ (생  략)", f"{after}\n② ∼ ④ (현행과 같음)"
        if chance.happens(0.15):
            before = "<신  설>"
        rows.append([Entry(before, "prompt", stress=old), Entry(after, "prompt", stress=new)])
    heads = chance.choice(COMPARISONS).split("|")[:2]
    return Sheet([entries("head", *heads), *rows], header_rows=1, shares=[1, 1])


def schedule_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Mostly empty: marks in a matrix, or tasks that span their periods."""
    n_cols = chance.randint(3, max(most_cols, 3))
    heads = periods(chance, n_cols) if chance.happens(0.6) else chance.words("subjects", n_cols)
    marks, density = chance.words("marks", chance.randint(1, 3)), chance.uniform(0.2, 0.9)
    sizes = [1] if chance.happens(0.55) else [1, 1, 1, 2, 3, 4]

    def slot(width: int) -> Entry:
        mark = chance.choice(marks) if chance.happens(density) else ""
        return Entry(chance.topic() if width > 1 else mark, "word", 1, width)

    rows = [
        [Entry(name, "stub"), *map(slot, parts(chance, n_cols, sizes))]
        for name in names(chance, n_rows)
    ]
    header = entries("head", chance.word("corners"), *heads)
    return Sheet([header, *rows], header_rows=1, stub_cols=1)

"""Forms: bands of labels and fields whose edges do not line up."""

from dataclasses import replace

from hwpgt.synth.papers.sheet import Entry, Sheet, form_sheet, framed
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.fields import field, prose_entry
from hwpgt.synth.varied.figures import parts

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

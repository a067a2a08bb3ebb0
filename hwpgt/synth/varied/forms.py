"""Forms: bands of labels and fields whose edges do not line up."""

from dataclasses import replace

from hwpgt.synth.papers.sheet import Entry, Sheet, form_sheet
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.figures import parts
from hwpgt.synth.varied.values import field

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


def _answer(chance: Chance, units: int, filled_share: float) -> Entry:
    if units > NARROWEST_FIELD_UNITS and chance.happens(0.25):
        empty, ticked = chance.choice([("□", "■"), ("[  ]", "[√]"), ("○", "●")])
        options = chance.words(chance.choice(["statuses", "subjects"]), units // 5)
        boxes = (f"{ticked if chance.happens(filled_share / 3) else empty} {o}" for o in options)
        return Entry("  ".join(boxes), "prose", 1, units)
    if chance.happens(filled_share):
        return replace(field(chance)[1](), col_span=units)
    return Entry(chance.choice(BLANKS) if chance.happens(0.15) else "", "number", 1, units)


def _fields(chance: Chance, units: int, label_units: int, filled_share: float) -> list[Entry]:
    count = chance.randint(1, units // (label_units + 5))
    row = []
    for label, width in zip(
        chance.words("labels", count), _cuts(chance, units, count), strict=True
    ):
        if label_units:
            answer = _answer(chance, width - label_units, filled_share)
            row += [Entry(label, "head", 1, label_units), answer]
        else:
            row.append(Entry(label + "\n" * (count % 2), "prose", 1, width))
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
    return form_sheet(rows)

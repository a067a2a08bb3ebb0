"""Tables of words: registers, outlines, comparisons and schedules."""

from dataclasses import replace

from hwpgt.synth.papers.sheet import Entry, Sheet, entries
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.figures import names, parts
from hwpgt.synth.varied.values import field, periods, serials

COMPARISONS = ("현행|개정안", "현 행|개 선", "변경 전|변경 후|사유", "As-Is|To-Be", "내용|비고")


def register_sheet(chance: Chance, n_rows: int, most_cols: int, merged_share: float = 0.2) -> Sheet:
    """A record a row. Some columns merge their runs of equal values."""
    n_fields = chance.randint(3, max(3, most_cols * 3 // 4))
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
    heads = entries("head", *fields)
    header = [heads]
    if len(heads) > 3 and chance.happens(0.25):
        start = chance.randint(1, len(heads) - 2)
        end = chance.randint(start + 2, len(heads))
        tall = [replace(head, row_span=2) for head in heads]
        group = Entry(chance.topic(), "head", 1, end - start)
        header = [[*tall[:start], group, *tall[end:]], heads[start:end]]
    return Sheet(header + rows, header_rows=len(header))


def outline_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """Labels beside text that wraps."""
    columns = chance.choice(COMPARISONS).split("|") if chance.happens(0.5) else ["주요 내용"]
    columns = columns[: max(most_cols // 4, 1)]
    header = [entries("head", chance.word("corners"), *columns)] * chance.happens(0.8)
    rows = [
        [Entry(name, "stub" if header else "head")]
        + [Entry(chance.bullets(3) if chance.happens(0.9) else "", "prose") for _ in columns]
        for name in names(chance, max(n_rows // 3, 2))
    ]
    return Sheet(header + rows, header_rows=len(header), stub_cols=1)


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

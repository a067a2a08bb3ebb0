"""Tables of words: registers, outlines, comparisons and schedules."""

from dataclasses import replace

from hwpgt.synth.papers.sheet import Entry, Sheet, entries
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.fields import field, prose_entry
from hwpgt.synth.varied.figures import names, parts
from hwpgt.synth.varied.values import periods, serials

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

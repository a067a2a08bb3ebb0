"""Tables of figures: headers of up to three levels over stubs of up to three."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain

from hwpgt.synth.papers.sheet import Entry, Role, Sheet, entries, pruned
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.values import SIGNS, Source, note_mark, numbers, periods

NAME_KINDS = {
    "regions": 2,
    "countries": 1,
    "industries": 2,
    "accounts": 3,
    "indicators": 2,
    "subjects": 2,
    "ages": 0.5,
    "hanja": 0.5,
    "latin": 0.5,
    "nouns": 1,
    "goods": 1.5,
    "budget_lines": 1,
    "topics": 3,
    "places": 1,
    "periods": 1.5,
}


def names(chance: Chance, count: int) -> list[str]:
    kind = chance.weighted(NAME_KINDS)
    if kind == "periods":
        return periods(chance, count)
    if kind in ("topics", "places"):
        return [chance.topic() if kind == "topics" else chance.place() for _ in range(count)]
    return chance.words(kind, count)


def parts(chance: Chance, whole: int, sizes: Sequence[int]) -> list[int]:
    """Sizes that add up to `whole`."""
    made: list[int] = []
    while sum(made) < whole:
        made.append(min(chance.choice(sizes), whole - sum(made)))
    return made


def _header(chance: Chance, n_cols: int, depth: int, note_share: float) -> list[list[Entry]]:
    """Some column is as deep as the header, so that every row of it can be seen."""
    if depth == 1 or n_cols == 1:
        leaves = (
            periods(chance, n_cols) if chance.happens(0.4) else chance.words("measures", n_cols)
        )
        unit = f"\n({chance.word('counters')})" * chance.happens(0.1)
        if chance.happens(0.2):
            leaves = [
                f"{chance.word('nouns')}\n{leaf}" if chance.happens(0.6) else leaf
                for leaf in leaves
            ]
        leaves = [chance.spaced(leaf, 0.1) for leaf in leaves]
        return [[Entry(name + unit, "head", note=note_mark(chance, note_share)) for name in leaves]]
    regular = chance.happens(0.5)
    sizes = [chance.randint(depth, depth + 2)] if regular else [1, 1, 2, 3, 4, 5]
    widths = parts(chance, n_cols, sizes)
    groups = [_header(chance, width, depth - 1, note_share) for width in widths]
    if regular:
        groups = [groups[0] if w == widths[0] else g for w, g in zip(widths, groups, strict=True)]
    below = max(len(group) * (width > 1) for width, group in zip(widths, groups, strict=True))
    rows: list[list[Entry]] = [[] for _ in range(below + 1)]
    titles = periods(chance, len(widths)) if chance.happens(0.5) else names(chance, len(widths))
    for title, width, group in zip(titles, widths, groups, strict=True):
        if width == 1:
            rows[0].append(replace(group[0][0], row_span=below + 1))
            continue
        rows[0].append(Entry(title, "head", 1, width, note_mark(chance, note_share)))
        for level, heads in enumerate(group):
            lowest = (head.row_span == len(group) - level for head in heads)
            rows[level + 1] += [
                replace(head, row_span=below - level) if is_lowest else head
                for head, is_lowest in zip(heads, lowest, strict=True)
            ]
    return rows


def _stubs(chance: Chance, n_rows: int, depth: int) -> list[list[Entry]]:
    if depth == 1:
        spacing = chance.weighted({0: 5, 1: 1})
        return [[Entry(chance.spaced(name, spacing), "stub")] for name in names(chance, n_rows)]
    heights = parts(chance, n_rows, [1, 2, 2, 3, 4, 6] if depth == 2 else [1, 4, 5, 8])
    subtotals, stacked = chance.happens(0.35), chance.happens(0.15)
    rows: list[list[Entry]] = []
    for name, height in zip(names(chance, len(heights)), heights, strict=True):
        if height == 1:
            rows.append([Entry(name, "stub", 1, depth)])
            continue
        group = _stubs(chance, height - subtotals, depth - 1)
        if subtotals:
            subtotal = [Entry("소계", "stub", 1, depth - 1, total=True)]
            group.insert(chance.choice([0, len(group)]), subtotal)
        text = "\n".join(name.replace(" ", "")) if stacked and len(name) <= height else name
        rows += [[Entry(text, "stub", height), *group[0]], *group[1:]]
    return rows


def _outline_stubs(chance: Chance, n_rows: int) -> list[list[Entry]]:
    """One column, in which indents or rows of their own show the levels."""
    parent: Role = chance.choice(["item", "item", "section"])
    lead, indent = chance.choice(["", "", "□ ", "○ ", "▪ "]), chance.choice(["  ", " - ", "  ·"])
    rows = []
    for height in parts(chance, n_rows, [2, 3, 4, 6]):
        title, *children = names(chance, height)
        rows.append([Entry(lead + title, parent if children else "item", total=bool(children))])
        rows += [[Entry(indent + child, "item")] for child in children]
    return rows


def _body_row(
    chance: Chance, stubs: list[Entry], sources: list[Source], note_share: float, pair: str
) -> list[Entry]:
    last = stubs[-1]
    if last.role == "section":
        return [replace(last, col_span=1 + len(sources))]
    row = [*stubs[:-1], replace(last, note=note_mark(chance, note_share))]
    for source in sources:
        text = source()
        if pair and text[-1:].isdigit():
            text += pair.format(chance.uniform(0, 100))
        note = note_mark(chance, note_share / 4) if text[-1:].isdigit() else ""
        row.append(Entry(text, "number", note=note, total=last.total))
    return row


def figures_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    n_cols = round(chance.triangular(1, most_cols, most_cols / 4))
    note_share = chance.weighted({0.0: 3, 0.15: 1})
    header = _header(chance, n_cols, chance.weighted({1: 4, 2: 5, 3: 1.5}), note_share)
    depth = chance.weighted({1: 6, 2: 3, 3: 0.8})
    outline = depth == 1 and chance.happens(0.4)
    stubs = _outline_stubs(chance, n_rows) if outline else _stubs(chance, n_rows, depth)
    if chance.happens(0.45):
        total = [Entry(chance.word("totals"), "stub", 1, depth, total=True)]
        stubs.insert(chance.choice([0, len(stubs)]), total)

    signs = chance.weighted(SIGNS)
    kinds = [numbers(chance, signs) for _ in range(chance.choice([1, 2, 3, n_cols]))]
    sources = [kinds[col % len(kinds)] for col in range(n_cols)]
    pair = chance.weighted({"": 14, "\n({:.1f})": 1, " ({:.1f}%)": 0.5})
    body = [_body_row(chance, row, sources, note_share, pair) for row in stubs]

    corner = Entry(chance.word("corners") if chance.happens(0.85) else "", "head")
    if chance.happens(0.12):
        corner = Entry(f"{chance.choice(['연도', '구분'])}\n{chance.word('corners')}", "corner")
    starts = list(accumulate((head.col_span for head in header[0][:-1]), initial=depth))
    groups = starts if len(header) > 1 and chance.happens(0.4) else []
    header[0] = [replace(corner, row_span=len(header), col_span=depth), *header[0]]
    return pruned(Sheet(header + body, len(header), stub_cols=depth, group_cols=groups))


def strip_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """A row or two of figures under their headers, often with no stub."""
    n_cols = chance.randint(2, max(most_cols * 2 // 3, 2))
    header = _header(chance, n_cols, chance.weighted({1: 4, 2: 1}), 0.0)
    source = numbers(chance, chance.weighted(SIGNS))
    body = [[Entry(source(), "word") for _ in range(n_cols)] for _ in range(chance.randint(1, 2))]
    if has_stub := chance.happens(0.5):
        header[0] = [Entry(chance.word("corners"), "head", len(header)), *header[0]]
        body = [[Entry(chance.word("measures"), "stub"), *row] for row in body]
    return pruned(Sheet(header + body, len(header), stub_cols=has_stub))


def folded_sheet(chance: Chance, n_rows: int, most_cols: int) -> Sheet:
    """A narrow list, set in two or three parts side by side."""
    n_parts = chance.randint(2, 3) if most_cols > 9 else 2
    heads = [chance.word("corners"), *chance.words("measures", chance.randint(1, 2))]
    sources = [numbers(chance, ("△", "")) for _ in heads[1:]]
    items = [
        [Entry(name, "stub"), *(Entry(source(), "number") for source in sources)]
        for name in names(chance, n_rows * n_parts)
    ]
    rows = [list(chain(*items[row::n_rows])) for row in range(n_rows)]
    groups = range(0, len(heads) * n_parts, len(heads))
    return Sheet([entries("head", *heads) * n_parts, *rows], header_rows=1, group_cols=groups)

"""Tables that arrange a page more than they list: contacts, steps, banners and framed text."""

from hwpgt.synth.papers.sheet import Entry, Sheet, entries
from hwpgt.synth.varied.chance import Chance
from hwpgt.synth.varied.fields import prose_entry
from hwpgt.synth.varied.values import CIRCLED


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

"""False alarms of the check of totals on true tables, and its catches of planted wrong digits.

python -m benchmarks.totals DATASET [--origin rendered] [--alarms]

The tables are the `data` and `form` tables that lie on one page, with copies counted once. In each
table that names a total, one random digit of one random number is changed, a few times over. An
alarm on a true table may be a real error of its author's.
"""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import click

from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.korean.folding import fold
from hwpgt.korean.quantities import cell_quantities
from hwpgt.postprocess.totals import find_sums, names_a_total, with_totals_checked
from hwpgt.table import UNSCORED_KINDS, Table

COLUMNS = ("source", "origin", "variant", "kind", "n_fragments", "n_rows", "n_cols", "cells")
PLANTINGS_PER_TABLE = 4


def tables_with_totals(dataset: Dataset, origin: str) -> Iterator[tuple[str, Table]]:
    seen = set()
    for row in dataset.rows("tables", COLUMNS):
        is_wanted = (row["origin"], row["variant"], row["n_fragments"]) == (origin, ORIGINAL, 1)
        texts = tuple(cell["text"] for cell in row["cells"])
        if is_wanted and row["kind"] not in UNSCORED_KINDS and texts not in seen:
            seen.add(texts)
            if any(names_a_total(fold(text)) for text in texts):
                yield row["source"], Table.from_dict(row)


def planted(table: Table, index: int, rng: random.Random) -> tuple[Table, bool]:
    """Return the table with a wrong digit in this cell, and whether it is the number's last."""
    text = table.cells[index].text
    start = next(at for at, char in enumerate(text) if char.isdigit())
    end = next((at for at in range(start, len(text)) if text[at] not in "0123456789,."), len(text))
    places = [at for at in range(start, end) if text[at].isdigit()] or [start]
    at = rng.choice(places)
    digit = rng.choice([d for d in "0123456789"[at == start :] if d != text[at]])
    cells = list(table.cells)
    cells[index] = replace(cells[index], text=text[:at] + digit + text[at + 1 :])
    return replace(table, cells=tuple(cells)), at == places[-1]


def measure(tables: Iterable[tuple[str, Table]], lists_alarms: bool) -> Counter[str]:
    counts: Counter[str] = Counter()
    rng = random.Random(0)
    for source, table in tables:
        numbers = [n for n, each in enumerate(cell_quantities(table)) if each.number is not None]
        if not numbers:
            continue
        sums = find_sums(table)
        wrong = {each.total for each in sums if not each.adds_up}
        marked = sum(cell.doubtful for cell in with_totals_checked(table).cells)
        counts.update(tables=1, alarmed=bool(wrong), numbers=len(numbers), marked=marked)
        counts.update(totals=len({each.total for each in sums}), alarms=len(wrong))
        for each in (each for each in sums if lists_alarms and not each.adds_up):
            parts = " + ".join(table.cells[part].text for part in each.parts)
            print(f"{source}: {table.cells[each.total].text!r} is not {parts!r}")
        summed = {cell for each in sums for cell in (each.total, *each.parts)}
        for index in rng.choices(numbers, k=0 if wrong else PLANTINGS_PER_TABLE):
            changed, is_last = planted(table, index, rng)
            is_caught = with_totals_checked(changed).cells[index].doubtful
            kinds = ["any number"]
            if index in summed:
                kinds.append(f"a total or a part, {'last' if is_last else 'another'} digit")
            counts.update(f"planted: {kind}" for kind in kinds)
            counts.update(f"caught: {kind}" for kind in kinds if is_caught)
    return counts


def show(counts: Counter[str]) -> None:
    print(f"{counts['tables']:,} tables name a total; {counts['alarmed']:,} raise an alarm")
    print(f"{counts['totals']:,} totals are checked; {counts['alarms']:,} raise an alarm")
    print(f"{counts['marked']:,} of their {counts['numbers']:,} numbers are marked")
    for name in sorted(name for name in counts if name.startswith("planted: ")):
        kind = name.removeprefix("planted: ")
        print(f"wrong digit in {kind}: {counts[f'caught: {kind}']:,} of {counts[name]:,} marked")


@click.command(help=__doc__)
@click.argument("root", metavar="DATASET")
@click.option("--origin", type=click.Choice(["rendered", "printed"]), default="rendered")
@click.option("--alarms", "lists_alarms", is_flag=True, help="List the alarms on true tables.")
def main(root: str, origin: str, lists_alarms: bool) -> None:
    show(measure(tables_with_totals(Dataset.open(root), origin), lists_alarms))


if __name__ == "__main__":
    main()

"""Labels that lean on an earlier one of their row or column, although nothing sets them under it.

`2월` takes its year from `24.1월`, and the 증감률 after 수출 is that of 수출.
"""

import re
from collections import Counter
from collections.abc import Sequence

from hwpgt.extraction.cells import StyledCell
from hwpgt.korean import wording

MAX_RECURRING_LABELS = 4


def years_before(labels: Sequence[StyledCell]) -> dict[StyledCell, StyledCell]:
    """Return for each quarter or month the earlier label with its year: `2023` or `23.1/4`."""
    years = {}
    year, is_next = None, False
    reached: dict[str, int] = {}
    for label in labels:
        if not any(map(str.isalnum, label.text)):
            # It is a mark for periods that were left out, however that was read.
            continue
        if wording.is_year(label.text) or wording.year_in(label.text):
            year, is_next, reached = label, True, {}
        if not year or not wording.is_within_a_year(part := wording.without_year(label.text)):
            is_next = label is year
            continue
        # Months are counted apart from quarters, and a count that starts again is another year's.
        form, number = re.sub(r"\d+", "", part)[:1], wording.part_of_year(part)
        before = reached.get(form)
        if number is not None and before is not None and number <= before:
            year = None
        elif label is not year and (is_next or before is not None):
            years[label], is_next = year, True
        if number is not None:
            reached[form] = number
    return years


def leaders(labels: Sequence[StyledCell]) -> dict[StyledCell, StyledCell]:
    """Return for each label that recurs the one that it follows: `수출, 비중, 수입, 비중`.

    Names in a list recur by chance, so the same run of them must follow each time.
    """
    counts = Counter(label.text for label in labels)
    runs: dict[StyledCell, list[StyledCell]] = {}
    for label in labels:
        if counts[label.text] == 1:
            leader = label
        elif counts[labels[0].text] > 1:
            return {}
        else:
            runs.setdefault(leader, []).append(label)
    texts = {tuple(label.text for label in run) for run in runs.values()}
    if len(texts) != 1 or len(runs) < 2 or 2 * len(runs) < list(counts.values()).count(1):
        return {}
    [run_texts] = texts
    if not len(run_texts) == len(set(run_texts)) <= MAX_RECURRING_LABELS:
        return {}
    return {label: leader for leader, run in runs.items() for label in run}

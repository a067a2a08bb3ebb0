"""The outline of a column of row headers: which rows stand under which, as 공공 under 수도권.

A label is under an earlier one if it is indented further. Where indentation says nothing, its list
marker decides, and then whether the earlier row only titles a section.
"""

from collections.abc import Collection, Sequence
from statistics import median
from typing import NamedTuple

from hwpgt.extraction.cells import StyledCell
from hwpgt.korean import wording

# In heights of a word. A space takes 0.35 to 0.55 of it, and letters differ by 0.2 in their margin.
MIN_INDENT = 0.4
MAX_OFF_CENTRE = 0.7
MAX_MISALIGNMENT = 0.2


class _Item(NamedTuple):
    label: StyledCell
    is_flush: bool
    """Where its text starts does not just follow from its being centred."""
    marker: str
    is_section: bool
    is_indented: bool = False


def parents_of(
    labels: Sequence[StyledCell], sections: Collection[StyledCell]
) -> dict[StyledCell, list[StyledCell]]:
    """Return the labels that each one stands under, the outermost first.

    `labels` run down one column. Those among `sections` have no values in their rows.
    """
    height = median([word.height for label in labels for word in label.words] or [0])
    parents = {}
    open_items: list[_Item] = []
    flush = _flush_labels(labels, height)
    for label in labels:
        item = _Item(label, label in flush, wording.list_marker(label.cell.text), label in sections)
        open_items = open_items[: _level(item, open_items, MIN_INDENT * height)]
        if label is labels[-1] and wording.is_grand_total(label.text):
            open_items = []
        parents[label] = [above.label for above in open_items]
        is_indented = bool(open_items) and _indent(item, open_items[-1]) >= MIN_INDENT * height > 0
        open_items.append(item._replace(is_indented=is_indented))
    return parents


def _flush_labels(labels: Sequence[StyledCell], height: float) -> set[StyledCell]:
    """A label may be in the middle of its cell by chance, and then others start where it does."""

    def is_centred(label: StyledCell) -> bool:
        left = _left(label) - label.box.x0
        right = label.box.x1 - max(word.x1 for word in label.words)
        return abs(left - right) <= MAX_OFF_CENTRE * height

    placed = [label for label in labels if label.words]
    flush = [_left(label) for label in placed if not is_centred(label)]
    if 3 * len(flush) < len(placed):
        return set()
    furthest = max(flush, default=0) + MAX_MISALIGNMENT * height
    return {label for label in placed if _left(label) <= furthest}


def _left(label: StyledCell) -> float:
    return min(word.x0 for word in label.words)


def _indent(item: _Item, above: _Item) -> float:
    """A wrapped line may start further left than the first, so only a clear step counts."""
    if not (item.is_flush and above.is_flush) or above.label.right < item.label.right:
        return 0
    inwards = _left(item.label) - above.label.words[0].x0
    outwards = item.label.words[0].x0 - _left(above.label)
    return inwards if inwards > 0 else min(outwards, 0)


def _level(item: _Item, open_items: Sequence[_Item], min_indent: float) -> int:
    """Return how many of the open items stay open over this one."""
    for level in range(len(open_items), 0, -1):
        above = open_items[level - 1]
        indent = _indent(item, above)
        # Numbers of two lengths are often set flush right: `9.` under `10.`.
        if indent >= min_indent > 0 and not item.marker == above.marker == "1.":
            return level
        if -indent >= min_indent > 0:
            continue
        if _is_under(item, above, open_items[: level - 1], open_items[level : level + 1]):
            return level
    return 0


def _is_under(item: _Item, above: _Item, outer: Sequence[_Item], inner: Sequence[_Item]) -> bool:
    """Decide between two labels that indentation does not tell apart.

    `outer` are the open items over `above`, and `inner` has the one under it, if there is one.
    """
    is_bolder = item.label.look.bold and not above.label.look.bold
    is_as_bold = item.label.look.bold and above.label.look.bold
    if is_bolder or wording.is_grand_total(item.label.text):
        return False
    if above.is_section and not item.is_section:
        return all(item.marker == child.marker and not child.is_indented for child in inner)
    if above.marker == "Ⅰ." and "." in above.label.text and not item.marker:
        # Accounts number only their classes, and end with totals and profits.
        return not (item.is_section or wording.ends_in_total(item.label.text) or is_as_bold)
    if not item.marker or item.marker in (other.marker for other in (*outer, above)):
        return False
    return not wording.ends_in_total(above.label.text) and above.marker != wording.IN_BRACKETS

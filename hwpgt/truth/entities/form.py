"""Tables that are read in pairs: each value with the key beside it, and that key's group."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from hwpgt.entities import KEY, VALUE
from hwpgt.truth.entities import wording
from hwpgt.truth.entities.spots import Line, Roles, Spot, UndecidableError, spots_of, written

MIN_INNER_COLUMNS = 3
MAX_UNKEYED_SHARE = 0.25


def shaded_keys(lines: Sequence[Line]) -> set[Spot]:
    """The keys, if the author has shaded them and left their fields plain."""
    starts = [spot for spot in spots_of(line[:1] for line in lines) if spot.text]
    if not starts or 2 * sum(spot.is_shaded for spot in starts) <= len(starts):
        return set()
    keys = {
        spot
        for line in lines
        for spot in written(line)
        if spot.is_shaded and wording.is_short(spot.text) and not spot.look.is_field
        if any(not other.has_fill_of(spot) and other.left > spot.left for other in line)
    }
    if not keys:
        return keys
    # Under a shaded group, the keys themselves may be plain.
    return keys | {
        spot
        for line in lines
        for group, spot, field in zip(line, line[1:], line[2:], strict=False)
        if group in keys and _spans_more(group, spot)
        if wording.is_field_name(spot.text) or (_could_be_key(spot) and _awaits(field))
    }


def placed_keys(lines: Sequence[Line]) -> set[Spot]:
    """The keys, going by their wording, weight and place."""
    keys: set[Spot] = set()
    seen: set[Spot] = set()
    for line in lines:
        for index, spot in enumerate(line):
            if spot not in seen and _could_be_key(spot) and _stands_as_key(line, index, keys):
                keys.add(spot)
        seen.update(line)
    return keys


def label_form(lines: Sequence[Line], keys: set[Spot], roles: Roles) -> None:
    if any(_heads_a_table(line, below) for line, below in pairwise(lines)):
        raise UndecidableError("mixed")
    named: dict[Spot, list[Spot]] = {}
    above: list[Spot] = []
    for line in lines:
        # A key is often left unmerged with the blank cells under it.
        above = [line[0]] if line[0] in keys else [] if line[0].text else above
        chain: list[Spot] = [
            key for key in above if not line[0].text and key.right == line[0].right
        ]
        groups: list[Spot] = []
        for before, spot in zip((None, *line), line, strict=False):
            if spot in keys:
                if before in keys and (before.is_shaded or _spans_more(before, spot)):
                    groups.append(before)
                chain = [*groups, spot]
            elif spot.text:
                named.setdefault(spot, []).extend(chain)
            if spot not in keys:
                groups = [key for key in groups if key.cell.row_span > 1]
    unkeyed = [spot for spot, names in named.items() if not names]
    if not keys or len(unkeyed) > MAX_UNKEYED_SHARE * len(written(spots_of(lines))):
        raise UndecidableError("unnamed_values")
    roles.classes |= dict.fromkeys(keys, KEY)
    for value, names in named.items():
        if names:
            roles.classes[value] = VALUE
            roles.name(value, names, "key")


def _could_be_key(spot: Spot) -> bool:
    text = spot.text
    if not any(char.isalpha() for char in text) or spot.look.is_field or spot.is_number:
        return False
    unfit = wording.is_to_fill_in(text) or wording.is_datum(text) or wording.is_note(text)
    return wording.is_short(text) and not unfit


def _stands_as_key(line: Line, index: int, keys: set[Spot]) -> bool:
    spot = line[index]
    if index == 0:
        return True
    before = line[index - 1]
    in_group = before in keys and _spans_more(before, spot)
    if wording.is_field_name(spot.text):
        # Official forms print a label in the corner of the very cell that is to be written in.
        return before not in keys or in_group or wording.is_field_name(before.text)
    if index == len(line) - 1 or (before in keys and not in_group):
        return False
    following = line[index + 1]
    if wording.has_bullet(spot.text) or (
        wording.is_field_name(following.text) and following is not line[-1]
    ):
        return False
    if in_group:
        return _awaits(following) or (len(line) - index) % 2 == 0
    if not any(other in keys for other in line[:index]):
        return _awaits(following) or len(line) - index == 2
    follows_a_pair = index > 1 and line[index - 2] in keys
    is_bolder = spot.look.bold and not following.look.bold
    return follows_a_pair and (_awaits(before) or _awaits(following) or is_bolder or len(line) == 4)


def _awaits(spot: Spot) -> bool:
    """Whether it is a field, to be filled in."""
    return not spot.text or spot.look.is_field or wording.is_to_fill_in(spot.text)


def _spans_more(group: Spot, spot: Spot) -> bool:
    return group.cell.row_span > spot.cell.row_span


def _heads_a_table(line: Line, below: Line) -> bool:
    """A run of labels over their own columns, which are blank or are shaded otherwise."""

    def is_over_a_field(spot: Spot) -> bool:
        under = [other for other in below if other is not spot and other.shares_column(spot)]
        is_label = bool(spot.text) and _could_be_key(spot) and bool(under)
        return is_label and all(not o.text or (spot.is_shaded and not o.is_shaded) for o in under)

    return any(
        is_label and len(list(run)) >= MIN_INNER_COLUMNS
        for is_label, run in groupby(line, is_over_a_field)
    )

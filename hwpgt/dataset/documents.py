"""A row of `documents/`: one input file, and what has been built from it."""

from __future__ import annotations

from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

from hwpgt.dataset.shards import Row

ORIGINAL = "original"
"""This is the `variant` of a row that is not a variant."""
SCANNED = "scanned"
"""This is the `origin` of the rows of a document's scans, which are one edition of it."""


def has_own_pdf(origin: str, variant: str) -> bool:
    """Tell whether an edition is of a PDF of its own, and not made from another's."""
    if origin == "rendered":
        return variant.partition("-")[0] in (ORIGINAL, "fonts")
    return (origin, variant) == ("printed", ORIGINAL)


class Edition(NamedTuple):
    """A document in one origin and variant, which is built, kept or replaced as a whole.

    It is an entry of the `editions` column.
    """

    origin: str
    variant: str
    key: str
    """This is a hash of all that its rows depend on."""


@dataclass(frozen=True, slots=True)
class DocumentRecord:
    path: str
    sha256: str | None = None
    status: str = "ok"
    reason: str | None = None
    split: str | None = None
    n_tables: int | None = None
    duplicate_of: str | None = None
    print_path: str | None = None
    print_sha256: str | None = None
    editions: tuple[Edition, ...] = ()
    failed_key: str | None = None
    fingerprint: Sequence[int] = ()

    @classmethod
    def from_row(cls, row: Mapping[str, object] | Row) -> DocumentRecord:
        values: Row = dict(row)
        values["editions"] = tuple(Edition(**edition) for edition in values["editions"] or ())
        values["fingerprint"] = array("I", values["fingerprint"] or ())
        return cls(**values)

    def to_row(self) -> Row:
        row = {field.name: getattr(self, field.name) for field in fields(self)}
        editions = [edition._asdict() for edition in self.editions]
        return row | {"editions": editions, "fingerprint": list(self.fingerprint)}


def at_a_spare_path(record: DocumentRecord) -> DocumentRecord:
    """Damage can leave two documents with one path. Both keep their rows until one is pruned."""
    return replace(record, path=f"{record.path} ({(record.sha256 or '')[:8]})")

"""What is known of each table before it is looked for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from hwpgt.hwp.document import Aside, Document, NativeTable, Paragraph
from hwpgt.hwp.geometry import column_edges_pt
from hwpgt.hwp.text import cell_text
from hwpgt.hwp.walk import paragraphs_of
from hwpgt.truth.printed.spelling import letters_of

_ON_EVERY_PAGE = ("header", "footer", "master_page")


@dataclass(frozen=True, eq=False)
class Target:
    index: int
    table: NativeTable
    section: int
    parent: "Target | None"
    recurring: bool
    """It is in a header, footer or master page."""
    letters: tuple[str, ...]
    """For each cell."""
    loose: tuple[bool, ...]
    """For each cell: it may print letters that its text does not have."""

    @cached_property
    def column_edges_pt(self) -> list[float]:
        return column_edges_pt(self.table)

    @cached_property
    def header_rows(self) -> int:
        """How many leading rows are printed again on each further page."""
        rows = 0
        for cell in self.table.cells if self.table.repeat_header else ():
            if cell.row > rows:
                break
            if cell.header:
                rows = max(rows, cell.row + cell.row_span)
        return rows

    @cached_property
    def signature(self) -> int:
        """Equal for tables that their print cannot tell apart."""
        shape = tuple((cell.row, cell.col, round(cell.width_pt)) for cell in self.table.cells)
        return hash((shape, self.letters))


def targets_of(document: Document) -> list[Target]:
    """In the order of `all_tables`."""
    targets: list[Target] = []

    def visit(
        paragraphs: Iterable[Paragraph], section: int, parent: Target | None, recurring: bool
    ) -> None:
        for item in (item for paragraph in paragraphs for item in paragraph.items):
            if isinstance(item, NativeTable):
                texts = [cell_text(cell) for cell in item.cells]
                letters = tuple(letters_of(text.text) for text in texts)
                loose = tuple(bool(text.flags) for text in texts)
                target = Target(len(targets), item, section, parent, recurring, letters, loose)
                targets.append(target)
                visit(item.caption.paragraphs if item.caption else (), section, parent, recurring)
                for cell in item.cells:
                    visit(cell.paragraphs, section, target, recurring)
            elif isinstance(item, Aside):
                visit(item.paragraphs, section, None, recurring or item.kind in _ON_EVERY_PAGE)
            else:
                visit(paragraphs_of(item), section, parent, recurring)

    for number, section in enumerate(document.sections):
        visit(section.paragraphs, number, None, False)
    return targets


def ancestors(target: Target) -> Iterator[Target]:
    while target.parent:
        target = target.parent
        yield target

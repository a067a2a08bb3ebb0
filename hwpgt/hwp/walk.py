"""Finding the tables of a Document."""

from collections.abc import Iterable, Iterator

from hwpgt.hwp.document import Aside, Document, Drawing, Item, NativeTable, Paragraph


def paragraphs_of(item: Item) -> Iterator[Paragraph]:
    """The paragraphs directly inside an item."""
    if isinstance(item, NativeTable | Drawing) and item.caption:
        yield from item.caption.paragraphs
    if isinstance(item, NativeTable):
        for cell in item.cells:
            yield from cell.paragraphs
    elif isinstance(item, Drawing):
        for shape in item.shapes:
            yield from shape.paragraphs
    elif isinstance(item, Aside):
        yield from item.paragraphs


def items_in(paragraphs: Iterable[Paragraph]) -> Iterator[Item]:
    """Every item at any depth, each before its contents."""
    for paragraph in paragraphs:
        for item in paragraph.items:
            yield item
            yield from items_in(paragraphs_of(item))


def all_items(document: Document) -> Iterator[Item]:
    for section in document.sections:
        yield from items_in(section.paragraphs)


def all_tables(document: Document) -> list[NativeTable]:
    """A table's place in this list is its `table_index`."""
    return [item for item in all_items(document) if isinstance(item, NativeTable)]

"""How tall a cell must be in print, by what Hancom stored of its layout."""

from hwpgt.hwp.document import Drawing, NativeCell, NativeTable


def content_height_pt(cell: NativeCell) -> float:
    """Without its margins, and 0 where no lines are stored."""
    earlier_pages_pt = height_pt = 0.0
    last_top_pt = -1.0
    for paragraph in cell.paragraphs:
        for line in paragraph.lines:
            # After a page break the lines count from the top again.
            if line.top_pt < last_top_pt:
                earlier_pages_pt, height_pt = earlier_pages_pt + height_pt, 0.0
            last_top_pt = line.top_pt
            height_pt = max(height_pt, line.top_pt + line.height_pt)
        for item in paragraph.items:
            if isinstance(item, NativeTable | Drawing) and _pushes_text(item):
                top_pt = paragraph.lines[0].top_pt if paragraph.lines else 0.0
                height_pt = max(height_pt, top_pt + item.placement.y_pt + item.placement.height_pt)
    return earlier_pages_pt + height_pt


def least_height_pt(cell: NativeCell) -> float:
    if cell.vertical_text:
        return cell.height_pt
    return max(cell.height_pt, content_height_pt(cell) + cell.margins.top + cell.margins.bottom)


def _pushes_text(item: NativeTable | Drawing) -> bool:
    return not item.placement.inline and item.placement.wrap in ("around", "top_and_bottom")

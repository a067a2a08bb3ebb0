"""Pages drawn by hand, so that they can differ from their claims in any way a test likes."""

import numpy as np
import pymupdf

from hwpgt.hwp.grid import column_edges_pt, solve_edges
from hwpgt.hwp.text import printed_runs
from hwpgt.pdf.colors import rgb
from hwpgt.pdf.page import read_page
from hwpgt.table import Box
from hwpgt.truth.claims import Claim, PlacedCell
from hwpgt.truth.verify import verify

DPI = 200
LEFT_PT, TOP_PT = 20, 20
FONT = pymupdf.Font("cjk")


def claim_of(table, left_pt=LEFT_PT, top_pt=TOP_PT):
    xs = [left_pt + x for x in column_edges_pt(table)]
    heights = ((c.row, c.row_span, c.height_pt) for c in table.cells)
    ys = [top_pt + y for y in solve_edges(table.n_rows, heights)]
    cells = [
        PlacedCell(c, Box(xs[c.col], ys[c.row], xs[c.col + c.col_span], ys[c.row + c.row_span]))
        for c in table.cells
    ]
    return Claim(table, 0, 0, tuple(cells))


def new_page(width=300, height=160):
    return pymupdf.open().new_page(width=width, height=height)


def shade(color):
    return tuple(channel / 255 for channel in rgb(color))


def write(page, x, y, text, size_pt=10, color="#000000", **options):
    writer = pymupdf.TextWriter(page.rect)
    _, end = writer.append((x, y), text, FONT, size_pt)
    writer.write_text(page, shade(color), **options)
    return end.x


def page_of(table):
    """The table as `claim_of` places it, its text set left in each cell."""
    page = new_page()
    cells = claim_of(table).cells
    for placed in cells:
        if fill := placed.cell.border_fill.fill:
            page.draw_rect(placed.box_pt, color=None, fill=shade(fill.color))
    for placed in cells:
        look, (x0, y0, x1, y1) = placed.cell.border_fill, placed.box_pt
        for border, start, end in (
            (look.top, (x0, y0), (x1, y0)),
            (look.bottom, (x0, y1), (x1, y1)),
            (look.left, (x0, y0), (x0, y1)),
            (look.right, (x1, y0), (x1, y1)),
        ):
            if border:
                page.draw_line(start, end, shade(border.color), width=border.width_pt)
        x, y = x0 + 4, y0 + 14
        for run in printed_runs(placed.cell.paragraphs):
            size_pt, color = run.style.size_pt, run.style.color
            if run.text == "\n":
                x, y = x0 + 4, y + 14
            elif run.style.superscript:
                x = write(page, x, y - 4, run.text, 0.64 * size_pt, color)
            else:
                x = write(page, x, y, run.text, size_pt, color)
    return page


def clip(page, box):
    """Cut everything drawn so far to the box."""
    path = f"q {box.x0} {page.rect.height - box.y1} {box.width} {box.height} re W n\n".encode()
    content = path + page.read_contents() + b"\nQ"
    first = page.get_contents()[0]
    page.parent.update_stream(first, content)
    page.set_contents(first)


def pixels_of(page, dpi=DPI):
    pixmap = page.get_pixmap(dpi=dpi)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3).copy()


def verified(claim, page):
    return verify(claim, read_page(page), pixels_of(page), DPI)


def texts(table):
    return [[cell.text for cell in row] for row in table.slots()]

"""Ways to look at a layout without making a PDF."""

from hwpgt.hwp.text import cell_text
from hwpgt.render.pages import lay_out
from hwpgt.table import Box


def pages_of(document, **options):
    return list(lay_out(document, **options))


def strings(document):
    return [text for laid_out in pages_of(document) for text in laid_out.canvas.texts]


def fragments(document, table):
    """(page, placed cells) for each part of the table."""
    return [
        (page, drawn.cells)
        for page, laid_out in enumerate(pages_of(document))
        for drawn in laid_out.canvas.tables
        if drawn.table is table
    ]


def outline(cells):
    return Box.around(placed.box_pt for placed in cells)


def letters_of(placed):
    letters = "".join(cell_text(placed.cell).text.split())
    return letters[slice(*placed.letters)] if placed.letters else letters


def right_end(text):
    glyphs = sum(map(text.font.advance, text.text)) * text.size
    gaps = text.letter_spacing * (len(text.text) - 1) + text.word_spacing * text.text.count(" ")
    return text.x + (glyphs + gaps) * text.scale_x

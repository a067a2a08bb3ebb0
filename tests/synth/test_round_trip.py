"""What is written in either format is read back, field for field."""

from dataclasses import replace
from random import Random
from typing import get_args

import pytest

from hwpgt.hwp import styles
from hwpgt.hwp.document import (
    Caption,
    Columns,
    Document,
    Equation,
    NativeCell,
    NativeTable,
    Paragraph,
    Placement,
    Section,
    TextRun,
    all_tables,
)
from hwpgt.hwp.read import read_document
from hwpgt.hwp.text import cell_text
from hwpgt.synth.build import document, paragraph, rule, superscript, table
from hwpgt.synth.catalogue import RULE_WIDTHS_MM

LETTERS = [*"가힣뷁 漢△▲㎡①0,.Az<>&\"'\n\t😀𠀀", "]]>", "&amp;", "  "]
FONTS = "함초롬바탕", "맑은 고딕", 'A&B "Sans"'


class Arbitrary(Random):
    """Any document that the writers take, however unlikely."""

    def coin(self):
        return self.random() < 0.5

    def maybe(self, make):
        return make() if self.coin() else None

    def length(self, low=0, high=30):
        return self.randint(low * 100, high * 100) / 100

    def one_of(self, literal):
        return self.choice(get_args(literal))

    def color(self):
        return f"#{self.randrange(0xFFFFFF):06x}"

    def margins(self):
        return styles.Margins(*(self.length() for _ in range(4)))

    def border(self):
        return rule(self.choice(RULE_WIDTHS_MM), self.one_of(styles.LineKind), self.color())

    def fill(self):
        colors = tuple(self.color() for _ in range(self.randint(2, 4)))
        return self.choice(
            [
                styles.Fill(self.color(), self.maybe(self.color)),
                styles.Fill(gradient=styles.Gradient(colors, self.coin(), self.randrange(360))),
            ]
        )

    def border_fill(self):
        sides, diagonal = [self.maybe(self.border) for _ in range(4)], self.border()
        diagonals = [self.choice([None, diagonal]) for _ in range(2)]
        return styles.BorderFill(*sides, *diagonals, self.maybe(self.fill))

    def char_style(self):
        shares = (50, 200), (-50, 50), (10, 250), (-100, 100)
        scripts = tuple(
            styles.ScriptStyle(self.choice(FONTS), *(self.randint(*s) / 100 for s in shares))
            for _ in styles.Script
        )
        switches = {name: self.coin() for name in ("bold", "italic", "underline", "strike")}
        switches |= self.choice([{}, {"superscript": True}, {"subscript": True}])
        switches["font_space"] = self.coin()
        colors = self.color(), self.maybe(self.color)
        return styles.CharStyle(self.length(1, 40), scripts, *colors, **switches)

    def paragraph_style(self):
        kind = self.choice(["percent", "fixed", "between", "at_least"])
        aligns = self.sample(["left", "right", "center", "decimal"], self.randint(0, 2))
        return styles.ParagraphStyle(
            self.one_of(styles.Alignment),
            self.margins(),
            self.length(-30),
            self.randint(50, 300) if kind == "percent" else self.length(1),
            kind,
            self.coin(),
            self.coin(),
            tuple(styles.TabStop(self.length(), align, self.coin()) for align in aligns),
            self.border_fill(),
        )

    def item(self, depth):
        if self.random() < 0.4 / 4**depth and depth < 3:
            return self.table(depth + 1)
        return TextRun("".join(self.choices(LETTERS, k=self.randint(1, 8))), self.char_style())

    def paragraphs(self, depth):
        return tuple(
            Paragraph(
                tuple(self.item(depth) for _ in range(self.randint(0, 2))),
                self.paragraph_style(),
                end_style=self.char_style(),
                break_before=self.choice([None, "page", "column"]),
            )
            for _ in range(self.randint(1, 2))
        )

    def spans(self, n_rows, n_cols):
        filled_to = [0] * n_cols
        for row in range(n_rows):
            for col in range(n_cols):
                if filled_to[col] == row:
                    row_span, col_span = self.randint(1, min(n_rows - row, 3)), 1
                    while filled_to[col + col_span :][:1] == [row] and self.random() < 0.3:
                        col_span += 1
                    filled_to[col : col + col_span] = [row + row_span] * col_span
                    yield row, col, row_span, col_span

    def placement(self):
        return Placement(
            *(self.length(1, 500), self.length(1, 500), self.coin(), self.margins()),
            self.choice(["around", "top_and_bottom", "behind", "in_front"]),
            self.choice(["paper", "page", "column", "paragraph"]),
            *(self.choice(["left", "center", "right"]), self.length(-30)),
            self.choice(["paper", "page", "paragraph"]),
            *(self.one_of(styles.VerticalAlignment), self.length(-30)),
        )

    def table(self, depth):
        n_rows, n_cols = self.randint(1, 6 // depth), self.randint(1, 5 // depth)
        usual_margins = self.margins()
        cells = tuple(
            NativeCell(
                *span,
                *(self.length(1, 200), self.length(), self.paragraphs(depth)),
                self.maybe(self.margins) or usual_margins,
                *(self.border_fill(), self.one_of(styles.VerticalAlignment)),
                vertical_text=self.coin(),
                header=self.coin(),
                one_line=self.coin(),
            )
            for span in self.spans(n_rows, n_cols)
        )
        side = self.choice(["left", "right", "top", "bottom"])
        return NativeTable(
            *(n_rows, n_cols, cells, self.placement()),
            self.maybe(lambda: Caption(self.paragraphs(depth), side, self.length())),
            self.choice(["never", "between_rows", "inside_cells"]),
            *(self.coin(), self.length(), self.border_fill()),
        )

    def section(self):
        sheet = self.length(400, 1200), self.length(400, 1200)
        page = styles.PageSetup(*sheet, self.margins(), self.length(), self.length())
        columns = self.maybe(lambda: Columns(self.randint(2, 4), self.length()))
        holder = Paragraph((self.table(1),), columns=columns)
        return Section((*self.paragraphs(0), holder), page)


@pytest.mark.parametrize("seed", range(30))
def test_any_document_is_read_back(write, by_value, seed):
    arbitrary = Arbitrary(seed)
    written = Document(tuple(arbitrary.section() for _ in range(arbitrary.randint(1, 2))))
    assert by_value(read_document(write(written))) == by_value(written)


def test_a_note_stays_apart_from_its_number(write):
    (read,) = all_tables(read_document(write(document(table([[["304.0", superscript("6)")]]])))))
    text = cell_text(read.cells[0])
    assert (text.text, text.superscripts) == ("304.06)", ((5, 7),))


def test_more_than_ten_sections_keep_their_order(write, by_value):
    written = Document(tuple(document(f"{number}쪽").sections[0] for number in range(12)))
    assert by_value(read_document(write(written))) == by_value(written)


def test_records_of_any_length_are_read_back(write):
    texts = [["가" * 2046, "나" * 2047, "다" * 70_000]] + [[str(n)] * 3 for n in range(2100)]
    (read,) = all_tables(read_document(write(document(table(texts)))))
    assert [cell_text(cell).text for cell in read.cells] == [text for row in texts for text in row]


@pytest.mark.parametrize(
    "block",
    [
        paragraph(Equation(Placement(), "a over b")),
        paragraph("가\x0b나"),
        replace(paragraph("가"), marker=TextRun("1.")),
        table([["가"]], borders=styles.BorderFill(fill=styles.Fill(image=styles.Image(b"")))),
    ],
)
def test_what_would_be_lost_is_refused(write, block):
    with pytest.raises(ValueError, match="cannot write"):
        write(document(block))

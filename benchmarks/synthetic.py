"""Measure how often a synthetic table's cells are those that the truth would give its picture.

    python -m benchmarks.synthetic --tables 500

It also times the making of one example for the structure networks.
"""

import argparse
import time
from random import Random

from hwpgt.hwp.styles import Border, BorderFill
from hwpgt.pdf.colors import PAPER
from hwpgt.synth.augment import restyled, sample_layout
from hwpgt.synth.blocks import Block, TextStyle
from hwpgt.synth.layout import ABSENT, UNDRAWN, Layout
from hwpgt.table import Box, Cell, Table
from hwpgt.training.synthetic_tables import sample_grid
from hwpgt.truth.alignment import Token
from hwpgt.truth.canonical import ASCENT_EM, DESCENT_EM, SourceCell, canonical_grid
from hwpgt.truth.grid import ShownCell, visible_grid

_SIZE_PT = 10
_BASELINE_EM = 0.86


def _tokens(block: Block, x_em: float, y_em: float) -> list[Token]:
    tokens, done = [], 0
    for text, box in zip(block.texts, block.boxes.tolist(), strict=True):
        ink, alone = Box(*box).moved(x_em, y_em), TextStyle().set(text, 99, 0)
        left, top, right, _ = alone.boxes[0].tolist()
        y = ink.y0 - top + _BASELINE_EM
        em = Box(ink.x0 - left, y - ASCENT_EM, ink.x1 + alone.size[0] - right, y + DESCENT_EM)
        start = block.typed.index(text, done)
        before, done = block.typed[done:start] if done else None, start + len(text)
        boxes = ink.scaled(_SIZE_PT), em.scaled(_SIZE_PT)
        tokens.append(Token(text, *boxes, y * _SIZE_PT, _SIZE_PT, 0, start, done, before))
    return tokens


def canonical_table(layout: Layout) -> Table:
    """Return the label that the truth gives a page on which the layout is printed."""
    across, down = (s[..., :UNDRAWN].max(axis=2) != ABSENT for s in (layout.across, layout.down))
    cells = []
    for cell, (block, (x0, y0), (x1, y1)) in enumerate(
        zip(layout.blocks, *layout.extents, strict=True)
    ):
        sides = down[x0, y0:y1], down[x1, y0:y1], across[y0, x0:x1], across[y1, x0:x1]
        left, right, top, bottom = (Border() if side.all() else None for side in sides)
        look = BorderFill(left, right, top, bottom)
        tokens = _tokens(block, *layout.corners[cell].tolist())
        box = Box(*(round(at * _SIZE_PT, 2) for at in layout.cell_boxes[cell].tolist()))
        words = Box.around(token.ink_pt for token in tokens) if tokens else None
        shown = ShownCell(Cell(0, 0, text=block.typed), box, look, words)
        has_diagonal = cell < 3 and block.typed.startswith(" ") and "\n" in block.typed
        is_turned = block.size[0] == 1 < block.size[1] and "\n" not in block.typed
        cells.append(SourceCell(shown, tokens, has_diagonal or is_turned))
    visible = visible_grid([cell.shown for cell in cells], PAPER)
    return canonical_grid(cells, visible, PAPER).grid.table


def is_canonical(layout: Layout) -> bool:
    return bool(canonical_table(layout).owners().tolist() == layout.owners.tolist())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = Random(args.seed)
    agreed = sum(is_canonical(restyled(sample_layout(rng), rng)) for _ in range(args.tables))
    start = time.process_time()
    for _ in range(args.tables):
        sample_grid(rng)
    each_ms = 1000 * (time.process_time() - start) / args.tables
    print(f"{agreed} of {args.tables} grids are canonical; an example takes {each_ms:.1f} ms")


if __name__ == "__main__":
    main()

"""Small tables with exact labels, for the extractor's tests."""

import io

import pytest
import torch
from PIL import Image, ImageDraw

from hwpgt.dataset.schema import TABLES
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.entities import NO_CELL
from hwpgt.extraction.bros.config import Config
from hwpgt.extraction.looks import MeasuredLook, Sides
from hwpgt.extraction.rules import entities_of, read_table
from hwpgt.formats.html import read_html
from hwpgt.table import Box, Cell, Table, Word
from hwpgt.training.bros.examples import Source
from hwpgt.truth.kind import Look

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]

TINY = Config(
    hidden_size=32,
    n_heads=2,
    n_layers=1,
    inner_size=32,
    vocabulary_size=256,
    pair_size=16,
    n_entity_layers=1,
    window_tokens=64,
)
EM, COLUMN, ROW = 24, 220, 56

BUDGET = """<table>
<tr><th rowspan=2>구분</th><th colspan=2>2024년 예산</th><th rowspan=2>증감률</th></tr>
<tr><th>국비</th><th>지방비</th></tr>
<tr><td>인건비</td><td>1,234</td><td>567</td><td>△3.5</td></tr>
<tr><td>시설 운영비</td><td>88,100</td><td></td><td>12.0</td></tr>
<tr><td>출연금</td><td>4,050</td><td>1,920</td><td>0.7</td></tr>
<tr><td>예비비</td><td>310</td><td>95</td><td>△11.2</td></tr>
</table>"""
GROUPED = """<table>
<tr><th colspan=2>구분</th><th>인원</th><th>비율</th></tr>
<tr><td rowspan=2>수도권</td><td>서울</td><td>1,200</td><td>40.0</td></tr>
<tr><td>경기</td><td>900</td><td>30.0</td></tr>
<tr><td rowspan=2>영남권</td><td>부산</td><td>600</td><td>20.0</td></tr>
<tr><td>대구</td><td>300</td><td>10.0</td></tr>
</table>"""
FORM = """<table>
<tr><th>성명</th><td>김가람</td><th>생년월일</th><td>1990. 3. 1.</td></tr>
<tr><th>주소</th><td colspan=3>세종특별자치시 한누리대로 100</td></tr>
<tr><th>전화번호</th><td>044-123-4567</td><th>소속</th><td>기획팀</td></tr>
</table>"""


def long_table(n_rows):
    rows = (
        f"<tr><td>{'가나다라마바사'[row % 7]}{'산천평주양'[row % 5]}시</td>"
        f"<td>{row * 137 + 1000:,}</td><td>{row * 7 % 90 + 10}.5</td></tr>"
        for row in range(n_rows)
    )
    return f"<table><tr><th>지역</th><th>금액</th><th>비율</th></tr>{''.join(rows)}</table>"


def labelled(html):
    """Text is centred in equal slots, and header cells are shaded."""
    (plain,) = read_html(html)
    cells, words = [], []
    for index, cell in enumerate(plain.cells):
        box = Box(cell.col * COLUMN, cell.row * ROW, cell.cols.stop * COLUMN, cell.rows.stop * ROW)
        cells.append(Cell(cell.row, cell.col, cell.row_span, cell.col_span, cell.text, box=box))
        x, y = box.centre[0] - _width(cell.text) / 2, box.centre[1] - EM / 2
        for text in cell.text.split():
            words.append(Word(text, Box(x, y, x + _width(text), y + EM), index))
            x += _width(text + " ")
    table = Table(plain.n_rows, plain.n_cols, tuple(cells))
    looks = [Look((220, 220, 220)) if cell.header else Look() for cell in plain.cells]
    reading = read_table(table, words, looks, kind="data", ruling="ruled", is_continued=False)
    assert reading.undecided is None
    truth = entities_of(reading, words)
    name = f"table of {len(html)}"
    measured = (
        MeasuredLook(
            look.fill,
            ruled=Sides(True, True, True, True),
            words=tuple(w.box.moved(-cell.box.x0, -cell.box.y0) for w in words if w.cell == index),
        )
        for index, (cell, look) in enumerate(zip(cells, looks, strict=True))
    )
    return Source(name, name, name, False, table, words, truth, tuple(measured))


def picture(source):
    """Draw the fills and the rules, and a frame for each word."""
    cells = source.table.cells if source.table else ()
    image = Image.new(
        "RGB", (int(cells[-1].box.x1) + 1, int(cells[-1].box.y1) + 1) if cells else (1, 1)
    )
    draw = ImageDraw.Draw(image)
    for cell, look in zip(cells, source.looks, strict=False):
        draw.rectangle(cell.box, look.fill, "black")
    for word in source.words:
        draw.rectangle(word.box, outline="black")
    image.save(file := io.BytesIO(), "PNG")
    return {"bytes": file.getvalue(), "path": None}


def _width(text):
    return sum(0.55 * EM if char.isascii() else EM for char in text)


def loose(source):
    return [Word(word.text, word.box, NO_CELL) for word in source.words]


def write_dataset(folder, **sources_by_split):
    dataset = Dataset.open_or_create(folder)
    rows = [
        {
            "table_id": f"{split} {source.table_id}",
            "sha256": f"{split} {source.document}",
            "variant": "original",
            "kind": "data",
            "ruling": "ruled",
            "fragment": 0,
            "table_index": number,
            "image": picture(source),
            "split": split,
            "words": [{"text": w.text, "box": list(w.box), "cell": w.cell} for w in source.words],
            **(source.table or Table(0, 0, ())).to_dict(),
            **source.truth.to_dict(),
        }
        for split, sources in sources_by_split.items()
        for number, source in enumerate(sources)
    ]
    write_shard(dataset.shard("tables", "own"), TABLES, rows)
    return folder

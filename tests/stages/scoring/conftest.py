"""A dataset made straight from grids of text, since scoring needs no real image."""

import io
import json

import pytest
from click.testing import CliRunner
from PIL import Image

from hwpgt.cli import main
from hwpgt.dataset.schema import PAGES, TABLES
from hwpgt.dataset.shards import write_shard
from hwpgt.dataset.store import Dataset
from hwpgt.formats.answers import read_tables
from hwpgt.formats.html import to_html
from hwpgt.stages.predict import predict


class Bench:
    """Tables are written as `a|b;1|2`. An image is as wide as its table's place in the order."""

    def __init__(self, folder):
        self.folder = folder
        self.root = folder / "dataset"
        self.dataset = Dataset.open_or_create(self.root)

    @staticmethod
    def table(grid):
        return read_tables("\n".join(f"|{row}|" for row in grid.split(";")))[0]

    def html(self, grid):
        return to_html(self.table(grid)) if "|" in grid else grid

    @staticmethod
    def image(width, shade=255, level=6):
        png = io.BytesIO()
        Image.new("L", (width, 2), shade).save(png, "PNG", compress_level=level)
        return {"bytes": png.getvalue(), "path": f"image-{width}.png"}

    def set_truth(self, grids, level=6, **columns_by_id):
        rows = [
            {
                "table_id": table_id,
                "source": f"/papers/{table_id}.hwp",
                "table_index": 0,
                "fragment": 0,
                "origin": "rendered",
                "variant": "original",
                "kind": "data",
                "split": "test",
                "page_id": "page",
                "html": self.html(grid),
                "image": self.image(width, level=level),
                **self.table(grid).to_dict(),
                **columns_by_id.get(table_id, {}),
            }
            for width, (table_id, grid) in enumerate(grids.items(), 1)
        ]
        write_shard(self.dataset.shard("tables", "all"), TABLES, rows)

    def set_page(self, boxes, ignore=(), layout=()):
        tables = [
            {"table_id": i, "kind": "layout" if i in layout else "data", "box": b, "crop_box": b}
            for i, b in boxes.items()
        ]
        page = {"page_id": "page", "tables": tables, "ignore": ignore, "image": self.image(9)}
        write_shard(self.dataset.shard("pages", "all"), PAGES, [page])

    def file(self, name, records):
        path = self.folder / name
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        return path

    def predict(self, run, grids, **options):
        records = [{"id": table_id, "html": self.html(grid)} for table_id, grid in grids.items()]
        return predict(self.root, None, run, predictions=self.file("p.jsonl", records), **options)

    @staticmethod
    def cli(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)))


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)

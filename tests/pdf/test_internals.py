"""hwpgt/pdf leans on parts of MuPDF that no release promises to keep. These name what changed."""

import ast
import inspect
from pathlib import Path

import pymupdf
import pytest
from pymupdf import mupdf

import hwpgt
from hwpgt.pdf.glyphs import TEXT_ITEM, memory_at

ADAPTER = Path(hwpgt.__file__).parent / "pdf"
# The arguments of each device callback that the adapter reads, after MuPDF's context.
CALLBACKS = {
    "fill_path": 7,
    "clip_path": 4,
    "fill_shade": 4,
    "fill_image": 4,
    "fill_image_mask": 6,
    "fill_text": 6,
    "stroke_text": 7,
    "ignore_text": 2,
    "pop_clip": 0,
}


def changed(what):
    return (
        f"MuPDF {pymupdf.mupdf_version} changed {what}. "
        "Adapt hwpgt/pdf/ to it, or restore the pin in pyproject.toml."
    )


@pytest.fixture
def page():
    page = pymupdf.open().new_page(width=200, height=100)
    page.insert_text((20, 30), "A", fontsize=10)
    page.draw_line((20, 50), (120, 50), width=2)
    page.draw_rect((20, 60, 40, 80), color=None, fill=(0, 0, 0))
    return page


def test_every_low_level_name_that_the_adapter_uses_exists():
    used = {
        node.attr
        for path in ADAPTER.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "mupdf"
    }
    assert "fz_run_page" in used
    missing = sorted(name for name in used if not hasattr(mupdf, name))
    assert not missing, changed(f"its bindings, which now lack {', '.join(missing)}")


@pytest.mark.parametrize(("name", "count"), CALLBACKS.items())
def test_a_device_is_called_back_with_the_same_arguments(name, count):
    assert hasattr(mupdf.FzDevice2, f"use_virtual_{name}"), changed(f"how {name} is overridden")
    parameters = inspect.signature(getattr(mupdf.FzDevice2, name)).parameters
    assert len(parameters) - 2 == count, changed(f"the arguments of a device's {name}")


def test_a_span_of_text_gives_its_font_matrix_and_glyphs(page):
    seen = []

    class Device(mupdf.FzDevice2):
        def fill_text(self, _, text, ctm, *_paint):
            try:
                span = text.head
                item = mupdf.FzTextSpan(span).items(0)
                seen.append((span.len, span.next, span.trm.a, int(span.font.this) != 0))
                seen.append((item.ucs, item.gid > 0, round(item.adv, 2), item.x, item.y, ctm.d))
            except (AttributeError, TypeError) as error:
                seen.append(error)

    device = Device()
    device.use_virtual_fill_text()
    mupdf.fz_run_page(page.this, device, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(device)
    expected = [(1, None, 10, True), (ord("A"), True, 0.67, 20, 70, -1)]
    assert seen == expected, changed("the fields of its text spans")


def test_a_spans_items_lie_in_memory_as_the_adapter_reads_them():
    page = pymupdf.open().new_page()
    page.insert_text((20, 30), "AWi", fontsize=10)
    read, expected = [], []

    class Device(mupdf.FzDevice2):
        def fill_text(self, _, text, *_rest):
            span = text.head
            read.extend(
                TEXT_ITEM.iter_unpack(memory_at(span.items.this, span.len * TEXT_ITEM.size))
            )
            items = map(mupdf.FzTextSpan(span).items, range(span.len))
            expected.extend((i.x, i.y, i.adv, i.gid, i.ucs, i.cid) for i in items)

    device = Device()
    device.use_virtual_fill_text()
    mupdf.fz_run_page(page.this, device, mupdf.FzMatrix(), mupdf.FzCookie())
    mupdf.fz_close_device(device)
    assert len(read) == 3
    assert read == expected, changed("the layout of fz_text_item")


def test_paths_come_as_plain_tuples(page):
    paths = [(p.get("type"), p.get("items"), p.get("width")) for p in page.get_cdrawings()]
    expected = [("s", [("l", (20, 50), (120, 50))], 2), ("f", [("re", (20, 60, 40, 80), 1)], None)]
    assert paths == expected, changed("what Page.get_cdrawings returns")

import textwrap

import pytest

from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import ParserOptions, load_parser

WIDTH = "def parse(image):\n    return [[image.width]]"


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda code: (tmp_path / "mine.py").write_text(textwrap.dedent(code))


def texts(answers):
    return [answer.tables[0].cells[0].text if answer.tables else None for answer in answers]


@pytest.mark.parametrize("spec", ["mine:parse", "./mine.py:parse"])
def test_a_module_in_the_working_directory(write, images, spec):
    write(WIDTH)
    assert texts(load_parser(spec).parse_crops(images)) == ["1", "2", "3"]


def test_an_entry_point(write, images, tmp_path, monkeypatch):
    write(WIDTH)
    (info := tmp_path / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hwpgt.parsers]\nours = mine:parse\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert texts(load_parser("ours").parse_crops(images)) == ["1", "2", "3"]


def test_a_class_is_made_once_and_sees_only_pixels(write, images):
    write("""
        class Model:
            calls = 0
            def __call__(self, image):
                self.calls += 1
                return [[f"{self.calls} {image.info}"]]
    """)
    images[0].info["Title"] = "the answer"
    assert texts(load_parser("mine:Model").parse_crops(images)) == ["1 {}", "2 {}", "3 {}"]


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("raise ValueError('bad')", "ValueError: bad"),
        ("sys.exit(3)", "SystemExit: 3"),
        ("os._exit(3)", "exited with status 3"),
        ("os.kill(os.getpid(), 9)", "signal 9"),
        ("time.sleep(600)", "timed out after 2 s"),
    ],
)
def test_a_crash_or_a_hang_costs_one_image(write, images, fault, error):
    write(f"""
        import os, sys, time
        def parse(image):
            if image.width == 2:
                {fault}
            return [[image.width]]
    """)
    options = ParserOptions(timeout_s=2 if "sleep" in fault else 60)
    answers = load_parser("mine:parse", options).parse_crops(images)
    assert texts(answers) == ["1", None, "3"]
    assert error in answers[1].error


@pytest.mark.parametrize(
    ("code", "spec", "message"),
    [
        (WIDTH, "yours:parse", "No module named 'yours'"),
        (WIDTH, "yours.py:parse", "no file yours.py"),
        (WIDTH, "mine:pars", "no attribute 'pars'"),
        ("\n1 / 0", "mine:parse", r"ZeroDivisionError.*mine.py, line 2"),
        ("import os; os._exit(1)", "mine:parse", "exited with status 1"),
        ("def parse(image, model): pass", "mine:parse", "one argument"),
    ],
)
def test_a_fault_in_loading_stops_the_run(write, code, spec, message):
    write(code)
    with pytest.raises(HwpgtError, match=message):
        load_parser(spec)


def test_prints_go_to_stderr(write, images, capfd):
    write("""
        import os
        print("loading")
        def parse(image):
            os.write(1, b"from C\\n")
    """)
    load_parser("mine:parse").parse_crops(images[:1])
    assert capfd.readouterr() == ("", "loading\nfrom C\n")


def test_the_signature_follows_the_source(write):
    write(WIDTH)
    before = load_parser("mine:parse").signature
    write(WIDTH + " * 2")
    assert load_parser("mine:parse").signature != before


def test_own_detection_keeps_tables_with_and_without_boxes(write, images):
    write("""
        def parse(page):
            return {"html": "<td>1", "box": [0, 0, 1, 5] if page.width == 1 else None}
    """)
    parser = load_parser("mine:parse", ParserOptions(own_detection=True))
    boxed, unboxed = parser.parse_pages(images[:2])
    assert boxed.tables[0].box == (0, 0, 1, 5)
    assert ([table.box for table in unboxed.tables], unboxed.error) == ([None], None)
    assert parser.signature.endswith("detection:own")


def test_img2table_reads_a_crop_and_finds_it_on_a_page(draw_table, budget):
    pytest.importorskip("img2table")
    image = draw_table(budget)
    page = image.resize((1300, 900)).point(lambda _: 255)
    page.paste(image, (100, 200))
    parser = load_parser("img2table")
    [[table], [found]] = (
        a.tables for a in parser.parse_crops([image]) + parser.parse_pages([page])
    )
    assert (table.n_rows, table.n_cols) == (5, 4)
    assert table.slots()[2][1].text == "34,600"
    assert found.box == pytest.approx((111, 211, 1151, 511), abs=3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("raise RuntimeError('CUDA error: unspecified launch failure')", "The GPU failed"),
        ("raise ValueError('no answer') from OSError('CUBLAS_STATUS_ALLOC_FAILED')", "CUBLAS"),
        ("import not_installed", "No module named 'not_installed'"),
    ],
)
def test_a_fault_that_is_not_the_images_stops_the_run(write, images, fault, message):
    write(f"def parse(image): {fault}")
    with pytest.raises(HwpgtError, match=message):
        load_parser("mine:parse").parse_crops(images)

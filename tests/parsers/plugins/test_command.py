import shlex
import sys
import textwrap
from pathlib import Path

import pytest
from filelock import FileLock

from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import ParserOptions, load_parser

PRELUDE = """
import json, os, subprocess, sys, time
def width(path):
    return open(path, "rb").read()[19]
"""


@pytest.fixture
def command(tmp_path):
    def make(code, arguments="{image}", **options):
        script = tmp_path / "my parser.py"
        script.write_text(PRELUDE + textwrap.dedent(code))
        line = f"cmd:{shlex.join([sys.executable, '-S', str(script)])} {arguments}"
        return load_parser(line, ParserOptions(**options))

    return make


def texts(answers):
    return [answer.tables[0].cells[0].text if answer.tables else None for answer in answers]


@pytest.mark.parametrize("arguments", ["{image}", "", "--input={image}"])
def test_each_image_is_a_file(command, images, arguments):
    code = "print('<td>', width(sys.argv[1].removeprefix('--input=')))"
    assert texts(command(code, arguments, concurrency=2).parse_crops(images)) == ["1", "2", "3"]


def test_no_shell_reads_the_arguments(command, images):
    parser = command("print(json.dumps([sys.argv[1:]]))", "$HOME ; * {image}")
    *words, path = (cell.text for cell in parser.parse_crops(images[:1])[0].tables[0].cells)
    assert words == ["$HOME", ";", "*"]
    assert Path(path).name == "0.png"
    assert not Path(path).exists()
    assert "HOME" not in parser.signature


def test_a_failure_costs_one_image_and_says_why(command, images):
    code = "print('<td>1'); sys.exit('out of memory' if width(sys.argv[1]) == 2 else 0)"
    answers = command(code).parse_crops(images)
    assert texts(answers) == ["1", None, "1"]
    assert answers[1].error == "the command exited with status 1: out of memory"
    assert answers[1].raw is None, "--reuse would keep it"


@pytest.mark.parametrize(
    ("code", "n_images", "message"),
    [
        ("os.execvp('env', ['env', 'hwpgt-no-such-program'])", 1, "Cannot start.*no-such-program"),
        ("import not_installed", 3, "(?s)every image.*not_installed"),
        ("raise RuntimeError('CUDA error: device-side assert triggered')", 1, "The GPU failed"),
    ],
)
def test_a_fault_that_every_image_will_get_stops_the_run(command, images, code, n_images, message):
    with pytest.raises(HwpgtError, match=message):
        command(code).parse_crops(images[:n_images])


def test_many_bad_images_in_a_row_do_not(command, images):
    code = "sys.exit('too small') if width(sys.argv[1]) <= 3 else print('<td>1')"
    assert all("too small" in answer.error for answer in command(code).parse_crops(images))


def test_a_hang_is_ended_with_its_children(command, images, tmp_path):
    code = """
        import fcntl
        lock = open(sys.argv[1], "w")
        fcntl.flock(lock, fcntl.LOCK_EX)
        os.fork()
        time.sleep(600)
    """
    lock = tmp_path / "held"
    [answer] = command(code, shlex.quote(str(lock)), timeout_s=1).parse_crops(images[:1])
    assert answer.error == "timed out after 1 s"
    with FileLock(lock, timeout=10) as held:
        assert held.is_locked


def test_endless_output_is_cut_off(command, images, monkeypatch):
    monkeypatch.setattr("hwpgt.parsers.plugins.command.MOST_OUTPUT_BYTES", 1000)
    code = "while True: print('x' * 999, flush=True); time.sleep(0.01)"
    assert "printed more than" in command(code).parse_crops(images[:1])[0].error


def test_a_batch_that_dies_loses_only_its_bad_image(command, images):
    code = """
        print("loading")
        for path in sys.argv[1:]:
            assert width(path) != 2
            print(json.dumps({"path": path, "html": f"<td>{width(path)} of {len(sys.argv) - 1}"}))
    """
    assert texts(command(code, "{images}").parse_crops(images)) == ["1 of 3", None, "3 of 1"]


@pytest.mark.parametrize("arguments", ["{image}", "{images}"])
def test_a_file_may_be_answered_in_several_lines(command, images, arguments):
    code = """
        for path in sys.argv[1:]:
            for page in "12":
                print(json.dumps({"path": path, "html": f"<td>{page}"}))
    """
    for answer in command(code, arguments).parse_crops(images[:2]):
        assert [table.cells[0].text for table in answer.tables] == ["1", "2"]

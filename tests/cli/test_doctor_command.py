import json

from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.render import fonts


def test_a_machine_that_is_set_up_passes():
    result = CliRunner().invoke(main, ["doctor", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (0, True)


def test_what_is_missing_is_named_with_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(fonts, "missing_families", lambda: ["UnBatang"])
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 2
    for package in ("fonts-unfonts-core", "poppler-utils", "tesseract-ocr-kor"):
        assert package in result.stdout

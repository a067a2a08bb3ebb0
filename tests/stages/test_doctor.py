import json

import pytest
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.render import fonts
from hwpgt.stages import doctor as stage


@pytest.fixture
def packages_load(monkeypatch):
    """Saves starting a process for each compiled package."""
    monkeypatch.setattr(stage, "_import_fault", lambda _: None)


def test_a_machine_that_is_set_up_passes():
    result = CliRunner().invoke(main, ["doctor", "--json"])
    assert (result.exit_code, json.loads(result.stdout)["ok"]) == (0, True)


def test_what_is_missing_is_named_with_its_package(monkeypatch, tmp_path, packages_load):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(fonts, "missing_families", lambda: ["UnBatang"])
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 2
    for package in ("fonts-unfonts-core", "poppler-utils", "tesseract-ocr-kor"):
        assert package in result.stdout


def test_what_no_default_needs_is_optional(monkeypatch, tmp_path, packages_load):
    extras = ["transformers>=9999; extra == 'transformers'", "pdf2image>=9999; extra == 'poppler'"]
    monkeypatch.setattr(stage, "requires", lambda _: ["numpy", *extras])
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(fonts, "missing_families", list)
    lacking = [finding for finding in stage.doctor() if not finding.ok]
    assert [(finding.name, finding.optional) for finding in lacking] == [
        ("hwpgt[transformers]", True),
        ("hwpgt[poppler]", True),
        ("Poppler", True),
        ("Tesseract with Korean", True),
    ]
    result = CliRunner().invoke(main, ["doctor"])
    assert "pip install 'hwpgt[transformers]'" in result.stdout
    assert result.exit_code == 0


def test_an_opencv_that_cannot_load_is_named_with_its_repair(monkeypatch, tmp_path):
    (tmp_path / "cv2.py").write_text("raise ImportError('libGL.so.1: cannot open shared object')")
    other = tmp_path / "opencv_contrib_python-5.0.dist-info"
    other.mkdir()
    (other / "METADATA").write_text("Name: opencv-contrib-python\nVersion: 5.0\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 2
    assert "libGL.so.1" in result.stdout
    assert "pip uninstall -y opencv-contrib-python && pip install" in result.stdout


def test_a_package_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr("hwpgt.stages.doctor.requires", lambda _: ["pyarrow>=9999"])
    result = CliRunner().invoke(main, ["doctor"])
    assert result.exit_code == 2
    assert "pip install 'pyarrow>=9999'" in result.stdout

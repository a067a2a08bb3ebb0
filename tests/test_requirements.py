import tomllib
from importlib.metadata import PackageNotFoundError, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("name", "broken"),
    [("opencv-contrib-python-headless", "4.10.0.82"), ("pyarrow", "19.0.0"), ("pillow", "11.2.1")],
)
def test_a_version_that_cannot_work_is_not_allowed(name, broken):
    [needed] = (r for r in map(Requirement, PROJECT["dependencies"]) if r.name == name)
    assert broken not in needed.specifier


def test_no_extra_brings_a_second_opencv():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    try:
        theirs = [line for extra in extras for line in requires(Requirement(extra).name) or ()]
    except PackageNotFoundError as missing:
        pytest.skip(str(missing))
    brought = [each for each in map(Requirement, extras + theirs) if not each.marker]
    assert [each.name for each in brought if "opencv" in each.name] == []

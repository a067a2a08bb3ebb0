import os
import re
import shutil

import pytest
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.errors import HwpgtError
from hwpgt.flows.config import Config, Section, read_config
from tests.processes import ROOT

GOOD = 'dataset = "자료"\n[nightly]\nsources = ["in"]\n'


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "etc/in").mkdir(parents=True)
    return tmp_path / "etc/hwpgt.toml"


def check(file, text):
    file.write_text(text, encoding="utf-8")
    return CliRunner().invoke(main, ["serve", "etc/hwpgt.toml", "--check"])


def test_the_example_serves_three_deployments_and_shows_every_key(file):
    example = CliRunner().invoke(main, ["serve", "--example"]).stdout
    assert example == (ROOT / "hwpgt.toml").read_text()
    (file.parent / "samples").mkdir()
    nightly, regression, manual, dataset = check(file, example).stdout.splitlines()
    assert re.fullmatch(r"hwpgt/nightly: 0 2 \* \* \*, next at .* 02:00 Asia/Seoul", nightly)
    assert (regression[:17], manual) == ("hwpgt/regression:", "hwpgt/manual: by hand")
    assert dataset == f"Dataset: {file.parent}/out/nightly"

    file.write_text(re.sub(r"(?m)^# (\w+ = )", r"\1", example))
    config = read_config(file)
    for section in (config, *(value for _, value in config if isinstance(value, Section))):
        assert section.model_fields_set == set(type(section).model_fields)


def test_what_is_left_out_has_its_default(file):
    file.write_text(GOOD, encoding="utf-8")
    config = read_config(file)
    assert (config.timezone, config.nightly.cron, config.regression) == (
        "Asia/Seoul",
        "0 2 * * *",
        None,
    )


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.replace('["in"]', "'in'").encode(),
        f'timezone = "asia/seoul"\n{GOOD}cron = " 0  2 * * * "'.encode(),
    ],
    ids=["Notepad", "one source", "loosely typed"],
)
def test_a_file_as_people_save_it(file, saved):
    file.write_bytes(saved)
    assert read_config(file) == Config(dataset="자료", nightly={"sources": ["in"]})


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_another_encoding_is_named(file, encoding):
    file.write_text(GOOD, encoding=encoding)
    with pytest.raises(HwpgtError, match="is not UTF-8"):
        read_config(file)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "dataset is missing"),
        ('dataset = "d"\n[nightly]', "nightly.sources is missing"),
        (GOOD + 'corn = "0 2 * * *"', "nightly.corn: there is no such key. Did you mean cron?"),
        (GOOD + "[nightley]", "nightley: there is no such key. Did you mean nightly?"),
        (GOOD + 'timezone = "UTC"', "nightly.timezone: there is no such key. It belongs above"),
        (GOOD + "dpi = 100", "nightly.dpi: there is no such key. It belongs under [build]"),
        (
            GOOD + "[build]\ntime-limit = 5",
            "build.time-limit: there is no such key. Did you mean time_",
        ),
        (GOOD + 'cron = "02:00"', "nightly.cron: '02:00' will not do: write minute, hour"),
        (GOOD + 'cron = "0 0 2 * * *"', "nightly.cron: "),
        (GOOD + 'cron = "0 25 * * *"', "nightly.cron: '0 25 * * *' will not do: Bad hour"),
        (GOOD + 'cron = "0 0 30 2 *"', "nightly.cron: "),
        (GOOD + "cron = 0 2 * * *", "cron: Expected newline"),
        (GOOD + "cron = “0 2 * * *”", "Use straight quotes"),
        ('dataset =\u00a0"d"', "a no-break or wide space"),
        (GOOD + "retry_failed = True", "retry_failed: Invalid value (at line 4, column 16). Put"),
        (GOOD + 'retry_failed = "no"', "nightly.retry_failed: 'no' should be true or false"),
        (GOOD + 'sources = "in"\n', "sources: Cannot overwrite a value (at line 4"),
        ('timezone = "KST"\n' + GOOD, "timezone: 'KST' will not do: name a time zone"),
        ('name = "My Docs"\n' + GOOD, "name: 'My Docs' will not do"),
        ('parser = "tatr"\n' + GOOD, "parser: 'tatr' should be a section"),
        ("port = 0\n" + GOOD, "port: 0 will not do"),
        (
            r'dataset = "C:\Users\kim"',
            "dataset: Invalid hex value (at line 1, column 16). Write paths",
        ),
        (r'dataset = "out\tables"', "dataset: 'out\\tables' will not do: write paths with /"),
        ("dataset = 'D:/data'", "Under WSL"),
        (GOOD + "[build]\ndpi = 20", "build.dpi: 20 will not do"),
        (GOOD + "[build]\nworkers = true", "build.workers: True should be a whole number"),
        (GOOD + '[build]\nvariants = ["scam"]', "build.variants: 'scam' will not do: unknown"),
        (GOOD + '[regression]\nrun = "a/b"', "regression.run: "),
        (GOOD + '[regression]\nsplits = "tset"', "regression.splits: 'tset' will not do"),
        (GOOD + '[regression]\nbaseline = "regression"', "regression.baseline: it must differ"),
        (GOOD + '[gate]\nrules = ["teds tolerance=5"]', "gate.rules: "),
        (GOOD + '[regression]\nrun = "baseline"', "regression.run: that name is kept"),
        ('extractor = "in"\n' + GOOD, "extractor: in/bros.safetensors does not exist"),
        ('dataset = "hwpgt.toml/data"', "hwpgt.toml is not a folder that this user can write"),
        (GOOD.replace('"in"', '"in", "inn"'), "nightly.sources: no such file or folder: /"),
        (GOOD + '[build]\npdf_dir = "prints"', "build.pdf_dir: no such file or folder"),
        ('dataset = "."', "dataset: . exists and is not a dataset"),
        (GOOD + "[regression]\nkeep_reports = 0", "regression.keep_reports: 0 will not do"),
        (GOOD + '[notify]\nformat = "teams"', "notify.format: the value will not do: it should be"),
        (GOOD + '[notify]\nurl = "a.test/hidden"', "notify.url: the value will not do: give the"),
        (GOOD + '[notify]\nurl = "https://[a.test/hidden"', "notify.url: the value will not do"),
        (GOOD + '[notify]\nurl_env = "https://a.test/hidden"', "name an environment variable"),
        (GOOD + '[notify]\nurl_env = "UNSET_HOOK"', "the variable UNSET_HOOK does not hold a URL"),
        (GOOD + '[notify]\nurl_env = "A"\nurl = "https://a.test/hidden"', "not both"),
        (GOOD + "[notify]\nurl: https://a.test/hidden", "url: https://… Expected '='"),
        ('notify = "https://a.test/hidden"\n' + GOOD, "notify: the value should be a section"),
        (GOOD + 'scans = "inbox"', "nightly.scans: no such file or folder"),
        (GOOD + '[regression]\n[parser]\nname = "pymupdf"', "parser: it reads only PDFs, so set"),
        (GOOD + '[parser]\nname = "tart"', "parser: There is no parser named 'tart'"),
    ],
)
def test_a_mistake_names_its_key(file, text, message):
    result = check(file, text)
    assert result.exit_code == 2
    assert result.stderr.startswith("hwpgt: etc/hwpgt.toml: ")
    assert message in result.stderr
    assert "hidden" not in result.stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('baseline = "frist"', "regression.baseline: "),
        ('run = "first"\ntrack = "pages"', "regression.run: Run first is on the crops track"),
    ],
)
def test_a_run_that_the_dataset_would_refuse_is_named_before_the_night(file, keys, message):
    shutil.copytree(ROOT / "tests/dataset/stored/format_2", file.parent / "자료")
    result = check(file, f"{GOOD}[regression]\n{keys}")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    os.chdir(file.parents[1])
    assert check(file, f'{GOOD}[regression]\nbaseline = "first"').exit_code == 0

import inspect
import subprocess
import sys
from importlib.metadata import version
from pkgutil import resolve_name

import pytest
from prefect.settings import Settings

from hwpgt.flows import adapter
from tests.papers import WORDS, write_papers
from tests.processes import environment

CHANGED = f"Prefect {version('prefect')} has changed what flows/adapter.py relies on"

AT_PREFECTS_IMPORT = """
import os, sys

def report(event, arguments):
    if event == "import" and arguments[0].partition(".")[0] in ("prefect", "prefect_dask"):
        names = "DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED", "PREFECT_HOME"
        print(*map(os.environ.get, names), flush=True)
        os._exit(0)

sys.addaudithook(report)
import hwpgt, runpy
from hwpgt.cli import main
"""


def python(program, folder, **variables):
    env = environment(HWPGT_HOME=folder / "home") | variables
    return subprocess.check_output([sys.executable, "-c", program], env=env, cwd=folder, text=True)


def test_importing_flows_changes_nothing_and_loads_nothing_heavy(tmp_path):
    program = (
        "import os, sys\n"
        "before = dict(os.environ)\n"
        "import hwpgt.flows\n"
        "print(os.environ == before)\n"
        "from hwpgt.flows import adapter, config, notify, pipeline, server, steps, worker\n"
        "ours = {'PREFECT_HOME', 'PREFECT_SERVER_ANALYTICS_ENABLED'} & set(os.environ)\n"
        "print(ours or None, {'prefect', 'torch'} & set(sys.modules) or None)"
    )
    assert python(program, tmp_path).splitlines() == ["True", "None None"]
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "entry",
    [
        "hwpgt.run('in', 'data')",
        "main(['build', 'in', '-o', 'data', '--cluster', 'unused'])",
        "main(['serve', '--check'])",
        "sys.argv[1:] = '0', 'temporary'; runpy.run_module('hwpgt.flows.adapter', {}, '__main__')",
    ],
)
def test_usage_reporting_is_off_before_prefect_is_imported(tmp_path, entry):
    write_papers(tmp_path / "in", WORDS[:1])
    (tmp_path / "hwpgt.toml").write_text('dataset = "data"')
    reporting = {"DO_NOT_TRACK": "0", "PREFECT_SERVER_ANALYTICS_ENABLED": "true"}
    printed = python(AT_PREFECTS_IMPORT + entry, tmp_path, **reporting)
    assert printed == f"1 false {tmp_path}/home/prefect\n"


@pytest.mark.parametrize(
    ("name", "arguments", "keywords"),
    [
        ("prefect.events.worker:EventsWorker.drain_all", [5], {}),
        ("prefect.logging.handlers:APILogWorker.drain_all", [5], {}),
        ("prefect.runner:Runner.handle_sigterm", ["self", "signal", "frame"], {}),
        ("prefect.server.api.server:create_app", [], {"ephemeral": True}),
        ("prefect.server.database:PrefectDBInterface.create_db", ["self"], {}),
        ("prefect.settings:Settings.hash_key", ["self"], {}),
    ],
)
def test_prefect_still_has_the_internals_that_we_call(name, arguments, keywords):
    try:
        inspect.signature(resolve_name(name)).bind(*arguments, **keywords)
    except (ImportError, AttributeError, TypeError) as error:
        pytest.fail(f"{CHANGED}: {name}: {error}")


def test_prefect_still_has_the_routes_that_we_put_first():
    prefixes = {router.prefix for router in resolve_name("prefect.server.api.server:API_ROUTERS")}
    assert prefixes.issuperset(adapter.ROUTES_OF_A_RUN), CHANGED


def test_prefect_still_reads_the_settings_that_we_set(monkeypatch):
    ours = adapter.NO_USAGE_REPORTS | adapter.server_settings(
        "http://a.test", "a:b", is_temporary=True
    )
    # The first is read directly, and the second is an override of logging.yml.
    del ours["DO_NOT_TRACK"], ours[adapter.CONSOLE_LEVEL]
    for name, value in ours.items():
        monkeypatch.setenv(name, {"false": "true", "1000": "1"}.get(value, "other"))
        otherwise = Settings().model_dump()
        monkeypatch.setenv(name, value)
        assert Settings().model_dump() != otherwise, f"{CHANGED}: it ignores {name}"

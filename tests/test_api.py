import subprocess
import sys

import hwpgt


def loaded_after(code):
    probe = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", probe], text=True).split())


def test_importing_loads_nothing_heavy():
    assert not {"torch", "prefect", "weasyprint", "pyarrow"} & loaded_after("import hwpgt")


def test_help_loads_nothing_heavy():
    code = "from hwpgt.cli import main\nmain(['--help'], standalone_mode=False)"
    assert not {"torch", "prefect", "weasyprint", "pyarrow", "numpy"} & loaded_after(code)


def test_single_stages_do_not_load_prefect():
    assert "prefect" not in loaded_after(
        "from hwpgt import build, gate, predict, score, write_report"
    )


def test_every_public_name_is_there():
    names = [name for name in dir(hwpgt) if name != "run"]
    assert [getattr(hwpgt, name).__name__ for name in names] == names

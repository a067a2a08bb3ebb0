import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_wheel_holds_the_whole_package_and_nothing_beside_it(tmp_path):
    command = [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    [wheel] = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    files = [*ROOT.glob("hwpgt/**/*"), *ROOT.glob("hwpgt/flows/**/*")]
    assert packed == {
        str(path.relative_to(ROOT))
        for path in files
        if path.is_file() and path.suffix not in (".pyc", ".nbi", ".nbc")
    }

"""Every command, the Python API and the flow, timed beside an earlier release on the same files.

`benchmarks.speed` runs this. The release is taken from the checkout's history, and runs with the
same libraries. Both versions parse every document, also those that their weights learnt from.
"""

import io
import json
import subprocess
import tarfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import click
import pyarrow.parquet as pq

from benchmarks.commands import CHECKOUT, Cost, python
from hwpgt.dataset.store import Dataset

RELEASE, RELEASE_NAME = "135d489", "0.3.0"
_API = Path(__file__).with_name("timed_api.py")


def unpack_release(folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        raise click.ClickException(f"git cannot find {RELEASE}. Use a clone with all its history.")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return folder


@dataclass(frozen=True)
class Version:
    """One version of the code, and the folder that it works in."""

    code: Path
    folder: Path

    @property
    def _all_documents(self) -> list[str]:
        """The release has no such option, since it leaves nothing out."""
        return ["--include-trained"] if self.code == CHECKOUT else []

    def hwpgt(self, *arguments: object) -> Cost:
        return python("-m", "hwpgt", *arguments, code=self.code)

    def commands(self, documents: Sequence[Path]) -> Iterator[tuple[str, Cost]]:
        data, run = self.folder / "commands", ("--run", "timed")
        yield "tables", self.hwpgt("tables", *documents, "--json")
        yield "build", self.hwpgt("build", *documents, "-o", data)
        yield "predict", self.hwpgt("predict", data, *run, *self._all_documents)
        yield "extract", self.hwpgt("extract", data, *run)
        yield "score", self.hwpgt("score", data, *run)
        yield "report --run", self.hwpgt("report", data, *run)
        yield "report", self.hwpgt("report", data)
        for name in ("pubtables", "pubtabnet"):
            export = ("export", data, "--format", name, "-o", self.folder / name)
            yield f"export --format {name}", self.hwpgt(*export)
        labels = sorted((self.folder / "pubtabnet").glob("*.jsonl"))
        yield "import", self.hwpgt("import", *labels, "-o", self.folder / "imported")
        files = [self._pairs_as_file(data, "timed", side) for side in ("truth", "prediction")]
        yield "compare", self.hwpgt("compare", *files)
        # Labels are no parser's answers, so the gate leaves none of their documents out.
        for name, file in zip(("old", "new"), files[::-1], strict=True):
            self.hwpgt("predict", data, "--run", name, "--predictions", file)
        self.hwpgt("gate", data, "--run", "old", "--promote")
        yield "gate", self.hwpgt("gate", data, "--run", "new")
        image = _smallest_crop(data, self.folder / "crop.png")
        yield "parse, one image", self.hwpgt("parse", image)
        yield "extract, one image", self.hwpgt("extract", image)

    def flow(self, documents: Sequence[Path]) -> Iterator[tuple[str, Cost]]:
        run = ("run", *documents, "-o", self.folder / "flow", *self._all_documents)
        yield "run", self.hwpgt(*run)
        yield "run, unchanged", self.hwpgt(*run)

    def api(self, documents: Sequence[Path]) -> dict[str, float]:
        """Return the wall seconds of each function, called in turn in one process."""
        return dict(python(_API, self.folder / "api", *documents, code=self.code).json())

    def scores(self, labelled_by: "Version") -> dict[str, float]:
        """Score the flow's answers on another version's labels, since labels change too."""
        file = self._pairs_as_file(self.folder / "flow", "hwpgt", "prediction")
        data = labelled_by.folder / "flow"
        return dict(
            labelled_by.hwpgt("predict", data, "--run", "x", "--predictions", file, "--json").json()
        )

    def _pairs_as_file(self, data: Path, run: str, side: str) -> Path:
        pairs = pq.read_table(data / "runs" / run / "pairs", columns=["table_id", f"{side}_html"])
        lines = (
            json.dumps({"id": i, "html": html})
            for i, html in zip(*pairs.to_pydict().values(), strict=True)
        )
        path = self.folder / f"{run}-{side}.jsonl"
        path.write_text("\n".join(lines))
        return path


def _smallest_crop(data: Path, path: Path) -> Path:
    """Both versions must get the same one, so it is chosen by what no version changes."""
    rows = Dataset.open(data).rows("tables", ["table_id", "words", "image"])
    row = min(
        (row for row in rows if len(row["words"]) >= 12),
        key=lambda r: (len(r["words"]), r["table_id"]),
    )
    path.write_bytes(row["image"]["bytes"])
    return path

import pyarrow.parquet as pq
import pytest

from hwpgt.errors import DocumentError
from hwpgt.stages.build import build
from hwpgt.synth import write_hwpx
from hwpgt.synth.build import document, table


class InlineRunner:
    """Does the work in the test's own process, which is quicker and can be watched."""

    def __init__(self):
        self.labelled = []

    def map(self, work, jobs):
        for job in jobs:
            self.labelled += [edition[:2] for edition in getattr(job, "editions", ())]
            try:
                yield work(job)
            except DocumentError as error:
                yield error


class Workspace:
    def __init__(self, root):
        self.sources, self.dataset = root / "sources", root / "dataset"
        self.sources.mkdir()
        self.labelled = []

    def write(self, name, word):
        path = self.sources / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(write_hwpx(self.paper(word)))
        return path

    @staticmethod
    def paper(word):
        return document(f"{word} 현황 보고", table([["구분", "금액"], [word, "△1,234"]]))

    def build(self, sources=None, **options):
        runner = InlineRunner()
        self.labelled = runner.labelled
        return build(sources or self.sources, self.dataset, runner=runner, **{"dpi": 100} | options)

    def rows(self, folder):
        return pq.read_table(self.dataset / folder).to_pylist()

    def words(self):
        """Each row's word, with the name of its source."""
        rows = self.rows("tables")
        return sorted((row["cells"][2]["text"], row["source"].rsplit("/")[-1]) for row in rows)


@pytest.fixture
def space(tmp_path):
    return Workspace(tmp_path)

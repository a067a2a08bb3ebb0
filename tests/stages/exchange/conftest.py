import pytest

from hwpgt.dataset.store import Dataset
from hwpgt.hwp.document import Document
from hwpgt.stages.build import build
from hwpgt.synth import write_hwp
from hwpgt.synth.build import cell, section, superscript, table

NO_FONT_HAS_THIS = "\u0378"


def paper():
    """Page 1: a budget and a frame. Page 2: a nested pair, and a table that is rejected."""
    budget = table(
        [
            [cell("구분", row_span=2), cell("금액", col_span=2)],
            ["2024", "2025"],
            [cell("일반 회계", col_span=3)],
            ["<b> & 1", "△1,200", ["304.0", superscript("6)")]],
            ["두\n줄", "", "7"],
        ],
        header_rows=2,
    )
    inner = table([["가", "1"], ["나", "2"]], widths_pt=[30, 30], inline=True)
    parent = table([["항목", "내용"], ["지원", inner], ["기간", "30"]])
    rejected = table([["다", "3"], ["라", f"4{NO_FONT_HAS_THIS}"]])
    first = section(budget, "", table([["제목"]]))
    return Document((first, section(parent, "", rejected)))


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exchange")
    (folder / "paper.hwp").write_bytes(write_hwp(paper()))
    build(folder / "paper.hwp", folder / "dataset", origins=["rendered"], dpi=100, workers=1)
    return folder / "dataset"


@pytest.fixture(scope="session")
def budget(built):
    return next(row for row in Dataset.open(built).rows("tables") if row["table_index"] == 0)

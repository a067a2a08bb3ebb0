"""The served flows' decisions. test_service.py runs them whole."""

from types import SimpleNamespace

import pytest

from hwpgt.errors import HwpgtError
from hwpgt.flows import deployments
from hwpgt.flows.config import Config
from hwpgt.stages.build import build
from tests.papers import WORDS, write_papers
from tests.stages.building.conftest import InlineRunner


def test_a_manual_run_chooses_only_among_the_file_s_parsers():
    config = Config(dataset="d", parser={"weights": "ours"}, manual={"parsers": "mine.py:parse"})

    def chosen(parser, weights=None):
        spec, options = deployments.chosen_parser(config, parser, weights)
        return spec, options.weights

    assert chosen(None) == ("hwpgt", "ours")
    assert chosen(None, "new") == ("hwpgt", "new")
    assert chosen("tatr") == ("tatr", None)
    assert chosen("mine.py:parse") == ("mine.py:parse", None)
    with pytest.raises(HwpgtError, match=r"Add it to manual\.parsers"):
        chosen("cmd:true")


def test_a_nightly_build_with_a_source_unmounted_does_the_rest_and_fails(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_papers(tmp_path / "here", WORDS[:1])
    config = Config(dataset="data", nightly={"sources": ["here", "share"]})
    steps = SimpleNamespace(build=lambda found, _: build(found, "data", runner=InlineRunner()))
    with pytest.raises(HwpgtError, match=r"share\. Its rows stay\. Documents: 1 built, 1 failed"):
        deployments.build_nightly(steps, config, config.nightly)


@pytest.mark.parametrize("blank", ["", [], [" "]])
def test_a_manual_run_with_blank_sources_fails_and_says_so(blank, tmp_path):
    state = deployments.manual_flow(Config(dataset=str(tmp_path))).fn(blank)
    assert (state.name, state.message) == ("Failed", "The parameter sources is empty. Give a path.")

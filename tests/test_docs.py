"""The manual's links, paths, Python names and commands all lead somewhere."""

import pkgutil
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

import click
import pytest
from markdown_it import MarkdownIt

from hwpgt.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

REPOSITORY_PATH = re.compile(
    r"(?<![\w/.:-])(?:hwpgt|flows|tests|benchmarks|samples|docs|\.ci)/[\w./*-]*(?<!\.)"
)
DOTTED_NAME = re.compile(r"(?<![\w/.-])(?:hwpgt|benchmarks)(?:\.[a-z_]\w*|\.[A-Z][a-z]\w*)+")
# These are Prefect deployments and a settings file, which only look like paths and names.
LOOK_ALIKES = {"hwpgt/nightly", "hwpgt/regression", "hwpgt/manual", "hwpgt.toml"}


def tokens_of(page):
    for block in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
        yield block
        yield from block.children or ()


def links_of(page):
    targets = (token.attrs.get("href") or token.attrs.get("src") for token in tokens_of(page))
    return [unquote(target) for target in targets if target and "://" not in target]


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    tokens = list(tokens_of(page))
    titles = [tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def cited(pattern, page):
    return set(pattern.findall(page.read_text(encoding="utf-8"))) - LOOK_ALIKES


def link_resolves(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors_of(target))


def name_exists(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def commands_of(page):
    for token in tokens_of(page):
        if token.type in ("fence", "code_inline"):
            for line in token.content.replace("\\\n", " ").splitlines():
                if line.removeprefix("$ ").startswith("hwpgt "):
                    yield shlex.split(line.removeprefix("$ "), comments=True)[1:]


def command_exists(words):
    command = main
    while isinstance(command, click.Group) and words and words[0].islower() and words[0].isalpha():
        command = command.get_command(click.Context(command), words.pop(0))
    if command is None:
        return False
    options = command.get_params(click.Context(command))
    known = {name for option in options for name in option.opts + option.secondary_opts}
    return all(word in known for word in words if word.startswith("-"))


@each_page
def test_links_and_anchors_resolve(page):
    assert [link for link in links_of(page) if not link_resolves(link, page)] == []


@each_page
def test_repository_paths_exist(page):
    assert [path for path in cited(REPOSITORY_PATH, page) if not any(ROOT.glob(path))] == []


@each_page
def test_python_names_exist(page):
    assert [name for name in cited(DOTTED_NAME, page) if not name_exists(name)] == []


@each_page
def test_commands_and_their_options_exist(page):
    assert [words for words in commands_of(page) if not command_exists(list(words))] == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_of(PAGES[0])}
    assert set(PAGES[1:]) - linked == set()


def test_pages_that_the_source_cites_exist():
    files = [ROOT / "Makefile", ROOT / "pyproject.toml", *ROOT.glob("hwpgt/**/*.py")]
    page_path = re.compile(r"docs/[\w-]+\.md")
    pages = {ROOT / path for file in files for path in cited(page_path, file)}
    assert pages - set(PAGES) == set()

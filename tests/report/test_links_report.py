import shutil
from dataclasses import replace
from pathlib import Path

import hwpgt
from hwpgt.entities import Entity, Extraction, Link

STORED = Path(__file__).parents[1] / "dataset/stored/format_2"
MARKUP = '</script><img src=x onerror="document.title=1">'


class OneWrongLink:
    signature = MARKUP

    def extract(self, tables):
        [words] = tables
        texts = ("구분", "금액", "합계", "△1,234")
        places = [[word.text for word in words].index(text) for text in texts]
        *headers, value = (Entity.of("header", [place], words) for place in places)
        links = (Link(3, 1, "column_header"), Link(3, 0, "row_header"), Link(0, 1, "right"))
        return [Extraction((*headers, replace(value, label="value", text=MARKUP)), links)]


def test_links_are_drawn_on_the_image_and_their_faults_marked(browser_page, tmp_path):
    root = shutil.copytree(STORED, tmp_path / "data")
    hwpgt.extract(root, "first", words="truth", extractor=OneWrongLink())
    page = browser_page
    page.goto(hwpgt.write_report(root, "first").as_uri())

    def ends(selector):
        paths = page.locator(f"#opened {selector}[data-ends]:visible").all()
        return sorted(path.get_attribute("data-ends") for path in paths)

    assert "Link F1\n50.0%" in page.inner_text("[data-words=truth]")
    page.click(".tabs >> text=Entities from the true words")
    assert page.locator("#opened svg image").count() == 2
    assert (ends(".truth path"), ends(".truth .differs")) == (["3 1", "3 2"], ["3 2"])
    assert (ends(".prediction path"), ends(".prediction .differs")) == (["3 0", "3 1"], ["3 0"])
    assert "missed link “△1,234” to “합계”" in page.inner_text("#opened .why")
    page.click("#opened .prediction [data-entity='1']")
    assert (ends(".prediction path"), page.inner_text("#opened .said")) == (["3 1"], "header: 금액")
    page.click("#opened >> text=Show neighbour links")
    page.click("#opened >> text=Show only links that differ")
    page.reload()
    assert (ends(".truth path"), ends(".prediction path")) == (["0 2", "1 3", "2 3"], [])
    assert page.text_content("#opened .prediction [data-entity='3']") == f"value: {MARKUP}"
    assert page.title() != "1"

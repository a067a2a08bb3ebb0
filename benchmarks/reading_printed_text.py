"""Is text that is not simply typed found in Hancom's PDFs?

`python -m benchmarks.reading_printed_text CORPUS` takes the unflagged cells that the reference
leaves null: those with bullets, numbers, note marks, fields, symbols and check boxes.
"""

import re
import sys
import unicodedata
from collections import Counter
from pathlib import Path

import pymupdf

from benchmarks.reading_agreement import grids, matches, references

# Hancom draws a check box as layers of Marlett glyphs, which the PDF names by these letters.
CHECK_BOXES = {"gfedcb": "☑", "gfedc": "☐"}
UNNAMED_GLYPH = "[\ue000-\uf8ff\ufffd\uffff\U000f0000-\U000fffff]"
SHORTEST_PART = 3


def letters(text: str) -> str:
    return "".join(unicodedata.normalize("NFC", text).split())


def printed_pages(pdf: Path) -> list[str]:
    pymupdf.TOOLS.mupdf_display_errors(False)
    with pymupdf.open(pdf) as pages:
        texts = [
            "".join(
                # A Wingdings glyph is named by its code, as if it were a Latin letter.
                "\ufffd" if "Wingdings" in span["font"] and char[0] != ord(" ") else chr(char[0])
                for span in page.get_texttrace()
                for char in span["chars"]
            )
            for page in pages
        ]
    for drawn, box in CHECK_BOXES.items():
        texts = [letters(text).replace(drawn, box) for text in texts]
    return texts


def pattern(text: str) -> str:
    """A PDF does not name Hancom's symbols, so one matches any glyph without a name."""
    return "".join(
        re.escape(char) if char.isalnum() else f"(?:{re.escape(char)}|{UNNAMED_GLYPH})"
        for char in text
    )


def is_found_across_pages(text: str, pages: list[str]) -> bool:
    """In parts, one on each of several pages in a row."""
    for first in range(len(pages)):
        rest = text
        for page in pages[first:]:
            length = 0
            while length < len(rest) and re.search(pattern(rest[: length + 1]), page):
                length += 1
            if length == len(rest):
                return True
            if length < SHORTEST_PART:
                break
            rest = rest[length:]
    return False


def outcome(text: str, pages: list[str]) -> str:
    if any(text in page for page in pages):
        return "found letter for letter"
    if any(map(re.compile(pattern(text)).search, pages)):
        return "found, with unnamed glyphs for its symbols"
    return "found across pages" if is_found_across_pages(text, pages) else "not found"


def main(corpus: Path) -> None:
    counts: Counter[str] = Counter()
    left_out: Counter[str] = Counter()
    for document in references(corpus):
        path = corpus / document["path"]
        has_nulls = any(c[4] is None for table in document["tables"] for c in table["cells"])
        if not has_nulls or not path.with_suffix(".pdf").exists():
            continue
        pages = printed_pages(path.with_suffix(".pdf"))
        for reference, table in matches(grids(path), document):
            for cell, (*_, typed) in zip(
                table.cells if table else (), reference["cells"], strict=False
            ):
                if typed is None and (cell.flags or not cell.text):
                    left_out["flagged" if cell.flags else "empty"] += 1
                elif typed is None:
                    counts[result := outcome(letters(cell.text), pages)] += 1
                    if result == "not found":
                        print(f"{document['path']}: {cell.text[:70]!r}")
    for result, count in counts.most_common():
        print(f"{result}: {count}")
    print(f"found: {1 - counts['not found'] / counts.total():.1%} of {counts.total()}")
    print(f"left out: {dict(left_out)}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))

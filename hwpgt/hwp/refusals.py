"""Says why a file is not read and what to do about it, and how much a document may hold.

Each limit is well above the largest real documents.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from hwpgt.errors import DocumentError

# Messages
_SAVE_AGAIN = "open it in Hancom Office and save it again as HWP or HWPX"
_FETCH_AGAIN = "download or copy it again"
_MESSAGES = {
    "empty": f"the file is empty; {_FETCH_AGAIN}",
    "web_page": "this is a web page, probably a failed download; download the document again",
    "password": "the document is encrypted; remove its password in Hancom Office and save a copy",
    "certificate": "the document is encrypted with a certificate; ask its owner for a plain copy",
    "drm": "the document is locked by DRM; have it released in your DRM client, then try again",
    "archive_password": "the ZIP archive has a password; unpack it first",
    "archive_method": "the ZIP archive uses an unusual compression method; unpack it first",
    "hwp3": f"HWP 3 and older files are not supported; {_SAVE_AGAIN}",
}

# Limits
MB = 1 << 20
MAX_FILE_BYTES = 256 * MB
MAX_CONTENT_BYTES = 128 * MB
MAX_PICTURE_BYTES = 400 * MB
MAX_NODES = 2_500_000
MAX_RUNS = 600_000
MAX_CELLS = 200_000
MAX_COLUMNS = 1_000
MAX_GRID_SLOTS = 5_000_000
MAX_NESTING = 20
MAX_STYLES = 200_000
MAX_STREAMS = 20_000
MAX_ARCHIVE_INDEX_BYTES = 32 * MB
MAX_ARCHIVE_NESTING = 2
MAX_PAGE_SIDE_PT = 5_670.0


# Messages


def refusal(code: str) -> DocumentError:
    return DocumentError(code, _MESSAGES[code])


def not_hwp(what: str) -> DocumentError:
    return DocumentError("not_hwp", f"this is {what}; give an HWP, HWPX or HWPML document")


def truncated(what: str) -> DocumentError:
    return DocumentError("truncated", f"the file is cut short ({what}); {_FETCH_AGAIN}")


def damaged(what: str) -> DocumentError:
    return DocumentError(
        "damaged", f"the file is damaged ({what}); {_FETCH_AGAIN}, or {_SAVE_AGAIN}"
    )


def unsafe_xml() -> DocumentError:
    message = f"its XML declares entities or outside references, which are not read; {_SAVE_AGAIN}"
    return DocumentError("unsafe_xml", message)


def too_large(what: str, advice: str = "split the document") -> DocumentError:
    return DocumentError("too_large", f"{what}, which is past the limit; {advice}")


# Limits


class Allowance:
    """Counts what is left of one limit, and refuses the document when it runs out."""

    def __init__(self, limit: int, excess: str) -> None:
        self.left = limit
        self._excess = excess

    def spend(self, amount: int) -> None:
        self.left -= amount
        if self.left < 0:
            raise too_large(self._excess)


class Budget:
    """Holds the limits that one document's parts share."""

    def __init__(self) -> None:
        self.content_bytes = Allowance(
            MAX_CONTENT_BYTES, f"its content inflates to over {MAX_CONTENT_BYTES // MB} MB"
        )
        self.picture_bytes = Allowance(
            MAX_PICTURE_BYTES, f"its pictures inflate to over {MAX_PICTURE_BYTES // MB} MB"
        )
        self.nodes = Allowance(MAX_NODES, f"it has over {MAX_NODES:,} records or XML elements")
        self.runs = Allowance(MAX_RUNS, f"its text is in over {MAX_RUNS:,} pieces")
        self.cells = Allowance(MAX_CELLS, f"its tables have over {MAX_CELLS:,} cells")
        self.grid_slots = Allowance(
            MAX_GRID_SLOTS, f"its tables' rows × columns come to over {MAX_GRID_SLOTS:,}"
        )
        self._depth = 0

    @contextmanager
    def nested(self) -> Iterator[None]:
        """Counts one more level of nesting while a table, drawing, group or note is read."""
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise too_large(f"its objects nest over {MAX_NESTING} deep", "flatten them")
        yield
        self._depth -= 1


def check_style_count(n_styles: int) -> None:
    if n_styles > MAX_STYLES:
        raise too_large(f"it defines over {MAX_STYLES:,} styles")


def check_file_size(n_bytes: int) -> None:
    if n_bytes > MAX_FILE_BYTES:
        raise too_large(f"the file is over {MAX_FILE_BYTES // MB} MB")

"""Tables in other people's formats, with one file that reads and writes each.

To add an export format, write a module here with an `Exporter` named `Writer`, as in
`otsl.py`, and add its name to `EXPORTERS`. This file stays light, as `--help` reads it.
"""

from hwpgt.table import UNSCORED_KINDS

EXPORTERS = (
    "pubtabnet",
    "paddleocr",
    "pubtables",
    "coco",
    "otsl",
    "huggingface",
    "spade",
    "chat",
    "lines",
)
"""The choices of `hwpgt export --format`. Each is the name of a module in this package."""
CHAT_TRACKS = ("crops", "pages")
CHAT_ANSWERS = ("html", "otsl", "markdown")

ENTITY_FORMATS = ("spade", "funsd")
IMPORT_FORMATS = ("tables", *ENTITY_FORMATS)
"""The choices of `hwpgt import --format`."""

DEFAULT_KINDS = ("data", "form")
KINDS = (*DEFAULT_KINDS, *UNSCORED_KINDS)
"""The kinds of table that can be exported."""

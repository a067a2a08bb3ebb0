"""The parser's weights file, and what it says of the parser without torch being loaded."""

from pathlib import Path

from hwpgt import versions
from hwpgt.parsers.base import ParserOptions
from hwpgt.provenance import Identity
from hwpgt.weights import WeightsFile

WEIGHTS_NAME = "parser.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)
WEIGHTS_FILE = WeightsFile(SHIPPED_WEIGHTS, "hwpgt train parser", "reader.prior")
# The metadata has one key, since safetensors writes several in any order.
SHAPES_KEY = "shapes"


def signature(digest: str) -> str:
    return f"hwpgt|revision:{versions.PARSER}|weights:{digest}"


def identify(options: ParserOptions) -> Identity:
    with WEIGHTS_FILE.opened(options.weights) as stored:
        return Identity(signature(stored.digest), stored.trained_on)

"""The extractor's weights file, and what it says of the extractor without torch being loaded."""

from pathlib import Path

from hwpgt import versions
from hwpgt.extraction.bros.config import Config
from hwpgt.extras import require
from hwpgt.provenance import Identity
from hwpgt.weights import Weights, WeightsFile

WEIGHTS_NAME = "bros.safetensors"
SHIPPED_WEIGHTS = Path(__file__).with_name(WEIGHTS_NAME)
WEIGHTS_FILE = WeightsFile(SHIPPED_WEIGHTS, "hwpgt train bros", "classes.weight")
CONFIG_KEY = "hwpgt.bros"
"""This is a key in the file's metadata, and no module's name."""


def signature(digest: str) -> str:
    return f"bros|revision:{versions.EXTRACTOR}|weights:{digest}"


def config_of(stored: Weights) -> Config:
    return Config.from_json(stored.metadata[CONFIG_KEY])


def identify(weights: str | Path | None) -> Identity:
    with WEIGHTS_FILE.opened(weights) as stored:
        if config_of(stored).word_pieces:
            require_tokenizers()
        return Identity(signature(stored.digest), stored.trained_on)


def require_tokenizers() -> None:
    require("tokenizers", "An extractor that began as a BERT or BROS")

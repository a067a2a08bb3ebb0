"""The settings that a parser may be given. Each parser reads those that concern it."""

from dataclasses import dataclass, field

DEVICES = ("auto", "cpu", "cuda")


@dataclass(frozen=True, slots=True)
class ParserOptions:
    device: str = "auto"
    weights: str | None = None
    """A folder or hub name to use in place of a built-in parser's own model."""
    timeout_s: float = 120.0
    """For one image."""
    concurrency: int | None = None
    """How many commands or requests run at once. Each kind has its own default."""
    own_detection: bool = False
    """A plug-in gets whole pages and gives boxes, instead of getting detected crops."""
    endpoint: str | None = field(default=None, repr=False)
    """Kept out of logs, since some services want a token in the URL."""
    api_key_env: str = "OPENAI_API_KEY"
    """The name of the variable, so that options can be logged and stored."""
    prompt: str | None = None

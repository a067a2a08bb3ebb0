"""What `hwpgt.toml` may say. The example file explains each key."""

import os
import re
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from prefect.schedules import Cron
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection, Track
from hwpgt.dataset.splits import SPLITS
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.errors import HwpgtError, check_choice
from hwpgt.metrics.rules import rules_in_force
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions
from hwpgt.parsers.options import DEVICES
from hwpgt.processes import LONGEST_TIMEOUT_S
from hwpgt.stages.building.settings import MAX_DPI, MIN_DPI, ORIGINS, check_variant
from hwpgt.stages.running.runner import DOCUMENT_LIMITS

_CRON_FIELDS = 5
_WINDOWS_PATH = re.compile(r"^[A-Za-z]:[/\\]|[\\\x00-\x1f]")


def next_time(cron: str, timezone: str) -> datetime:
    return next(CronSim(cron, datetime.now(UTC).astimezone(ZoneInfo(timezone))))


def _cron(text: str) -> str:
    form = 'write minute, hour, day, month and weekday, as in "0 2 * * *"'
    if len(text.split()) != _CRON_FIELDS:
        raise ValueError(form)
    try:
        next_time(text, "UTC")
        Cron(text)
    except (CronSimError, StopIteration, ValueError) as error:
        raise ValueError(f"{str(error) or 'That time never comes'}; {form}") from None
    return " ".join(text.split())


def _timezone(name: str) -> str:
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.strip().lower() not in known:
        raise ValueError('name a time zone such as "Asia/Seoul" or "UTC"')
    return known[name.strip().lower()]


def _path(text: str) -> str:
    """A backslash in quotes may already have become a tab or a line break."""
    if _WINDOWS_PATH.search(text):
        raise ValueError("write paths with /, not \\. Under WSL, C:\\data is /mnt/c/data")
    return os.path.expanduser(text)  # noqa: PTH111 - Path's raises for a name such as ~report


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,49}", text):
        raise ValueError("use up to 50 small letters, digits and dashes")
    return text


def _checked_by(check: Callable[[Any], object]) -> AfterValidator:
    def validate(value: object) -> object:
        try:
            check(value)
        except HwpgtError as error:
            raise ValueError(str(error)) from None
        return value

    return AfterValidator(validate)


def _one_of(what: str, choices: Collection[str]) -> AfterValidator:
    return _checked_by(lambda name: check_choice(what, name, choices))


_ONE_OR_MANY = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
Text = Annotated[str, Field(min_length=1)]
PathText = Annotated[Text, AfterValidator(_path)]
CronText = Annotated[str, AfterValidator(_cron)]
RunName = Annotated[str, _checked_by(lambda name: Run.named(Dataset(Path()), name))]
Variant = Annotated[str, _checked_by(check_variant)]
RowVariant = Annotated[
    str, _checked_by(lambda name: None if name == ORIGINAL else check_variant(name))
]
Origin = Annotated[str, _one_of("origin", ORIGINS)]
RowOrigin = Annotated[str, _one_of("origin", (*ORIGINS, "imported"))]
Split = Annotated[str, _one_of("split", SPLITS)]
Device = Annotated[str, _one_of("device", DEVICES)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Build(Section):
    """Named as `hwpgt.build`'s arguments are."""

    origins: Annotated[list[Origin], _ONE_OR_MANY, Field(min_length=1)] = list(ORIGINS)
    variants: Annotated[list[Variant], _ONE_OR_MANY] = []
    pdf_dir: PathText | None = None
    dpi: int | None = Field(default=None, ge=MIN_DPI, le=MAX_DPI)
    rasteriser: Literal["pymupdf", "poppler"] | None = None
    seed: int | None = None
    empty_page_share: float | None = Field(default=None, ge=0, le=1)
    workers: int | None = Field(default=None, ge=1)
    time_limit_s: float = Field(default=DOCUMENT_LIMITS.seconds, gt=0)
    memory_limit_mb: float = Field(default=DOCUMENT_LIMITS.memory_mb, gt=0)


class Parser(Section):
    name: Text = DEFAULT_PARSER
    device: Device = DEFAULT_OPTIONS.device
    weights: PathText | None = None
    timeout_s: float = Field(default=DEFAULT_OPTIONS.timeout_s, gt=0, le=LONGEST_TIMEOUT_S)
    concurrency: int | None = Field(default=None, ge=1)
    own_detection: bool = False
    endpoint: Text | None = Field(default=None, repr=False, exclude=True)
    api_key_env: Text = DEFAULT_OPTIONS.api_key_env
    prompt: Text | None = None

    @property
    def options(self) -> ParserOptions:
        return ParserOptions(**{key: value for key, value in self if key != "name"})


class Nightly(Section):
    sources: Annotated[list[PathText], _ONE_OR_MANY, Field(min_length=1)]
    cron: CronText = "0 2 * * *"
    retry_failed: bool = False


class Regression(Section):
    cron: CronText = "0 6 * * *"
    run: RunName = "regression"
    baseline: RunName | None = None
    promote: bool = False
    track: Track = "crops"
    origins: Annotated[list[RowOrigin], _ONE_OR_MANY] = []
    splits: Annotated[list[Split], _ONE_OR_MANY] = []
    variants: Annotated[list[RowVariant], _ONE_OR_MANY] = []
    reuse: bool | None = None
    extract: bool = True

    @property
    def selection(self) -> Selection:
        return Selection(self.origins, self.splits, self.variants)


class Gate(Section):
    rules: Annotated[list[Text], _ONE_OR_MANY, _checked_by(rules_in_force)] = []


class Manual(Section):
    parsers: Annotated[list[Text], _ONE_OR_MANY] = []


class Config(Section):
    dataset: PathText
    name: Annotated[str, AfterValidator(_name)] = "hwpgt"
    timezone: Annotated[str, AfterValidator(_timezone)] = "Asia/Seoul"
    port: int = Field(default=4200, ge=1, le=65535)
    cluster: Text | None = None
    extractor: PathText | None = None
    build: Build = Build()
    parser: Parser = Parser()
    nightly: Nightly | None = None
    regression: Regression | None = None
    gate: Gate = Gate()
    manual: Manual = Manual()

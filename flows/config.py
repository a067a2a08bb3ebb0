"""What `hwpgt.toml` may say, and reading it so that each mistake names its key.

example.toml explains the keys.
"""

import json
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
)
from pydantic_core import ErrorDetails

from hwpgt.dataset.runs.baselines import FIRST_BASELINE_NAMES
from hwpgt.dataset.runs.folder import Run
from hwpgt.dataset.runs.info import Selection, Track
from hwpgt.dataset.splits import SPLITS
from hwpgt.dataset.store import ORIGINAL, Dataset
from hwpgt.errors import DocumentError, HwpgtError, check_choice
from hwpgt.execution import DEVICES
from hwpgt.execution.pool import DOCUMENT_LIMITS, NO_LIMITS, LocalRunner
from hwpgt.execution.processes import LONGEST_TIMEOUT_S
from hwpgt.flows.adapter import check_cron
from hwpgt.flows.pipeline import baseline_for
from hwpgt.flows.server import DEFAULT_PORT
from hwpgt.flows.steps import check_cluster
from hwpgt.metrics.rules import rules_in_force
from hwpgt.parsers.load import DEFAULT_OPTIONS, DEFAULT_PARSER, ParserOptions, check_detector
from hwpgt.paths import missing_paths
from hwpgt.stages.build.settings import MAX_DPI, MIN_DPI, ORIGINS, check_variant
from hwpgt.stages.extract import check_extractor
from hwpgt.stages.predict.engines import RemoteEngine

_CRON_FIELDS = 5
_WINDOWS_PATH = re.compile(r"^[A-Za-z]:[/\\]|[\\\x00-\x1f]")
_AFTER_SCHEME = re.compile(r"(?i)(?<=://)[^\s'\"]+")


# The values


def next_time(cron: str, timezone: str) -> datetime:
    return next(CronSim(cron, datetime.now(UTC).astimezone(ZoneInfo(timezone))))


def _cron(text: str) -> str:
    form = 'write minute, hour, day, month and weekday, as in "0 2 * * *"'
    if len(text.split()) != _CRON_FIELDS:
        raise ValueError(form)
    try:
        next_time(text, "UTC")
        check_cron(text)
    except (CronSimError, StopIteration, ValueError) as error:
        raise ValueError(f"{str(error) or 'That time never comes'}; {form}") from None
    return " ".join(text.split())


def _timezone(name: str) -> str:
    known = {zone.lower(): zone for zone in available_timezones()}
    if name.strip().lower() not in known:
        raise ValueError('name a time zone such as "Asia/Seoul" or "UTC"')
    return known[name.strip().lower()]


def _path(text: str) -> str:
    """Refuse a Windows path, whose backslashes may already have become a tab or a line break."""
    if _WINDOWS_PATH.search(text):
        raise ValueError("write paths with /, not \\. Under WSL, C:\\data is /mnt/c/data")
    return os.path.expanduser(text)  # noqa: PTH111 - Path's raises for a name such as ~report


def _name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]{0,49}", text):
        raise ValueError("use up to 50 small letters, digits and dashes")
    return text


def _webhook_url(text: str) -> str:
    url = text.strip()
    if not re.fullmatch(r"(?i)https?://[^\s<>{}]+", url) or not urlsplit(url).hostname:
        raise ValueError("give the whole URL, beginning with https://")
    return url


def _variable_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", text):
        raise ValueError('name an environment variable, as in "HWPGT_WEBHOOK", without a $')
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


_JSON_TEXT = BeforeValidator(lambda v: json.dumps(v, default=str) if isinstance(v, dict) else v)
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
RowOrigin = Annotated[str, _one_of("origin", (*ORIGINS, "scanned", "imported"))]
Split = Annotated[str, _one_of("split", SPLITS)]
WebhookFormat = Literal["slack", "json"]
Device = Annotated[str, _one_of("device", DEVICES)]


# The sections


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Build(Section):
    """These keys have the names of `hwpgt.build`'s arguments."""

    origins: Annotated[list[Origin], _ONE_OR_MANY, Field(min_length=1)] = list(ORIGINS)
    variants: Annotated[list[Variant], _ONE_OR_MANY] = []
    pdf_dir: PathText | None = None
    dpi: int | None = Field(default=None, ge=MIN_DPI, le=MAX_DPI)
    rasteriser: Literal["pymupdf", "poppler"] | None = None
    seed: int | None = None
    empty_page_share: float | None = Field(default=None, ge=0, le=1)
    image_format: Literal["png", "webp"] | None = None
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
    extra_body: Annotated[Text | None, _JSON_TEXT] = Field(default=None, repr=False, exclude=True)

    @property
    def options(self) -> ParserOptions:
        return ParserOptions(**{key: value for key, value in self if key != "name"})


class Nightly(Section):
    sources: Annotated[list[PathText], _ONE_OR_MANY, Field(min_length=1)]
    scans: Annotated[list[PathText], _ONE_OR_MANY] = []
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
    all_kinds: bool = False
    keep_reports: int = Field(default=14, ge=1)

    @property
    def selection(self) -> Selection:
        return Selection(self.origins, self.splits, self.variants)


class Gate(Section):
    rules: Annotated[list[Text], _ONE_OR_MANY, _checked_by(rules_in_force)] = []


class Manual(Section):
    parsers: Annotated[list[Text], _ONE_OR_MANY] = []


class Notify(Section):
    url: Annotated[str, AfterValidator(_webhook_url)] | None = Field(
        default=None, repr=False, exclude=True
    )
    url_env: Annotated[str, AfterValidator(_variable_name)] | None = None
    format: WebhookFormat = "slack"

    def webhook_url(self) -> str | None:
        if not self.url_env:
            return self.url
        if self.url:
            raise HwpgtError("set url or url_env, not both")
        try:
            return _webhook_url(os.environ.get(self.url_env, ""))
        except ValueError:
            raise HwpgtError(f"the variable {self.url_env} does not hold a URL") from None


class Config(Section):
    dataset: PathText
    name: Annotated[str, AfterValidator(_name)] = "hwpgt"
    timezone: Annotated[str, AfterValidator(_timezone)] = "Asia/Seoul"
    port: int = Field(default=DEFAULT_PORT, ge=1, le=65535)
    cluster: Text | None = None
    extractor: PathText | None = None
    build: Build = Build()
    parser: Parser = Parser()
    nightly: Nightly | None = None
    regression: Regression | None = None
    gate: Gate = Gate()
    manual: Manual = Manual()
    notify: Notify = Notify()


# Reading the file

_SECTIONS: dict[str, type[Section]] = {
    "": Config,
    "build": Build,
    "parser": Parser,
    "nightly": Nightly,
    "regression": Regression,
    "gate": Gate,
    "manual": Manual,
    "notify": Notify,
}
_EXPECTED = {
    "bool_type": "true or false, without quotes",
    "float_type": "a number, without quotes",
    "int_type": "a whole number, without quotes",
    "list_type": 'a list, as in ["one", "two"]',
    "model_type": "a section, with its own keys under its name in [brackets]",
    "string_type": "text in quotes",
}


def read_config(path: Path) -> Config:
    try:
        text = path.read_text(encoding="utf-8-sig")
        return Config.model_validate(tomllib.loads(text))
    except FileNotFoundError:
        raise HwpgtError(
            f"There is no {path}. `hwpgt serve --example` prints one to start from."
        ) from None
    except UnicodeDecodeError:
        raise HwpgtError(f"{path} is not UTF-8. Save it again with that encoding.") from None
    except tomllib.TOMLDecodeError as error:
        mistakes = [_syntax_mistake(text, str(error))]
    except ValidationError as error:
        mistakes = [*map(_mistake, error.errors())]
    # A webhook's URL is a secret wherever in the file it has been put.
    raise HwpgtError("\n".join(f"{path}: {_AFTER_SCHEME.sub('…', each)}" for each in mistakes))


def check_surroundings(config: Config, path: Path) -> None:
    """Find now what would make a scheduled run fail. Call it in the file's folder."""

    @contextmanager
    def key(name: str) -> Iterator[None]:
        try:
            yield
        except HwpgtError as error:
            raise HwpgtError(f"{path}: {name}: {error}") from None

    def check_exist(*paths: str) -> None:
        if missing := [str(Path(each).absolute()) for each in missing_paths(paths)]:
            raise HwpgtError(f"no such file or folder: {', '.join(missing)}")

    with key("dataset"):
        Dataset(Path(config.dataset)).check_usable()
        _check_writable(Path(config.dataset).absolute())
    with key("nightly.sources"):
        check_exist(*config.nightly.sources if config.nightly else ())
    with key("nightly.scans"):
        check_exist(*config.nightly.scans if config.nightly else ())
    with key("notify"):
        config.notify.webhook_url()
    with key("build.pdf_dir"):
        check_exist(*filter(None, [config.build.pdf_dir]))
    if section := config.regression:
        with key("regression.run"):
            if section.run in FIRST_BASELINE_NAMES.values():
                raise HwpgtError("that name is kept for the stored baseline")
            baseline_for(config.dataset, section.run, None, section.track)
        with key("regression.baseline"):
            if section.baseline == section.run:
                raise HwpgtError("it must differ from regression.run, which each run replaces")
            baseline_for(config.dataset, section.run, section.baseline, section.track)
    # Models are tried in a process of their own, which gives the memory back.
    if config.extractor:
        with key("extractor"), LocalRunner(1, NO_LIMITS) as runner:
            [crash] = runner.map(check_extractor, [config.extractor])
            if isinstance(crash, DocumentError):
                raise HwpgtError(crash.message)
    if config.cluster:
        with key("cluster"):
            check_cluster(config.cluster)
    elif config.parser != Parser():
        with key("parser"), LocalRunner(1, NO_LIMITS) as runner:
            _check_parser(config, runner)


def _check_parser(config: Config, runner: LocalRunner) -> None:
    engine = RemoteEngine(config.parser.name, config.parser.options, runner)
    if not (section := config.regression):
        return
    if engine.takes_only_pdfs and section.track != "documents":
        raise HwpgtError('it reads only PDFs, so set regression.track to "documents"')
    if section.track != "crops" and not engine.takes_only_pdfs:
        check_detector(config.parser.name, config.parser.options)


def _check_writable(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise HwpgtError(f"{nearest} is not a folder that this user can write to")


def _syntax_mistake(text: str, message: str) -> str:
    number = re.search(r"at line (\d+)", message)
    lines = text.rstrip("\n").split("\n")
    line = lines[min(int(number[1]), len(lines)) - 1] if number else lines[-1]
    if "\\" in line:
        message += ". Write paths with /, not \\"
    elif re.search("[“”‘’]", line):
        message += '. Use straight quotes, as in "text"'
    elif re.search("[\u00a0\u200b\u3000]", line):
        message += ". The line has a no-break or wide space: type its spaces again"
    elif message.startswith("Invalid value"):
        message += ". Put text in quotes, and write true or false in small letters"
    elif message.startswith("Cannot overwrite"):
        message += ". The key is set twice"
    return f"{line.partition('=')[0].strip()}: {message}"


def _mistake(error: ErrorDetails) -> str:
    *sections, name = (part for part in error["loc"] if isinstance(part, str))
    key = ".".join([*sections, name])
    if error["type"] == "missing":
        return f"{key} is missing"
    if error["type"] == "extra_forbidden":
        return f"{key}: there is no such key. {_hint(''.join(sections), name)}"
    value = "the value" if key.startswith("notify") else repr(error["input"])
    if expected := _EXPECTED.get(error["type"]):
        return f"{key}: {value} should be {expected}"
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key}: {value} will not do: {reason}"


def _hint(section: str, name: str) -> str:
    keys = list(_SECTIONS[section].model_fields)
    if homes := [home for home, model in _SECTIONS.items() if name in model.model_fields]:
        places = (f"under [{home}]" if home else "above the first [section]" for home in homes)
        return f"It belongs {' or '.join(places)}."
    if close := get_close_matches(name.lower(), keys, 1):
        return f"Did you mean {close[0]}?"
    return f"The keys here are {', '.join(keys)}."

"""Reading `hwpgt.toml`, so that each mistake names its key."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from hwpgt.dataset.runs.baselines import FIRST_BASELINE_NAMES
from hwpgt.dataset.store import Dataset
from hwpgt.errors import DocumentError, HwpgtError
from hwpgt.flows.config import Build, Config, Gate, Manual, Nightly, Parser, Regression, Section
from hwpgt.flows.steps import check_cluster
from hwpgt.paths import missing_paths
from hwpgt.stages.predicting.engines import RemoteEngine
from hwpgt.stages.preflight import baseline_for, check_extractor
from hwpgt.stages.running.local import LocalRunner
from hwpgt.stages.running.runner import NO_LIMITS

_SECTIONS: dict[str, type[Section]] = {
    "": Config,
    "build": Build,
    "parser": Parser,
    "nightly": Nightly,
    "regression": Regression,
    "gate": Gate,
    "manual": Manual,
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
        raise HwpgtError(f"{path}: {_syntax_mistake(text, str(error))}") from None
    except ValidationError as error:
        raise HwpgtError("\n".join(f"{path}: {_mistake(e)}" for e in error.errors())) from None


def check_surroundings(config: Config, path: Path) -> None:
    """What would otherwise fail in the night. Call it in the file's folder."""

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
            RemoteEngine(config.parser.name, config.parser.options, runner)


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
    if expected := _EXPECTED.get(error["type"]):
        return f"{key}: {error['input']!r} should be {expected}"
    reason = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return f"{key}: {error['input']!r} will not do: {reason}"


def _hint(section: str, name: str) -> str:
    keys = list(_SECTIONS[section].model_fields)
    if homes := [home for home, model in _SECTIONS.items() if name in model.model_fields]:
        places = (f"under [{home}]" if home else "above the first [section]" for home in homes)
        return f"It belongs {' or '.join(places)}."
    if close := get_close_matches(name.lower(), keys, 1):
        return f"Did you mean {close[0]}?"
    return f"The keys here are {', '.join(keys)}."

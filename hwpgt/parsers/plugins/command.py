"""`--parser 'cmd:PROGRAM {image}'`: a program that takes images or PDFs, and prints tables."""

import hashlib
import json
import shlex
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event

from PIL.Image import Image

from hwpgt.errors import HwpgtError
from hwpgt.execution.isolation import stop_on_cuda_fault
from hwpgt.execution.processes import Child, describe_exit, describe_timeout
from hwpgt.formats.answers import Subject
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.documents import refuse_images, time_limit_s
from hwpgt.parsers.plugins import FAILURES_BEFORE_CONTROL, Plugin, bare_pixels, control_image
from hwpgt.parsers.plugins.answers import MAX_WHOLE_CHARACTERS, understand

ONE_IMAGE, MANY_IMAGES = "{image}", "{images}"
ONE_PDF, MANY_PDFS = "{pdf}", "{pdfs}"
MOST_OUTPUT_BYTES = MAX_WHOLE_CHARACTERS
STDERR_KEPT_CHARS = 400
WATCH_INTERVAL_S = 0.1
CANNOT_START_STATUSES = (126, 127)
"""A shell, `env` or the dynamic loader exits with these when a program or library is missing."""


@dataclass(frozen=True)
class _Outcome:
    stdout: str
    error: str | None


@dataclass(frozen=True)
class _File:
    subject: Subject
    timeout_s: float


def create(line: str, options: ParserOptions) -> Parser:
    try:
        arguments = shlex.split(line)
    except ValueError as error:
        raise HwpgtError(f"The parser's command cannot be read: {error}.") from error
    if not arguments:
        raise HwpgtError("Name a program, as in --parser 'cmd:PROGRAM {image}'.")
    if not shutil.which(arguments[0]):
        raise HwpgtError(f"The parser's program {arguments[0]} is not found, or not executable.")
    takes_images = ONE_PDF not in line and MANY_PDFS not in line
    arguments = [a.replace(ONE_PDF, ONE_IMAGE).replace(MANY_PDFS, MANY_IMAGES) for a in arguments]
    if MANY_IMAGES not in arguments and not any(ONE_IMAGE in word for word in arguments):
        arguments.append(ONE_IMAGE)
    # Arguments may hold a password, so the signature has only their hash.
    digest = hashlib.sha256(shlex.join(arguments).encode(errors="replace")).hexdigest()[:8]
    name = f"cmd:{Path(arguments[0]).name}@{digest}"
    program = _Program(arguments, options)
    if takes_images:
        return Plugin(name, program.answer, options, program.answer_pdfs)
    return Plugin(name, refuse_images, replace(options, own_detection=True), program.answer_pdfs)


@dataclass
class _Program:
    arguments: list[str]
    options: ParserOptions
    n_failures: int = 0
    """This counts the failures since the last answer."""

    def answer(self, images: Sequence[Image], is_whole: bool) -> list[Parsed]:
        answers = _answer(self.arguments, self.options, images, is_whole)
        for answer in answers:
            self.n_failures = self.n_failures + 1 if _has_failed(answer) else 0
        if self.n_failures >= FAILURES_BEFORE_CONTROL:
            self.n_failures = 0
            [control] = _answer(self.arguments, self.options, [control_image()], is_whole)
            if _has_failed(control):
                raise HwpgtError(
                    f"The parser fails on every image, even an easy one: {control.error}"
                )
        return answers

    def answer_pdfs(self, pdfs: Sequence[Path]) -> list[Parsed]:
        whole, timeout_s = Subject(is_whole=True), self.options.timeout_s
        files = {str(pdf): _File(whole, time_limit_s(pdf, timeout_s)) for pdf in pdfs}
        return _answer_files(self.arguments, self.options, files)


def _has_failed(answer: Parsed) -> bool:
    return bool(answer.error) and answer.raw is None


def _answer(
    arguments: list[str], options: ParserOptions, images: Sequence[Image], is_whole: bool
) -> list[Parsed]:
    with tempfile.TemporaryDirectory(prefix="hwpgt-") as folder:
        paths = [str(Path(folder, f"{index}.png")) for index in range(len(images))]
        for image, path in zip(images, paths, strict=True):
            bare_pixels(image).save(path, compress_level=1)
        files = {
            p: _File(Subject(i.size, is_whole), options.timeout_s)
            for p, i in zip(paths, images, strict=True)
        }
        return _answer_files(arguments, options, files)


def _answer_files(
    arguments: list[str], options: ParserOptions, files: Mapping[str, _File]
) -> list[Parsed]:
    command, paths = _Command(arguments, files, Event()), list(files)
    answers = command.answer_many(paths) if MANY_IMAGES in arguments and paths[1:] else {}
    # One bad image may have brought a batch down, so the unanswered each get their own try.
    left = [path for path in paths if path not in answers]
    with ThreadPoolExecutor(options.concurrency or 1) as pool:
        try:
            answers.update(zip(left, pool.map(command.answer_one, left), strict=True))
        finally:
            command.cancelled.set()
    return [answers[path] for path in paths]


@dataclass(frozen=True)
class _Command:
    arguments: list[str]
    files: Mapping[str, _File]
    """These are by their paths."""
    cancelled: Event

    def answer_one(self, path: str) -> Parsed:
        outcome = self._run([path])
        if outcome.error:
            return Parsed(error=outcome.error)
        named = _answers_by_path(outcome.stdout, self.files)
        return named.get(path) or understand(outcome.stdout, self.files[path].subject)

    def answer_many(self, paths: list[str]) -> dict[str, Parsed]:
        return _answers_by_path(self._run(paths).stdout, self.files)

    def _run(self, paths: list[str]) -> _Outcome:
        words = [
            word
            for argument in self.arguments
            for word in (
                paths if argument == MANY_IMAGES else [argument.replace(ONE_IMAGE, paths[0])]
            )
        ]
        # Files, not pipes: a child that the program leaves behind would hold a pipe open.
        with tempfile.NamedTemporaryFile() as stdout, tempfile.NamedTemporaryFile() as stderr:
            try:
                process = Child(words, stdout=stdout, stderr=stderr)
            except OSError as error:
                raise HwpgtError(f"Cannot start {words[0]}: {error.strerror}.") from error
            outputs = Path(stdout.name), Path(stderr.name)
            try:
                failure = self._watch(process, outputs, sum(self.files[p].timeout_s for p in paths))
            finally:
                process.end()
            printed, complaint = map(_text, outputs)
        if failure:
            stop_on_cuda_fault(complaint)
            if last_words := (complaint.strip() or printed.strip())[-STDERR_KEPT_CHARS:]:
                failure += f": {last_words}"
        if process.returncode in CANNOT_START_STATUSES:
            raise HwpgtError(f"Cannot start the parser: {failure}")
        return _Outcome(printed, failure)

    def _watch(self, process: Child, outputs: Sequence[Path], timeout_s: float) -> str | None:
        deadline = time.monotonic() + timeout_s
        while time.monotonic() < deadline and not self.cancelled.is_set():
            try:
                status = process.wait(WATCH_INTERVAL_S)
            except subprocess.TimeoutExpired:
                if sum(path.stat().st_size for path in outputs) > MOST_OUTPUT_BYTES:
                    return f"the command printed more than {MOST_OUTPUT_BYTES:,} bytes"
            else:
                return f"the command {describe_exit(status)}" if status else None
        return describe_timeout(timeout_s)


def _text(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(MOST_OUTPUT_BYTES)


def _answers_by_path(printed: str, files: Mapping[str, _File]) -> dict[str, Parsed]:
    """Read the lines that are as `hwpgt parse --json` prints them, and skip all others."""
    lines = defaultdict(list)
    for line in printed.split("\n"):
        with suppress(ValueError, TypeError, KeyError, RecursionError):
            lines[str(json.loads(line)["path"])].append(line)
    return {p: understand("\n".join(lines[p]), files[p].subject) for p in files if p in lines}

"""`--parser openai:MODEL`: a vision model behind an OpenAI-compatible chat API."""

import asyncio
import base64
import hashlib
import io
import json
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from PIL.Image import Image
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from hwpgt import versions
from hwpgt.errors import HwpgtError
from hwpgt.execution.isolation import describe
from hwpgt.execution.processes import describe_timeout
from hwpgt.formats.answers import Subject
from hwpgt.formats.prompts import prompt_for
from hwpgt.formats.tiling import encodable
from hwpgt.parsers.base import Parsed, Parser, ParserOptions
from hwpgt.parsers.plugins import FAILURES_BEFORE_CONTROL, Plugin, bare_pixels, control_image
from hwpgt.parsers.plugins.answers import understand

PROMPT = prompt_for("html", is_page=False)
PAGE_PROMPT = prompt_for("html", is_page=True)
CHAT_PATH = "/chat/completions"
CONCURRENCY = 4
ATTEMPTS = 5
FIRST_WAIT_S = 1.0
LONGEST_WAIT_S = 60.0
LONGEST_ASKED_WAIT_S = 900.0
"""A server that asks for a longer wait has a spent quota, which stops the run."""
BODY_KEPT_CHARS = 300
KEY_PIECE_CHARS = 8
"""A run of this many characters of the key is hidden wherever a server repeats it."""

_OWN_FIELDS = ("model", "messages", "stream")
_NUMBER = re.compile(r"[0-9]+(\.[0-9]+)?")
# Servers have their own words for these. One that is not known may hide a cut.
_WHOLE_ENDINGS = ("stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed")
_BAD_ENDINGS = {
    "length": "the reply was cut off: raise the server's limit on tokens or context",
    "content_filter": "the server's content filter stopped the reply",
}
_MODERATED = re.compile(r"moderation|flagged|content.?(?:filter|policy)", re.IGNORECASE)
# These stop the run at once. The control image finds those that are worded otherwise.
_SET_UP_FAULTS = {
    r"^HTTP 402|insufficient_quota|credit balance is too low": "The account's quota is spent.",
    r"invalid_api_key|API.key.(?:not.valid|invalid)": "Check the key that --api-key-env names.",
    r"model_not_found|unknown model|invalid model|not a valid model": "Check the model's name.",
    r"not support image input|image input is not supported|not a multi-?modal model"
    r"|image_url is only supported by": "Choose a model that takes images.",
}


class _FailedError(Exception):
    """The server gave no chat completion for an image."""


class _BusyError(Exception):
    def __init__(self, message: str, retry_after_s: float | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = retry_after_s


def create(model: str, options: ParserOptions) -> Parser:
    if not model or not options.endpoint:
        raise HwpgtError(
            "Name the model and the API's base URL, as in "
            "--parser openai:MODEL --endpoint http://localhost:8000/v1."
        )
    key = os.environ.get(options.api_key_env, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise HwpgtError("The API key holds a space or a character that no key has.")
    extra = _extra_fields(options.extra_body or "{}")
    endpoint = _Endpoint(_chat_url(options.endpoint), model, options, key, extra)
    name = f"openai:{model}|{endpoint.place}|prompt:{_digest(options.prompt or PROMPT)}"
    # A field may hold a secret, so the signature has only their hash.
    name += f"|body:{_digest(json.dumps(extra, sort_keys=True))}" if extra else ""
    return Plugin(f"{name}|revision:{versions.ENDPOINT}", endpoint.answer, options)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _extra_fields(text: str) -> dict[str, object]:
    advice = """--extra-body must be a JSON object, such as '{"max_tokens": 8192}'"""
    try:
        fields = json.loads(text)
        json.dumps(fields, allow_nan=False)
    except ValueError as error:
        raise HwpgtError(f"{advice}: {error}.") from None
    if not isinstance(fields, dict):
        raise HwpgtError(f"{advice}.")
    if own := [name for name in _OWN_FIELDS if name in fields]:
        raise HwpgtError(f"--extra-body may not set {own[0]}, which hwpgt decides itself.")
    return fields


def _chat_url(base: str) -> httpx.URL:
    try:
        url = httpx.URL(base.strip())
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise HwpgtError("--endpoint must be a URL that starts with http:// or https://.")
    if url.userinfo:
        raise HwpgtError("--endpoint must hold no password. Put the key in the environment.")
    return url.copy_with(path=url.path.rstrip("/").removesuffix(CHAT_PATH) + CHAT_PATH)


@dataclass
class _Endpoint:
    url: httpx.URL = field(repr=False)
    model: str
    options: ParserOptions
    key: str = field(repr=False)
    extra: dict[str, object] = field(repr=False)
    has_answered: bool = False
    takes_temperature: bool = True
    n_failures: int = 0
    """This counts the failures since the last chat completion."""

    @property
    def place(self) -> str:
        """The URL to show, which lacks the query because some services want a token there."""
        return str(self.url.copy_with(query=None, fragment=None))

    def answer(self, images: Sequence[Image], is_whole: bool) -> list[Parsed]:
        # A thread of its own, since the caller may be inside an event loop, as in a notebook.
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = runner.get_loop()
        task = loop.create_task(self._answer_all(images, is_whole))
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)
                thread.submit(runner.close)

    async def _answer_all(self, images: Sequence[Image], is_whole: bool) -> list[Parsed]:
        slots = asyncio.Semaphore(self.options.concurrency or CONCURRENCY)
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        # httpx times each read, which a trickling server never trips; _post times the whole.
        async with httpx.AsyncClient(headers=headers, timeout=None) as client:
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = [
                        group.create_task(self._answer(client, slots, i, is_whole)) for i in images
                    ]
            except* HwpgtError as faults:
                raise faults.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _answer(
        self, client: httpx.AsyncClient, slots: asyncio.Semaphore, image: Image, is_whole: bool
    ) -> Parsed:
        async with slots:
            try:
                answer = await self._ask(client, image, is_whole)
            except _FailedError as error:
                self.n_failures += 1
                if self.n_failures == FAILURES_BEFORE_CONTROL:
                    await self._ask_control(client)
                return Parsed(error=str(error))
            self.n_failures = 0
            return answer

    async def _ask_control(self, client: httpx.AsyncClient) -> None:
        try:
            await self._ask(client, control_image(), is_whole=False)
        except _FailedError as error:
            raise HwpgtError(
                f"{self.place} fails on every image, even an easy one: {error}"
            ) from None
        self.n_failures = 0

    async def _ask(self, client: httpx.AsyncClient, image: Image, is_whole: bool) -> Parsed:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_BusyError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_wait_s,
            reraise=True,
        )
        try:
            request = self._request(image, is_whole)
            response: httpx.Response = await retrying(self._post, client, request)
            return self._read(response, Subject(image.size, is_whole))
        except TimeoutError:
            raise _FailedError(describe_timeout(self.options.timeout_s)) from None
        except _BusyError as error:
            raise _FailedError(f"{error}, after {ATTEMPTS} attempts") from None

    def _request(self, image: Image, is_whole: bool) -> dict[str, object]:
        png = io.BytesIO()
        bare_pixels(image).save(png, "PNG", compress_level=3)
        uri = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": uri}},
            {"type": "text", "text": self.options.prompt or (PAGE_PROMPT if is_whole else PROMPT)},
        ]
        messages = [{"role": "user", "content": content}]
        return {"model": self.model, "messages": messages} | self.extra

    async def _post(self, client: httpx.AsyncClient, request: dict[str, object]) -> httpx.Response:
        sampling = (
            {"temperature": 0} if self.takes_temperature and "temperature" not in request else {}
        )
        try:
            async with asyncio.timeout(self.options.timeout_s):
                response = await client.post(self.url, json=request | sampling)
        except httpx.RequestError as error:
            cause = self._without_key(describe(error))
            if isinstance(error, httpx.ConnectError) and not self.has_answered:
                raise HwpgtError(f"Cannot reach {self.place}: {cause}") from None
            raise _BusyError(cause) from None
        self.has_answered = True
        if (
            sampling
            and response.status_code == httpx.codes.BAD_REQUEST
            and "temperature" in response.text
        ):
            # Reasoning models refuse any temperature but their own.
            self.takes_temperature = False
            return await self._post(client, request)
        self._stop_on_set_up_fault(response)
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            wait_s = _asked_wait_s(response.headers)
            if wait_s and wait_s > LONGEST_ASKED_WAIT_S:
                raise HwpgtError(
                    f"{self.place} answered {self._complaint(response)}, and asks for a wait of "
                    f"{wait_s / 60:,.0f} minutes. Repeat the command then."
                )
            raise _BusyError(self._complaint(response), wait_s)
        return response

    def _stop_on_set_up_fault(self, response: httpx.Response) -> None:
        status = response.status_code
        if status == httpx.codes.UNAUTHORIZED or (
            status == httpx.codes.FORBIDDEN and not _MODERATED.search(response.text)
        ):
            # The body is left out, since servers quote the key in it, whole or in part.
            fault = "refused the key" if self.key else "wants a key"
            raise HwpgtError(
                f"{self.place} {fault} (HTTP {status}). Set it in the variable that "
                "--api-key-env names, OPENAI_API_KEY by default."
            )
        if (
            status in (httpx.codes.NOT_FOUND, httpx.codes.METHOD_NOT_ALLOWED)
            or response.is_redirect
        ):
            raise HwpgtError(
                f"{self.place} answered {self._complaint(response)}. "
                "Check --endpoint, which usually ends in /v1, and the model's name."
            )
        if response.is_success:
            return
        for pattern, advice in _SET_UP_FAULTS.items():
            if re.search(pattern, f"HTTP {status} {response.text}", re.IGNORECASE):
                raise HwpgtError(f"{self.place} answered {self._complaint(response)}. {advice}")

    def _read(self, response: httpx.Response, subject: Subject) -> Parsed:
        """A reply that is no whole answer has no `raw`, so a later run asks for it again."""
        if not response.is_success:
            raise _FailedError(self._complaint(response))
        try:
            choice = response.json()["choices"][0]
            content, refusal = _content_and_refusal(choice["message"])
            ending = str(choice.get("finish_reason") or "stop").lower()
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _FailedError(f"not a chat completion: {self._complaint(response)}") from None
        if refusal:
            return Parsed(error=f"the model refused: {self._quoted(refusal)}")
        if ending not in _WHOLE_ENDINGS:
            cause = _BAD_ENDINGS.get(ending, "the reply did not end normally")
            return Parsed(error=f"{cause} (finish_reason: {self._quoted(ending)})")
        if not content.strip():
            return Parsed(error="the reply has no content")
        # A short key, such as "0", is a placeholder that a table may well hold.
        is_secret = len(self.key) >= KEY_PIECE_CHARS
        return understand(content.replace(self.key, "[key]") if is_secret else content, subject)

    def _complaint(self, response: httpx.Response) -> str:
        return f"HTTP {response.status_code} {self._quoted(response.text)}".strip()

    def _quoted(self, text: str) -> str:
        return encodable(" ".join(self._without_key(text).split())[:BODY_KEPT_CHARS])

    def _without_key(self, text: str) -> str:
        if not self.key:
            return text
        starts = range(max(len(self.key) - KEY_PIECE_CHARS, 0) + 1)
        pieces = "|".join(re.escape(self.key[i : i + KEY_PIECE_CHARS]) for i in starts)
        return re.sub(f"(?:{pieces})[\\w+/=.-]*", "[key]", text)


def _content_and_refusal(message: dict[str, Any]) -> tuple[str, str]:
    content, refusal = message.get("content") or "", str(message.get("refusal") or "")
    if isinstance(content, str):
        return content, refusal
    return (
        "".join(part.get("text", "") for part in content if part.get("type", "text") == "text"),
        refusal or "".join(part.get("refusal") or "" for part in content),
    )


def _asked_wait_s(headers: httpx.Headers) -> float | None:
    """Read `Retry-After` as seconds or as a date, or the milliseconds of OpenAI and Azure."""
    units_s = {"retry-after-ms": 0.001, "x-ms-retry-after-ms": 0.001, "retry-after": 1.0}
    for name, unit_s in units_s.items():
        # A proxy may send the header a second time.
        if _NUMBER.fullmatch(number := headers.get(name, "").partition(",")[0].strip()):
            return float(number) * unit_s
    if not (then := _date(headers.get("retry-after", ""))):
        return None
    # The server's clock may not agree with ours.
    now = _date(headers.get("date", "")) or datetime.now(UTC)
    return wait_s if (wait_s := (then - now).total_seconds()) > 0 else None


def _date(text: str) -> datetime | None:
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(text)
        return date if date.tzinfo else date.replace(tzinfo=UTC)
    return None


def _wait_s(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, _BusyError) and error.retry_after_s is not None:
        return error.retry_after_s
    return wait_exponential(FIRST_WAIT_S, LONGEST_WAIT_S)(state)

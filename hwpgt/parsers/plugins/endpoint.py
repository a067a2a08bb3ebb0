"""`--parser openai:MODEL`: a vision model behind an OpenAI-compatible chat API."""

import asyncio
import base64
import hashlib
import io
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import httpx
from PIL.Image import Image
from tenacity import (
    AsyncRetrying,
    RetryCallState,
    retry_if_exception_type,
    stop_after_attempt,
    wait_exponential,
)

from hwpgt.errors import HwpgtError
from hwpgt.parsers.base import Parsed, Parser
from hwpgt.parsers.options import ParserOptions
from hwpgt.parsers.pages import describe
from hwpgt.parsers.plugins.answers import understand
from hwpgt.parsers.plugins.plugin import Plugin, bare_pixels
from hwpgt.processes import describe_timeout

PROMPT = (
    "Transcribe the table in this image as one HTML <table>, with rowspan and colspan for merged "
    "cells. Keep blank cells. Copy all text exactly as printed, with signs such as △ and units. "
    "Answer with the HTML only."
)
CHAT_PATH = "/chat/completions"
CONCURRENCY = 4
ATTEMPTS = 5
FIRST_WAIT_S = 1.0
LONGEST_WAIT_S = 60.0
BODY_KEPT_CHARS = 300
KEY_PIECE_CHARS = 8
"""A run of this many characters of the key is hidden wherever a server repeats it."""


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
    endpoint = _Endpoint(_chat_url(options.endpoint), model, options, key)
    prompt_digest = hashlib.sha256(endpoint.prompt.encode()).hexdigest()[:8]
    name = f"openai:{model}|{endpoint.place}|prompt:{prompt_digest}"
    return Plugin(name, endpoint.answer, options)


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
    has_answered: bool = False
    takes_temperature: bool = True

    @property
    def place(self) -> str:
        """Without the query, where some services want a token."""
        return str(self.url.copy_with(query=None, fragment=None))

    @property
    def prompt(self) -> str:
        return self.options.prompt or PROMPT

    def answer(self, images: Sequence[Image]) -> list[Parsed]:
        # A thread of its own, since the caller may be inside an event loop, as in a notebook.
        runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = runner.get_loop()
        task = loop.create_task(self._answer_all(images))
        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(loop.run_until_complete, task).result()
            finally:
                loop.call_soon_threadsafe(task.cancel)
                thread.submit(runner.close)

    async def _answer_all(self, images: Sequence[Image]) -> list[Parsed]:
        slots = asyncio.Semaphore(self.options.concurrency or CONCURRENCY)
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        # httpx times each read, which a trickling server never trips; _post times the whole.
        async with httpx.AsyncClient(headers=headers, timeout=None) as client:
            try:
                async with asyncio.TaskGroup() as group:
                    tasks = [group.create_task(self._answer(client, slots, i)) for i in images]
            except* HwpgtError as faults:
                raise faults.exceptions[0] from None
        return [task.result() for task in tasks]

    async def _answer(
        self, client: httpx.AsyncClient, slots: asyncio.Semaphore, image: Image
    ) -> Parsed:
        retrying = AsyncRetrying(
            retry=retry_if_exception_type(_BusyError),
            stop=stop_after_attempt(ATTEMPTS),
            wait=_wait_s,
            reraise=True,
        )
        async with slots:
            try:
                return self._read(await retrying(self._post, client, self._request(image)))
            except TimeoutError:
                return Parsed(error=describe_timeout(self.options.timeout_s))
            except _BusyError as error:
                return Parsed(error=f"{error}, after {ATTEMPTS} attempts")

    def _request(self, image: Image) -> dict[str, object]:
        png = io.BytesIO()
        bare_pixels(image).save(png, "PNG", compress_level=3)
        uri = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        content = [
            {"type": "image_url", "image_url": {"url": uri}},
            {"type": "text", "text": self.prompt},
        ]
        messages = [{"role": "user", "content": content}]
        return {"model": self.model, "messages": messages}

    async def _post(self, client: httpx.AsyncClient, request: dict[str, object]) -> httpx.Response:
        sampling = {"temperature": 0} if self.takes_temperature else {}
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
        if response.status_code == httpx.codes.TOO_MANY_REQUESTS or response.is_server_error:
            wait = response.headers.get("Retry-After", "")
            retry_after_s = float(wait) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", wait) else None
            raise _BusyError(self._complaint(response), retry_after_s)
        return response

    def _read(self, response: httpx.Response) -> Parsed:
        status = response.status_code
        if status in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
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
        if not response.is_success:
            return Parsed(error=self._complaint(response))
        try:
            content = response.json()["choices"][0]["message"]["content"] or ""
            if not isinstance(content, str):
                content = "".join(part.get("text", "") for part in content)
        except (ValueError, LookupError, TypeError, AttributeError):
            return Parsed(error=f"not a chat completion: {self._complaint(response)}")
        # A short key, such as "0", is a placeholder that a table may well hold.
        is_secret = len(self.key) >= KEY_PIECE_CHARS
        return understand(content.replace(self.key, "[key]") if is_secret else content)

    def _complaint(self, response: httpx.Response) -> str:
        body = " ".join(self._without_key(response.text).split())[:BODY_KEPT_CHARS]
        return f"HTTP {response.status_code} {body}".strip()

    def _without_key(self, text: str) -> str:
        if not self.key:
            return text
        starts = range(max(len(self.key) - KEY_PIECE_CHARS, 0) + 1)
        pieces = "|".join(re.escape(self.key[i : i + KEY_PIECE_CHARS]) for i in starts)
        return re.sub(f"(?:{pieces})[\\w+/=.-]*", "[key]", text)


def _wait_s(state: RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, _BusyError) and error.retry_after_s is not None:
        return min(error.retry_after_s, LONGEST_WAIT_S)
    return wait_exponential(FIRST_WAIT_S, LONGEST_WAIT_S)(state)

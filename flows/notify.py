"""Telling the service's log what happens, and its webhook what goes wrong.

A webhook's URL is its password, so no message of this module may show it.
"""

import html
import logging
import socket
import sys
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_fixed

from hwpgt.errors import HwpgtError
from hwpgt.flows import adapter
from hwpgt.flows.config import Config, WebhookFormat

DEADLINE_S = 30
PAUSE_S = 2
_ATTEMPTS = 3
_SLACK_REASON_CHARACTERS = 2500

Event = Literal["failed", "rejected", "crashed", "test"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice:
    """Its fields are the keys of the plain JSON."""

    event: Event
    deployment: str
    reason: str
    dataset: str
    report: str | None = None
    flow_run_id: str | None = None
    host: str = field(default_factory=socket.gethostname)

    def for_slack(self) -> dict[str, Any]:
        """A file's name or a parser's message must not become a link, a mention or markup."""
        cut = "…" if len(self.reason) > _SLACK_REASON_CHARACTERS else ""
        lines = [
            f"{self.deployment} on {self.host}: {self.event}",
            self.reason[:_SLACK_REASON_CHARACTERS] + cut,
            *([f"Report: {self.report}"] if self.report else []),
            f"Dataset: {self.dataset}",
        ]
        off = dict.fromkeys(("mrkdwn", "link_names", "unfurl_links", "unfurl_media"), False)
        return {"text": html.escape("\n".join(lines), quote=False), "parse": "none", **off}


def say(subject: str, text: str) -> None:
    print(f"{datetime.now():%F %T} {subject}: {text}", file=sys.stderr, flush=True)


def notice_about(config: Config, deployment: str, event: Event, reason: str) -> Notice:
    name, dataset = f"{config.name}/{deployment}", str(Path(config.dataset).absolute())
    return Notice(event=event, deployment=name, reason=reason, dataset=dataset)


def tell_webhook(config: Config, notice: Notice) -> None:
    """A webhook that is down changes nothing but the service's log."""
    try:
        if url := config.notify.webhook_url():
            send(notice, url, config.notify.format)
    except HwpgtError as error:
        say(notice.deployment, str(error))


def send_test_notice(config: Config) -> None:
    if not (url := config.notify.webhook_url()):
        raise HwpgtError("There is no webhook to try. Set url or url_env under [notify].")
    reason = "Failures, crashes and rejections will come here."
    send(notice_about(config, "service", "test", reason), url, config.notify.format)


def send(notice: Notice, url: str, form: WebhookFormat) -> None:
    """Raise HwpgtError if the webhook has not taken the notice within `DEADLINE_S`."""
    body = notice.for_slack() if form == "slack" else asdict(notice)
    fault: Future[str | None] = Future()
    # httpx limits each read, but neither their number nor looking up a name.
    threading.Thread(target=lambda: fault.set_result(_post(url, body)), daemon=True).start()
    try:
        reason = fault.result(DEADLINE_S)
    except TimeoutError:
        reason = f"no answer in {DEADLINE_S:g} s"
    if reason:
        raise HwpgtError(f"The webhook was not notified: {reason}.")


def _post(url: str, body: Mapping[str, Any]) -> str | None:
    """Return what went wrong, in words of our own, since httpx's give the URL."""
    # At the level INFO it logs the URL of each request.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    patiently = Retrying(
        retry=retry_if_exception(_may_pass),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=wait_fixed(PAUSE_S),
        reraise=True,
    )
    try:
        patiently(adapter.call_webhook, url, body)
    except httpx.HTTPStatusError as error:
        return f"it answered with status {error.response.status_code}"
    except Exception as error:
        return type(error).__name__
    return None


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        answer = error.response
        return answer.is_server_error or answer.status_code == httpx.codes.TOO_MANY_REQUESTS
    return isinstance(error, httpx.TransportError)

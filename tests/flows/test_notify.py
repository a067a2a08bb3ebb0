import logging
import threading

import pytest
from click.testing import CliRunner

from hwpgt.cli import main
from hwpgt.errors import HwpgtError
from hwpgt.flows import notify
from hwpgt.flows.notify import Notice, send
from tests.processes import free_port

REASON = "<!channel> *예산* <http://a.test|b> & {{ url }} {{$HOME}}.hwp: damaged"
NOTICE = Notice(
    event="rejected", deployment="d/r", reason=REASON, dataset="/d", report="/d/r.html", host="h"
)


@pytest.fixture(autouse=True)
def no_pause(monkeypatch):
    monkeypatch.setattr(notify, "PAUSE_S", 0)


def test_plain_json_has_the_text_as_it_is_and_no_log_has_the_url(listener, caplog):
    with caplog.at_level(logging.INFO):
        send(NOTICE, listener.url, "json")
    assert listener.heard == [
        {
            "event": "rejected",
            "deployment": "d/r",
            "reason": REASON,
            "dataset": "/d",
            "report": "/d/r.html",
            "flow_run_id": None,
            "host": "h",
        }
    ]
    assert "hidden" not in caplog.text


def test_in_slack_a_file_s_name_stays_text(listener):
    send(NOTICE, listener.url, "slack")
    [body] = listener.heard
    assert body["text"] == (
        "d/r on h: rejected\n"
        "&lt;!channel&gt; *예산* &lt;http://a.test|b&gt; &amp; {{ url }} {{$HOME}}.hwp: damaged\n"
        "Report: /d/r.html\nDataset: /d"
    )
    assert (body["mrkdwn"], body["link_names"], body["unfurl_links"]) == (False, False, False)


def test_a_long_reason_does_not_push_out_the_report():
    notice = Notice(event="failed", deployment="d", reason="x" * 10**5, dataset="/d", report="/r")
    text = notice.for_slack()["text"]
    assert (len(text) < 3000, "…\nReport: /r\n" in text) == (True, True)


def test_a_busy_webhook_is_tried_again(listener):
    listener.reply = iter([(503, b""), (429, b""), (200, b"")]).__next__
    send(NOTICE, listener.url, "slack")
    assert len(listener.heard) == 3


def test_a_webhook_that_refuses_is_down_or_hangs_is_named_without_its_url(listener, monkeypatch):
    def fault(url):
        with pytest.raises(HwpgtError) as raised:
            send(NOTICE, url, "slack")
        return str(raised.value).removeprefix("The webhook was not notified: ")

    listener.reply = lambda: (404, b"no_service")
    assert (fault(listener.url), len(listener.heard)) == ("it answered with status 404.", 1)
    assert fault(f"http://127.0.0.1:{free_port()}/hidden") == "ConnectError."
    released = threading.Event()
    listener.reply = lambda: released.wait() and (200, b"")
    monkeypatch.setattr(notify, "DEADLINE_S", 0.1)
    try:
        assert fault(listener.url) == "no answer in 0.1 s."
    finally:
        released.set()


def test_a_test_message_goes_only_when_it_is_asked_for(listener, tmp_path, monkeypatch):
    def serve(keys, *options):
        (tmp_path / "hwpgt.toml").write_text(f'dataset = "data"\n[notify]\n{keys}')
        return CliRunner().invoke(main, ["serve", *options])

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOOK", listener.url)
    assert "no webhook to try" in serve("", "--try-notify").stderr
    checked = serve(f'url = "{listener.url}"', "--check", "--json")
    assert (checked.exit_code, "hidden" in checked.output, listener.heard) == (0, False, [])
    assert serve('url_env = "HOOK"\nformat = "json"', "--try-notify").exit_code == 0
    assert [body["event"] for body in listener.heard] == ["test"]

import asyncio
import base64
import io
import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from hwpgt.errors import HwpgtError
from hwpgt.parsers.load import ParserOptions, load_parser
from hwpgt.parsers.plugins import endpoint

KEY = "sk-test-4f9a1c77e2b05d36"


def completion(text):
    return 200, json.dumps({"choices": [{"message": {"content": text}}]})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        uri = body["messages"][0]["content"][0]["image_url"]["url"]
        width = Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))).width
        self.server.seen.append((self.path, self.headers["Authorization"], body))
        status, text, *headers = self.server.reply(width)
        with suppress(ConnectionError):
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            for piece in [text] if isinstance(text, str) else text:
                self.wfile.write(piece.encode())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(endpoint, "FIRST_WAIT_S", 0.001)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.seen = []
        running.reply = lambda width: completion(f"```html\n<table><tr><td>{width}</table>\n```")
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


def connect(server, path="/v1", **options):
    return load_parser("openai:vlm:7b", ParserOptions(endpoint=server.url + path, **options))


def texts(answers):
    return [answer.tables[0].cells[0].text if answer.tables else None for answer in answers]


@pytest.mark.parametrize("path", ["/v1", "/v1/", "/v1/chat/completions"])
def test_answers_come_in_order(server, images, path):
    assert texts(connect(server, path).parse_crops(images)) == ["1", "2", "3"]
    asked, authorization, body = server.seen[0]
    assert (asked, authorization) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (body["model"], body["temperature"]) == ("vlm:7b", 0)


def test_it_works_inside_an_event_loop(server, images):
    async def notebook():
        return connect(server).parse_crops(images)

    answers = []
    # In a thread, since a browser test may hold this thread's loop.
    thread = threading.Thread(target=lambda: answers.extend(asyncio.run(notebook())))
    thread.start()
    thread.join()
    assert texts(answers) == ["1", "2", "3"]


def test_concurrency_is_used_and_bounded(server, images):
    together, room = threading.Barrier(3, timeout=20), threading.Semaphore(3)

    def reply(_):
        if not room.acquire(blocking=False):
            return 400, "too many at once"
        together.wait()
        time.sleep(0.05)
        room.release()
        return completion("<td>ok")

    server.reply = reply
    assert texts(connect(server, concurrency=3).parse_crops(images * 3)) == ["ok"] * 9


def test_429_and_5xx_are_tried_again_after_the_wait_asked_for(server, images):
    replies = [(429, "", ("Retry-After", "0.3")), (503, ""), completion("<td>ok")]
    server.reply = lambda _: replies.pop(0)
    start = time.monotonic()
    assert texts(connect(server).parse_crops(images[:1])) == ["ok"]
    assert time.monotonic() - start >= 0.3


@pytest.mark.parametrize(
    ("headers", "wait_s"),
    [
        ({"Retry-After": "120"}, 120),
        ({"Retry-After": "7, 7"}, 7),
        ({"Retry-After": "Sun, 06 Nov 1994 08:49:37 GMT"}, 7),
        ({"Retry-After": "Sunday, 06-Nov-94 08:49:37 GMT"}, 7),
        ({"Retry-After": "Sun Nov  6 08:49:37 1994"}, 7),
        ({"Retry-After": "1", "retry-after-ms": "250"}, 0.25),
        ({"Retry-After": "Sun, 06 Nov 1994 08:00:00 GMT"}, 0.001),
        ({"Retry-After": "soon"}, 0.001),
        ({"Retry-After": "-5"}, 0.001),
    ],
)
def test_every_form_of_retry_after(server, images, monkeypatch, headers, wait_s):
    waits, planned = [], endpoint._wait_s
    monkeypatch.setattr(endpoint, "_wait_s", lambda state: waits.append(planned(state)) or 0)
    monkeypatch.setattr(Handler, "date_time_string", lambda _: "Sun, 06 Nov 1994 08:49:30 GMT")
    replies = [(429, "", *headers.items()), completion("<td>ok")]
    server.reply = lambda _: replies.pop(0)
    assert texts(connect(server).parse_crops(images[:1])) == ["ok"]
    assert waits == [pytest.approx(wait_s)]


def test_a_wait_of_hours_stops_the_run(server, images):
    server.reply = lambda _: (429, "", ("Retry-After", "7200"))
    with pytest.raises(HwpgtError, match="wait of 120 minutes"):
        connect(server).parse_crops(images[:1])


def test_extra_fields_are_sent_and_signed(server, images):
    parser = connect(server, extra_body='{"skip_special_tokens": false, "temperature": 0.1}')
    parser.parse_crops(images[:1])
    body = server.seen[0][2]
    assert (body["skip_special_tokens"], body["temperature"]) == (False, 0.1)
    same = connect(server, extra_body='{"temperature":0.1,"skip_special_tokens":false}')
    others = [connect(server, extra_body=text).signature for text in (None, '{"temperature": 1}')]
    assert parser.signature == same.signature not in others
    assert "skip_special" not in parser.signature


@pytest.mark.parametrize("text", ["top_k=1", "[1]", '{"a": NaN}', '{"stream": true}'])
def test_extra_fields_that_cannot_be_sent_are_refused(server, text):
    with pytest.raises(HwpgtError, match="--extra-body"):
        connect(server, extra_body=text)


def test_a_model_that_refuses_a_temperature_gets_none(server, images):
    replies = [(400, "Unsupported value: 'temperature'"), completion("<td>ok")]
    server.reply = lambda _: replies.pop(0)
    assert texts(connect(server).parse_crops(images[:1])) == ["ok"]
    assert "temperature" not in server.seen[1][2]


@pytest.mark.parametrize(
    ("reply", "requests", "error"),
    [
        ((500, f"bad header: Bearer {KEY}"), 5, "HTTP 500 bad header: Bearer [key], after 5"),
        ((400, f"key ...{KEY[-12:]}: image too large"), 1, "HTTP 400 key ...[key]: image too"),
        ((200, "<html>Welcome</html>"), 1, "not a chat completion"),
        (completion(f"Your key is {KEY}."), 1, "not understood"),
    ],
)
def test_a_bad_reply_costs_one_image_and_never_shows_the_key(
    server, images, reply, requests, error
):
    server.reply = lambda width: reply if width == 2 else completion("<td>ok")
    answers = connect(server).parse_crops(images)
    assert texts(answers) == ["ok", None, "ok"]
    assert error in answers[1].error
    assert len(server.seen) == 2 + requests
    assert KEY[-8:] not in repr(answers)


def test_a_reply_that_trickles_times_out(server, images):
    server.reply = lambda _: (200, (time.sleep(0.05) or " " for _ in range(200)))
    [answer] = connect(server, timeout_s=0.5).parse_crops(images[:1])
    assert answer.error == "timed out after 0.5 s"


@pytest.mark.parametrize(
    ("status", "message"), [(401, "refused the key"), (404, "Check --endpoint"), (307, "HTTP 307")]
)
def test_a_fault_of_the_set_up_stops_the_run(server, images, status, message):
    server.reply = lambda _: (status, f"Incorrect key {KEY}", ("Location", f"{server.url}/else"))
    with pytest.raises(HwpgtError, match=message) as raised:
        connect(server, concurrency=1).parse_crops(images * 5)
    assert KEY not in str(raised.value)
    assert len(server.seen) <= 2


def test_a_server_that_is_not_there_stops_the_run(images):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        options = ParserOptions(endpoint=f"http://127.0.0.1:{unheard.getsockname()[1]}/v1")
        with pytest.raises(HwpgtError, match="Cannot reach"):
            load_parser("openai:vlm", options).parse_crops(images)


def test_the_signature_has_the_settings_and_no_secret(server):
    parser = connect(server, "/v1?token=hidden")
    assert parser.signature != connect(server, prompt="Read it.").signature
    assert "vlm:7b" in parser.signature
    assert not any(secret in parser.signature + repr(parser) for secret in (KEY, "hidden"))


def test_a_malformed_url_or_key_is_refused_without_being_repeated(server, monkeypatch):
    for url in (server.url.removeprefix("http://"), server.url.replace("//", "//me:hidden@")):
        with pytest.raises(HwpgtError, match="--endpoint must"):
            load_parser("openai:vlm", ParserOptions(endpoint=url))
    monkeypatch.setenv("OPENAI_API_KEY", "first\nsecond")
    with pytest.raises(HwpgtError, match="The API key holds a space"):
        connect(server)


CUT = "<table><tr><td>1,234"


def choice(content, finish_reason="stop", **more):
    message = {"content": content, **more}
    return 200, json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]})


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (choice(CUT, "length"), "cut off"),
        (choice(CUT, "content_filter"), "content filter"),
        (choice(CUT, "abort"), "finish_reason: abort"),
        (choice(CUT, refusal=f"Not with {KEY}."), "refused: Not with [key]"),
        (choice([{"type": "refusal", "refusal": "No."}]), "refused: No."),
        (choice(None, reasoning_content=CUT), "no content"),
        (choice(f"<think>{CUT}"), "ends inside <think>"),
        ((403, "Your input was flagged by moderation"), "HTTP 403"),
    ],
)
def test_a_reply_that_is_no_whole_answer_is_a_failure_to_try_again(server, images, reply, error):
    server.reply = lambda width: reply if width == 2 else choice("<td>ok")
    answers = connect(server).parse_crops(images)
    assert texts(answers) == ["ok", None, "ok"]
    assert error in answers[1].error
    assert answers[1].raw is None


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((429, '{"error": {"code": "insufficient_quota"}}'), "quota is spent"),
        ((402, "Pay up"), "quota is spent"),
        ((400, "API key not valid."), "Check the key"),
        ((400, "vlm:7b is not a valid model ID"), "model's name"),
        ((500, "image input is not supported"), "takes images"),
    ],
)
def test_a_known_fault_of_the_set_up_stops_the_run_at_once(server, images, reply, message):
    server.reply = lambda _: reply
    with pytest.raises(HwpgtError, match=message):
        connect(server).parse_crops(images[:1])
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "reply", [(422, "Input should be 'text'"), (200, "<html>Welcome</html>"), (503, "Gone")]
)
def test_any_fault_that_every_image_gets_stops_the_run_even_midway(server, images, reply):
    parser = connect(server, concurrency=1)
    parser.parse_crops(images)
    server.reply = lambda _: reply
    with pytest.raises(HwpgtError, match=f"every image.*HTTP {reply[0]}"):
        parser.parse_crops(images * 20)
    assert len(server.seen) < 30


def test_many_bad_images_in_a_row_do_not_stop_the_run(server, images):
    server.reply = lambda width: (400, "too small") if width <= 3 else completion("<td>ok")
    answers = connect(server).parse_crops(images * 4)
    assert {answer.error for answer in answers} == {"HTTP 400 too small"}

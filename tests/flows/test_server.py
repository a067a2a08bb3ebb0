import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from hwpgt.errors import HwpgtError
from hwpgt.flows.server import prefect_api


class Handler(BaseHTTPRequestHandler):
    """As in Prefect's server, the health check needs no password."""

    def do_GET(self):
        status, body = (200, b"true") if self.path.endswith("/health") else self.server.reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, b'{"exception_message": "Unauthorized"}'), "PREFECT_API_AUTH_STRING"),
        ((403, b"A proxy forbids it"), "PREFECT_API_AUTH_STRING"),
        ((200, b"<html>The UI</html>"), "ends in /api"),
        ((404, b"{}"), "ends in /api"),
    ],
)
def test_a_server_that_cannot_be_used_is_named_without_its_password(monkeypatch, reply, message):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply = reply
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://me:hidden@127.0.0.1:{server.server_port}/api"
        try:
            with (
                temporary_settings({PREFECT_API_URL: url}),
                pytest.raises(HwpgtError, match=message) as raised,
                prefect_api(),
            ):
                pass
        finally:
            server.shutdown()
    assert "hidden" not in str(raised.value)

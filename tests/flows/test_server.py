import base64
import fcntl
import json
import subprocess
import sys

import pytest
from prefect.settings import PREFECT_API_URL, temporary_settings

from hwpgt.errors import HwpgtError
from hwpgt.flows import adapter, server
from hwpgt.flows.server import prefect_api
from tests.processes import environment, free_port


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setattr(adapter, "configure", lambda: tmp_path)
    return tmp_path


def connect(url, monkeypatch):
    monkeypatch.setenv(adapter.API_URL, url)
    with temporary_settings({PREFECT_API_URL: url}), prefect_api() as api:
        return api


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((401, b'{"exception_message": "Unauthorized"}'), "PREFECT_API_AUTH_STRING"),
        ((403, b"A proxy forbids it"), "PREFECT_API_AUTH_STRING"),
        ((200, b"<html>The UI</html>"), "ends in /api"),
        ((404, b"{}"), "ends in /api"),
    ],
)
def test_a_server_that_cannot_be_used_is_named_without_its_password(
    listener, monkeypatch, reply, message
):
    listener.reply = lambda: reply
    with pytest.raises(HwpgtError, match=message) as raised:
        connect(f"http://me:hidden@127.0.0.1:{listener.server_port}/api", monkeypatch)
    assert "hidden" not in str(raised.value)


def test_a_server_s_url_is_shown_without_its_password(listener, monkeypatch):
    listener.reply = lambda: (200, b'"hello"')
    place = f"127.0.0.1:{listener.server_port}/api"
    assert connect(f"http://me:hidden@{place}", monkeypatch).url == f"http://{place}"


def test_the_password_is_made_once_and_only_its_owner_can_read_it(own_home):
    first, file = server._stored_password(), own_home / "password"
    assert (file.read_text(), file.stat().st_mode & 0o777, len(first) > 40) == (first, 0o600, True)
    assert server._stored_password() == first
    file.write_text("me:my own\r\n", encoding="utf-8-sig")
    file.chmod(0o644)
    assert (server._stored_password(), file.stat().st_mode & 0o777) == ("me:my own", 0o600)


def test_the_password_goes_to_a_port_only_while_our_service_has_it(listener, own_home, monkeypatch):
    listener.reply = lambda: (200, b'"hello"')
    url = f"http://localhost:{listener.server_port}/api"
    with server._port_file(listener.server_port).open("w") as claim:
        fcntl.flock(claim, fcntl.LOCK_EX)
        connect(url, monkeypatch)
    token = base64.b64encode((own_home / "password").read_bytes()).decode()
    assert listener.heard[-1]["Authorization"] == f"Basic {token}"
    connect(url, monkeypatch)
    assert "Authorization" not in listener.heard[-1]


def test_a_profile_that_names_our_own_service_is_passed_over_while_that_is_down(
    listener, own_home, monkeypatch
):
    def chosen(port, service_port):
        monkeypatch.setattr(adapter, "api_url", lambda: f"http://127.0.0.1:{port}/api")
        return bool(server._users_url(service_port))

    monkeypatch.delenv(adapter.API_URL, raising=False)
    free, taken = free_port(), listener.server_port
    assert (chosen(free, free), chosen(taken, taken), chosen(free, taken)) == (False, True, True)
    server._port_file(free).touch()
    assert not chosen(free, taken)
    monkeypatch.setenv(adapter.API_URL, f"http://127.0.0.1:{free}/api")
    assert chosen(free, free)


def test_the_user_s_profile_gives_the_server_and_its_password(listener, tmp_path):
    listener.reply = lambda: (200, b'"hello"')
    url = f"http://127.0.0.1:{listener.server_port}/api"
    (tmp_path / ".prefect").mkdir()
    (tmp_path / ".prefect/profiles.toml").write_text(
        f'active = "work"\n[profiles.work]\nPREFECT_API_URL = {json.dumps(url)}\n'
        'PREFECT_API_AUTH_STRING = "a:b"'
    )
    program = "from hwpgt.flows.server import *\nwith prefect_api() as api: print(api.url)"
    env = environment(HOME=tmp_path, HWPGT_HOME=tmp_path / "home")
    del env["PREFECT_PROFILES_PATH"]
    printed = subprocess.check_output([sys.executable, "-c", program], env=env, text=True)
    assert (printed, listener.heard[-1]["Authorization"]) == (f"{url}\n", "Basic YTpi")
    assert not list(tmp_path.rglob("prefect.db"))

import json
import os

import pytest

from index.errors import Invalid
from mailpane.home import find_home
from mailpane.settings import load_settings
from workers.options import NodeOptions


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.upper().startswith("MAILPANE_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

    def with_environment(**values):
        for name, value in {"HOME": str(tmp_path), **values}.items():
            monkeypatch.setenv(f"MAILPANE_{name}", value)
        return load_settings()

    return with_environment


def test_without_settings_a_node_gets_its_own_defaults(load, tmp_path):
    options = load(NODE_ID="local").node_options("http://127.0.0.1:1", "secret")
    url, rates = "http://127.0.0.1:1", "50/second;1200/minute"
    assert options == NodeOptions(tmp_path, "secret", url, node_url=url, rate_limit=rates)


def test_the_environment_beats_dotenv_which_beats_the_config_file(load, tmp_path):
    config = "BACKFILL_DAYS = 1\nworker-threads = 1\npoll_seconds = 1\n"
    (tmp_path / "config.toml").write_text(config + '[quota_prices]\n"messages.get" = 5\n')
    dotenv = (
        b"\xef\xbb\xbfMAILPANE_BACKFILL_DAYS=2\r\nmailpane_worker_threads = 2\r\nNODE_ID=no\r\n"
    )
    (tmp_path / ".env").write_bytes(dotenv)
    settings = load(BACKFILL_DAYS=" 3 ", WORKER_THREADS="  ", POLL_SECONDS="")
    assert (settings.backfill_days, settings.worker_threads, settings.poll_seconds) == (3, 2, 1)
    assert settings.quota_prices == {"messages.get": 5}
    assert settings.node_id != "no"


@pytest.mark.parametrize("environment", ["", "  ", " ~/named ", "relative"])
@pytest.mark.parametrize("dotenv", [None, "OTHER=1", 'export mailpane_home = "in dotenv"'])
def test_commands_find_the_home_that_the_settings_name(
    load, tmp_path, monkeypatch, environment, dotenv
):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    if dotenv:
        (tmp_path / ".env").write_text(dotenv)
    assert load(HOME=environment).home == find_home()


def test_urls_are_the_same_with_or_without_a_closing_slash(load):
    settings = load(PUBLIC_URL="https://mail.example.com/", GOOGLE_API_URL="http://127.0.0.1:1")
    options = settings.node_options("http://127.0.0.1:2", "secret")
    assert options.public_url == "https://mail.example.com"
    assert options.google_api_url == "http://127.0.0.1:1/"


@pytest.mark.parametrize("kind", ["installed", "web"])
def test_the_client_can_come_from_googles_file(load, tmp_path, kind):
    client = {kind: {"client_id": "id", "client_secret": "secret"}}
    (tmp_path / "client.json").write_text(json.dumps(client))
    settings = load(GOOGLE_CLIENT_FILE="client.json")
    assert (settings.google_client_id, settings.google_client_secret) == ("id", "secret")


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("BACKFILL_DAYS", "ninety", "integer"),
        ("POLL_SECONDS", "inf", "finite"),
        ("WORKER_THREADS", "0", "greater"),
        ("PUBLIC_URL", "mail.example.com", "https://"),
        ("REDIS_URL", "http://:hunter2@localhost", "redis://"),
        ("REDIS_URL", "redis://localhost:hunter2", "redis://"),
        ("SECRET_KEY", "hunter2", "16"),
        ("PUBSUB_TOPIC", "gmail", "projects/PROJECT/topics/NAME"),
        ("QUOTA_PRICES", "get=5", "JSON"),
        ("QUOTA_PRICES", '{"get": 5}', "messages.get"),
        ("GOOGLE_CLIENT_ID", "alone", "GOOGLE_CLIENT_SECRET"),
        ("GOOGLE_CLIENT_FILE", "absent.json", "cannot be read"),
        ("GOOGLE_CLIENT_FILE", __file__, "not an OAuth client"),
    ],
)
def test_a_bad_value_gets_one_line_that_names_it_and_shows_no_secret(load, name, value, hint):
    with pytest.raises(Invalid) as refusal:
        load(**{name: value})
    [line] = str(refusal.value).splitlines()
    assert f"MAILPANE_{name}" in line
    assert hint in line
    assert "hunter2" not in line


@pytest.mark.parametrize("text", ["backfill_days = ", "backfil_days = 3"])
def test_a_bad_config_file_is_named(load, tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(Invalid, match=r"config\.toml"):
        load()

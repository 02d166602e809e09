import os

import pytest

from api.tool import TOOLS
from mailpane.config import SET_BY_API, ConfigFile
from mailpane.settings import Settings, load_settings

SECRET = "hunter2-hunter2-hunter2"


@pytest.fixture
def file(pane, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("MAILPANE_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MAILPANE_HOME", str(pane.home))
    file = pane.home / "config.toml"
    file.write_text(
        f'# Ours.\nBACKFILL-DAYS = 30\nsecret_key = "{SECRET}"\n'
        f'google_client_id = "id"\ngoogle_client_secret = "{SECRET}"\n'
        f'redis_url = "redis://:{SECRET}@cache"\nnode_url = "http://me:{SECRET}@node"\n'
    )
    pane.config = ConfigFile(pane.home, load_settings())
    pane.restart()
    return file


def test_settings_are_shown_to_admins_and_secrets_to_nobody(pane, admin, file):
    shown = admin("config_show")
    assert shown["config"]["backfill_days"] == 30 and SECRET not in str(shown)
    for key in ("backfill_days", " MAILPANE_BACKFILL_DAYS ", "Backfill-Days", "backfill.days"):
        assert admin("config_get", key=key) == {"key": "backfill_days", "value": 30}
    assert SECRET not in admin("config_get", 403, key="secret_key")
    assert "backfill_days" in admin("config_get", 404, key="backfil_days")
    for tool in ("config_show", "config_get", "config_set"):
        pane.refusal(403, tool, key="backfill_days", value="1")
    assert not TOOLS["config_set"].on_mcp and not TOOLS["doctor_fix"].on_mcp


def test_a_change_is_saved_and_says_whether_it_needs_a_restart(admin, file, monkeypatch):
    saved = admin("config_set", key="backfill_days", value=" 7 ")
    assert (saved["coerced_value"], saved["needs_restart"]) == (7, True)
    assert load_settings().backfill_days == 7 and file.read_text().startswith("# Ours.\n")
    assert file.stat().st_mode & 0o777 == 0o600
    assert admin("config_show")["awaiting_restart"] == ["backfill_days"]
    assert "backfill_days" in admin("doctor")["checks"][0]["message"]
    assert not admin("config_set", key="backfill_days", value=30)["needs_restart"]
    admin("config_set", key="backfill_days", value="NULL")
    assert admin("config_get", key="backfill_days")["value"] == 90

    monkeypatch.setenv("MAILPANE_POLL_SECONDS", "5")
    assert "MAILPANE_POLL_SECONDS" in admin("config_set", key="poll_seconds", value="1.5")["note"]


def test_a_dotted_key_names_one_price(admin, file):
    assert admin("config_get", key="quota_prices.messages.get")["value"] == 20
    admin("config_set", key="quota_prices.messages.get", value="5")
    admin("config_set", key="quota_prices.getprofile", value="2")
    assert load_settings().quota_prices == {"messages.get": 5, "getProfile": 2}
    admin("config_set", key="quota_prices.getProfile", value="null")
    assert admin("config_get", key="quota_prices")["value"] == {"messages.get": 5}


def test_wrong_values_urls_paths_secrets_and_guards_change_nothing(admin, file):
    before = file.read_text()
    wrong = {"backfill_days": "-1", "poll_seconds": "nan", "quota_prices": "{", "log_level": "loud"}
    for key, value in {**wrong, "worker_threads": "yes", "quota_prices.watch": "1.5"}.items():
        assert key.partition(".")[0] in admin("config_set", 422, key=key, value=value)
    closed = Settings.model_fields.keys() - set(SET_BY_API)
    assert {"google_api_url", "webhook_allow_private", "admins", "rate_limit"} < closed
    for key in closed:
        admin("config_set", 403, key=key, value="null")
    admin("config_set", 403, key="log_level", value=" Debug")
    assert file.read_text() == before

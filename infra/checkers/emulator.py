"""OAuth against the npm package `emulate`, a Google that someone else wrote."""

import json
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from urllib.parse import urljoin

import requests
from selectolax.lexbor import LexborHTMLParser

from ingest.provider import GrantRevoked
from mailpane.simulator.ports import free_port
from tests.api.access.people import App, Browser, over_mcp, query_of
from tests.pane import PUBLIC_URL, Pane, wait_until
from workers.accounts.connect import CALLBACK_PATH
from workers.accounts.google import Google

PROGRAM = Path(__file__).parent / "node_modules/emulate/dist/index.js"
ADA, EVE = "ada@example.com", "eve@example.org"
CALLBACK = PUBLIC_URL + CALLBACK_PATH
SEED = {
    "google": {
        "users": [{"email": ADA, "name": "Ada"}, {"email": EVE, "name": "Eve"}],
        "oauth_clients": [{"client_id": "id", "client_secret": "s", "redirect_uris": [CALLBACK]}],
    }
}


def check() -> bool:
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    google = SimpleNamespace(url=url, client_id="id", client_secret="s", clock=time.time)
    with TemporaryDirectory() as scratch, requests.Session() as outside:
        outside.trust_env = False
        Path(scratch, "seed.json").write_text(json.dumps(SEED))
        command = ["node", str(PROGRAM), "start", "--service", "google", "--seed", "seed.json"]
        command += ["--host", "127.0.0.1", "--port", str(port), "--base-url", url]
        with subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL) as process:
            try:
                wait_until(lambda: _answers(outside, url))
                with closing(Pane(google, Path(scratch, "home"), allowed_users=(ADA,))) as pane:
                    _sign_in(pane, outside)
                    _grant(pane, outside)
            finally:
                process.terminate()
    return True


def _sign_in(pane: Pane, outside: requests.Session) -> None:
    browser, app = Browser(pane), App(pane)
    door = browser.get(app.authorize_url())
    away = str(door.url).replace("/sign-in", "/sign-in/google", 1)
    refused = browser.get(_choose(outside, browser.get(away).headers["location"], EVE))
    assert refused.status_code == 403 and EVE in refused.text, refused.text
    consent = browser.get(_choose(outside, browser.get(away).headers["location"], ADA))
    back = browser.submit(consent, decision="allow").headers["location"]
    token = app.exchange(query_of(back)["code"]).json()["access_token"]
    assert '"inboxes"' in over_mcp(pane, token).text
    print("  signing in with Google, then letting an MCP client in: passed")


def _grant(pane: Pane, outside: requests.Session) -> None:
    """It has no getProfile, so an inbox cannot be linked to it. All before that is run."""
    oauth = pane.service(Google).oauth
    url, verifier = oauth.begin(CALLBACK, "state")
    grant = oauth.finish(query_of(_choose(outside, url, ADA))["code"], CALLBACK, verifier)
    assert oauth.refresh(grant).access_token not in (None, grant.access_token)
    oauth.revoke(grant)
    with suppress(GrantRevoked):
        oauth.refresh(grant)
        raise AssertionError("A revoked grant was renewed.")
    print("  getting, renewing and revoking a Gmail grant: passed")


def _choose(outside: requests.Session, url: str, address: str) -> str:
    """Its page has a form for each account. Returns where it sends the browser."""
    for form in LexborHTMLParser(outside.get(url, timeout=10).text).css("form"):
        fields = {one.attributes["name"]: one.attributes["value"] for one in form.css("input")}
        if address in fields.values():
            target = urljoin(url, form.attributes["action"])
            answer = outside.post(target, data=fields, allow_redirects=False, timeout=10)
            return answer.headers["location"]
    raise AssertionError(f"The emulator does not offer {address}.")


def _answers(outside: requests.Session, url: str) -> bool:
    with suppress(requests.ConnectionError):
        return outside.get(f"{url}/.well-known/openid-configuration", timeout=10).ok
    return False

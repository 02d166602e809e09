"""A browser without a screen, and an MCP client that signs in by hand."""

import base64
import hashlib
import secrets
from urllib.parse import parse_qsl, urlencode, urljoin, urlsplit
from weakref import WeakKeyDictionary

import requests
from fastapi.testclient import TestClient
from selectolax.lexbor import LexborHTMLParser

CALLBACK = "http://127.0.0.1:33418/callback"

_ACCOUNTS = WeakKeyDictionary()


def account(gmail, address):
    """The simulator's mailbox with this address, made on first use."""
    boxes = _ACCOUNTS.setdefault(gmail, {})
    if address not in boxes:
        boxes[address] = gmail.add_mailbox(address)
    return boxes[address]


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def text_of(page):
    return " ".join(LexborHTMLParser(page.text).css_first("main").text().split())


def visit_google(url, address):
    """Choose an account there. Returns where Google sends the browser."""
    with requests.Session() as outside:
        outside.trust_env = False
        url = f"{url}&{urlencode({'login_hint': address})}"
        return outside.get(url, allow_redirects=False, timeout=10).headers["location"]


class Browser:
    def __init__(self, pane, http=None):
        self.pane, self.url = pane, pane.node.options.public_url
        self.http = http or TestClient(pane.app, base_url=self.url, follow_redirects=False)

    def get(self, url):
        return self._follow(self.http.get(url))

    def as_user(self, name):
        link = self.pane.sign_in_link(name)
        assert self.http.get(link).status_code == 303
        return self

    def with_google(self, address, then="/settings"):
        account(self.pane.gmail, address)
        away = self.get("/sign-in/google?" + urlencode({"next": then}))
        return self.get(visit_google(away.headers["location"], address))

    @property
    def csrf_token(self):
        page = LexborHTMLParser(self.http.get("/approvals").text)
        return page.css_first("[name=csrf_token]").attributes["value"]

    def post(self, path, **fields):
        return self._follow(self.http.post(path, data={"csrf_token": self.csrf_token, **fields}))

    def submit(self, page, **changes):
        """Send the first form in the page's content, as it stands but for `changes`."""
        form = LexborHTMLParser(page.text).css_first("main form")
        inputs = form.css("input[type=hidden], input[checked]")
        fields = {one.attributes["name"]: one.attributes["value"] for one in inputs}
        return self._follow(self.http.post(form.attributes["action"], data=fields | changes))

    def rest(self, path, body=None, method="POST"):
        headers = {"X-CSRF-Token": self.csrf_token, "Idempotency-Key": secrets.token_hex(8)}
        return self.http.request(method, f"/api/v1/{path}", json=body, headers=headers)

    def _follow(self, response):
        """Redirects are followed as far as they stay on Mailpane."""
        while response.is_redirect:
            target = urljoin(self.url, response.headers["location"])
            if not target.startswith(self.url + "/"):
                break
            response = self.http.get(target)
        return response


class App:
    def __init__(self, pane, **metadata):
        self.pane, self.verifier = pane, secrets.token_urlsafe(48)
        usual = {"client_name": "Helper", "token_endpoint_auth_method": "none"}
        answer = pane.http.post("/register", json={"redirect_uris": [CALLBACK]} | usual | metadata)
        assert answer.status_code == 201, answer.text
        self.credentials = {
            name: answer.json()[name]
            for name in ("client_id", "client_secret")
            if answer.json().get(name)
        }

    def authorize_url(self, **changes):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest())
        query = {
            "response_type": "code",
            "client_id": self.credentials["client_id"],
            "redirect_uri": CALLBACK,
            "code_challenge": challenge.decode().rstrip("="),
            "code_challenge_method": "S256",
            "state": "a state & more",
            "resource": f"{self.pane.node.options.public_url}/mcp",
        }
        return "/authorize?" + urlencode({k: v for k, v in (query | changes).items() if v})

    def code(self, browser, **choice):
        back = browser.submit(browser.get(self.authorize_url()), decision="allow", **choice)
        return query_of(back.headers["location"])["code"]

    def exchange(self, code, **changes):
        form = {"code": code, "code_verifier": self.verifier, "redirect_uri": CALLBACK}
        return self._token(grant_type="authorization_code", **form | changes)

    def refresh(self, tokens, **changes):
        token = tokens["refresh_token"]
        return self._token(grant_type="refresh_token", refresh_token=token, **changes)

    def connect(self, browser, **choice):
        return self.exchange(self.code(browser, **choice)).json()

    def _token(self, **form):
        return self.pane.http.post("/token", data=self.credentials | form)


def over_mcp(pane, token, tool="list_inboxes", **arguments):
    """One call in the protocol's stateless form."""
    version = "2026-07-28"
    meta = {"protocolVersion": version, "clientCapabilities": {}}
    meta = {f"io.modelcontextprotocol/{name}": value for name, value in meta.items()}
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    headers = {
        "Authorization": f"Bearer {token}",
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": version,
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    return pane.http.post("/mcp", json=call, headers=headers)

"""Made from the lists of tools and routes, so that a new one is covered as soon as it exists."""

import json
import re
from datetime import UTC, datetime

import pytest
from fastapi.routing import iter_route_contexts

from api.tool import TOOLS, Access
from index.state.api_keys import TEMPLATES
from index.state.database import metadata
from tests.api.access.belongings import (
    PRIVATE,
    arguments,
    furnish,
    furnish_account,
    id_fields,
    plain,
)
from tests.api.access.people import App, Browser, account, over_mcp
from tests.pane import Pane

# The contract has these answer an unknown id with 200, and they must do the same for another's.
ANSWER_ANY_ID = {
    ("webhook_unsubscribe", "subscription_id"),
    ("inbox_save_curation", "thread_id"),
    ("inbox_save_curation", "draft_id"),
    ("inbox_view_action", "messageId"),
    ("inbox_view_thread", "messageId"),
    ("triage_messages", "messageId"),
}
# Each of these has a credential of its own, or shows nothing of any user.
OPEN_TO_ALL = re.compile(
    r"/(health.*|openapi\.json|sign-in.*|\.well-known/.*|register|authorize|token|revoke)"
    r"|/api/v1/(google/.*|downloads/.*)"
)
BODY = {"typed_name": "Ada", "consent": True, "version": 0, "folder": "unused"}
FORM = {"revision": "0", "source": "gmail", "template": "standard", "name": "new", "account": "ada"}
FORM |= {"outcome": "sent", "time_zone": "UTC"}


@pytest.fixture
def pane(google, tmp_path):
    pane = Pane(google, tmp_path / "home", webhook_allow_private=True)
    yield pane
    pane.close()


def for_users():
    return {name: tool for name, tool in TOOLS.items() if not tool.admin}


def routes_of(pane):
    return [
        (method, route.path)
        for route in iter_route_contexts(pane.app.routes)
        for method in route.methods - {"HEAD", "OPTIONS"}
        if not route.path.startswith(("/api/v1/services/", "/mcp"))
    ]


def all_of_ada(pane):
    box, rows = account(pane.gmail, "ada@example.com"), []
    with pane.node.stores.engine.connect() as connection:
        for table in metadata.sorted_tables:
            if "user_id" in table.c and table.name != "api_keys":
                rows += connection.execute(table.select().where(table.c.user_id == "ada"))
    keys = [key.revoked for key in pane.app.state.gate.keys.list("ada")]
    return box.state(), box.drafts, rows, keys


def with_key(pane, template, name, body, user="ada"):
    headers = {"X-API-KEY": pane.key(user, template), "Idempotency-Key": repr(body)[:255]}
    return pane.http.post(f"/api/v1/services/{name}", json=body, headers=headers)


def test_every_tool_answers_404_to_another_users_ids(pane):
    hers, his = furnish(pane, "ada"), furnish(pane, "bob", "plain")
    # Part numbers are the same in every message.
    fields = [
        (name, path)
        for name, tool in for_users().items()
        for path in id_fields(tool)
        if plain(path[-1]) not in ("partid", "attachmentid")
    ]
    assert {plain(path[-1]) for _, path in fields} <= set(hers), "Add the new id to `furnish`."
    assert len(fields) > 70
    before, wrong = all_of_ada(pane), []
    for name, path in fields:
        one = plain(path[-1])
        for ids in (hers, his | {one: hers[one], "attachmentid": hers["attachmentid"]}):
            answer = pane.post(name, user="bob", **arguments(TOOLS[name], ids, path))
            expected = (200, 404) if (name, path[-1]) in ANSWER_ANY_ID else (404,)
            if answer.status_code not in expected or PRIVATE in answer.text:
                wrong.append((name, path, answer.status_code, answer.text[:150]))
    assert not wrong, "\n".join(map(str, wrong))
    assert all_of_ada(pane) == before

    # The same calls find their object when she makes them, so the 404s were about the user.
    for name, path in fields:
        if pane.post(name, user="ada", **arguments(TOOLS[name], hers, path)).status_code == 404:
            hers = furnish(pane, "ada")
            answer = pane.post(name, user="ada", **arguments(TOOLS[name], hers, path))
            assert answer.status_code != 404, (name, path, answer.text)


@pytest.mark.parametrize(("name", "field"), sorted(ANSWER_ANY_ID))
def test_a_tool_that_answers_any_id_takes_anothers_for_an_unknown_one(pane, name, field):
    hers, his = furnish(pane, "ada"), furnish(pane, "bob", "plain")
    [path] = [path for path in id_fields(TOOLS[name]) if path[-1] == field]

    def outcome(id):
        result = pane.call(
            name, user="bob", **arguments(TOOLS[name], his | {plain(field): id}, path)
        )
        ledger = pane.call("inbox_get_curation", user="bob")["records"]
        saved = [record for record in ledger if id in (record["thread_id"], record["draft_id"])]
        return json.loads(json.dumps([result, saved]).replace(id, "ID"))

    result, saved = outcome(hers[plain(field)])
    assert [result, saved] == outcome("f" * len(hers[plain(field)]))
    if name == "inbox_save_curation":
        assert result["saved"] == len(saved) == 1
    elif name == "webhook_unsubscribe":
        assert result == {"unsubscribed": False}
    elif name == "inbox_view_thread":
        assert result["row"]["threadId"] == his["threadid"]
    else:
        assert (result["changed"], result["undoId"]) == (0, None)
        assert [skip["reason"] for skip in result["skipped"]] == ["not_found"]


def test_no_read_shows_another_users_mail_even_when_told_to(pane):
    ids = {"ada": furnish(pane, "ada"), "bob": furnish(pane, "bob", "plain")}
    shown = {"ada": [], "bob": []}
    for name, tool in for_users().items():
        for user in shown if tool.access is Access.READ else ():
            body = arguments(tool, ids[user]) | {"user_id": "ada", "userId": "ada"}
            answer = pane.post(name, user=user, **body)
            shown[user] += [name] * any(word in answer.text for word in (PRIVATE, "ada@"))
    assert shown["bob"] == []
    assert len(shown["ada"]) > 15


def _removals_last(route):
    method, path = route
    return method != "GET", "inboxes" in path, path.endswith("/remove")


def test_every_route_answers_404_to_another_users_ids_and_shows_nothing_of_theirs(pane):
    hers = furnish(pane, "ada")
    hers |= furnish_account(pane, "ada", hers)
    furnish(pane, "bob", "plain")
    ada, bob = Browser(pane).as_user("ada"), Browser(pane)
    before, named = all_of_ada(pane), []

    def visit(browser, method, path):
        url = re.sub(r"{(\w+)}", lambda found: str(hers[plain(found[1])]), path)
        token = browser.csrf_token
        is_form = not path.startswith(("/api/", "/sign/"))
        body = {"data": FORM | {"csrf_token": token}} if is_form else {"json": BODY}
        body = {} if method == "DELETE" else body
        return browser.http.request(method, url, headers={"X-CSRF-Token": token}, **body)

    for method, path in routes_of(pane):
        if not OPEN_TO_ALL.fullmatch(path):
            answer = visit(bob.as_user("bob"), method, path)
            assert PRIVATE not in answer.text, path
            if "{" in path and "/owner/" not in path:
                assert answer.status_code == 404, (method, path)
                named.append((method, path))
    assert all_of_ada(pane) == before
    assert len(named) > 10
    for method, path in sorted(named, key=_removals_last):
        assert visit(ada, method, path).status_code != 404, (method, path)


def test_no_route_serves_a_stranger_and_no_page_takes_a_key_or_token(pane):
    ids = furnish(pane, "ada")
    ids |= furnish_account(pane, "ada", ids)
    token = App(pane).connect(Browser(pane).as_user("ada"))["access_token"]
    admin_key, before = pane.key("ada", "admin"), all_of_ada(pane)
    for method, path in routes_of(pane):
        if OPEN_TO_ALL.fullmatch(path):
            continue
        url = re.sub(r"{(\w+)}", lambda found: str(ids.get(plain(found[1]), 1)), path)
        takes_keys = path.startswith(("/api/v1/auth/", "/api/v1/export", "/metrics", "/ops"))
        for secret in ("", token, *([] if takes_keys else [admin_key])):
            answer = pane.http.request(
                method,
                url,
                json=BODY,
                headers={"Authorization": f"Bearer {secret}".strip()},
                follow_redirects=False,
            )
            to_sign_in = answer.headers.get("location", "").startswith("/sign-in")
            assert to_sign_in or answer.status_code in (401, 403), (method, path, secret[:8])
    assert all_of_ada(pane) == before


def test_every_form_needs_the_csrf_token_of_its_own_session(pane):
    ids = furnish(pane, "ada")
    ids |= furnish_account(pane, "ada", ids)
    ada, other = Browser(pane).as_user("ada"), Browser(pane).as_user("ada").csrf_token
    before = all_of_ada(pane)
    for method, path in [*routes_of(pane), ("POST", "/api/v1/services/end_triage")]:
        if method != "GET" and not OPEN_TO_ALL.fullmatch(path):
            url = re.sub(r"{(\w+)}", lambda found: str(ids.get(plain(found[1]), 1)), path)
            for token in ("", other):
                body = {"data": FORM | {"csrf_token": token}}
                if path.startswith(("/api/", "/sign/")):
                    body = {"json": BODY}
                answer = ada.http.request(method, url, headers={"X-CSRF-Token": token}, **body)
                assert answer.status_code == 403, (method, path)
    assert all_of_ada(pane) == before


def test_every_writer_answers_403_to_a_read_only_key_and_no_reader_changes_anything(pane):
    ids = furnish(pane, "ada")
    token = App(pane).connect(Browser(pane).as_user("ada"), scope="services:read")["access_token"]
    pane.key("ada", "read_only")
    before = all_of_ada(pane)
    for name, tool in TOOLS.items():
        body = arguments(tool, ids)
        is_closed = tool.admin or tool.access is not Access.READ
        assert (with_key(pane, "read_only", name, body).status_code == 403) == is_closed, name
        if is_closed and tool.on_mcp and not tool.app_only:
            assert "This needs the scope" in over_mcp(pane, token, name, **body).text, name
    assert all_of_ada(pane) == before


def test_admin_tools_need_an_admin_key(pane):
    admin_tools = [name for name, tool in TOOLS.items() if tool.admin]
    assert {"config_set", "doctor"} <= set(admin_tools)
    for name in admin_tools:
        assert with_key(pane, "standard", name, {}).status_code == 403, name


def test_no_tool_sends_mail_for_a_key_that_may_do_everything_else(pane):
    ids, refused = furnish(pane, "ada"), []
    box = account(pane.gmail, "ada@example.com")
    for name, tool in for_users().items():
        if tool.access is Access.READ:
            continue
        if with_key(pane, "no_send", name, arguments(tool, ids)).status_code == 403:
            refused.append(name)
        pane.settle()
        if ids["draftid"] not in box.drafts or not pane.node.mailboxes.of("ada"):
            ids = furnish(pane, "ada")
    assert set(refused) == {"gmail_send", "gmail_composer_confirm", "pdf_signer_sign"}
    assert [id for id in box.messages if "SENT" in box.labels(id)] == []
    assert with_key(pane, "standard", "gmail_send", {"draft_id": ids["draftid"]}).is_success
    assert len([id for id in box.messages if "SENT" in box.labels(id)]) == 1


def test_a_key_that_cannot_send_cannot_put_its_words_into_a_scheduled_send(pane):
    draft_id = furnish(pane, "ada")["draftid"]
    box = account(pane.gmail, "ada@example.com")
    soon = datetime.fromtimestamp(pane.clock() + 600, UTC).isoformat()
    pane.call("gmail_send", user="ada", draft_id=draft_id, send_at=soon)
    edit = {"draft_id": draft_id, "to": "thief@example.org"}
    with_key(pane, "no_send", "gmail_get_draft", {"draft_id": draft_id})
    assert with_key(pane, "no_send", "gmail_update_draft", edit).is_success
    pane.settle(601)
    assert [id for id in box.messages if "SENT" in box.labels(id)] == []


@pytest.mark.parametrize("template", ["read_only", "no_send", "standard"])
def test_a_key_makes_no_wider_key(pane, template):
    def make(**wanted):
        headers = {"X-API-KEY": pane.key("ada", template)}
        return pane.http.post("/api/v1/auth/api-keys", json=wanted, headers=headers).status_code

    names = list(TEMPLATES)
    for wider in names[names.index(template) + 1 :]:
        assert make(scope_template=wider) == 403
        assert make(scopes=[*TEMPLATES[template], *TEMPLATES[wider]]) == 403
    assert make(scopes=["services:*"]) == 403
    assert make(scope_template=template) == (403 if template == "read_only" else 200)

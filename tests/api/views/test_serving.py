import asyncio
import json
import re
from html import unescape

import httpx2
import pytest
from mcp import Client
from mcp.client import advertise
from mcp.client.streamable_http import streamable_http_client
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.shared.exceptions import MCPError

from api.views.catalogue import BY_TOOL, VIEWS
from tests.browser.site import Site
from tests.pane import mail
from tests.workers.pdf import samples
from workers.pdf.documents import Documents


def boot_of(page):
    return json.loads(unescape(re.search(r'data-boot="([^"]*)"', page.text)[1]))


def sign_in(pane, user):
    return pane.http.get(pane.sign_in_link(user))


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_tool_names_a_view_that_can_be_read(google, tmp_path, mode):
    apps = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]

    async def session():
        async with (
            httpx2.AsyncClient(headers={"X-API-KEY": site.key()}, trust_env=False) as http,
            Client(
                streamable_http_client(f"{site.url}/mcp?toolsets=all", http_client=http),
                mode=mode,
                extensions=apps,
            ) as client,
        ):
            ui = {t.name: (t.meta or {}).get("ui", {}) for t in (await client.list_tools()).tools}
            named = {name: one["resourceUri"] for name, one in ui.items() if "resourceUri" in one}
            assert named == {tool: view.uri for tool, view in BY_TOOL.items()}
            listed = (await client.list_resources()).resources
            assert [one.uri for one in listed] == [view.uri for view in VIEWS]
            for resource in listed:
                [content] = (await client.read_resource(resource.uri)).contents
                assert content.mime_type == APP_MIME_TYPE
                assert content.text.count("</script") == 1
                assert len(content.text.encode()) < 150_000
            assert (await client.list_resource_templates()).resource_templates == []
            with pytest.raises(MCPError, match="no resource"):
                await client.read_resource("ui://mailpane/nothing")

    site = Site(google, tmp_path / "home")
    try:
        asyncio.run(session())
    finally:
        site.close()


def test_the_inbox_needs_a_session_and_links_to_operations_only_for_admins(pane):
    refused = pane.http.get("/", follow_redirects=False)
    assert refused.headers["location"].startswith("/sign-in")
    assert "/ops" in boot_of(sign_in(pane, "me"))["web"]["links"]
    page = sign_in(pane, "other")
    assert "/ops" not in boot_of(page)["web"]["links"]
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_only_the_signed_in_owner_signs_and_only_from_the_page(pane, box):
    id = box.deliver(mail(files=[("form.pdf", "application/pdf", samples.application())]))
    pane.settle()
    doc_id = pane.call("pdf_open", source={"message_id": id, "attachment_id": "1"})["doc_id"]
    pane.call("pdf_request_signature", doc_id=doc_id, placement={"field_name": "sign here"})
    path = f"/sign/{doc_id}"
    version = pane.service(Documents).store.get("me", doc_id).version

    def status(headers, **changes):
        given = {"typed_name": "Zoë", "consent": True, "version": version} | changes
        return pane.http.post(path, json=given, headers=headers).status_code

    assert status({"Authorization": f"Bearer {pane.key()}"}) == 401
    theirs = boot_of(sign_in(pane, "other"))["web"]["csrfToken"]
    assert (pane.http.get(path).status_code, status({"X-CSRF-Token": theirs})) == (404, 404)
    mine = {"X-CSRF-Token": boot_of(sign_in(pane, "me"))["web"]["csrfToken"]}
    assert (status({}), status({"X-CSRF-Token": theirs})) == (403, 403)
    assert status(mine, consent=False) == 422
    assert pane.call("pdf_read", doc_id=doc_id)["status"] == "awaiting_signature"
    assert status(mine) == 200

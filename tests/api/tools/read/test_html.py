"""The node's web client is replaced by one that can reach only the test's own server."""

import base64
from email.message import EmailMessage

import pytest

from ingest.mime.limits import MAX_SHOWN_DEPTH
from tests.pane import mail
from tests.workers.test_safe_http import OUTSIDE, Site
from workers.safe_http import MAX_IMAGE_BYTES

GIF = b"GIF89a" + bytes(10)


@pytest.fixture
def site(pane, monkeypatch):
    with Site() as site:
        pane.reach_only(site.client(), monkeypatch)
        yield site


@pytest.fixture
def show(pane, box, site):
    def show(raw, **arguments):
        id = box.deliver(raw)
        pane.settle()
        return pane.call("get_message_html", inboxId=box.inbox_id, messageId=id, **arguments)

    return show


def test_the_design_stays_and_nothing_runs_or_loads(show, site):
    html = """<style>.top{color:teal;background:url(http://site.test/image?1)}</style>
        <body background="http://site.test/image?2" onload="go()"><script>go()</script>
        <form action="http://site.test/"><p class="top">Sale</p></form>
        <img src="http://site.test/image?3" srcset="http://site.test/image?4 2x">"""
    page = show(mail(html=html))
    assert "color:teal" in page["html"] and '<p class="top">Sale</p>' in page["html"]
    assert not any(word in page["html"] for word in ("site.test", "go()", "<form"))
    assert (page["blockedImages"], page["designed"], site.dialled) == (3, True, [])


def test_allowed_images_are_inlined_from_public_addresses_only(show, site):
    shown = ["site.test/image?3", "site.test/go?http://other.test/image"]
    refused = [
        "inside.test/image",
        "mixed.test/image",
        "site.test/go?http://inside.test/image",
        f"site.test/image?{MAX_IMAGE_BYTES + 1}",
        "site.test/page",
    ]
    html = "".join(f'<img src="http://{place}">' for place in shown + refused)
    page = show(mail(html=html), allowImages=True)
    assert page["html"].count('src="data:image/png;base64,AAAA"') == len(shown)
    assert page["blockedImages"] == len(refused)
    assert ".test" not in page["html"]
    assert set(site.dialled) == {(OUTSIDE, 80)}


def test_cid_pictures_show_and_the_mail_still_does_when_gmail_is_down(google, pane, box, show):
    message = EmailMessage()
    message.set_content('<p>Hello</p><img src="cid:A@x"><img src="cid:b@x">', subtype="html")
    for cid in ("<a@x>", "<b@x>"):
        message.add_related(GIF, "image", "gif", cid=cid)
    assert show(message.as_bytes())["html"].count(base64.b64encode(GIF).decode()) == 2
    assert list(box.fetched.values()) == [2]
    id = box.deliver(message.as_bytes())
    pane.settle()
    google.faults.down = True
    html = pane.call("get_message_html", messageId=id)["html"]
    assert "<p>Hello</p>" in html and "base64" not in html


def test_plain_mail_stays_text(show):
    page = show(mail(text="<b>1 < 2</b>"))
    assert "&lt;b&gt;1 &lt; 2&lt;/b&gt;" in page["html"]
    assert not page["designed"]


def test_html_past_a_limit_is_shown_as_its_text(show):
    page = show(mail(text="", html="<div>" * (MAX_SHOWN_DEPTH + 1) + "Deep down"))
    assert "Deep down" in page["html"]
    assert not page["designed"]

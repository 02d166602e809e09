import re
from functools import partial

import httpx2
import pytest
from playwright.sync_api import expect

from tests.api.access.people import App, Browser, over_mcp
from tests.browser.looks import looks_right
from tests.pane import mail, wait_until
from tests.workers.webhooks.conftest import receiver  # noqa: F401
from workers.webhooks.subscriptions import Webhooks


@pytest.fixture
def site_options():
    return {"webhook_allow_private": True}


def test_a_person_manages_their_account_and_then_deletes_it(page, site, box, check_accessibility):
    box.deliver(mail())
    site.settle()
    [row] = wait_until(lambda: site.call("show_inbox")["rows"])
    site.call("gmail_archive_thread", thread_id=row["threadId"])
    with httpx2.Client(base_url=site.url, trust_env=False) as http:
        App(site, client_name="Claude Code").connect(Browser(site, http).as_user("me"))
    page.goto(site.sign_in_link("me") + "&next=/settings")

    page.get_by_label("Ask me before each send").check()
    page.get_by_label("Allowed recipients").fill("Example.com\nana@example.org")
    page.get_by_role("button", name="Save guards").click()
    expect(page.get_by_role("status")).to_have_text("The guards are saved.")
    expect(page.get_by_label("Allowed recipients")).to_have_value("@example.com\nana@example.org")

    page.get_by_label("URL").fill(f"{site.gmail.url}/hooks/new-mail")
    page.get_by_role("button", name="Add a webhook").click()
    expect(page.locator("#webhooks .secret")).to_contain_text("whsec_")

    page.get_by_label("Name", exact=True).fill("<b>Nightly digest</b>")
    page.get_by_role("button", name="Make a key").click()
    expect(page.locator("#keys .secret")).to_be_in_viewport()
    key = page.locator("#keys .secret").inner_text()
    assert over_mcp(site, key).status_code == 200
    page.get_by_text("Delete my account…").click()
    looks_right(page, check_accessibility, "settings")
    page.get_by_role("button", name="Revoke: <b>Nightly digest</b>").click()
    expect(page.get_by_role("status")).to_have_text("The key is revoked.")
    assert over_mcp(site, key).status_code == 401

    page.get_by_text("Delete my account…").click()
    page.get_by_label("Type “me” to confirm").fill("me")
    page.get_by_role("button", name="Delete everything").click()
    expect(page.get_by_role("heading")).to_have_text("Your account is deleted")
    assert list((site.home / "inboxes").iterdir()) == []


@pytest.fixture
def settings(page, site, box):
    page.goto(site.sign_in_link("me") + "&next=/settings")
    return page


def test_a_reload_makes_no_second_key_webhook_or_secret(settings, site):
    page, secret = settings, settings.locator("#keys .secret, #webhooks .secret")

    def press_and_reload(name):
        page.get_by_role("button", name=name).click()
        expect(secret).to_be_in_viewport()
        shown = secret.inner_text()
        made = site.service(Webhooks).of("me"), len(site.node.stores.api_keys.list("me"))
        page.reload()
        expect(secret).to_have_count(0)
        assert made == (site.service(Webhooks).of("me"), len(site.node.stores.api_keys.list("me")))
        return shown

    page.get_by_label("Name", exact=True).fill("cron")
    assert over_mcp(site, press_and_reload("Make a key")).status_code == 200
    expect(page.get_by_role("button", name="Revoke: cron")).to_have_count(1)
    page.get_by_label("URL").fill(f"{site.gmail.url}/hook")
    assert press_and_reload("Add a webhook") != press_and_reload("New secret")
    assert len(site.service(Webhooks).of("me")) == 1


def test_the_second_click_of_a_double_click_sends_no_form(settings):
    settings.get_by_label("Name", exact=True).fill("cron")
    were_sent = settings.get_by_role("button", name="Make a key").evaluate(
        """button => {
            const sent = [];
            addEventListener("submit", (event) => sent.push(!event.defaultPrevented));
            button.click();
            button.click();
            return sent;
        }"""
    )
    assert were_sent == [True, False]
    expect(settings.get_by_role("button", name="Revoke: cron")).to_have_count(1)


def test_an_inbox_is_renamed_and_a_refused_name_is_kept_for_mending(settings, site):
    page = settings
    page.expected_errors.append("422")
    page.get_by_text("Rename…").click()
    page.get_by_label("New name").fill("x" * 500)
    page.get_by_role("button", name="Save name").click()
    expect(page.get_by_role("alert")).to_contain_text("printable characters")
    expect(page.get_by_label("New name")).to_have_value("x" * 500)
    page.reload()
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_text("Rename…").click()
    page.get_by_label("New name").fill("Work")
    page.get_by_label("New name").press("Enter")
    expect(page.get_by_role("status")).to_have_text("The inbox is renamed.")
    assert site.call("list_inboxes")["inboxes"][0]["name"] == "Work"


def test_the_zone_is_the_browsers_until_another_is_chosen(page, site, box):
    devtools = page.context.new_cdp_session(page)
    devtools.send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    page.goto(site.sign_in_link("me") + "&next=/settings")
    expect(page.get_by_label("Your time zone")).to_have_value("Asia/Tokyo")
    expect(page.locator("#inboxes")).to_contain_text("JST")

    page.get_by_label("Your time zone").fill("asia/dubai")
    page.get_by_role("button", name="Save time zone").click()
    expect(page.get_by_role("status")).to_have_text("The time zone is saved.")
    expect(page.locator("#inboxes")).to_contain_text("UTC+04")
    page.get_by_role("link", name="Insights").click()
    expect(page.locator("main")).to_contain_text("Asia/Dubai")
    assert site.call("get_triage_profile")["timeZone"] == "Asia/Dubai"


def test_a_dropped_event_is_found_and_sent_again(
    settings,
    site,
    box,
    receiver,  # noqa: F811
    monkeypatch,
    check_accessibility,
):
    page = settings
    monkeypatch.setattr("workers.webhooks.delivery.RETRY_WAITS", ())
    hook = site.call("webhook_subscribe", url=f"{receiver.url}/hook?token={'t' * 200}")

    def arrives(subject, status):
        receiver.status = status
        box.deliver(mail(subject))
        site.settle()
        listing = partial(site.call, "webhook_deliveries", subscription_id=hook["id"])
        wait_until(
            lambda: any(
                one["subject"] == subject and one["state"] != "waiting"
                for one in listing()["deliveries"]
            )
        )

    arrives("<b>Contract</b>", 500)
    arrives("Lunch", 204)
    site.gmail.faults.fail("history.list", 403, "forbidden", times=None)
    wait_until(lambda: site.settle() or site.mailbox(box).history.failures > 1)
    page.reload()
    expect(page.locator("#webhooks")).to_contain_text("1 dropped")
    expect(page.locator("#webhooks")).not_to_contain_text("ttt")
    expect(page.locator("#inboxes .badge")).to_have_text("Sync failing")
    page.get_by_text("Rename…").click()
    looks_right(page, check_accessibility, "settings-failing")

    page.get_by_role("link", name="Deliveries").click()
    expect(page.locator(".badge")).to_have_text(["Delivered", "Dropped"])
    looks_right(page, check_accessibility, "deliveries")
    page.get_by_role("link", name="Dropped").click()
    expect(page.locator(".badge")).to_have_text(["Dropped"])
    with page.expect_navigation():
        page.get_by_role("button", name="Send again: <b>Contract</b>").click()
    wait_until(lambda: page.reload() and page.locator(".badge.good").count() == 2)
    assert len(receiver.posts) == 3


def test_a_mistake_in_an_address_gives_a_page_in_plain_words(settings, check_accessibility):
    page = settings
    page.expected_errors.append("status of 4")
    for path, status, words in [
        ("/settings/keys", 405, "no page at this address"),
        ("/insights?days=many", 422, "cannot be used for “days”"),
        ("/insights?inbox=0123456789ab", 404, "removed or renamed"),
        ("/settings/webhooks/0123", 404, "no such webhook"),
        ("/api/v1/downloads/cut-short", 404, "link has expired"),
        ("/api/v1/google/reconnect?token=cut-short", 400, "no longer valid"),
        ("/authorize?client_id=gone&response_type=code&code_challenge=x", 400, "add it again"),
        ("/setings", 404, "no page at this address"),
    ]:
        assert page.goto(path).status == status
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator("main")).not_to_contain_text(re.compile(r"[_{]|0123"))
    looks_right(page, check_accessibility, "not-found")

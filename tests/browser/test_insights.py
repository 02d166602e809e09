from zipfile import ZipFile

from playwright.sync_api import expect

from index.clock import DAY, HOUR
from tests.browser.looks import looks_right
from tests.pane import ME, mail

HOSTILE = "<img src=x onerror=alert(1)>" + " WWWWWWWW" * 8


def visit(page, site, user):
    page.goto(site.sign_in_link(user) + "&next=/insights")


def figure(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True)).locator(".figure")


def test_a_user_sees_figures_of_their_own_mail(page, site, google, box, check_accessibility):
    def put(age, labels=("INBOX",), thread=None, **headers):
        return box.deliver(mail(**headers), labels, thread, int((site.clock() - age) * 1000))

    put(HOUR, ["SENT"], put(4 * HOUR), sender=ME, to="ana@example.org")
    hostile = mail(sender="Eve <eve@example.org>").replace(b"Eve", f'"{HOSTILE}"'.encode())
    box.deliver(hostile, received_ms=int((site.clock() - 2 * DAY) * 1000))
    put(20 * DAY)
    site.link(google.add_mailbox("work@example.com"))

    visit(page, site, "me")

    for name, value in [("Received", "3"), ("Replies owed", "2"), ("Time to reply", "3 h")]:
        expect(figure(page, name)).to_have_text(value)
    expect(page.locator(".senders li").last).to_contain_text(HOSTILE[:30])
    expect(page.locator(".chart rect.person")).to_have_count(3)
    looks_right(page, check_accessibility, "insights")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download my data").click()
    assert download.value.suggested_filename == "mailpane-export.zip"
    assert {"views.sql", "scores.parquet"} < set(ZipFile(download.value.path()).namelist())
    page.get_by_role("link", name="7 days").click()
    expect(figure(page, "Received")).to_have_text("2")
    page.get_by_role("link", name="work@example.com").click()
    expect(page.get_by_text("No mail in this time.")).to_be_visible()


def test_a_stranger_and_another_user_see_none_of_it(page, site, box):
    page.expected_errors.append("404")
    page.goto("/insights")
    assert "/sign-in" in page.url
    visit(page, site, "bo")
    expect(page.get_by_role("link", name="Connect an inbox")).to_be_visible()
    assert page.goto(f"/insights?inbox={box.inbox_id}").status == 404

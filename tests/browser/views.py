"""Finders and waits that the tests of the views share."""

from email import message_from_bytes, policy

from playwright.sync_api import expect

from tests.pane import wait_until


def row(view, subject):
    return view.locator(".row").filter(has=view.get_by_text(subject, exact=True))


def control(view, name):
    return view.get_by_role("button", name=name, exact=True)


def toast(view):
    return view.locator(".toast > span")


def go_to(view, name):
    view.locator(".nav-item").filter(has=view.get_by_text(name, exact=True)).click()


def expect_subjects(view, subjects):
    expect(view.locator(".row .subject")).to_have_text(subjects)


def open_thread(view, subject):
    row(view, subject).locator(".subject").click()
    expect(view.locator(".message").first).to_be_visible()


def eventually(page, condition):
    """The browser's requests pass through this thread, so it must not only sleep."""
    return wait_until(lambda: page.wait_for_timeout(30) or condition())


def sent_mail(page, box):
    [raw] = eventually(page, lambda: box.sent)
    return message_from_bytes(raw, policy=policy.default)

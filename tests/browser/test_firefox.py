"""The main flows in Firefox. Playwright drives only its own build, so this goes by Marionette."""

import os
from contextlib import suppress
from pathlib import Path

import pytest
from marionette_driver import By
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from mailpane.simulator.ports import free_port
from tests.pane import wait_until
from tests.programs import require_program
from tests.workers.outbox.letters import parsed

LOOPBACK_ONLY = {"network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((one) => one.textContent)"
        return self.driver.execute_script(script, [selector])

    def shows(self, selector, texts):
        with suppress(AssertionError, TimeoutError):
            wait_until(lambda: self.texts(selector) == texts)
        assert self.texts(selector) == texts

    def find(self, selector):
        return wait_until(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector))[0]

    def click(self, selector):
        self.find(selector).click()

    def double_click(self, selector):
        mouse = self.driver.actions.sequence("pointer", "mouse")
        mouse.click(self.find(selector)).pause(60).click().perform()

    def type(self, text):
        self.driver.actions.sequence("key", "keyboard").send_keys(text).perform()

    def snap(self, name):
        if folder := os.environ.get("SCREENSHOTS"):
            Path(folder, f"firefox-{name}.png").write_bytes(self.driver.screenshot(format="binary"))


@pytest.fixture
def firefox(tmp_path):
    driver = Marionette(
        bin=require_program("firefox-esr"),
        port=free_port(),
        headless=True,
        prefs=LOOPBACK_ONLY,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        driver.start_session()
        driver.set_window_rect(width=1280, height=900)
        yield Firefox(driver)
    finally:
        driver.cleanup()


def test_the_main_flows_work_in_firefox(firefox, site, box, deliver):
    offer = deliver("Offer", "Seeds.", html='<p style="height: 500px; color: green">Seeds.</p>')
    lease = deliver("Lease", "Could you sign the lease?")
    deliver("Lunch", "Can you come at noon?")
    site.settle()
    firefox.driver.navigate(site.sign_in_link("me"))
    firefox.shows(".row q", ["Can you come at noon?", "Could you sign the lease?"])
    firefox.snap("brief")
    firefox.double_click(".row [aria-label=Done]")
    firefox.shows(".toast > span", ["Marked done"])
    firefox.shows(".row .subject", ["Lease"])
    firefox.type("z")
    firefox.shows(".row .subject", ["Lunch", "Lease"])
    firefox.type("b")
    firefox.click("dialog .choice:last-child")
    firefox.shows(".row .subject", ["Lease"])
    wait_until(lambda: site.call("list_pending")["items"])

    firefox.click(".row .open")
    firefox.find(".message .text")
    firefox.driver.refresh()
    firefox.find(".message .text")
    firefox.type("r")
    wait_until(lambda: firefox.texts(".composer :focus"))
    firefox.type(f"Signed{Keys.ENTER}")
    firefox.click("[aria-label='Bulleted list']")
    firefox.click("[aria-label=Bold]")
    firefox.type("today")
    firefox.snap("reply")
    firefox.click(".composer .primary")
    html = parsed(wait_until(lambda: box.sent)[0]).get_body(["html"]).get_content()
    assert "Signed" in html and "<li><b>today</b>" in html
    assert "UNREAD" not in box.labels(lease)

    firefox.click(".search input")
    firefox.type(f"seeds{Keys.ENTER}")
    firefox.shows(".row mark", ["Seeds"])
    firefox.click(".row .open")
    wait_until(lambda: firefox.find("iframe.mail").rect["height"] >= 500)
    firefox.snap("reader")
    firefox.click(".reader [aria-label=Archive]")
    wait_until(lambda: "INBOX" not in box.labels(offer))

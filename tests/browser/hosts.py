"""The two places where a view is shown, behind one set of methods."""

import subprocess
from pathlib import Path

from tests.pane import wait_until


def build_host(node_modules):
    command = [node_modules / ".bin" / "esbuild", Path(__file__).with_name("host.js"), "--bundle"]
    return subprocess.run([*command, "--minify"], capture_output=True, text=True, check=True).stdout


class Agent:
    """The MCP host of host.js, as the user `me`."""

    def __init__(self, page, site, script, width=760, token=None):
        self.page = page
        page.set_viewport_size({"width": width, "height": 640})
        html = '<!doctype html><link rel="icon" href="data:,"><body style="margin: 0">'
        page.route("**/test-host", lambda route: route.fulfill(body=html, content_type="text/html"))
        page.goto(f"{site.url}/test-host")
        page.add_script_tag(content=script)
        page.evaluate("key => connect(key)", token or site.key())

    def show(self, tool, /, *, theme="light", text_only=False, **arguments):
        """Call a tool as a model would. Returns the frame of its view."""
        how = {"theme": theme, "textOnly": text_only}
        result = self.page.evaluate("given => showTool(...given)", [tool, arguments, how])
        self.result = result.get("structuredContent")
        view = self.page.locator("iframe").element_handle().content_frame()
        view.locator("main").wait_for()
        self.page.locator("iframe").focus()
        return view

    def call(self, tool, /, **arguments):
        result = self.page.evaluate("given => callTool(...given)", [tool, arguments])
        assert not result.get("isError"), result
        return result["structuredContent"]

    def heard(self, kind):
        """What the view has asked of the host, once there is any."""
        return wait_until(lambda: self.page.evaluate("kind => heard[kind]", kind))

    def brief(self):
        return self.show("get_brief")

    def inbox(self, filter="needs"):
        return self.show("show_inbox", filter=filter)

    def downloaded(self, control):
        control.click()
        [link] = self.heard("downloads")
        return link["name"], self.page.request.get(link["uri"]).body()


class Tab:
    """The web page, signed in."""

    def __init__(self, page, site, user="me"):
        self.page = page
        link = site.sign_in_link(user)
        page.request.get(link, max_redirects=0)

    def brief(self):
        self.page.goto("/")
        return self.page.main_frame

    def inbox(self, filter="needs"):
        self.page.goto(f"/#tab={filter}")
        return self.page.main_frame

    def downloaded(self, control):
        with self.page.expect_download() as started:
            control.click()
        return started.value.suggested_filename, started.value.path().read_bytes()

"""A running app, and a tab of it that is used as a person would use it."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

EXAMPLES = Path(__file__).parent.parent / "examples"
COMMAND = [sys.executable, "-m", "likelier", "app"]
PASTE = """(element, text) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", text);
    element.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
}"""
POST = """async ([path, body]) => {
    const response = await fetch(path, {method: "POST", body});
    return [response.status, await response.text()];
}"""


class Server:
    """`temporary` is the only folder that it has for temporary files."""

    def __init__(self, process, temporary):
        self.process, self.temporary = process, temporary
        self.address = process.stdout.readline().strip()
        _, self.host, self.path, *_ = urlsplit(self.address)

    def ask(self, path, body=None, **headers):
        """The status and the content. A path that begins with / does not get the token."""
        connection = HTTPConnection(self.host, timeout=120)
        own = {} if body is None else {"Origin": f"http://{self.host}"}
        connection.request(
            "GET" if body is None else "POST",
            path if path.startswith("/") else self.path + path,
            body,
            {name: value for name, value in (own | headers).items() if value},
        )
        with connection.getresponse() as response:
            return response.status, response.read()

    def upload(self, name, content):
        return {"name": name, "id": json.loads(self.ask("upload", content)[1])["id"]}

    def job(self, do="run", **job):
        """The last event of each kind."""
        status, content = self.ask("job", json.dumps({"do": do, **job}))
        assert status == 200, content
        return {event["event"]: event for event in map(json.loads, content.splitlines())}


class FromPage(Server):
    """The same server, asked by a script on its own page."""

    def __init__(self, tab):
        self.page = tab.page
        tab.open()

    def ask(self, path, body):
        text = body if isinstance(body, str) else body.decode()
        status, content = self.page.evaluate(POST, [path, text])
        return status, content.encode()


@contextmanager
def running(temporary, command=(*COMMAND, "--no-browser"), **environment):
    variables = os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary)) | environment
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:
        try:
            yield Server(process, temporary)
        finally:
            process.kill()


class Tab:
    def __init__(self, page, server):
        self.page, self.server = page, server
        self.form, self.result = page.locator(".form"), page.locator(".result")

    def open(self, screen=""):
        if self.page.url != "about:blank":  # or the last screen could be taken for this one
            self.page.goto("about:blank")
        self.page.goto(f"{self.server.address}#{screen}")
        return self.settled() if screen else self.page.locator(".home").wait_for()

    def settled(self):
        """The words of the answer, or of what stands in its way, once they are up to date."""
        self.page.locator(".result[aria-busy=false] > .body:not(.stale)").wait_for()
        return self.result.locator(".body").inner_text()

    def press(self, name, within=None):
        (within or self.result).get_by_role("button", name=name, exact=True).last.click()
        return self.settled()

    def choose_file(self, *paths, button="Choose a file"):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=button).first.click()
        with self.page.expect_request(lambda request: '"do":"run"' in (request.post_data or "")):
            chooser.value.set_files(paths)
        return self.settled()

    def type_counts(self, *counts):
        for box, count in zip(self.form.locator(".counts input").all(), counts, strict=False):
            box.fill(str(count))
        return self.settled()

    def paste(self, text, into):
        self.form.get_by_label(into).evaluate(PASTE, text)
        return self.settled()

    def download(self, folder, what, kind, button="Download"):
        self.page.get_by_role("button", name=button).first.click()
        with self.page.expect_download() as download:
            choices = self.page.locator(".menu:popover-open").get_by_role("group", name=what)
            choices.get_by_role("button", name=kind, exact=True).click()
        download.value.save_as(path := folder / download.value.suggested_filename)
        return path

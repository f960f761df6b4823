"""The system's Firefox, driven over WebDriver BiDi. Playwright needs a build of its own."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import time

from websockets.sync.client import connect

from browsing import PATIENCE_MS

# Finds a visible element by selector and text, looking inside shadow roots.
FIND = """const find = (selector, text, scope = document) => {
  for (const element of scope.querySelectorAll("*")) {
    const shown = element.matches(selector) && element.checkVisibility();
    if (shown && element.textContent.includes(text)) return element;
    const inside = element.shadowRoot && find(selector, text, element.shadowRoot);
    if (inside) return inside;
  }
};"""


def until(attempt, description):
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while not (outcome := attempt()):
        assert time.monotonic() < deadline, f"Gave up waiting for {description}"
        time.sleep(0.1)
    return outcome


class Firefox:
    """Elements are named by a CSS selector and a part of their text, and are waited for."""

    def __init__(self, socket, downloads):
        self.socket, self.downloads, self.numbers = socket, downloads, itertools.count()
        self.problems = []
        self._command("session.new", capabilities={})
        self._command("session.subscribe", events=["log.entryAdded"])
        self.tab = self._command("browsingContext.create", type="tab")["context"]

    def open_app(self, url):
        self._command("browsingContext.navigate", context=self.tab, url=url, wait="complete")
        self._element("html:not([data-state=loading])")
        assert not self.evaluate("document.getElementById('failure-detail').textContent"), self.problems

    def wait_for_state(self, state):
        self._element(f"html[data-state={state}]")

    def evaluate(self, expression):
        """The value of a JavaScript expression, if it is a string, number or boolean."""
        return self._remote(expression).get("value")

    def text(self, selector, containing=""):
        return self.evaluate(f"{self._located(selector, containing)}.textContent")

    def click(self, selector, containing=""):
        self.evaluate(f"{self._located(selector, containing)}.scrollIntoView({{block: 'center'}})")
        origin = {"type": "element", "element": self._element(selector, containing)}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        steps += [{"type": kind, "button": 0} for kind in ["pointerDown", "pointerUp"]]
        mouse = {"type": "pointer", "id": "mouse", "actions": steps}
        self._command("input.performActions", context=self.tab, actions=[mouse])

    def fill(self, selector, value):
        """Set the value of an input or select, and report it in the same step: a redraw in between would undo it."""
        control, text = self._located(selector), json.dumps(value)
        change = f"{control}.dispatchEvent(new Event('change', {{bubbles: true}}))"
        until(lambda: self.evaluate(f"({control}.value = {text}, {control}.value === {text} && {change})"), value)

    def choose(self, label, text):
        """In the menu with that label."""
        menu, wanted = f"{self._located('label', label)}.control", json.dumps(text)
        change = f"{menu}.dispatchEvent(new Event('change'))"
        until(lambda: self.evaluate(f"({menu}.value = {wanted}, {menu}.value === {wanted} && {change})"), text)

    def open_file(self, path):
        element = self._remote("document.querySelector('input[type=file]')")
        self._command("input.setFiles", context=self.tab, element=element, files=[str(path)])

    def downloaded(self, act):
        """The name and bytes of the file that `act()` saves."""
        earlier = set(self.downloads.iterdir())
        act()

        def finished():
            new = set(self.downloads.iterdir()) - earlier
            return [path for path in new if path.suffix != ".part" and path.stat().st_size]

        (path,) = until(finished, "a download")
        return path.name, path.read_bytes()

    def _located(self, selector, containing=""):
        expression = f"find({json.dumps(selector)}, {json.dumps(containing)})"
        until(lambda: self.evaluate(f"Boolean({expression})"), expression)
        return expression

    def _element(self, selector, containing=""):
        return self._remote(self._located(selector, containing))

    def _remote(self, expression):
        script = {"expression": f"{{ {FIND} {expression} }}", "awaitPromise": True}
        answer = self._command("script.evaluate", target={"context": self.tab}, **script)
        assert answer["type"] == "success", answer
        return answer["result"]

    def _command(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE_MS / 1000))).get("id") != number:
            if message["params"]["level"] == "error":
                self.problems.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]


@contextlib.contextmanager
def running_firefox(profile):
    """ORTHOFIT_FIREFOX names another program."""
    program = os.environ.get("ORTHOFIT_FIREFOX") or shutil.which("firefox-esr") or "firefox"
    downloads = profile / "downloads"
    downloads.mkdir(parents=True)
    preferences = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "dom.maxHardwareConcurrency": 1,  # One pool worker is quicker to start than several.
    }
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port=0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "WebDriverBiDiServer.json"
            server = json.loads(until(lambda: announcement.exists() and announcement.read_text(), "Firefox"))
            with connect(f"ws://127.0.0.1:{server['ws_port']}/session", proxy=None, max_size=None) as socket:
                yield Firefox(socket, downloads)
        finally:
            process.terminate()

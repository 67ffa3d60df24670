"""Chromium and Firefox behind the same few verbs. Neither can look up a host's name."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 30  # seconds
CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Marionette itself turns off updates, safe browsing and the like.
FIREFOX_PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "app.normandy.enabled": False,
    "browser.download.folderList": 2,
    "browser.download.alwaysOpenPanel": False,
    "browser.download.always_ask_before_handling_new_types": False,
    "browser.helperApps.neverAsk.saveToDisk": "text/tab-separated-values,application/gzip",
}


def wait_for(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return found


class Chromium:
    """`faults` gathers errors, and requests for anything that does not start as `allowed`."""

    def __init__(self, tab):
        self.tab, self.faults, self.allowed = tab, [], ["file:", "blob:", "data:"]
        tab.set_default_timeout(1000 * PATIENCE)
        tab.on("request", self._check)
        tab.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        tab.on("pageerror", lambda error: self.faults.append(str(error)))
        self.evaluate, self.back = tab.evaluate, tab.go_back
        self.click, self.hover, self.fill = tab.click, tab.hover, tab.fill
        self.press = tab.keyboard.press

    def _check(self, request):
        if not request.url.startswith(tuple(self.allowed)):
            self.faults.append(request.url)

    def goto(self, address, width):
        self.tab.set_viewport_size({"width": width, "height": 900})
        self.tab.goto(address)

    def download(self, selector):
        with self.tab.expect_download() as started:
            self.click(selector)
        return started.value.suggested_filename, Path(started.value.path()).read_bytes()


@contextmanager
def start_chromium(program, _folder):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        # One tab serves every test: a new one costs as much as drawing a page.
        yield Chromium(browser.new_page())
        browser.close()


class Firefox:
    """Speaks Marionette, Firefox's own protocol: Playwright drives only its own patched build."""

    KEYS = (("Tab", "\ue004"), ("Enter", "\ue007"), ("Control", "\ue009"))

    def __init__(self, stream, downloads):
        self.stream, self.downloads, self.faults, self.allowed = stream, downloads, [], []
        self._receive()
        self._send("NewSession", timeouts={"script": 1000 * PATIENCE})

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def _find(self, selector):
        return self._send("FindElement", using="css selector", value=selector)

    def _act(self, kind, *actions):
        self._send("PerformActions", actions=[{"type": kind, "id": kind, "actions": actions}])

    def evaluate(self, script, argument=None):
        return self._send(
            "ExecuteScript", script=f"return ({script})(arguments[0])", args=[argument]
        )

    def goto(self, address, width):
        self._send("SetWindowRect", width=width, height=900)
        self._send("Navigate", url=address)

    def back(self):
        self._send("Back")

    def click(self, selector):
        # ElementClick would wait for a page to load, after a link that only saves a file.
        self.hover(selector)
        self._act("pointer", *({"type": f"pointer{way}", "button": 0} for way in ("Down", "Up")))

    def hover(self, selector):
        self.evaluate(
            "at => document.querySelector(at).scrollIntoView({block: 'center'})", selector
        )
        self._act(
            "pointer", {"type": "pointerMove", "origin": self._find(selector), "x": 0, "y": 0}
        )

    def fill(self, selector, text):
        (field,) = self._find(selector).values()
        self._send("ElementClear", id=field)
        self._send("ElementSendKeys", id=field, text=text)

    def press(self, chord):
        keys = [dict(self.KEYS).get(key, key) for key in chord.split("+")]
        downs = [{"type": "keyDown", "value": key} for key in keys]
        self._act("key", *downs, *({"type": "keyUp", "value": key} for key in keys[::-1]))

    def download(self, selector):
        def finished():
            files = list(self.downloads.iterdir())
            whole = len(files) == 1 and files[0].suffix != ".part" and files[0].stat().st_size
            return whole and files[0]

        self.click(selector)
        file = wait_for(finished)
        content = file.read_bytes()
        file.unlink()
        return file.name, content


@contextmanager
def start_firefox(program, folder):
    profile, downloads = folder / "profile", folder / "downloads"
    profile.mkdir()
    downloads.mkdir()
    preferences = FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}
    lines = (f"user_pref({json.dumps(pair)[1:-1]});" for pair in preferences.items())
    (profile / "user.js").write_text("\n".join(lines))
    process = subprocess.Popen(
        [program, "--headless", "--marionette", "--no-remote", "--profile", profile],
        env=os.environ | {"HOME": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        announced = profile / "MarionetteActivePort"
        port = int(wait_for(lambda: announced.exists() and announced.read_text()))
        with (
            socket.create_connection(("127.0.0.1", port), 2 * PATIENCE) as connection,
            connection.makefile("rwb") as stream,
        ):
            yield Firefox(stream, downloads)
    finally:
        process.terminate()
        process.wait()

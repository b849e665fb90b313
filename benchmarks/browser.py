"""A real viewer in real Chromium, for the tests and the benchmarks alike."""

import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET) as browser,
    ):
        yield browser


@contextmanager
def viewer(*arguments):
    """Gives the server's process and its address."""
    command = [sys.executable, "-m", "segmeter", "view", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.terminate()


def page_at(browser, address):
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(60_000)
    page.goto(address)
    return page


def shown(page, revision=None):
    """Wait until a picture is on screen, at that revision if one is given."""
    page.wait_for_selector(
        "#picture[data-frame]" if revision is None else f"#picture[data-revision='{revision}']"
    )
    page.wait_for_selector("#busy[hidden]", state="attached")


def on_screen(page, shape, x, y):
    """Where a pixel of an unzoomed picture lies in the page."""
    box = page.locator("#picture").bounding_box()
    scale = min(box["width"] / shape[1], box["height"] / shape[0])
    return (
        box["x"] + box["width"] / 2 + (x + 0.5 - shape[1] / 2) * scale,
        box["y"] + box["height"] / 2 + (y + 0.5 - shape[0] / 2) * scale,
    )


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=4)
    page.mouse.up()

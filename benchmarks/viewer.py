"""The viewer: its calls, and in Chromium the time from a gesture to the painted frame."""

import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

import segmeter
from benchmarks import browser as web
from benchmarks.clips import cine, sweep
from benchmarks.common import milliseconds, seconds, table
from segmeter.viewer.api import Api
from segmeter.viewer.workspace import Workspace
from tests import phantoms

_STOPWATCH = """() => {
  const canvas = document.querySelector("#picture");
  Object.assign(window, {laps: [], frames: 0});
  canvas.addEventListener("pointerup", () => window.began = performance.now(), true);
  new MutationObserver(changes => changes.forEach(({attributeName: name, oldValue}) => {
    if (oldValue === canvas.getAttribute(name)) return;
    if (name === "data-frame") window.frames++;
    else window.laps.push(performance.now() - window.began);
  })).observe(canvas, {attributeFilter: ["data-revision", "data-frame"], attributeOldValue: true});
}"""


def calls():
    columns = []
    for count in (30, 300):
        with tempfile.TemporaryDirectory() as name:
            source = phantoms.dicom(Path(name, "cine.dcm"), cine(count), FrameTime=20)
            columns.append(_calls(segmeter.run_batch("lv", source, Path(name, "out")).folder))
    rows = [(call, *(column[call] for column in columns)) for call in columns[0]]
    table("The viewer's calls, ms", ("call", "30 frames", "300 frames"), rows)


def _calls(folder):
    workspace = Workspace([folder], folder)
    api, (key,), span = Api(workspace), workspace.items, {"start": 0, "count": 16}
    strokes = ({"kind": "brush", "points": [(430, row), (490, row)]} for row in range(200, 400, 8))

    def edit(change):
        return api.edit(key, change | {"revision": workspace.open(key).revision})

    work = {
        "open a case": lambda: (workspace.forget(key), api.case(key, {})),
        "16 frames' contours": lambda: api.contours(key, span),
        "a brush stroke, measured and saved": lambda: edit(next(strokes)),
        "undo": lambda: edit({"kind": "undo"}),
        "accept": lambda: edit({"kind": "sign", "state": "accepted"}),
        "accept, then export NIfTI": lambda: (
            edit({"kind": "sign", "state": "accepted"}),
            api.export(key, {"format": "nifti"}),
        ),
        "compare with the network": lambda: api.compare(key, {"method": "network"}),
    }
    times = {name: milliseconds(seconds(call, 3)) for name, call in work.items()}
    workspace.flush()
    return times


def _gestures(page, gesture, count=12):
    page.wait_for_timeout(3000)
    page.evaluate(_STOPWATCH)
    for index in range(count):
        gesture(index)
        web.shown(page, index + 1)
        page.wait_for_timeout(150)
    return f"{np.median(page.evaluate('laps')):.0f} ms"


def latency():
    rows = []
    with tempfile.TemporaryDirectory() as name, web.chromium() as browser:
        folder = Path(name)
        still = phantoms.dicom(folder / "still.dcm", sweep(1)[0])
        browser.new_page().close()
        started = time.perf_counter()
        with (
            web.viewer(still, "-o", folder / "one") as (_, address),
            web.page_at(browser, address) as page,
        ):
            web.shown(page)
            rows.append(("start to first picture", f"{time.perf_counter() - started:.2f} s"))
            rows.append(
                (
                    "click to contour, median",
                    _gestures(
                        page,
                        lambda i: page.mouse.click(*web.on_screen(page, (480, 600), 235 + i, 262)),
                    ),
                )
            )
        for count in (100, 300):
            segmeter.run_batch(
                "lv",
                phantoms.dicom(folder / "cine.dcm", cine(count), FrameTime=20),
                folder / str(count),
            )
            with (
                web.viewer(folder / str(count)) as (_, address),
                web.page_at(browser, address) as page,
            ):
                web.shown(page, 0)
                if count == 100:
                    page.keyboard.press("b")
                    strokes = [
                        [web.on_screen(page, (600, 800), x, 200 + 8 * i) for x in (430, 490)]
                        for i in range(12)
                    ]
                    rows.append(
                        (
                            "brush to measurements, 100 frames, median",
                            _gestures(page, lambda i, s=strokes: web.drag(page, *s[i])),
                        )
                    )
                    continue
                page.wait_for_timeout(4000)
                page.evaluate(_STOPWATCH)
                page.keyboard.press(" ")
                page.wait_for_timeout(4000)
                rows.append(
                    (
                        "playing 300 frames of 800 x 600, stored at 50 a second",
                        f"{page.evaluate('window.frames') / 4:.0f} frames a second",
                    )
                )
        first = segmeter.run_batch("breast", still, folder / "many").rows[0]["folder"]
        for index in range(1999):
            shutil.copytree(
                folder / "many" / first,
                folder / "many" / f"case{index}",
                ignore=shutil.ignore_patterns("*.png"),
            )
        segmeter.batch.summary.update(folder / "many")
        with web.viewer(folder / "many") as (_, address), browser.new_page() as page:
            time.sleep(1)  # the server's own start is timed above
            started = time.perf_counter()
            page.goto(address)
            page.wait_for_function("() => document.querySelectorAll('#cases li').length === 2000")
            rows.append(("a list of 2,000 cases", f"{time.perf_counter() - started:.2f} s"))
    table("The viewer", ("task", "result"), rows)

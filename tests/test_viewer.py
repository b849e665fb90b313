import io
import zipfile

import httpx
import numpy as np
import pytest
from PIL import Image

import segmeter
from benchmarks import browser as web
from segmeter import Case, metrics
from tests import phantoms
from tests.conftest import need
from tests.phantoms import BOX, CLICK, SHAPE, ellipse, png, speckled


@pytest.fixture(scope="module")
def browser():
    need(web.CHROMIUM, "Chromium")
    with web.chromium() as started:
        yield started


@pytest.fixture
def results(tmp_path):
    for name, picture in (
        ("a", speckled(ellipse())),
        ("<img src=x onerror=alert(1)>", 0 * speckled()),
    ):
        segmeter.run_batch(
            "lesion", png(tmp_path / f"{name}.png", picture), tmp_path / "out", box=BOX
        )
    return tmp_path / "out"


def test_open_click_correct_undo_reload_export(browser, tmp_path):
    with (
        web.viewer("-o", tmp_path / "out") as (server, address),
        web.page_at(browser, address) as page,
    ):
        errors = []
        page.on("pageerror", errors.append)
        page.wait_for_selector("text=No scan is open")
        page.set_input_files("#files", png(tmp_path / "scan.png", speckled(ellipse())))
        web.shown(page)
        page.mouse.click(*web.on_screen(page, SHAPE, *CLICK))
        web.shown(page, 1)
        clicked, headline = Case(tmp_path / "out" / "scan").labels(), page.inner_text("#headline")
        assert metrics.dice(clicked[0], ellipse()) > 0.9
        page.keyboard.press("b")
        web.drag(page, web.on_screen(page, SHAPE, 180, 90), web.on_screen(page, SHAPE, 225, 90))
        web.shown(page, 2)
        corrected = page.inner_text("#headline")
        page.keyboard.press("Control+z")
        web.shown(page, 3)
        assert page.inner_text("#headline") == headline != corrected
        page.click("text=Redo")
        web.shown(page, 4)
        page.reload()
        web.shown(page, 4)
        assert page.inner_text("#headline") == corrected
        with page.expect_download() as download:
            page.select_option("#export", "png")
        with zipfile.ZipFile(download.value.path()) as archive:
            exported = np.asarray(Image.open(io.BytesIO(archive.read("labels_0000.png"))))
        server.kill()
        assert (
            exported[90, 222] == 1
            and (exported == Case(tmp_path / "out" / "scan").labels()[0]).all()
            and not errors
        )


def test_a_click_lands_on_the_right_pixel_when_zoomed(browser, results):
    with web.viewer(results / "a") as (_, address), web.page_at(browser, address) as page:
        web.shown(page, 0)
        anchor, neighbour = (np.array(web.on_screen(page, SHAPE, x, 160)) for x in (40, 41))
        page.mouse.move(*anchor)
        page.mouse.wheel(0, -500 * np.log(4))
        page.wait_for_timeout(200)
        page.keyboard.press("b")
        page.mouse.click(*anchor + 4 * (neighbour - anchor)[0] * np.array([7, -5]))
        web.shown(page, 1)
    assert np.argwhere(Case(results / "a").labels()[0] == 2).mean(axis=0) == pytest.approx(
        (155, 47), abs=0.5
    )


def test_cases_are_signed_off_from_the_keyboard_and_reach_the_summary(browser, results):
    with (
        web.viewer(results, "--reader", "ann", "--blind") as (_, address),
        web.page_at(browser, address) as page,
    ):
        web.shown(page, 0)
        assert page.inner_text("#name").startswith(
            "_img src=x"
        ) and "needs review" in page.inner_text("#cases li:first-child")
        assert " px" not in page.inner_text("body")
        page.keyboard.press("r")
        page.keyboard.press("a")
        page.wait_for_selector("text=2 of 2 signed")
        page.keyboard.press("?")
        assert "Accept" in page.inner_text("#keys")
    for name in ("summary.csv", "summary-ann.csv"):
        assert all(state in (results / name).read_text() for state in ("accepted", "rejected"))


def test_a_name_is_shown_as_text(browser, results):
    with (
        web.viewer(*results.parent.glob("<*.png"), "-o", results.parent / "new") as (_, address),
        web.page_at(browser, address) as page,
    ):
        web.shown(page)
        assert (
            page.inner_text("#name") == "<img src=x onerror=alert(1)>"
            and page.locator("img").count() == 0
        )


def test_a_second_tab_cannot_overwrite_the_first(browser, results):
    with (
        web.viewer(results / "a") as (_, address),
        web.page_at(browser, address) as first,
        web.page_at(browser, address) as second,
    ):
        web.shown(second, 0), web.shown(first, 0)
        first.keyboard.press("a")
        web.shown(first, 1)
        second.keyboard.press("Delete")
        second.wait_for_selector("text=changed in another tab")
        web.shown(second, 1)
    assert Case(results / "a").state == "accepted" and Case(results / "a").labels().any()


def test_a_cine_is_run_played_and_its_markers_moved(browser, tmp_path):
    with (
        web.viewer(phantoms.DEMO, "-o", tmp_path) as (_, address),
        web.page_at(browser, address) as page,
    ):
        web.shown(page)
        page.click("#run")
        web.shown(page, 0)
        headline, ed = (
            page.inner_text("#headline"),
            int(page.get_attribute("#picture", "data-frame")),
        )
        curve = page.locator("#curve").bounding_box()
        start, end = (
            (curve["x"] + 22 + frame / 29 * (curve["width"] - 44), curve["y"] + 24)
            for frame in (ed, 12)
        )
        web.drag(page, start, end)
        web.shown(page, 1)
        assert headline.startswith("EF") and page.inner_text("#headline") != headline
        page.select_option("#method", "mean-shift")
        page.keyboard.press("d")
        page.wait_for_selector("text=Dashed, mean-shift")
        page.keyboard.press(" ")
        page.wait_for_selector("#picture:not([data-frame='12'])")
    assert Case(tmp_path / "examples_ybr_color").tables["beats"][0]["ed_frame"] == 12


def test_the_server_answers_only_its_own_page(results):
    with web.viewer(results) as (_, address):
        root, token = address.split("/?token=")
        with httpx.Client(base_url=root, trust_env=False, timeout=60) as client:
            own = {"x-token": token}
            assert client.get("/api/cases", headers=own).status_code == 200
            for headers in (
                {},
                {"x-token": "wrong"},
                own | {"host": "other.example"},
                own | {"origin": "http://other.example"},
                own | {"origin": "null"},
            ):
                assert [
                    client.get(path, headers=headers).status_code for path in ("/", "/api/cases")
                ] == [403, 403]
            for path in (
                "/static/..%2Fserver.py",
                "/static/server.py",
                "/api/cases/..%2F..%2Fa.png",
            ):
                assert client.get(path, headers=own).status_code == 404
            key = client.get("/api/cases", headers=own).json()["cases"][0]["key"]
            assert (
                client.post(f"/api/cases/{key}/edit", headers=own, content=b"[1").status_code == 400
            )
            assert (
                client.post(
                    f"/api/cases/{key}/edit", headers=own, content=b" " * 1_000_001
                ).status_code
                == 413
            )
            assert (
                client.put(
                    "/api/upload?drop=00000000&name=../../out.png", headers=own, content=b"x"
                ).status_code
                == 200
            )
            assert (
                client.put("/api/upload?drop=..&name=a", headers=own, content=b"x").status_code
                == 400
            )
    assert [path.parent.name for path in results.parent.rglob("*out.png")] == ["00000000"]

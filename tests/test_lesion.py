import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segmeter
from segmeter import InputError, Scan, metrics, segment_lesion
from segmeter.jobs.lesion import METHODS
from tests.phantoms import BOX, CLICK, ellipse, speckled

LESION = ellipse()
SCAN = Scan(speckled(LESION), (0.2, 0.2))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("prompt", [{"click": CLICK}, {"box": BOX}])
def test_every_method_traces_a_clear_lesion(method, prompt):
    result = segment_lesion(SCAN, method=method, **prompt)
    assert metrics.dice(result.labels[0], LESION) > 0.88 and not result.needs_review
    assert result.measurements["long_axis_mm"] == pytest.approx(
        15.4, rel=0.1 if method != "rsf" else 0.2
    )
    assert (result.model is None) == (method != "network")


def test_the_papers_values_can_be_chosen():
    result = segment_lesion(SCAN, box=BOX, options=segmeter.LevelSetOptions.paper())
    assert result.method == "level-set" and metrics.dice(result.labels[0], LESION) > 0.85


def test_reversed_corners_are_the_same_box():
    assert (
        segment_lesion(SCAN, box=BOX[2:] + BOX[:2]).labels == segment_lesion(SCAN, box=BOX).labels
    ).all()


@pytest.mark.parametrize(
    ("prompt", "cause"),
    [({"click": (260, 5)}, "click.*outside"), ({"click": (5, np.nan)}, "click"), ({"box": (5, 5, 5, 40)}, "no area"), ({"box": (300, 5, 400, 40)}, "outside"),
     ({"box": (1, 2, 3)}, "x0"), ({}, "click or a box"), ({"click": CLICK, "frame": 1}, "frame"), ({"click": CLICK, "exclude": [(-9, 0)]}, "exclude")],
)  # fmt: skip
def test_bad_prompts_are_refused_by_name(prompt, cause):
    with pytest.raises(InputError, match=cause):
        segment_lesion(SCAN, **prompt)


def test_several_lesions_each_get_a_label_and_a_row():
    small = ellipse(centre=(140, 50), radii=(14, 20))
    result = segment_lesion(Scan(speckled(LESION | small)), click=[(50, 140), CLICK])
    assert (result.labels[0, 140, 50], result.labels[0, 90, 150]) == (1, 2)
    assert [row["lesion"] for row in result.tables["lesions"]] == [1, 2] and result.measurements[
        "lesion"
    ] == 2


@pytest.mark.parametrize("method", ["network", "level-set"])
def test_include_and_exclude_clicks_are_obeyed(method):
    lobe = ellipse(centre=(90, 95), radii=(18, 22))
    scan = Scan(speckled(LESION | lobe))
    grown = segment_lesion(scan, start=LESION, include=[(95, 90)], method=method).labels[0]
    cut = segment_lesion(
        scan, start=LESION | lobe, include=[CLICK], exclude=[(92, 90)], method=method
    ).labels[0]
    assert grown[90, 95] and grown[90, 150] and cut[90, 150] and not cut[90, 92]


@pytest.mark.parametrize("method", ["network", "level-set"])
def test_a_clip_is_followed_both_ways_until_the_lesion_leaves(method):
    sizes = np.sqrt(np.clip(1 - ((np.arange(27) - 13) / 8.5) ** 2, 0, 1))
    truth = np.stack(
        [
            ellipse(centre=(90, 137 + i), radii=(25 * s + 0.1, 38 * s + 0.1)) & (s > 0)
            for i, s in enumerate(sizes)
        ]
    )
    scan = Scan(np.stack([speckled(mask, seed) for seed, mask in enumerate(truth)]))
    with pytest.raises(InputError, match="frame"):
        segment_lesion(scan, click=CLICK)
    result = segment_lesion(scan, click=CLICK, frame=11, method=method)
    (row,) = result.tables["lesions"]
    assert metrics.dice(result.labels, truth) > 0.88
    assert (row["first_frame"], row["frame"], row["last_frame"]) == pytest.approx(
        (5, 13, 21), abs=2
    )


def test_no_contour_crosses_the_seam_of_a_split_screen(shared):
    scan = segmeter.read(shared / "files" / "dicom" / "ge_logiq700_j2k_lossless.dcm")
    result = segment_lesion(scan, box=(95, 165, 400, 275))
    assert result.labels.any() and not result.labels[..., 321:].any()
    assert "split" in " ".join(result.review_reasons) and result.measurements["mean_grey"] is None


def test_a_real_sweep_is_followed_to_its_end(shared):
    folder = shared / "data" / "thyroid_cine"
    (images,), (truths,) = ((folder / kind).iterdir() for kind in ("images", "masks"))
    result = segment_lesion(segmeter.read(images), click=(110, 125), frame=3)
    assert metrics.dice(result.labels, segmeter.read(truths).frames > 0) > 0.8


def test_prompts_come_from_a_spreadsheet(tmp_path, cli):
    from tests.phantoms import png

    for name in ("Müller", "b", "c"):
        png(tmp_path / "scans" / f"{name}.png", SCAN.frames[0])
    table = "Prompts;;\r\n\r\nID; Click X ;Click Y\r\nMüller;150,0;90\r\n;;\r\nb.png;150;90\r\n"
    (tmp_path / "prompts.csv").write_bytes(table.encode("cp1252"))
    code, out, _ = cli(
        "lesion", "scans", "--prompts", "prompts.csv", "--method", "slgs", "--workers", "1"
    )
    assert code == 0 and "2 done" in out and "1 skipped" in out


@given(st.floats(0, 2 * np.pi), st.floats(0.4, 0.95))
def test_an_exclude_click_deep_in_a_lesion_is_still_obeyed(angle, reach):
    x, y = round(150 + 38 * reach * np.cos(angle)), round(90 + 25 * reach * np.sin(angle))
    (labels,) = segment_lesion(SCAN, click=(150, 90), exclude=[(x, y)], start=LESION).labels
    assert labels[90, 150] and not labels[y, x]


@pytest.mark.parametrize("quality", [10, 15, 20])
def test_the_blocks_of_a_rough_jpeg_are_no_seam(quality):
    lesion = ellipse(centre=(90, 130))
    smooth = cv2.GaussianBlur(speckled(lesion), (0, 0), 2)
    packed = cv2.imencode(".jpg", smooth, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    result = segment_lesion(Scan(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE)), click=(130, 90))
    assert "split" not in " ".join(result.review_reasons)
    assert metrics.dice(result.labels[0], lesion) > 0.85


def test_a_split_screen_with_no_region_tags_is_noticed():
    left = speckled(ellipse(centre=(90, 245)), seed=1)
    right = speckled(ellipse(centre=(90, 15)), seed=2)
    result = segment_lesion(Scan(np.hstack([left, 0.6 * right])), click=(235, 90))
    assert "split" in " ".join(result.review_reasons) and not result.labels[..., 261:].any()

import numpy as np
import pytest

import segmeter
from benchmarks.data import on_screen
from segmeter import InputError, Scan, metrics, segment_lv
from segmeter.algorithms import masks


def reasons(result):
    return " ".join(result.review_reasons)


def test_the_demo_gives_an_ef_and_no_millilitres(demo_result):
    found = demo_result.measurements
    assert 50 < found["ef_percent"] < 80 and found["view"] == "4ch" and not demo_result.needs_review
    assert found["edv_ml"] is None and "resized" in " ".join(demo_result.warnings)
    assert "extremes" in " ".join(demo_result.warnings)


def test_contours_are_one_piece_without_holes(demo_result):
    for frame in demo_result.labels:
        assert (masks.one_piece(frame == 1) == (frame == 1)).all() and set(np.unique(frame)) == {
            0,
            1,
            2,
            3,
        }


def test_the_soft_map_agrees_with_the_cavity(demo_result):
    assert metrics.dice(demo_result.soft_map() > 0.5, demo_result.labels == 1) > 0.98


def test_measuring_the_labels_again_gives_the_same_numbers(demo, demo_result):
    assert (
        segmeter.measure_lv(demo, demo_result.labels, view="4ch").measurements
        == demo_result.measurements
    )


@pytest.mark.parametrize("axes", [(1,), (2,), (1, 2)])
def test_mirrored_or_apex_down_gives_the_same_ef(demo, demo_result, axes):
    result = segment_lv(Scan(np.flip(demo.frames, axes), times=demo.times))
    assert result.measurements["ef_percent"] == pytest.approx(
        demo_result.measurements["ef_percent"], abs=1.5
    )
    assert metrics.dice(np.flip(result.labels, axes) == 1, demo_result.labels == 1) > 0.98


def test_gain_depth_and_a_lit_border_do_not_matter(demo, demo_result):
    framed = np.pad(demo.frames[4] * 40.0 + 1000, 30, constant_values=5000)
    assert (
        metrics.dice(
            segment_lv(Scan(framed)).labels[0, 30:-30, 30:-30] == 1, demo_result.labels[4] == 1
        )
        > 0.9
    )


def test_scanner_furniture_does_not_move_the_contour(shared):
    picture = segmeter.read(
        shared / "data" / "camus_cine" / "images" / "0003_4CH" / "00.jpg"
    ).frames[0]
    screen, bare = on_screen(picture, picture)
    assert metrics.dice(*(segment_lv(Scan(frame)).labels == 1 for frame in (screen, bare))) > 0.985


def test_frozen_and_shuffled_clips_are_flagged(demo):
    assert "frozen" in reasons(segment_lv(Scan(demo.frames[[3] * 12])))
    assert "frozen" in reasons(segment_lv(Scan(demo.frames[[*range(14), *[13] * 14]])))
    assert "out of order" in reasons(
        segment_lv(Scan(np.random.default_rng(0).permutation(demo.frames)))
    )


def test_repeated_frames_are_harmless(demo):
    assert not segment_lv(Scan(np.repeat(demo.frames, 2, axis=0))).needs_review


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ge_vivide95_apical_colour_cine_jpegxl", ["Colour", "out of order"]), ("plax_cine_mono_raw", []), ("plax_colour_cine_palette_rle", []),
     ("philips_epiq7c_echo_jpeglossless", []), ("tee_colour_rgb_planar", []), ("philips_cx50_cardiac_empty_palette_rle", ["No left"])],
)  # fmt: skip
def test_real_scans_that_must_not_be_trusted(shared, name, expected):
    result = segment_lv(segmeter.read(shared / "files" / "dicom" / f"{name}.dcm"))
    assert result.needs_review and all(words in reasons(result) for words in expected)
    assert "NEEDS REVIEW" in repr(result)


def test_a_spine_is_no_ventricle(shared):
    assert segment_lv(segmeter.read(shared / "files" / "spine" / "t1_volume.nii.gz")).needs_review


def test_biplane_on_a_traced_patient(shared):
    views = [
        shared / "data" / "camus_cine" / kind / f"0003_{view}"
        for kind in ("images", "masks")
        for view in ("4CH", "2CH")
    ]
    four, two, *traced = (segmeter.read(path, (0.308, 0.308)) for path in views)
    found = segment_lv(four, second_view=two).measurements
    expert = segmeter.measure_lv(
        four, traced[0].frames, second_view=(two, traced[1].frames)
    ).measurements
    assert found["planes"] == 2 and found["ef_percent"] == pytest.approx(
        expert["ef_percent"], abs=12
    )
    assert found["edv_ml"] == pytest.approx(expert["edv_ml"], rel=0.2)


def test_mean_shift_with_the_detector_or_a_box(demo, demo_result):
    still, cavity = Scan(demo.frames[19]), demo_result.labels[19] == 1
    rows, cols = np.nonzero(cavity)
    boxed = segment_lv(
        still, method="mean-shift", box=(cols.min(), rows.min(), cols.max(), rows.max())
    )
    detected = segment_lv(still, method="mean-shift")
    assert boxed.model is None and detected.model["name"] == "detector.onnx"
    assert (
        metrics.dice(boxed.labels[0], cavity) > 0.88
        and metrics.dice(detected.labels[0], cavity) > 0.75
    )


def test_short_axis_works_with_no_prompt(shared):
    from benchmarks.data import cases

    results = [(segment_lv(case.scan, view="short-axis"), case) for case in cases("short_axis")]
    assert (
        np.mean([metrics.dice(result.labels[0] == 1, case.mask == 1) for result, case in results])
        > 0.75
    )
    assert all(result.measurements["volume_ml"] is None for result, _ in results)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"view": "5ch"}, "4ch"),
        ({"method": "otsu"}, "mean-shift"),
        ({"bsa": 180}, "square metres"),
        ({"second_view": "b.dcm"}, "second_view"),
        ({"options": {}}, "LvNetworkOptions"),
    ],
)
def test_bad_arguments_are_named(demo, arguments, cause):
    with pytest.raises(InputError, match=cause):
        segment_lv(demo, **arguments)


def test_a_bright_septum_in_a_dark_picture_is_no_seam(shared):
    from benchmarks.data import cases, darkened

    frames = [darkened(case.picture)[None] for case in cases("camus_2ch")]
    assert [segmeter.algorithms.find_scan_region(frame).seam for frame in frames] == [None] * len(
        frames
    )

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ellipe

from segmeter import InputError, Scan, measure_lesion, measure_lv, measure_spine
from segmeter.measure.beats import find_beats
from tests.phantoms import beating, column, ellipse, half_ellipsoid, pictured, speckled

PIXEL = (0.4, 0.5)


def ventricle(labels, spacing=PIXEL, times=None, **choices):
    return measure_lv(Scan(pictured(labels), spacing, times=times), labels, **choices)


@given(st.integers(-30, 30), st.booleans(), st.booleans())
def test_half_ellipsoid_volume_at_any_angle_and_either_way_up(degrees, inverted, walled):
    labels = half_ellipsoid(degrees=degrees)
    if walled:
        labels = np.where(labels, 1, 2 * half_ellipsoid(86, 31, degrees))
    found = ventricle(labels[None, :: -1 if inverted else 1]).measurements
    assert (found["volume_ml"], found["length_mm"]) == pytest.approx((104.7, 80), rel=0.02)
    assert found["ef_percent"] is None


def test_each_beat_has_its_own_ef():
    labels = beating([60, 40, 55])
    result = ventricle(labels, times=np.arange(len(labels)) / 25, bsa=2.0)
    assert [beat["ef_percent"] for beat in result.tables["beats"]] == pytest.approx(
        [60, 40, 55], abs=1.5
    )
    found = result.measurements
    assert (found["ef_percent"], found["ef_sd_percent"], found["heart_rate_bpm"]) == pytest.approx(
        (51.7, 10.4, 75), abs=1.2
    )
    assert found["edv_ml_per_m2"] == pytest.approx(found["edv_ml"] / 2, rel=1e-4)
    assert any("beats disagree" in reason for reason in result.review_reasons)


def test_two_frames_give_an_ef_in_either_order_with_each_phases_own_length():
    labels = np.stack([half_ellipsoid(64, 20), half_ellipsoid(80, 25)])
    found = ventricle(labels).measurements
    assert (found["ef_percent"], found["longitudinal_strain_percent"]) == pytest.approx(
        (48.8, -20), abs=1
    )


def test_ef_needs_no_calibration():
    found = ventricle(beating([60], 10), spacing=None).measurements
    assert found["ef_percent"] == pytest.approx(60, abs=1.5)
    assert found["edv_ml"] is None and found["heart_rate_bpm"] is None


def test_biplane_joins_both_widths_and_doubts_unequal_lengths():
    first = np.stack([half_ellipsoid(80, 25), half_ellipsoid(80, 15)])
    for length, foreshortened in ((80, False), (65, True)):
        second = np.stack([half_ellipsoid(length, 20), half_ellipsoid(length, 15)])
        result = ventricle(first, second_view=(Scan(pictured(second), PIXEL), second))
        assert result.measurements["edv_ml"] == pytest.approx(
            2 / 3 * np.pi * 80 * 25 * 20 / 1000, rel=0.02
        )
        assert any("foreshortening" in reason for reason in result.review_reasons) == foreshortened


def test_the_atrium_is_measured_by_discs():
    atrium = np.roll(half_ellipsoid(30, 20)[::-1], 134, axis=0)
    labels = np.roll([half_ellipsoid(70, radius) for radius in (25, 20)], -60, axis=1)
    found = ventricle(np.where(labels, 1, 3 * atrium)).measurements
    assert found["atrial_volume_ml"] == pytest.approx(2 / 3 * np.pi * 30 * 20**2 / 1000, rel=0.1)


def test_short_axis_gives_an_area_change_and_never_a_volume():
    found = ventricle(
        np.stack([ellipse(radii=(r, r)) for r in (40, 28)]), view="short-axis"
    ).measurements
    assert found["area_change_percent"] == pytest.approx(51, abs=1)
    assert all(
        value is None for key, value in found.items() if key.endswith("_ml") or key == "ef_percent"
    )


def test_a_ventricle_cut_by_the_edge_needs_review():
    assert any(
        "cut by the edge" in reason
        for reason in ventricle(half_ellipsoid()[None, :, 100:]).review_reasons
    )


@given(st.integers(0, 39), st.integers(0, 1000))
def test_beats_cut_by_the_clips_ends_are_not_measured_as_whole(start, seed):
    phase = (start + np.arange(130)) / 40
    curve = (
        100 - 30 * (1 - np.cos(2 * np.pi * phase)) + np.random.default_rng(seed).normal(0, 0.5, 130)
    )
    beats = find_beats(curve, phase)
    assert len(beats.pairs) >= 2
    assert all(ed < es and 50 < curve[ed] - curve[es] < 64 for ed, es in beats.pairs)
    assert beats.heart_rate_bpm == pytest.approx(60, abs=5)


def test_a_clip_that_only_fills_uses_its_extremes():
    beats = find_beats(np.array([50.0, 40, 60, 80, 100, 95]))
    assert (beats.pairs, beats.basis) == ([(4, 1)], "extremes")


def test_r_waves_set_the_beats_and_the_rate():
    times = np.arange(100) / 50
    beats = find_beats(
        70 + 30 * np.cos(2 * np.pi * (times - 0.1) / 0.8), times, np.array([0.1, 0.9, 1.7])
    )
    assert (beats.pairs, beats.basis, beats.heart_rate_bpm) == (
        [(5, 25), (45, 65)],
        "ecg",
        pytest.approx(75),
    )


@given(st.floats(8, 16), st.floats(1, 1.8), st.integers(-80, 80))
def test_turned_ellipses_on_unequal_pixels(short, ratio, degrees):
    long, spacing = short * ratio, (0.2, 0.3)
    mask = ellipse((320, 230), (160.2, 115.4), (short, long), degrees, spacing)
    found = measure_lesion(Scan(speckled(mask), spacing), mask).measurements
    truth = (2 * long, 2 * short, np.pi * long * short, 4 * long * ellipe(1 - ratio**-2))
    assert [
        found[key] for key in ("long_axis_mm", "short_axis_mm", "area_mm2", "perimeter_mm")
    ] == pytest.approx(truth, rel=0.02)
    assert found["echogenicity_ratio"] < 0.35
    assert ratio < 1.4 or found["orientation_degrees"] == pytest.approx(degrees, abs=6)


def test_a_second_plane_gives_the_third_diameter_and_the_volume():
    first, second = ellipse(radii=(20, 40)), ellipse(radii=(20, 30))
    other = measure_lesion(Scan(speckled(second), (0.5, 0.5)), second)
    found = measure_lesion(
        Scan(speckled(first), (0.5, 0.5)), first, second_plane=other
    ).measurements
    assert (found["third_axis_mm"], found["volume_ml"]) == pytest.approx(
        (30, np.pi / 6 * 24), rel=0.03
    )


@pytest.mark.parametrize("measure", [measure_lv, measure_lesion, measure_spine])
@pytest.mark.parametrize(
    "where",
    [
        np.s_[:0],
        np.s_[5, 7],
        np.s_[5],
        np.s_[:, 0],
        np.s_[:],
        np.s_[:9, :9],
        np.s_[5:8, 5:8],
        np.s_[::9, ::9],
    ],
)
def test_degenerate_masks_give_a_result_with_the_same_keys(measure, where):
    scan, mask = Scan(speckled(shape=(40, 60)), (0.3, 0.4)), np.zeros((40, 60), bool)
    empty = measure(scan, mask)
    mask[where] = True
    result = measure(scan, mask)
    assert result.measurements.keys() == empty.measurements.keys()
    assert result.needs_review or not mask.any()
    assert result.preview().ndim == 3


@pytest.mark.parametrize("measure", [measure_lv, measure_lesion, measure_spine])
def test_labels_must_fit_the_scan(measure):
    with pytest.raises(InputError, match="shape"):
        measure(Scan(speckled()), np.zeros((5, 5)))
    with pytest.raises(InputError, match="whole numbers"):
        measure(Scan(speckled()), ellipse() * 0.5)


def spine(labels, **choices):
    return measure_spine(
        Scan(speckled(labels > 0), (0.5, 0.8)), labels, **({"anterior": "left"} | choices)
    )


def test_heights_ratios_and_bands():
    normal = (26, 26, 26)
    result = spine(column([normal, (17, 21.5, 26), normal, (26, 20, 26), normal]), lowest="l5")
    rows = result.tables["vertebrae"]
    assert [row["level"] for row in rows] == ["L5", "L4", "L3", "L2", "L1"]
    assert [row["loss_band"] for row in rows] == [
        "under 20",
        "25 to 40",
        "under 20",
        "20 to 25",
        "under 20",
    ]
    assert (rows[1]["wedge_ratio"], rows[3]["biconcavity_ratio"]) == pytest.approx(
        (17 / 26, 20 / 26), abs=0.04
    )
    assert [
        rows[0][f"{key}_mm"]
        for key in ("anterior_height", "middle_height", "posterior_height", "depth")
    ] == pytest.approx([26, 26, 26, 34], abs=0.6)


def test_a_crushed_body_is_measured_against_its_neighbours():
    rows = spine(column([(26,) * 3, (13,) * 3, (26,) * 3])).tables["vertebrae"]
    assert (rows[1]["crush_ratio"], rows[1]["loss_band"]) == (
        pytest.approx(0.5, abs=0.03),
        "over 40",
    )
    assert rows[0]["disc_above_mm"] == pytest.approx(16.5, abs=0.6) and rows[0]["level"] is None


def test_the_side_decides_which_wall_is_anterior():
    labels = column([(26, 26, 26), (17, 21.5, 26), (26, 26, 26)])
    assert spine(labels[:, ::-1], anterior="right").tables == spine(labels).tables


def test_lordosis_is_the_angle_between_the_named_plates():
    found = spine(column([(32, 26, 20), (26,) * 3, (32, 26, 20)]), lowest="L5").measurements
    assert found["lordosis_degrees"] == pytest.approx(2 * np.degrees(np.arctan(6 / 34)), abs=1.5)
    assert (found["lordosis_upper_plate"], found["lordosis_lower_plate"]) == (
        "L3 upper",
        "L5 lower",
    )


def test_a_gap_voids_the_names_above_it_and_a_cut_body_is_not_measured():
    labels = column()[90:]
    result = spine(np.where(labels == 3, 0, labels), lowest="L5")
    rows = result.tables["vertebrae"]
    assert [row["level"] for row in rows] == ["L5", "L4", None, None] and result.needs_review
    assert [row["middle_height_mm"] is None for row in rows] == [False, False, False, True]

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import segmeter
from segmeter import Case, InputError, metrics
from segmeter.cases.corrections import ConflictError
from segmeter.cases.review import Review
from segmeter.viewer.messages import apply, review_state
from tests import phantoms
from tests.phantoms import ellipse

LESION = ellipse()


def opened(folder, reader="ann"):
    case = Case(folder, reader)
    return Review(case, case.scan())


def saved(tmp_path, labels, measure=segmeter.measure_lesion, pictures=None, **choices):
    pictures = phantoms.pictured(labels) if pictures is None else pictures
    scan = segmeter.read(phantoms.dicom(tmp_path / "scan", np.squeeze(pictures)))
    return measure(scan, labels, **choices).save(tmp_path / "out" / "case")


@pytest.fixture
def review(tmp_path):
    return opened(saved(tmp_path, LESION[None]))


def test_another_method_keeps_what_the_reader_chose(tmp_path, demo_result):
    review = opened(demo_result.save(tmp_path / "case"))
    review.choose(bsa=1.8, view="2ch")
    review.rerun("network")
    assert (review.result.choices["bsa"], review.result.measurements["view"]) == (1.8, "2ch")


def test_brush_erase_and_pull_move_the_contour(review):
    apply(review, {"kind": "brush", "points": [(180, 90), (210, 90)], "radius": 6})
    apply(review, {"kind": "erase", "points": [(112, 90)], "radius": 10})
    apply(review, {"kind": "pull", "points": [(150, 65), (150, 50)], "radius": 8})
    assert review.labels[0, [90, 90, 52, 47], [212, 116, 150, 150]].tolist() == [1, 0, 1, 0]
    assert review.result.measurements["area_px"] == review.labels.sum()


def test_a_leak_is_cut_and_a_rough_outline_snaps(review):
    apply(review, {"kind": "brush", "points": [(180, 90), (230, 90)], "radius": 6})
    apply(review, {"kind": "cut", "points": [(191, 70), (191, 110)]})
    assert metrics.dice(review.labels[0], LESION) > 0.98
    rough = [
        (150 + 44 * np.cos(angle), 92 + 21 * np.sin(angle)) for angle in np.linspace(0, 6.2, 30)
    ]
    apply(review, {"kind": "snap", "points": rough})
    assert metrics.dice(review.labels[0], LESION) > 0.94


def test_a_stroke_elsewhere_starts_another_lesion_and_deleting_renumbers(review):
    apply(review, {"kind": "brush", "points": [(40, 160)], "radius": 9})
    assert review.result.measurements["lesions"] == review.label == 2
    apply(review, {"kind": "delete", "label": 1})
    assert review.labels[0, 160, 40] == review.labels.max() == 1


strokes = st.fixed_dictionaries(
    {
        "kind": st.sampled_from(["brush", "erase", "cut"]),
        "radius": st.floats(1, 30),
        "points": st.lists(
            st.tuples(st.floats(-20, 280), st.floats(-20, 220)), min_size=1, max_size=3
        ),
    }
)


@given(st.lists(strokes, min_size=1, max_size=3))
def test_undo_and_redo_return_exactly_and_are_saved(tmp_path_factory, edits):
    review = opened(saved(tmp_path_factory.mktemp("case"), LESION[None]))
    history = [(review.labels.copy(), review.result.measurements)]
    for edit in edits:
        apply(review, edit)
        history.append((review.labels.copy(), review.result.measurements))
    for step, expected in ((review.undo, history[-2::-1]), (review.redo, history[1:])):
        for labels, measurements in expected:
            step()
            assert (
                Case(review.case.folder).labels() == labels
            ).all() and review.result.measurements == measurements


def test_undoing_everything_makes_the_case_automatic_again(review):
    apply(review, {"kind": "erase", "points": [(112, 90)]})
    review.undo()
    again = opened(review.case.folder)
    assert again.version.state == "automatic"
    again.sign("accepted")
    assert Case(review.case.folder).state == "accepted"


def test_readers_are_kept_apart_and_can_be_compared(review, tmp_path):
    other = opened(review.case.folder, "bo")
    apply(review, {"kind": "erase", "points": [(112, 90)], "radius": 20})
    other.sign("accepted")
    assert (opened(review.case.folder, "bo").labels[0] == LESION).all()
    assert (segmeter.load(review.case.folder).labels[0] == LESION).all()
    expected = metrics.dice(review.labels[0], LESION)
    assert segmeter.evaluate_readers(tmp_path / "out", "ann", "bo").means[
        "dice"
    ].value == pytest.approx(expected, abs=1e-5)


def test_two_servers_do_not_overwrite_each_other(review):
    late = opened(review.case.folder)
    review.sign("accepted")
    with pytest.raises(ConflictError):
        apply(late, {"kind": "erase", "points": [(112, 90)]})
    assert Case(review.case.folder).state == "accepted" and (late.labels[0] == LESION).all()


def test_a_refused_edit_changes_nothing(review):
    for edit in (
        {"kind": "prompt", "click": (999, 5)},
        {"kind": "choose", "choices": {"spacing": [0, 1]}},
        {"kind": "brush", "points": []},
    ):
        with pytest.raises(InputError):
            apply(review, edit)
    assert review.revision == 0 and (review.labels[0] == LESION).all()


def test_a_ruler_calibrates(review):
    apply(review, {"kind": "calibrate", "points": [(10, 10), (10, 110)], "millimetres": 20})
    assert Case(review.case.folder).summary["measurements"]["width_mm"] == pytest.approx(
        15.3, abs=0.2
    )


def test_moving_a_marker_and_carrying_a_correction(tmp_path):
    review = opened(saved(tmp_path, phantoms.beating([60], 10), segmeter.measure_lv))
    before = (review.labels == 1).sum(axis=(1, 2))
    apply(review, {"kind": "choose", "choices": {"beats": [[0, 2]]}})
    assert review.result.measurements["ef_percent"] == pytest.approx(30, abs=2)
    apply(review, {"kind": "brush", "frame": 2, "points": [(165, 150), (172, 230)], "radius": 12})
    assert review.result.measurements["ef_percent"] < 25
    apply(review, {"kind": "carry", "frame": 2, "reach": 2})
    assert ((review.labels == 1).sum(axis=(1, 2)) > before + 50).tolist() == [True] * 5 + [
        False
    ] * 6
    assert review.result.measurements == opened(review.case.folder).result.measurements


def test_a_new_vertebra_takes_its_place_in_the_count(tmp_path):
    labels = phantoms.column()
    missing = np.array([0, 1, 2, 0, 3, 4], np.uint8)[labels][None]
    review = opened(saved(tmp_path, missing, segmeter.measure_spine, lowest="L5", anterior="left"))
    apply(review, {"kind": "brush", "points": [(65, 236), (78, 236)], "radius": 22})
    assert review.labels[0, [380, 308, 236, 164, 92], 70].tolist() == [1, 2, 3, 4, 5]


def test_blind_state_holds_no_measurement(review):
    area = str(review.result.measurements["area_px"])
    assert area in str(review_state(review, blind=False)) and area not in str(
        review_state(review, blind=True)
    )
    assert " px" not in str(review_state(review, blind=True)["marks"])

import cv2
import numpy as np
import pytest

import segmeter
from segmeter import Scan, metrics, segment_breast
from segmeter.jobs.breast.review import review_nothing
from segmeter.jobs.breast.sighting import Sighting
from segmeter.jobs.breast.sweep import link
from segmeter.jobs.tracing import Remarks
from tests.phantoms import BOX, ellipse, speckled

LESION = ellipse()


@pytest.fixture(scope="module")
def real(shared):
    from benchmarks.data import cases

    found = {case.name: case for case in cases("busi")}
    return found["busi/b2"], [case for case in found.values() if not case.mask.any()]


@pytest.mark.parametrize(
    "arguments",
    [{"box": BOX}, {"method": "cosegmentation"}, {"method": "cosegmentation", "box": BOX}],
)
def test_a_clear_tumour_is_traced(arguments):
    result = segment_breast(Scan(speckled(LESION)), **arguments)
    assert metrics.dice(result.labels[0], LESION) > 0.88
    assert result.needs_review == ("box" not in arguments)  # saliency is no detector


def test_cosegmentation_draws_its_maps(tmp_path):
    scan = Scan(np.stack([speckled(np.roll(LESION, step, 1), step) for step in range(12)]))
    result = segment_breast(scan, method="cosegmentation")
    assert (result.save(tmp_path, maps=True) / "maps.png").stat().st_size > 10_000
    assert len(result.tables["frames"]) == 12


def test_a_real_tumour_is_found_and_normal_tissue_is_mostly_left(real):
    tumour, normals = real
    result = segment_breast(tumour.scan)
    assert metrics.dice(result.labels[0], tumour.mask) > 0.85
    assert (
        result.measurements.keys()
        == segmeter.measure_lesion(tumour.scan, tumour.mask).measurements.keys()
    )
    assert sum(segment_breast(case.scan).labels.any() for case in normals) <= len(normals) / 3


@pytest.mark.parametrize("fault", ["blurred", "shadow"])
def test_finding_nothing_in_an_unreadable_picture_needs_review(fault):
    clear = speckled(shape=(160, 192))
    spoiled = clear.copy()
    if fault == "blurred":
        spoiled = cv2.GaussianBlur(clear, (0, 0), 2.5)
    else:
        spoiled[30:, 80:105] //= 20
    quiet = [Sighting(clear, np.zeros((80, 96)), tissue=1.0, lesion=0.0, dice=1.0)]
    sound, doubted = Remarks(), Remarks()
    review_nothing(clear, quiet, [[]], sound)
    review_nothing(spoiled, quiet, [[]], doubted)
    assert not sound.doubts and fault in " ".join(doubted.doubts)


def test_two_tumours_get_two_labels(real):
    picture = real[0].picture[:, :350]
    assert segment_breast(Scan(np.hstack([picture, picture[:, ::-1]]))).measurements["lesions"] == 2


def test_a_sweep_mends_a_blank_frame_and_drops_a_blip(real):
    tumour, _ = real
    wiped = tumour.picture.copy()
    wiped[205:295] = wiped[330:420]
    mended = segment_breast(
        Scan(np.stack([wiped if index == 4 else tumour.picture for index in range(9)]))
    )
    assert mended.measurements["lesions"] == 1 and mended.labels[4][tumour.mask > 0].any()
    blip = segment_breast(
        Scan(np.stack([tumour.picture if index == 4 else wiped for index in range(9)]))
    )
    assert not blip.labels[4][tumour.mask > 0].any()


def test_a_tumour_keeps_its_label_across_a_gap():
    left, right = ellipse(centre=(90, 50)), ellipse(radii=(10, 10))
    tracks = link([[right, left], [], [left, right], [ellipse(centre=(170, 200), radii=(5, 5))]])
    assert [sorted(track) for track in tracks] == [[0, 2], [0, 2], [3]] and tracks[0][2] is left

import gc
import itertools

import nibabel
import numpy as np
import pytest
import SimpleITK

import segmeter
from segmeter import InputError, Scan, measure_spine, metrics, read, segment_spine
from segmeter.jobs.spine.stacking import stack_bodies
from segmeter.training import collapse
from tests.phantoms import column, speckled

LABELS = np.stack([column([(26, 26, 26), (17, 21.5, 26), (26, 26, 26)])] * 3)
# Columns run to the back, rows to the feet, and slices to the left.
AFFINE = np.array([[0, 0, -4, 3], [-0.8, 0, 0, 50], [0, -0.5, 0, 90], [0, 0, 0, 1.0]])
ORDERS = [
    np.column_stack([order, flips])
    for order in itertools.permutations(range(3))
    for flips in itertools.product((1, -1), repeat=3)
]


def saved(path, image):
    image.to_filename(path)
    return read(path)


def without_slice(result):
    return [
        {key: value for key, value in row.items() if key != "slice"}
        for row in result.tables["vertebrae"]
    ]


def test_all_48_axis_orders_measure_alike(tmp_path):
    image = nibabel.Nifti1Image(LABELS.T, AFFINE)
    scans = [saved(tmp_path / "a.nii", image.as_reoriented(order)) for order in ORDERS]
    tables = [without_slice(measure_spine(scan, scan.frames)) for scan in scans]
    assert all(table == tables[0] for table in tables) and tables[0][1]["wedge_ratio"] < 0.7


def test_a_scan_outlives_its_file_and_its_reader(tmp_path):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(LABELS), tmp_path / "a.mha")
    scans = [
        saved(tmp_path / "a.nii", nibabel.Nifti1Image(LABELS.T, AFFINE)),
        read(tmp_path / "a.mha"),
    ]
    saved(tmp_path / "a.nii", nibabel.Nifti1Image(LABELS.T // 9, AFFINE))
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(LABELS // 9), tmp_path / "a.mha")
    gc.collect()
    assert not read(tmp_path / "a.mha").frames.any()
    assert all(scan.frames.flags.writeable and (scan.frames == LABELS).all() for scan in scans)


def test_an_sform_with_rounding_opens(tmp_path):
    scan = saved(
        tmp_path / "a.nii",
        nibabel.Nifti1Image(LABELS.T, AFFINE + np.triu(np.full((4, 4), 1e-4), 1)),
    )
    assert measure_spine(scan, LABELS).measurements["bodies_measured"] == 3


@pytest.mark.parametrize(("world", "plane"), [([1, 2, 0, 3], "axial"), ([1, 0, 2, 3], "coronal")])
def test_thick_axial_and_coronal_series_are_refused_by_name(world, plane):
    with pytest.raises(InputError, match=plane):
        segment_spine(Scan(LABELS, (0.5, 0.8), affine=AFFINE[world]))


def test_a_mask_saved_in_another_axis_order_is_turned_to_the_scans(tmp_path, cli):
    image = nibabel.Nifti1Image(LABELS.T, AFFINE)
    image.to_filename(tmp_path / "scan.nii")
    image.as_reoriented(ORDERS[29]).to_filename(tmp_path / "mask.nii")
    assert cli("measure", "spine", "scan.nii", "mask.nii", "-o", "out", "--lowest", "L5")[0] == 0
    assert (segmeter.load(tmp_path / "out" / "mask").labels == LABELS).all()


def test_pieces_keep_one_label_across_slices_and_strays_are_dropped():
    pieces = np.array([0, 3, 1, 2], np.uint8)[LABELS]
    pieces[1] = LABELS[1]
    pieces[0, 20:50, 5:25] = 4
    assert (stack_bodies(pieces) == LABELS).all()


@pytest.mark.parametrize("shape", collapse.SHAPES)
def test_a_warp_takes_the_height_that_it_is_asked_to(shape):
    labels = column(spacing=(0.5, 0.5), shape=(440, 240))
    picture, warped = collapse.collapsed(speckled(labels > 0), labels, 3, shape, 0.4)
    row = measure_spine(Scan(picture), warped, anterior="left").tables["vertebrae"][2]
    assert row["height_loss_percent"] == pytest.approx(40, abs=5)


@pytest.fixture(scope="module")
def t1(shared):
    return nibabel.load(shared / "files" / "spine" / "t1_volume.nii.gz")


def test_the_t1_volume_in_any_order(t1, shared, tmp_path):
    truth = read(shared / "files" / "spine" / "t1_volume_bodies.nii.gz").frames
    result = segment_spine(read(t1.get_filename()))
    assert all(metrics.dice(result.labels == body, truth == body) > 0.7 for body in range(1, 9))
    assert (
        result.measurements["lowest_level"] == "L5"
        and 25 < result.measurements["lordosis_degrees"] < 70
    )
    assert metrics.dice(result.soft_map() > 0.5, result.labels > 0) > 0.95
    turned = saved(tmp_path / "turned.nii", t1.as_reoriented(ORDERS[45]))
    other = segment_spine(turned)
    assert without_slice(other) == without_slice(result)
    written = read(other.save(tmp_path / "out") / "labels.nii.gz")
    assert written.frames.shape == turned.frames.shape and written.affine == pytest.approx(
        turned.affine
    )


@pytest.fixture(scope="module")
def picture(shared):
    from benchmarks.data import cases

    return next(case for case in cases("bodies") if "chu05" in case.name)


@pytest.mark.parametrize("method", ["network", "fuzzy-c-means", "k-means", "otsu"])
def test_a_picture_is_traced_whichever_side_is_anterior(picture, method):
    for side, step in (("left", 1), ("right", -1)):
        result = segment_spine(Scan(picture.picture[:, ::step]), method=method)
        assert (
            metrics.overlap(
                result.labels[0, :, ::step] > 0, picture.mask == 1, ignore=picture.mask == 255
            ).dice
            > 0.75
        )
        assert result.choices["anterior"] == side


@pytest.mark.parametrize("shape", collapse.SHAPES)
def test_a_collapsed_real_body_is_found_and_measured(picture, shape):
    from benchmarks.spine import expert

    warped, labels = collapse.collapsed(picture.picture, expert(picture), 3, shape, 0.45)
    result = segment_spine(Scan(warped, picture.spacing))
    assert metrics.dice(result.labels[0] == 3, labels == 3) > 0.8
    assert (
        result.measurements["greatest_loss_level"],
        result.measurements["greatest_loss_percent"],
    ) == ("L3", pytest.approx(45, abs=12))

import nibabel
import numpy as np
import pytest
import SimpleITK
from pydicom import Dataset, uid

import segmeter
from segmeter import InputError, measure_lesion, read
from tests import phantoms
from tests.phantoms import dicom, ellipse, png, region, speckled

DISC = ellipse(centre=(99.5, 69.5), radii=(50, 50))
WHOLE = (0, 0, 259, 199)


def measured(path, mask=DISC, **given):
    return measure_lesion(read(path, **given), mask)


def calibrated(tmp_path, *regions):
    return dicom(tmp_path / "a.dcm", speckled(DISC), SequenceOfUltrasoundRegions=list(regions))


def test_an_ultrasound_region_gives_millimetres(tmp_path):
    assert measured(calibrated(tmp_path, region(*WHOLE))).measurements[
        "long_axis_mm"
    ] == pytest.approx(20, abs=0.1)


def test_without_calibration_there_are_pixels_ratios_and_a_hint(tmp_path):
    result = measured(png(tmp_path / "a.png", speckled(DISC)))
    assert all(
        value is None
        for key, value in result.measurements.items()
        if key.endswith(("mm", "mm2", "ml"))
    )
    assert result.measurements["circularity"] == pytest.approx(1, abs=0.01)
    assert sum("--spacing" in warning for warning in result.warnings) == 1


def test_a_pixel_aspect_ratio_corrects_shape_but_gives_no_millimetres(tmp_path):
    squashed = ellipse(radii=(60, 60), spacing=(2, 1))
    found = measured(
        dicom(tmp_path / "a.dcm", speckled(squashed), PixelAspectRatio=[2, 1]), squashed
    ).measurements
    assert found["depth_over_width"] == pytest.approx(1, abs=0.02) and found["area_mm2"] is None


def test_the_pane_that_holds_the_contour_decides(tmp_path):
    strip = region(0, 180, 259, 199, delta=0.004, spatial=3, units=(4, 7))
    path = calibrated(tmp_path, strip, region(0, 0, 129, 179, 0.01), region(130, 0, 259, 179, 0.02))
    assert read(path).spacing is None
    lengths = [
        measured(path, np.roll(DISC, shift, axis=1)).measurements["long_axis_mm"]
        for shift in (0, 125, 60)
    ]
    assert lengths == [pytest.approx(10, abs=0.1), pytest.approx(20, abs=0.1), None]


@pytest.mark.parametrize(("right", "spacing"), [(260, (0.2, 0.2)), (261, None), (519, None)])
def test_a_region_that_overruns_the_picture_is_not_trusted(tmp_path, right, spacing):
    scan = read(calibrated(tmp_path, region(0, 0, right, 199)))
    assert scan.spacing == spacing and bool(scan.notes) == (spacing is None)


def write_itk(path, picture):
    image = SimpleITK.GetImageFromArray(picture)
    image.SetSpacing((0.5, 0.2))
    SimpleITK.WriteImage(image, path)


WRITERS = {
    "region.dcm": lambda path, picture: dicom(
        path, picture, SequenceOfUltrasoundRegions=[region(*WHOLE, 0.05, delta_y=0.02)]
    ),
    "spacing.dcm": lambda path, picture: dicom(path, picture, PixelSpacing=[0.2, 0.5]),
    "a.nii": lambda path, picture: nibabel.Nifti1Image(
        picture.T, np.diag([0.5, 0.2, 1, 1])
    ).to_filename(path),
    **dict.fromkeys(("a.mha", "a.mhd", "a.nrrd", "itk.nii.gz"), write_itk),
    "a.png": png,
}


@pytest.mark.parametrize("name", WRITERS)
def test_unequal_pixels_keep_their_axes_through_every_reader(tmp_path, name):
    block = np.zeros(phantoms.SHAPE, bool)
    block[50:60, 100:140] = True
    WRITERS[name](tmp_path / name, speckled(block))
    found = measured(
        tmp_path / name, block, spacing=(0.2, 0.5) if name == "a.png" else None
    ).measurements
    assert (found["depth_mm"], found["width_mm"], found["area_mm2"]) == pytest.approx(
        (2, 20, 40), rel=0.03
    )


def test_the_frame_increment_pointer_chooses_the_timing(tmp_path):
    frames = np.zeros((4, 8, 12), np.uint8)
    both = {"FrameTimeVector": [0, 20, 40, 20], "FrameTime": 50}
    assert read(
        dicom(tmp_path / "a", frames, FrameIncrementPointer=0x00181065, **both)
    ).times.tolist() == [0, 0.02, 0.06, 0.08]
    assert read(
        dicom(tmp_path / "b", frames, FrameIncrementPointer=0x00181063, **both)
    ).times.tolist() == [0, 0.05, 0.1, 0.15]
    assert read(dicom(tmp_path / "c", frames)).times is None


def test_a_cine_saved_as_a_volume_is_time(tmp_path, demo, demo_result):
    nibabel.Nifti1Image(demo.frames.T, np.diag([1.02, 1.02, 1, 1])).to_filename(
        tmp_path / "cine.nii"
    )
    found = segmeter.segment_lv(read(tmp_path / "cine.nii")).measurements
    assert found["ef_percent"] == pytest.approx(demo_result.measurements["ef_percent"], abs=0.5)
    assert 40 < found["edv_ml"] < 160 and found["heart_rate_bpm"] is None


SLICES = np.arange(6)[:, None, None] * np.ones((1, 10, 14))


def test_shuffled_tilted_slices_are_sorted_along_their_normal(tmp_path):
    scan = read(phantoms.mr_series(tmp_path, SLICES, order=[3, 0, 5, 1, 4, 2]))
    assert scan.frames[:, 0, 0].tolist() == list(range(6)) and not scan.notes
    assert np.linalg.norm(scan.affine[:3, :3], axis=0) == pytest.approx([0.8, 0.5, 4.4], abs=1e-3)


def test_a_missing_slice_is_reported(tmp_path):
    assert "8.8 mm" in read(phantoms.mr_series(tmp_path, SLICES, order=[0, 1, 2, 4, 5])).notes[0]


def test_each_series_in_a_folder_is_its_own_scan(tmp_path):
    phantoms.mr_series(phantoms.mr_series(tmp_path, SLICES, name="T1_"), SLICES[:4], name="T2_")
    assert [len(read(found).frames) for found in segmeter.find_scans(tmp_path)] == [6, 4]
    with pytest.raises(InputError, match="2 DICOM series"):
        read(tmp_path)


def test_enhanced_multi_frame_dicom_is_sorted_like_a_series(tmp_path):
    def group(**sequences):
        made = Dataset()
        for name, tags in sequences.items():
            setattr(made, name, [Dataset()])
            for keyword, value in tags.items():
                setattr(made[name][0], keyword, value)
        return made

    order = [2, 0, 1]
    shared = group(
        PlaneOrientationSequence={"ImageOrientationPatient": [0, 1, 0, 0, 0, -1]},
        PixelMeasuresSequence={"PixelSpacing": [0.5, 0.8]},
    )
    own = [
        group(PlanePositionSequence={"ImagePositionPatient": [-4 * index, 0, 0]}) for index in order
    ]
    tags = {
        "SharedFunctionalGroupsSequence": [shared],
        "PerFrameFunctionalGroupsSequence": own,
        "SOPClassUID": uid.EnhancedMRImageStorage,
    }
    scan = read(dicom(tmp_path / "a", SLICES[order].astype(np.uint16), **tags))
    assert scan.frames[:, 0, 0].tolist() == [0, 1, 2] and scan.spacing == (0.5, 0.8)


@pytest.mark.parametrize("text", ["0,3", "0.3", "0.3,-1", "nan,0.3", "0,3,0,3", "a,b"])
def test_a_bad_spacing_is_refused_with_the_expected_form(cli, text):
    code, _, error = cli("lv", phantoms.DEMO, "--spacing", text)
    assert code == 2 and "ROW_MM,COL_MM" in error


def test_burned_in_calipers_agree_with_the_header(shared):
    scan = read(shared / "files" / "dicom" / "philips_cx50_ob_palette_rle.dcm")
    ink = scan.frames[0, 270:330, 440:520] > 200
    arms = [
        np.add(np.argwhere(ink[:, half]), (0, half.start)) for half in (slice(0, 27), slice(51, 80))
    ]
    ends = [np.median(points, axis=0) for points in arms]
    assert np.linalg.norm((ends[1] - ends[0]) * scan.spacing) == pytest.approx(10.6, abs=0.4)

import json
import shutil
import subprocess
from types import SimpleNamespace

import cv2
import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

import segmeter
from segmeter import Case
from segmeter.cases.exports import export_case
from segmeter.cases.review import Review
from segmeter.export.coco import coco_of
from tests import phantoms
from tests.conftest import need


@pytest.fixture(params=["still", "cine", "series"])
def exported(request, tmp_path, cli):
    """The exports' folder, the labels, and the source's datasets."""
    if request.param == "series":
        labels = np.stack([phantoms.column() * (index > 0) for index in range(4)])
        job = "spine"
        source = phantoms.mr_series(tmp_path / "mr", 100 * labels.astype(int), order=[2, 0, 3, 1])
    elif request.param == "cine":
        labels = phantoms.beating([55], 6)[:, :299, :259]  # frames that do not end on a byte
        job = "lv"
        source = phantoms.dicom(tmp_path / "a", phantoms.pictured(labels), PixelSpacing=[0.4, 0.5])
    else:
        labels = (phantoms.ellipse() + 2 * phantoms.ellipse(centre=(150, 50), radii=(9, 14)))[
            None
        ].astype(np.uint8)
        job = "lesion"
        source = phantoms.dicom(
            tmp_path / "a", phantoms.pictured(labels)[0], PixelSpacing=[0.2, 0.3]
        )
    nibabel.Nifti1Image(labels.T, np.eye(4)).to_filename(tmp_path / "labels.nii")
    formats = [word for name in ("dicom", "nifti", "png", "coco") for word in ("--format", name)]
    assert cli("measure", job, source, "labels.nii", "-o", "out", *formats)[::2] == (0, "")
    images = sorted(
        map(pydicom.dcmread, source.iterdir() if source.is_dir() else [source]),
        key=lambda d: -d.get("ImagePositionPatient", [0])[0],
    )
    return tmp_path / "out" / "labels" / "exports", labels, images


def test_an_independent_reader_finds_the_same_mask_on_the_same_frames(exported):
    folder, labels, images = exported
    segmentation = highdicom.seg.segread(folder / "segmentation.dcm")
    uids = [image.SOPInstanceUID for image in images]
    options = {"combine_segments": True, "assert_missing_frames_are_empty": True}
    if len(images) == len(labels):
        found = segmentation.get_pixels_by_source_instance(uids, **options)
    else:
        found = segmentation.get_pixels_by_source_frame(
            uids[0], range(1, len(labels) + 1), **options
        )
    assert (found == labels).all()
    assert (segmentation.PatientID, segmentation.StudyInstanceUID) == (
        images[0].PatientID,
        images[0].StudyInstanceUID,
    )


def test_the_report_holds_the_measurements(exported):
    folder = exported[0]
    report = highdicom.sr.srread(folder / "report.dcm").content
    groups = report.get_image_measurement_groups() + report.get_planar_roi_measurement_groups()
    values = [measurement.value for group in groups for measurement in group.get_measurements()]
    measurements = segmeter.load(folder.parent).measurements
    key = next(
        key for key in ("ef_percent", "long_axis_mm", "lordosis_degrees") if key in measurements
    )
    assert measurements[key] in values


def test_the_validators_pass_both_files(exported):
    need(shutil.which("dciodvfy") and shutil.which("dsrdump"), "dicom3tools and dcmtk")
    for name, kind in (("segmentation.dcm", "Segmentation"), ("report.dcm", "ComprehensiveSR")):
        said = subprocess.run(
            ["dciodvfy", exported[0] / name], capture_output=True, text=True
        ).stderr.splitlines()
        assert kind in said and [line for line in said if "Error" in line] == []
    dumped = subprocess.run(
        ["dsrdump", exported[0] / "report.dcm"], capture_output=True, text=True, check=True
    )
    assert "needs review" in dumped.stdout and "E:" not in dumped.stderr


def test_nifti_png_and_coco_hold_the_labels(exported):
    folder, labels, _ = exported
    assert (labels == np.asarray(nibabel.load(folder / "labels.nii.gz").dataobj).T).all()
    assert (
        np.stack([np.asarray(Image.open(path)) for path in sorted(folder.glob("*.png"))]) == labels
    ).all()
    decoded = np.zeros_like(labels)
    for annotation in json.loads((folder / "coco.json").read_text())["annotations"]:
        counts = annotation["segmentation"]["counts"]
        mask = np.repeat(np.arange(len(counts)) % 2, counts).reshape(labels.shape[1:], order="F")
        decoded[annotation["image_id"] - 1][mask > 0] = annotation["category_id"]
    assert (decoded == labels).all()


@given(arrays(np.uint8, (2, 5, 6), elements=st.integers(0, 2)))
def test_a_coco_box_just_holds_its_label(labels):
    result = SimpleNamespace(
        labels=labels, label_names=dict, job="lesion", method="", needs_review=False
    )
    for annotation in coco_of(result)["annotations"]:
        mask = labels[annotation["image_id"] - 1] == annotation["category_id"]
        assert annotation["bbox"] == list(cv2.boundingRect(mask.view(np.uint8)))


def test_exports_follow_a_correction(tmp_path, cli):
    path = phantoms.dicom(tmp_path / "a", phantoms.speckled(phantoms.ellipse()))
    segmeter.run_batch("lesion", path, tmp_path / "out", box=phantoms.BOX, formats=["png", "dicom"])
    case = Case(tmp_path / "out" / "a", "ann")
    review = Review(case, case.scan())
    review.edit(0, 1, lambda editor: editor.brush([(150, 90), (230, 90)], 10))
    assert cli("report", "out")[0] == 0
    assert (
        np.asarray(Image.open(case.folder / "exports" / "labels_0000.png")) == review.labels[0]
    ).all()
    assert (
        pydicom.dcmread(case.folder / "exports" / "segmentation.dcm").pixel_array
        == review.labels[0]
    ).all()
    assert len(export_case(Case(case.folder), [], case.origin())) == 3


def test_dicom_output_needs_a_dicom_source(tmp_path, cli):
    phantoms.png(tmp_path / "a.png", phantoms.speckled(phantoms.ellipse()))
    _, out, error = cli("lesion", "a.png", "--click", "150,90", "--format", "dicom")
    assert "Lesion" in out and "DICOM source" in error

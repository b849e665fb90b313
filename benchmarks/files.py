"""Readers, writers and scoring beside the libraries beneath them, on 5 and 50 frames."""

import functools
import json
import tempfile
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pydicom
import SimpleITK
from medpy.metric import binary
from PIL import Image, ImageSequence
from pycocotools import mask as coco

import segmeter
from benchmarks import clips
from benchmarks.common import against, milliseconds, seconds, table
from benchmarks.processes import cold, command
from segmeter.export import writers_of
from segmeter.io.reading import digest, open_scan
from segmeter.io.video import write_video
from tests import phantoms

_COUNTS = (5, 50)


def _decoded_video(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (grabbed := capture.read())[0]:
        frames.append(cv2.cvtColor(grabbed[1], cv2.COLOR_BGR2GRAY))
    return np.stack(frames)


def _dicom_pixels(path):
    pixels = pydicom.dcmread(path).pixel_array
    return pixels if pixels.ndim < 4 else [cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in pixels]


def _write_rle(path, frames):
    made = phantoms.dataset(frames)
    made.compress(pydicom.uid.RLELossless)
    made.save_as(path, enforce_file_format=True)


def _write_folder(path, frames):
    for index, frame in enumerate(frames):
        phantoms.png(path / f"{index:02d}.png", frame)


def _write_tiff(path, frames):
    first, *rest = map(Image.fromarray, frames)
    first.save(path, save_all=True, append_images=rest, compression="tiff_lzw")


def _write_itk(path, frames):
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(frames), path)


def _itk_pixels(path):
    return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))


# By title: a file name, a way to write it, the peer, and the peer's way to the same grey frames.
_READERS = {
    "DICOM, JPEG": ("j.dcm", clips.jpeg_dicom, "pydicom", _dicom_pixels),
    "DICOM, RLE": ("r.dcm", _write_rle, "pydicom", _dicom_pixels),
    "DICOM, uncompressed": ("u.dcm", phantoms.dicom, "pydicom", _dicom_pixels),
    "folder of PNG": (
        "frames",
        _write_folder,
        "Pillow",
        lambda p: np.stack([Image.open(file) for file in sorted(p.iterdir())]),
    ),
    "TIFF": (
        "a.tif",
        _write_tiff,
        "Pillow",
        lambda p: np.stack([np.asarray(page) for page in ImageSequence.Iterator(Image.open(p))]),
    ),
    "MP4": (
        "a.mp4",
        lambda p, f: write_video(p, np.repeat(f[..., None], 3, -1), 50),
        "OpenCV",
        _decoded_video,
    ),
    "NIfTI": (
        "a.nii.gz",
        lambda p, f: nibabel.Nifti1Image(f.T, np.eye(4)).to_filename(p),
        "nibabel",
        lambda p: np.asarray(nibabel.load(p).dataobj),
    ),
    "MetaImage": ("a.mha", _write_itk, "SimpleITK", _itk_pixels),
    "NRRD": ("a.nrrd", _write_itk, "SimpleITK", _itk_pixels),
}


def readers():
    rows, frames = [], clips.cine(max(_COUNTS))
    for title, (name, write, peer, read) in _READERS.items():
        for count in _COUNTS:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, name)
                write(path, frames[:count])
                ours, theirs = (functools.partial(work, path) for work in (segmeter.read, read))
                first = cold(f"segmeter.read({str(path)!r})")
                files = open_scan(path).files
                hashing = against(ours, peer, lambda t=theirs, f=files: (t(), digest(f)))[-1]
                rows.append((title, count, first, *against(ours, peer, theirs), hashing))
    table(
        "Readers",
        (
            "input",
            "frames",
            "cold",
            "warm, ms",
            "peer",
            "peer, ms",
            "times faster",
            "if it hashes too",
        ),
        rows,
    )


def _pycocotools(labels, path):
    encoded = [coco.encode(np.asfortranarray(frame == k)) for frame in labels for k in (1, 2, 3)]
    path.write_text(
        json.dumps([(one, coco.area(one), coco.toBbox(one)) for one in encoded], default=str)
    )


def writers():
    rows = []
    for count in _COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            rows += _written(Path(folder), count)
    rows.sort(key=lambda row: row[0])
    header = ("work", "frames", "command", "warm, ms", "peer", "peer, ms", "times faster")
    table("Writers and scoring", header, rows)


def _written(folder, count):
    source = phantoms.dicom(folder / "cine.dcm", clips.cine(count))
    result = segmeter.segment_lv(segmeter.read(source))
    labels, fresh = result.labels, (folder / str(index) for index in range(10**6))
    traced = result.save(folder / "found" / "case") / "labels.nii.gz"
    segmeter.measure_lv(result.scan, np.roll(labels, 4, axis=2)).save(folder / "reference" / "case")

    def export(form):
        for write in writers_of(result, form, source).values():
            write(next(fresh))

    def medpy():
        found, reference = (
            np.asarray(nibabel.load(folder / side / "case" / traced.name).dataobj).T == 1
            for side in ("found", "reference")
        )
        return binary.dc(found, reference), list(map(binary.hd95, found, reference))

    peers = {
        "coco": ("pycocotools", lambda: _pycocotools(labels, next(fresh))),
        "nifti": (
            "nibabel",
            lambda: nibabel.Nifti1Image(labels.T, np.eye(4)).to_filename(f"{next(fresh)}.nii.gz"),
        ),
        "png": ("Pillow", lambda: [Image.fromarray(f).save(next(fresh), "PNG") for f in labels]),
    }
    measure = ("measure", "lv", source, traced, "-o")
    for form, peer in peers.items():
        whole = command(*measure, next(fresh), "--format", form)
        yield f"--format {form}", count, whole, *against(functools.partial(export, form), *peer)
    # highdicom, the peer for DICOM, refuses a cine's segmentation.
    for title, arguments, work in (
        ("--format dicom", (*measure, next(fresh), "--format", "dicom"), lambda: export("dicom")),
        ("a case folder", (*measure, next(fresh)), lambda: result.save(next(fresh))),
        (
            "a case folder with --video",
            ("lv", source, "--video", "-o", next(fresh)),
            lambda: result.save(next(fresh), video=True),
        ),
    ):
        yield title, count, command(*arguments), milliseconds(seconds(work, 3)), "", "", ""
    sides = folder / "found", folder / "reference"
    whole = command("evaluate", "masks", *sides, "--label", 1, "-o", next(fresh))
    ours = functools.partial(segmeter.evaluate_masks, *sides, label=1)
    yield "evaluate masks", count, whole, *against(ours, "MedPy", medpy)

"""Clips of any length for the timings, made from `val` scans."""

import io

import cv2
import numpy as np
import pydicom
from PIL import Image
from pydicom.encaps import encapsulate

import segmeter
from benchmarks import data
from tests import phantoms

CLICK, BOX = (245, 262), (150, 210, 330, 320)
"""On the tumour in `sweep`'s first frame."""


def cine(count):
    """An 800 x 600 screen that beats back and forth through a real half cycle."""
    half = [data.on_screen(frame)[0] for frame in data.sequences("camus_cine")[11].picture]
    cycle = half + half[-2:0:-1]
    return np.stack([cycle[index % len(cycle)] for index in range(count)])


def sweep(count):
    picture = cv2.resize(data.prompted("busi")[1].picture, (600, 480))
    return np.stack([np.roll(picture, index % 20, axis=1) for index in range(count)])


def series(count):
    volume = segmeter.read(data.FILES / "spine" / "t1_volume.nii.gz").frames.transpose(0, 2, 1)
    return np.stack([volume[5 + index % 5] for index in range(count)])


def jpeg_dicom(path, frames):
    """As most scanners save a cine."""

    def encoded(frame):
        stream = io.BytesIO()
        Image.fromarray(frame).convert("RGB").save(stream, "JPEG", quality=90, subsampling=1)
        return stream.getvalue()

    made = phantoms.dataset(
        frames, SamplesPerPixel=3, PlanarConfiguration=0, PhotometricInterpretation="YBR_FULL_422"
    )
    made.PixelData = encapsulate([encoded(frame) for frame in frames])
    made.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    made.save_as(path, enforce_file_format=True)
    return path

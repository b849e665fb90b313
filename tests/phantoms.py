"""Small synthetic scans and files. They are not square, since square ones hide swapped axes."""

import cv2
import numpy as np
from PIL import Image
from pydicom import Dataset, examples, uid
from pydicom.dataset import FileMetaDataset

DEMO = examples.get_path("ybr_color")
SHAPE = (200, 260)
CLICK, BOX = (150, 90), (108, 62, 192, 118)


def ellipse(shape=SHAPE, centre=(90, 150), radii=(25, 38), degrees=0, spacing=(1, 1)):
    """`radii` are (down, across) before turning, in the units of `spacing`."""
    down, across = (
        (axis - middle) * step
        for axis, middle, step in zip(np.indices(shape), centre, spacing, strict=True)
    )
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    return (
        np.hypot(
            (down * cosine + across * sine) / radii[0], (across * cosine - down * sine) / radii[1]
        )
        <= 1
    )


def speckled(lesion=None, seed=0, shape=SHAPE):
    """Tissue, with a dark lesion where the mask says."""
    random = np.random.default_rng(seed)
    shape = shape if lesion is None else lesion.shape
    grain = np.hypot(
        *(
            cv2.GaussianBlur(random.standard_normal(shape), (0, 0), 1.5, sigmaY=0.7)
            for _ in range(2)
        )
    )
    echo = 1 if lesion is None else 1 - 0.8 * cv2.GaussianBlur(lesion.astype(float), (0, 0), 1.2)
    return np.clip(120 * echo * (grain / grain.mean()) ** 0.5, 0, 255).astype(np.uint8)


def half_ellipsoid(length=80, radius=25, degrees=0, spacing=(0.4, 0.5), shape=(300, 260)):
    """A cavity with its apex up, in millimetres."""
    down, across = (
        (axis - middle) * step
        for axis, middle, step in zip(
            np.indices(shape), (0.82 * shape[0], shape[1] / 2), spacing, strict=True
        )
    )
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    up, side = -down * cosine + across * sine, across * cosine + down * sine
    return ((up >= 0) & (np.hypot(up / length, side / radius) <= 1)).astype(np.uint8)


def beating(efs, frames_a_beat=20):
    """Labels of beats with these EFs, from one ED to the last."""
    phase = np.linspace(0, 1, frames_a_beat, endpoint=False)
    emptied = (
        np.where(
            phase < 0.4, np.sin(phase / 0.4 * np.pi / 2), np.cos((phase - 0.4) / 0.6 * np.pi / 2)
        )
        ** 2
    )
    volumes = [*np.concatenate([1 - ef / 100 * emptied for ef in efs]), 1]
    return np.stack([half_ellipsoid(radius=25 * volume**0.5) for volume in volumes])


def pictured(labels):
    """Frames in which those labels are dark."""
    return np.stack([speckled(frame > 0) for frame in labels])


def column(heights=((26, 26, 26),) * 5, spacing=(0.5, 0.8), depth=34, shape=(440, 150)):
    """Bodies with (anterior, middle, posterior) heights in mm, numbered from the bottom."""
    down, across = (axis * step for axis, step in zip(np.indices(shape), spacing, strict=True))
    along = (across - 40) / depth
    labels = np.zeros(shape, np.uint8)
    for label, three in enumerate(heights, 1):
        height = np.polyval(np.polyfit([0, 0.5, 1], three, 2), along)
        labels[
            (along >= 0) & (along < 1) & (np.abs(down - (190.25 - 36 * (label - 1))) < height / 2)
        ] = label
    return labels


def png(path, picture):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(picture).save(path)
    return path


def region(left, top, right, bottom, delta=0.02, spatial=1, units=(3, 3), delta_y=None):
    item = Dataset()
    item.RegionSpatialFormat, item.RegionDataType, item.RegionFlags = spatial, 1, 0
    item.RegionLocationMinX0 = left
    item.RegionLocationMinY0 = top
    item.RegionLocationMaxX1 = right
    item.RegionLocationMaxY1 = bottom
    item.PhysicalUnitsXDirection, item.PhysicalUnitsYDirection = units
    item.PhysicalDeltaX, item.PhysicalDeltaY = delta, delta_y or delta
    return item


def dataset(pixels, photometric="MONOCHROME2", **tags):
    made = Dataset()
    made.file_meta = FileMetaDataset()
    made.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    made.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    made.Modality = "US"
    made.PatientName = "Secret^Name"
    made.PatientID = "SECRET-ID"
    made.StudyInstanceUID, made.SeriesInstanceUID = uid.generate_uid(), uid.generate_uid()
    made.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    for keyword, value in tags.items():
        setattr(made, keyword, value)
    return made


def dicom(path, pixels, photometric="MONOCHROME2", **tags):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset(pixels, photometric, **tags).save_as(path, enforce_file_format=True)
    return path


def mr_series(folder, slices, order=None, tilt=7, step=4.4, spacing=(0.5, 0.8), name="IM"):
    """Sagittal slices, the first the rightmost, written in any order."""
    sine, cosine = np.sin(np.radians(tilt)), np.cos(np.radians(tilt))
    axes = np.array([sine, cosine, 0, 0, 0, -1])
    normal = np.cross(axes[:3], axes[3:])
    tags = {
        name: uid.generate_uid()
        for name in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    }
    tags |= {
        "SOPClassUID": uid.MRImageStorage,
        "Modality": "MR",
        "SliceThickness": 4,
        "PixelSpacing": list(spacing),
    }
    for number, index in enumerate(range(len(slices)) if order is None else order):
        place = {
            "ImageOrientationPatient": axes.round(6).tolist(),
            "ImagePositionPatient": (index * step * normal + (0, -50, 100)).round(5).tolist(),
        }
        dicom(folder / f"{name}{number}", slices[index].astype(np.uint16), **tags, **place)
    return folder

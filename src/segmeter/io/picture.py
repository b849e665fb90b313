"""PNG, JPEG, TIFF, BMP and GIF, as a viewer shows them."""

import itertools
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, ImageSequence

from segmeter.errors import InputError
from segmeter.io.colour import from_rgb
from segmeter.io.stored import Frame, Stored
from segmeter.parallel import streamed

FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF")
SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif")
_GREY_MODES = ("L", "I", "I;16", "I;16B", "I;16L", "F")


def _opened(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # ours is lower
            return Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError as error:
        raise InputError(
            "it claims more than the limit of 8,192 x 8,192 pixels a frame."
        ) from error


def open_picture(path: Path) -> Stored:
    with _opened(path) as image:
        # A camera's JPEG may carry a second, smaller picture, which is no frame.
        count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        cols, rows = image.size
        # Pillow turns a TIFF itself; asking a PNG for EXIF that it lacks would decode it.
        turnable = image.format != "TIFF" and "exif" in image.info
        if turnable and image.getexif().get(ExifTags.Base.Orientation, 1) > 4:
            rows, cols = cols, rows
        name = image.format or "picture"

    def frames() -> Iterator[Frame]:
        with Image.open(path, formats=FORMATS) as image:
            for _, page in zip(range(count), ImageSequence.Iterator(image), strict=False):
                page.load()
                yield _frame(ImageOps.exif_transpose(page) if turnable else page)

    return Stored(name, [path], (count, rows, cols), frames)


def _frame(page: Image.Image) -> Frame:
    if page.mode in _GREY_MODES:
        return Frame(np.asarray(page))
    if page.has_transparency_data:
        black = Image.new("RGBA", page.size, "black")
        page = Image.alpha_composite(black, page.convert("RGBA"))
    return from_rgb(np.asarray(page if page.mode == "RGB" else page.convert("RGB")))


def open_frames(paths: list[Path]) -> Stored:
    """Pictures of one size as the frames of one scan."""
    pictures = [open_picture(path) for path in paths]
    for picture in pictures:
        if picture.shape[1:] != pictures[0].shape[1:]:
            raise InputError(
                f"{picture.files[0].name} is {picture.shape[1:]} pixels but {paths[0].name} is "
                f"{pictures[0].shape[1:]}. A folder is read as the frames of one clip; name the "
                "files one by one if they are separate cases."
            )
    return Stored(
        "folder of frames",
        paths,
        (sum(picture.shape[0] for picture in pictures), *pictures[0].shape[1:]),
        lambda: itertools.chain.from_iterable(streamed(lambda one: list(one.frames()), pictures)),
    )


def read_label_picture(path: Path) -> NDArray[Any]:
    """A mask picture's values: a palette's indices, or the brightest channel where it is opaque."""
    with _opened(path) as opened:
        image = ImageOps.exif_transpose(opened)
        if image.mode in (*_GREY_MODES, "P", "1"):
            return np.asarray(image)
        rgba = np.asarray(image.convert("RGBA"))
    brightest, opaque = rgba[..., :3].max(axis=-1), rgba[..., 3] > 0
    if not brightest[opaque].any() and not opaque.all():
        return opaque  # black paint on a clear sheet
    return np.asarray(brightest * opaque)


def encode_png(grey: NDArray[np.uint8]) -> bytes:
    """Unfiltered, which is both quicker and smaller for labels."""
    unfiltered = [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE]
    return cv2.imencode(".png", grey, unfiltered)[1].tobytes()


def decode_png(contents: bytes) -> NDArray[np.uint8]:
    return cv2.imdecode(np.frombuffer(contents, np.uint8), cv2.IMREAD_GRAYSCALE)

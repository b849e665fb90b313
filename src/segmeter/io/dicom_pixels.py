"""A DICOM file's pixels as grey, a few frames in memory at a time."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder

from segmeter.errors import InputError
from segmeter.io.colour import from_rgb, from_ybr
from segmeter.io.stored import Frame
from segmeter.parallel import streamed
from segmeter.scan import COLOUR_STEP

_JPEG_XL = ("1.2.840.10008.1.2.4.110", "1.2.840.10008.1.2.4.111", "1.2.840.10008.1.2.4.112")
_END_OF_IMAGE = b"\xff\xd9"

# Samples as stored, and the photometric interpretation that they have once decoded.
Samples = tuple[NDArray[Any], str]


def decode_frames(path: Path, header: Dataset, shape: tuple[int, int, int]) -> Iterator[Frame]:
    syntax = header.file_meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian
    element: Any = header.get_item("PixelData", keep_deferred=True)
    inflated = getattr(header, "buffer", None)
    palette = _palette(header) if header.PhotometricInterpretation == "PALETTE COLOR" else None

    def as_frame(samples: Samples) -> Frame:
        return palette(samples[0]) if palette else _frame(*samples, header)

    decoded = 0
    frames: Iterator[Frame]
    with contextlib.nullcontext(inflated) if inflated else path.open("rb") as stream:
        stream.seek(element.value_tell)
        if syntax in uid.UncompressedTransferSyntaxes:
            native = _native(stream, header, syntax, element.VR or "OW")
            frames = map(as_frame, itertools.islice(native, shape[0]))
        else:
            decode = _codec(syntax, header)
            encoded = generate_frames(stream, number_of_frames=shape[0])
            frames = streamed(
                lambda data: as_frame(decode(data)), itertools.islice(encoded, shape[0])
            )
        for frame in frames:
            decoded += 1
            yield frame
    if decoded < shape[0]:
        raise InputError(f"the DICOM file is cut short: it holds {decoded} of {shape[0]} frames.")


def _native(
    stream: BinaryIO, header: Dataset, syntax: str, representation: str
) -> Iterator[Samples]:
    options = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=representation)
    for samples, facts in get_decoder(syntax).iter_array(stream, raw=True, **options):
        yield samples, str(facts["photometric_interpretation"])


def _codec(syntax: uid.UID, header: Dataset) -> Callable[[bytes], Samples]:
    import imagecodecs

    stated = str(header.PhotometricInterpretation)
    channels, rows, cols = int(header.get("SamplesPerPixel", 1)), header.Rows, header.Columns

    def decoded(decode: Callable[..., NDArray[Any]], data: bytes, **options: str) -> NDArray[Any]:
        """Into room for the header's frame, so that a stream that claims more fails at once."""
        return decode(
            data,
            out=bytearray(rows * cols * channels * max(header.BitsAllocated // 8, 2)),
            **options,
        )

    def jpeg(data: bytes) -> Samples:
        if _END_OF_IMAGE not in data[-64:] and not data.rstrip(b"\0").endswith(_END_OF_IMAGE):
            raise InputError("a JPEG frame is cut short.")  # the decoder would fill it with grey
        if channels == 1:
            return decoded(imagecodecs.jpeg8_decode, data), stated
        # The same space in and out keeps the samples as stored. A JFIF stream is always YCbCr.
        ybr = stated != "RGB" or (data[6:10] == b"JFIF" and syntax == uid.JPEGBaseline8Bit)
        space = "YCBCR" if ybr else "RGB"
        samples = decoded(imagecodecs.jpeg8_decode, data, colorspace=space, outcolorspace=space)
        return samples, "YBR_FULL" if ybr else "RGB"

    def run_length(data: bytes) -> Samples:
        kind = np.dtype(f"<u{header.BitsAllocated // 8}")
        planes = np.frombuffer(imagecodecs.dicomrle_decode(data, kind), kind)
        planes = planes.reshape(channels, -1)[:, : rows * cols].reshape(channels, rows, cols)
        return planes[0] if channels == 1 else np.dstack(list(planes)), stated

    if syntax in uid.JPEGTransferSyntaxes:
        return jpeg
    if syntax == uid.RLELossless:
        return run_length
    if syntax in uid.JPEGLSTransferSyntaxes:
        return lambda data: (decoded(imagecodecs.jpegls_decode, data), stated)
    if syntax in uid.JPEG2000TransferSyntaxes:  # its own colour transforms are undone in decoding
        space = "RGB" if stated in ("YBR_RCT", "YBR_ICT") else stated
        return lambda data: (decoded(imagecodecs.jpeg2k_decode, data), space)
    if syntax in _JPEG_XL:
        return lambda data: (
            decoded(imagecodecs.jpegxl_decode, data),
            "RGB" if channels > 1 else stated,
        )
    raise InputError(
        f"its pixels are stored as {syntax.name}, which is not supported. Export it uncompressed "
        "or as JPEG."
    )


def _frame(samples: NDArray[Any], photometric: str, header: Dataset) -> Frame:
    if samples.ndim == 3:
        samples = np.ascontiguousarray(samples)
        return from_ybr(samples) if photometric.startswith("YBR") else from_rgb(samples)
    bits, signed = int(header.BitsStored), bool(header.get("PixelRepresentation"))
    if signed and samples.dtype.kind == "u":
        half = 1 << (bits - 1)
        samples = (samples.astype(np.int32) + half) % (2 * half) - half
    if photometric == "MONOCHROME1":
        samples = (-1 if signed else (1 << bits) - 1) - samples
    return Frame(samples)


def _palette(header: Dataset) -> Callable[[NDArray[Any]], Frame]:
    indices = np.arange(1 << header.BitsAllocated, dtype=f"u{header.BitsAllocated // 8}")
    table = apply_color_lut(indices, header)[:, :3]
    if table.dtype.itemsize == 2:
        if header.original_encoding[1] is False:  # pydicom reads the entries in native order
            table = table.byteswap()
        table = table >> 8 if table.max() > 255 else table
    colours = table.astype(np.uint8)
    greys = from_rgb(colours[None]).grey[0]
    return lambda samples: Frame(
        greys.take(samples), colours[samples[::COLOUR_STEP, ::COLOUR_STEP]]
    )

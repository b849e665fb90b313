"""MP4 and AVI clips."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter.errors import InputError
from segmeter.io.colour import from_bgr
from segmeter.io.stored import Frame, Stored


@contextmanager
def _capture(path: Path) -> Iterator[cv2.VideoCapture]:
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise InputError("the video is cut short or damaged, or its codec is not supported.")
        yield capture
    finally:
        capture.release()


def open_video(path: Path) -> Stored:
    with _capture(path) as capture:
        count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        rows = int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        cols = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH))
        rate = capture.get(cv2.CAP_PROP_FPS)
        wide, tall = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)

    def frames() -> Iterator[Frame]:
        stamps: list[float] = []
        with _capture(path) as capture:
            bgr = None  # one buffer serves every frame
            while len(stamps) < count and (grabbed := capture.read(bgr))[0]:
                stamps.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
                yield from_bgr(bgr := grabbed[1])
        # A container's count is an estimate, a few frames off after trimming.
        if not stamps or len(stamps) < min(0.9 * count, count - 3):
            raise InputError(f"the video is cut short: {len(stamps)} of {count} frames decode.")
        if len(stamps) > 1 and (np.diff(stamps) > 0).all():
            stored.times = np.array(stamps) - stamps[0]

    stored = Stored("video", [path], (count, rows, cols), frames)
    stored.aspect = tall / wide if wide > 0 and tall > 0 else None
    stored.times = np.arange(count) / rate if rate > 0 else None
    return stored


def write_video(path: Path, frames: Iterable[NDArray[Any]], rate: float) -> None:
    """Write RGB frames as MPEG-4."""
    writer = None
    for frame in frames:
        even = frame[: frame.shape[0] // 2 * 2, : frame.shape[1] // 2 * 2]
        if writer is None:
            codec = cv2.VideoWriter.fourcc(*"mp4v")
            writer = cv2.VideoWriter(str(path), codec, round(rate, 2), even.shape[1::-1])
        writer.write(cv2.cvtColor(even, cv2.COLOR_RGB2BGR))
    if writer is not None:
        writer.release()
    try:  # OpenCV's writer reports no failure, such as a full disk
        open_video(path)
    except InputError as error:
        raise OSError("The overlay clip could not be written.") from error

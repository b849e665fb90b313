"""Jobs, readers and writers end to end: through Python and the command line, small and large."""

import io
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import nibabel
import numpy as np
import pydicom
import SimpleITK
from PIL import Image
from pydicom.encaps import encapsulate

import segmeter
from benchmarks import data
from benchmarks.common import seconds, table
from segmeter.export import FORMATS, writers_of
from segmeter.jobs.registry import JOBS
from tests import phantoms

# A child's peak memory would count this process's, were it forked from here.
_LAUNCHER = "import os,subprocess,sys;p=subprocess.Popen(sys.argv[1:],stdout=subprocess.DEVNULL,stderr=subprocess.DEVNULL);_,s,u=os.wait4(p.pid,0);print(os.waitstatus_to_exitcode(s),u.ru_maxrss)"


def command(*arguments, allowed=(0,), **environment):
    """Seconds and peak megabytes (of the largest process) for a whole run of the command line."""
    started = time.perf_counter()
    line = [
        sys.executable,
        "-S",
        "-c",
        _LAUNCHER,
        sys.executable,
        "-m",
        "segmeter",
        *map(str, arguments),
    ]
    code, peak = map(
        int,
        subprocess.run(
            line, capture_output=True, env=os.environ | environment, check=True
        ).stdout.split(),
    )
    assert code in allowed, arguments
    return time.perf_counter() - started, peak / 1024


def cine(count):
    """An 800 x 600 screen that beats back and forth through a real half cycle."""
    half = [data.on_screen(frame)[0] for frame in data.sequences("camus_cine")[4].picture]
    cycle = half + half[-2:0:-1]
    return np.stack([cycle[index % len(cycle)] for index in range(count)])


def sweep(count):
    picture = cv2.resize(data.prompted("busi")[1].picture, (600, 480))
    return np.stack([np.roll(picture, index % 20, axis=1) for index in range(count)])


def jobs():
    volume = segmeter.read(data.FILES / "spine" / "t1_volume.nii.gz").frames.transpose(0, 2, 1)
    inputs = {
        "lv": (cine, 10, {}),
        "lesion": (sweep, 1, {"click": (245, 262), "frame": 0}),
        "breast": (sweep, 10, {}),
        "spine": (lambda count: np.stack([volume[5 + index % 5] for index in range(count)]), 1, {}),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job, (make, small, prompt) in inputs.items():
            options = [
                word
                for name, value in prompt.items()
                for word in (f"--{name}", ",".join(map(str, np.ravel(value))))
            ]
            for method in JOBS[job].methods:
                cells = []
                for count in (small, 10 * small):
                    frames = make(count)
                    path = phantoms.dicom(
                        Path(folder, f"{job}{count}.dcm"), np.squeeze(frames), FrameTime=20
                    )
                    warm = seconds(
                        lambda f=frames, j=job, m=method, p=prompt: JOBS[j].segment(
                            segmeter.Scan(f), method=m, **p
                        ),
                        1 + 2 * (method == "network"),
                    )
                    whole, peak = command(
                        job, path, "--method", method, "-o", Path(folder, method), *options
                    )
                    cells += [f"{1000 * warm / count:.1f}", f"{whole:.1f} s, {peak:.0f} MB"]
                rows.append((job, method, f"{small}, {10 * small}", *cells))
    table(
        "Jobs",
        (
            "job",
            "method",
            "frames",
            "small: warm, ms a frame",
            "small: command",
            "large: warm, ms a frame",
            "large: command",
        ),
        rows,
    )


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        still = phantoms.png(Path(folder, "a.png"), sweep(1)[0])
        level_set = ("lesion", still, "--box", "150,210,330,320", "--method", "level-set")
        runs = {
            "segmeter --version": (("--version",), {}),
            "segmeter demo": (("demo",), {}),
            "segmeter spine, 15 slices": (("spine", data.FILES / "spine" / "t1_volume.nii.gz"), {}),
            "level-set, kernels not yet compiled": (level_set, {"NUMBA_CACHE_DIR": folder}),
            "level-set, compiled": (level_set, {"NUMBA_CACHE_DIR": folder}),
        }
        rows = []
        for index, (name, (arguments, environment)) in enumerate(runs.items()):
            tries = [
                command(
                    *arguments,
                    *(("-o", Path(folder, f"{index}-{n}")) if index else ()),
                    **environment,
                )
                for n in range(1 if "not yet" in name else 3)
            ]
            rows.append(
                (
                    name,
                    f"{np.median([t for t, _ in tries]):.2f}",
                    f"{max(peak for _, peak in tries):.0f}",
                )
            )
    table("Whole processes", ("command", "seconds", "peak MB"), rows)


def _jpeg_cine(path, frames):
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


def _decoded_video(path):
    capture, frames = cv2.VideoCapture(str(path)), []
    while (grabbed := capture.read())[0]:
        frames.append(cv2.cvtColor(grabbed[1], cv2.COLOR_BGR2GRAY))
    return np.stack(frames)


def files():
    frames, rows = cine(50), []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _jpeg_cine(folder / "jpeg.dcm", frames)
        nibabel.Nifti1Image(frames.T, np.eye(4)).to_filename(folder / "a.nii.gz")
        SimpleITK.WriteImage(SimpleITK.GetImageFromArray(frames), folder / "a.mha")
        for index, frame in enumerate(frames):
            phantoms.png(folder / "frames" / f"{index:02d}.png", frame)
        readers = {
            "JPEG colour cine": (
                folder / "jpeg.dcm",
                "pydicom and OpenCV",
                lambda p: [
                    cv2.cvtColor(f, cv2.COLOR_RGB2GRAY) for f in pydicom.pixels.pixel_array(p)
                ],
            ),
            "uncompressed cine": (
                phantoms.dicom(folder / "raw.dcm", frames),
                "pydicom",
                lambda p: pydicom.dcmread(p).pixel_array,
            ),
            "RLE palette cine": (
                data.FILES / "dicom" / "plax_colour_cine_palette_rle.dcm",
                "pydicom",
                lambda p: pydicom.pixels.apply_color_lut((d := pydicom.dcmread(p)).pixel_array, d),
            ),
            "folder of PNG": (
                folder / "frames",
                "Pillow",
                lambda p: np.stack([Image.open(file) for file in sorted(p.iterdir())]),
            ),
            "MP4": (data.FILES / "video" / "clarius-ocular-short.mp4", "OpenCV", _decoded_video),
            "NIfTI": (
                folder / "a.nii.gz",
                "nibabel",
                lambda p: np.asarray(nibabel.load(p).dataobj),
            ),
            "MetaImage": (
                folder / "a.mha",
                "SimpleITK",
                lambda p: SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(p)),
            ),
        }
        for title, (path, peer, read) in readers.items():
            ours = seconds(lambda path=path: segmeter.read(path), 3)
            theirs = seconds(lambda path=path, read=read: read(path), 3)
            rows.append(
                (title, f"{1000 * ours:.0f}", peer, f"{1000 * theirs:.0f}", f"{theirs / ours:.1f}")
            )
        table(
            "Readers; ours also hashes the file and finds colour",
            ("input", "ours, ms", "peer", "peer, ms", "times faster"),
            rows,
        )

        result = segmeter.segment_lv(segmeter.read(folder / "raw.dcm"))
        writers = {
            "the case folder": lambda: result.save(folder / "out" / "case"),
            "with --video": lambda: result.save(folder / "out" / "case", video=True),
        }
        for form in FORMATS:
            writers[f"--format {form}"] = lambda form=form: [
                write(folder / file)
                for file, write in writers_of(result, form, folder / "raw.dcm").items()
            ]
        writers["evaluate masks"] = lambda: segmeter.evaluate_masks(
            folder / "out", folder / "out", label=1
        )
        table(
            "Writers and scoring, 50 frames of 800 x 600",
            ("work", "ms"),
            [(title, f"{1000 * seconds(write, 1):.0f}") for title, write in writers.items()],
        )

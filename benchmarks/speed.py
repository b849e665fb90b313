"""Jobs end to end: through Python and the command line, cold and warm, small and large."""

import functools
import os
import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

import segmeter
from benchmarks import clips, data
from benchmarks.common import seconds, table
from benchmarks.processes import cold, command, python
from segmeter.jobs.registry import JOBS
from segmeter.networks.runner import Network
from tests import phantoms

# What each job is given, the frames of its small input, and its prompt.
_INPUTS = {
    "lv": (clips.cine, 10, {}),
    "lesion": (clips.sweep, 1, {"click": clips.CLICK, "frame": 0}),
    "breast": (clips.sweep, 10, {}),
    "spine": (clips.series, 1, {}),
}


def jobs():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job, (make, small, prompt) in _INPUTS.items():
            for count in (small, 10 * small):
                path = Path(folder, f"{job}{count}.dcm")
                phantoms.dicom(path, np.squeeze(make(count)), FrameTime=20)
                rows += [
                    (job, method, count, *_timed(job, method, path, prompt))
                    for method in JOBS[job].methods
                ]
    rows.sort(key=lambda row: (list(JOBS).index(row[0]), list(JOBS[row[0]].methods).index(row[1])))
    header = ("job", "method", "frames", "Python, warm, ms a frame", "Python, cold", "command")
    table("Jobs", header, rows)


def _timed(job, method, path, prompt):
    frames, arguments = segmeter.read(path).frames, prompt | {"method": method}
    warm = seconds(
        lambda: JOBS[job].segment(segmeter.Scan(frames), **arguments), 3 if len(frames) < 100 else 1
    )
    options = [
        f"--{name}={','.join(map(str, np.ravel(value)))}" for name, value in arguments.items()
    ]
    return (
        f"{1000 * warm / len(frames):.1f}",
        cold(f"segmeter.segment_{job}(segmeter.read({str(path)!r}), **{arguments!r})"),
        command(job, path, "-o", path.with_name(method), *options),
    )


def shares():
    """Where the time goes on one thread, from a file to a measured result."""
    rows = []
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, SEGMETER_THREADS="1"):
        for job in ("lv", "lesion", "breast"):
            make, _, prompt = _INPUTS[job]
            for kind, write in (("JPEG", clips.jpeg_dicom), ("uncompressed", phantoms.dicom)):
                path = write(Path(folder, "cine.dcm"), make(100))
                parts = np.median([_parts(job, path, prompt) for _ in range(3)], axis=0)
                rows.append((job, kind, *(f"{100 * part / parts.sum():.0f} %" for part in parts)))
    table("A 100-frame cine", ("job", "DICOM", "reading", "networks", "all else"), rows)


def _parts(job, path, prompt):
    calls, outputs = [], Network.outputs

    def watched(network, picture):
        started = time.perf_counter()
        answer = outputs(network, picture)
        calls.append(time.perf_counter() - started)
        return answer

    started = time.perf_counter()
    scan = segmeter.read(path)
    read = time.perf_counter()
    with mock.patch.object(Network, "outputs", watched):
        JOBS[job].segment(scan, **prompt)
    return read - started, sum(calls), time.perf_counter() - read - sum(calls)


def start_up():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        outputs = (("-o", folder / str(index)) for index in range(100))
        still = phantoms.png(folder / "a.png", clips.sweep(1)[0])
        level_set = (
            "lesion",
            still,
            "--box",
            ",".join(map(str, clips.BOX)),
            "--method",
            "level-set",
        )
        volume = data.FILES / "spine" / "t1_volume.nii.gz"

        def usual(run):
            return sorted(run() for _ in range(5))[2]

        def job(*arguments, **environment):
            return command(*arguments, *next(outputs), **environment)

        rows = [
            ("import segmeter", usual(lambda: python("-c", "import segmeter"))),
            ("and its first name", usual(lambda: cold("segmeter.read"))),
            ("segmeter --version", usual(lambda: command("--version"))),
            ("segmeter demo", usual(lambda: job("demo"))),
            ("segmeter spine, 15 slices", usual(lambda: job("spine", volume))),
        ]
        for title, read_only in (("a fresh install", False), ("a read-only install", True)):
            run = functools.partial(job, *level_set, **_installed(folder / title, read_only))
            rows += [(f"level-set in {title}, first run", run()), ("and later runs", usual(run))]
    table("Whole processes", ("run", "time and peak memory"), rows)


def _installed(folder, read_only):
    """The environment of a copy of the package that has compiled no kernel."""
    package = folder / "segmeter"
    shutil.copytree(Path(segmeter.__file__).parent, package, ignore=shutil.ignore_patterns("*.nb?"))
    python("-m", "compileall", package)
    if read_only:  # a file in its cache's place stops even root from writing there
        shutil.rmtree(package / "algorithms" / "__pycache__", ignore_errors=True)
        (package / "algorithms" / "__pycache__").touch()
    return {"PYTHONPATH": str(folder), "XDG_CACHE_HOME": str(folder / "cache")}

import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from skimage import data

import segmeter
from segmeter import InputError, Scan
from segmeter.jobs.registry import JOBS
from segmeter.networks.runner import WEIGHTS
from tests import phantoms

NOTHING = {
    "noise": np.random.default_rng(0).integers(0, 256, (200, 260), np.uint8),
    "black": np.zeros((200, 260), np.uint8),
    "grey clip": np.full((3, 200, 260), 0.5),
    "tiny": np.arange(6).reshape(1, 6),
    "photograph": data.camera()[:400],
}
ALL_METHODS = [(job, method) for job in JOBS for method in JOBS[job].methods]


@pytest.mark.parametrize(("job", "method"), ALL_METHODS)
@pytest.mark.parametrize("name", NOTHING)
def test_no_job_is_confident_about_what_is_no_scan(job, method, name):
    scan = Scan(NOTHING[name])
    prompt = {"click": np.array(scan.frame_shape[::-1]) // 2, "frame": 0} if job == "lesion" else {}
    result = JOBS[job].segment(scan, method=method, **prompt)
    assert result.needs_review or not result.labels.any()
    json.dumps(result.record(), allow_nan=False)
    assert result._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize(("job", "method"), [pair for pair in ALL_METHODS if pair[0] != "spine"])
def test_a_box_on_black_finds_nothing_to_trust(job, method):
    picture = np.pad(phantoms.speckled(), ((0, 0), (200, 0)))
    result = JOBS[job].segment(Scan(picture), box=(30, 40, 90, 140), method=method)
    assert result.needs_review or not result.labels.any()


def test_a_name_reaches_no_output(tmp_path, cli):
    screen = np.pad(phantoms.speckled(phantoms.ellipse()), ((60, 20), (40, 40)))
    previews = []
    for name in ("SECRET NAME", "OTHER WORDS"):
        path = phantoms.dicom(
            tmp_path / name[0] / "IM1", cv2.putText(screen.copy(), name, (40, 35), 0, 0.7, 255)
        )
        _, out, error = cli(
            "lesion", path, "--box", "148,122,232,178", "-o", f"out{name[0]}", "--format", "coco"
        )
        written = (
            b"".join(file.read_bytes() for file in (tmp_path / f"out{name[0]}").rglob("*.*"))
            + (out + error).encode()
        )
        assert b"secret" not in written.lower() and b"anonym" not in written.lower()
        previews.append((tmp_path / f"out{name[0]}" / "IM1" / "preview.png").read_bytes())
    assert previews[0] == previews[1]


def test_patient_keys_depend_on_a_salt_that_is_not_saved(tmp_path, monkeypatch):
    result = segmeter.measure_lesion(
        segmeter.read(phantoms.dicom(tmp_path / "a", phantoms.speckled())), phantoms.ellipse()
    )
    first = result.record()["source"]
    assert first == result.record()["source"]
    monkeypatch.setenv("SEGMETER_SALT", "another")
    assert result.record()["source"]["patient_key"] != first[
        "patient_key"
    ] and "another" not in json.dumps(result.record())


def test_a_saved_result_opens_whole(demo_result, tmp_path):
    folder = demo_result.save(tmp_path / "病例 01", video=True)
    loaded = segmeter.load(folder)
    assert (loaded.labels == demo_result.labels).all()
    assert (loaded.summary(), loaded.tables) == (demo_result.summary(), demo_result.tables)
    assert len(segmeter.read(folder / "overlay.mp4").frames) == 30
    assert segmeter.read(folder / "labels.nii.gz").spacing is None
    assert "needs_review" in (folder / "beats.csv").read_text()
    demo_result.save(folder)
    assert not (folder / "overlay.mp4").exists()


def test_a_result_from_a_newer_version_is_refused(demo_result, tmp_path):
    record = demo_result.save(tmp_path) / "result.json"
    record.write_text(record.read_text().replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(InputError, match="newer"):
        segmeter.load(tmp_path)


@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_save_leaves_the_last_result_whole(demo_result, tmp_path, monkeypatch, error):
    before = {path: path.read_bytes() for path in demo_result.save(tmp_path).iterdir()}

    def fail(path, rows):
        path.write_text("half")
        raise error

    monkeypatch.setattr("segmeter.result.write_table", fail)
    with pytest.raises(type(error)):
        demo_result.save(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_wrong_and_damaged_models_are_refused_by_name(demo, tmp_path):
    whole = (WEIGHTS / "lv.onnx").read_bytes()
    middle = len(whole) // 2
    for name, contents in {
        "cut": whole[:middle],
        "flipped": whole[:middle] + b"\1\2\3" + whole[middle + 3 :],
        "pickle": b"\x80\x04N.",
    }.items():
        (tmp_path / name).write_bytes(contents)
        with pytest.raises(InputError, match=f"{name} is damaged"):
            segmeter.segment_lv(demo, model=tmp_path / name)
    with pytest.raises(InputError, match=r"spine\.onnx is a model for spine"):
        segmeter.segment_lv(demo, model=WEIGHTS / "spine.onnx")


def test_the_default_path_is_silent_light_and_offline_with_no_home(tmp_path):
    script = """
import os, socket, sys
before = dict(os.environ)
socket.socket.connect = None
import segmeter
assert dict(os.environ) == before and "numpy" not in sys.modules
scan = segmeter.read(sys.argv[1])
still = segmeter.Scan(scan.frames[0])
segmeter.segment_lv(scan).save(sys.argv[2])
segmeter.segment_lesion(still, click=(175, 110)), segmeter.segment_breast(still), segmeter.segment_spine(still)
assert not {"torch", "numba", "scipy.ndimage"} & set(sys.modules)
"""
    (tmp_path / "home").touch()  # a file, under which not even root can write
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("SEGMETER", "XDG", "ORT"))
    }
    done = subprocess.run(
        [sys.executable, "-c", script, phantoms.DEMO, tmp_path / "out"],
        env=environment | {"HOME": str(tmp_path / "home")},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest

import segmeter
from segmeter import Case, InputError, run_batch
from segmeter.batch import workers
from segmeter.batch.columns import COLUMNS
from segmeter.batch.discovery import discover
from segmeter.cases.review import Review
from segmeter.jobs.lesion.report import KEYS as LESION_KEYS
from segmeter.jobs.lv.report import KEYS as LV_KEYS
from segmeter.jobs.spine.report import KEYS as SPINE_KEYS
from tests import phantoms
from tests.phantoms import BOX, dicom, ellipse, png, speckled


def still(seed=0):
    return speckled(ellipse(radii=(20 + seed % 6, 36)), seed)


def table(folder):
    with (folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def stills(folder, count):
    return [dicom(folder / f"IM{index}", still(index)) for index in range(count)]


def test_a_hospital_export(tmp_path, cli):
    export = tmp_path / "export"
    dicom(export / "a" / "IM1.dcm", still(0)), dicom(export / "b" / "IM1.dcm", still(1))
    png(export / "=1+1.png", still(2)), png(export / "<b>x\x1b[31m.png", still(3))
    (export / "a" / "IM2.dcm").write_bytes((export / "a" / "IM1.dcm").read_bytes()[:900])
    (export / "notes.txt").write_text("stray")
    with zipfile.ZipFile(export / "more.zip", "w") as archive:
        archive.write(export / "b" / "IM1.dcm", "../study/IM9")
    command = ("lesion", export, "--box", "108,62,192,118", "-o", export / "out")
    code, out, error = cli(*command)
    rows = table(export / "out")
    assert code == 1 and "IM2.dcm" in error and "\x1b" not in out
    assert sorted(row["status"] for row in rows) == ["done"] * 5 + ["failed", "skipped"]
    assert len({row["folder"] for row in rows}) == 7 and "'=1+1" in [row["id"] for row in rows]
    report = (export / "out" / "report.html").read_text()
    assert (
        "<b>x" not in report
        and "http" not in report.replace("http-equiv", "")
        and report.count("<img") == 5
    )
    assert "1 failed: the DICOM file is cut short" in report
    assert "5 already were" in cli(*command)[1] and table(export / "out") == rows


def test_a_rerun_redoes_only_what_changed_and_keeps_corrections(tmp_path):
    (path,), out = stills(tmp_path / "in", 1), tmp_path / "out"
    first = run_batch("lesion", path, out, box=BOX).rows[0]
    case = Case(out / "IM0", "ann")
    Review(case, case.scan()).edit(0, 1, lambda editor: editor.brush([(150, 90), (230, 90)], 10))
    assert run_batch("lesion", path, out, box=BOX).reused == 1
    other = run_batch("lesion", path, out, box=BOX, method="slgs")
    assert not other.reused and segmeter.load(out / "IM0").method == "slgs"
    assert (
        other.rows[0]["review_state"] == "corrected"
        and other.rows[0]["area_px"] > first["area_px"] + 500
    )
    saved = (out / "IM0" / "corrections" / "ann.zip").read_bytes()
    dicom(path, still(5))
    (row,) = run_batch("lesion", path, out, box=BOX).rows
    assert (row["review_state"], row["needs_review"]) == ("stale correction", True)
    case = Case(out / "IM0", "ann")
    Review(case, case.scan()).sign("accepted")
    assert [
        file.read_bytes() for file in (out / "IM0" / "corrections").glob("ann.stale-*.zip")
    ] == [saved]


def test_pictures_are_frames_only_when_they_look_like_a_clip(tmp_path, demo):
    for index in range(6):
        png(tmp_path / "clip" / f"{index}.png", demo.frames[index])
        png(
            tmp_path / "stills" / f"{index}.png",
            speckled(ellipse(centre=(50 + 20 * index, 60 + 120 * (index % 2))), index),
        )
    assert [len(discover([tmp_path / name])) for name in ("clip", "stills")] == [1, 6]
    assert len(discover([tmp_path / "clip"], pictures="stills")) == 6


def test_a_manifest_names_cases_and_keeps_paths_out(tmp_path):
    stills(tmp_path / "Secret Name", 2)
    lines = [
        "ID;Path;Row mm;Col mm;Box X0;Box Y0;Box X1;Box Y1;Arm;area_px",
        "007;Secret Name\\IM0;0,2;0,2;108;62;192;118;A;1",
        "008;Secret Name/gone;;;108;62;192;118;B;2",
    ]
    (tmp_path / "cases.csv").write_text("\r\n".join(lines), "utf-16")
    done, failed = run_batch(
        "lesion", output=tmp_path / "out", manifest=tmp_path / "cases.csv", workers=1
    ).rows
    assert (done["id"], done["arm"], done["manifest_area_px"], failed["status"]) == (
        "007",
        "A",
        "1",
        "failed",
    )
    assert done["long_axis_mm"] == pytest.approx(14.6, rel=0.08)
    assert not any(b"Secret" in file.read_bytes() for file in (tmp_path / "out").rglob("*.*"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,path\na,x\na,y", "line 3 repeats"),
        ("id,path,row_mm,col_mm\na,x,0.3,", "line 2: col_mm"),
        ('id,path,click_x,click_y\na,x,"1,234",5', "thousands"),
        ("name\nx", "column"),
    ],
)
def test_a_bad_manifest_is_refused_by_line(tmp_path, text, cause):
    (tmp_path / "cases.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        run_batch("lv", output=tmp_path / "out", manifest=tmp_path / "cases.csv")


def test_an_echo_study_is_paired_and_the_rest_skipped(tmp_path, shared):
    tags = {"StudyInstanceUID": "1.2.3", "PixelSpacing": [0.308, 0.308], "FrameTime": 20}
    for view in ("4CH", "2CH"):
        dicom(
            tmp_path / "in" / view,
            segmeter.read(shared / "data" / "camus_cine" / "images" / f"0003_{view}").frames,
            **tags,
        )
    dicom(tmp_path / "in" / "doppler", still(), **tags)
    dicom(tmp_path / "in" / "other", np.stack([still(seed) for seed in range(5)]), **tags)
    rows = {row["id"]: row for row in run_batch("lv", tmp_path / "in", tmp_path / "out").rows}
    assert [rows[name]["status"] for name in ("doppler", "other")] == ["skipped"] * 2
    assert rows["4CH"]["stands_for_study"] and rows["2CH"]["stands_for_study"]
    direct = segmeter.segment_lv(
        segmeter.read(tmp_path / "in" / "4CH"), second_view=segmeter.read(tmp_path / "in" / "2CH")
    )
    assert rows["4CH biplane"]["edv_ml"] == direct.measurements["edv_ml"]


def test_a_worker_that_dies_costs_one_case(tmp_path, monkeypatch):
    stills(tmp_path / "in", 3)
    run = workers.Worker.run

    def crashing(self, task):
        if task.id == "IM1":
            self._process.send_signal(signal.SIGSEGV)
        return run(self, task)

    monkeypatch.setattr(workers.Worker, "run", crashing)
    rows = run_batch("lesion", tmp_path / "in", tmp_path / "out", box=BOX, workers=1).rows
    assert [row["status"] for row in rows] == ["done", "failed", "done"] and "died" in rows[1][
        "reason"
    ]


def test_a_killed_run_ends_in_the_same_table(tmp_path):
    stills(tmp_path / "in", 16)
    run_batch("lesion", tmp_path / "in", tmp_path / "calm", box=BOX)
    command = [
        sys.executable,
        "-m",
        "segmeter",
        "lesion",
        tmp_path / "in",
        "--box",
        "108,62,192,118",
        "-o",
        tmp_path / "out",
    ]
    for done in (1, 6):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while len(list(tmp_path.glob("out/*/result.json"))) < done and process.poll() is None:
                time.sleep(0.005)
            process.kill()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    assert table(tmp_path / "out") == table(tmp_path / "calm")


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_that_loses_a_worker_gives_the_local_table(tmp_path):
    from distributed import LocalCluster

    stills(tmp_path / "in", 10)
    local = run_batch("lesion", tmp_path / "in", tmp_path / "local", box=BOX).rows
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
    ) as cluster:
        victim = cluster.workers[0].pid

        def kill_one(done, _total):
            if done == 2:
                os.kill(victim, signal.SIGKILL)

        remote = run_batch(
            "lesion",
            tmp_path / "in",
            tmp_path / "remote",
            box=BOX,
            scheduler=cluster.scheduler_address,
            progress=kill_one,
        )
    assert remote.rows == local and not remote.failed


def test_the_report_warns_of_mixed_models_and_cites_methods(tmp_path):
    for path, method in zip(stills(tmp_path / "in", 2), ("network", "level-set"), strict=True):
        run_batch("lesion", path, tmp_path / "out", box=BOX, method=method)
    report = (tmp_path / "out" / "report.html").read_text()
    assert "2 different models" in report and "10.7507/1001-5515.20150142" in report


def test_every_measurement_has_a_definition():
    assert {*LESION_KEYS, *LV_KEYS, *SPINE_KEYS} <= set(COLUMNS)


def test_the_demo_prints_json_and_fills_its_folder(cli, tmp_path):
    code, out, _ = cli("demo", "--json", "-o", "out")
    record = json.loads(out)
    assert (
        code == 0 and record["needs_review"] is False and record["measurements"]["edv_ml"] is None
    )
    assert {"result.json", "labels.nii.gz", "preview.png", "beats.csv", "frames.csv"} <= {
        path.name for path in (tmp_path / record["folder"]).iterdir()
    }


def test_a_doubtful_ef_is_printed_with_its_flag(cli, tmp_path, demo):
    dicom(tmp_path / "shuffled.dcm", np.random.default_rng(0).permutation(demo.frames))
    assert "[NEEDS REVIEW]" in cli("lv", "shuffled.dcm")[1].splitlines()[0]


def test_a_second_view_is_saved_with_the_first(cli, tmp_path):
    shutil.copy(phantoms.DEMO, tmp_path / "b.dcm")
    code, out, _ = cli("lv", phantoms.DEMO, "--second-view", "b.dcm", "-o", "out")
    assert code == 0 and "biplane" in out and "Both clips look like 4ch" in out
    assert segmeter.load(tmp_path / "out" / "examples_ybr_color").second_view.labels.any()


def test_an_output_that_cannot_be_written_is_one_line(cli, tmp_path):
    (tmp_path / "out").touch()
    code, _, error = cli("demo", "-o", "out")
    assert code == 2 and error.count("\n") == 1


@pytest.mark.parametrize("job", ["lv", "lesion", "breast", "spine"])
def test_the_command_line_and_the_library_agree(cli, tmp_path, demo, job):
    frames = {"lv": demo.frames[[4, 19]], "spine": 255 - speckled(phantoms.column() > 0)}.get(
        job, still()
    )
    path = dicom(
        tmp_path / "病例 01" / "Sättiger", 255 - frames, "MONOCHROME1", PixelSpacing=[0.9, 1.0]
    )
    prompt = {"click": (150, 90)} if job == "lesion" else {}
    direct = getattr(segmeter, f"segment_{job}")(segmeter.Scan(frames, (0.9, 1.0)), **prompt)
    printed = json.loads(
        cli(job, path.parent, "-o", "结果", "--json", *["--click", "150,90"] * bool(prompt))[1]
    )
    assert (printed["measurements"], printed["needs_review"]) == (
        direct.measurements,
        direct.needs_review,
    )
    assert (segmeter.load(printed["folder"]).labels == direct.labels).all()


def test_an_interrupted_rerun_keeps_the_earlier_rows(tmp_path):
    stills(tmp_path / "in", 3)
    run_batch("lesion", tmp_path / "in", tmp_path / "out", box=BOX, workers=1)
    before = table(tmp_path / "out")

    def interrupt(_done, _total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_batch(
            "lesion", tmp_path / "in", tmp_path / "out", box=BOX, workers=1, progress=interrupt
        )
    assert table(tmp_path / "out") == before


def test_the_papers_values_from_the_command_line(cli, tmp_path):
    line = ("lesion", dicom(tmp_path / "a", still()), "--click", "150,90", "--paper", "--json")
    assert json.loads(cli(*line, "--method", "level-set")[1])["parameters"]["shape_weight"] == 0
    assert cli(*line)[0] == 2

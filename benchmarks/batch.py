"""Batches: throughput, scaling, damaged files and killed runs."""

import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import breast
from benchmarks.common import table
from benchmarks.processes import command
from tests import phantoms


def export(folder, count):
    """Stills as JPEG, PNG and DICOM in folders of 50; every twentieth is cut short."""
    cases, damaged = breast.stills(), set()
    for index in range(count):
        name = folder / str(index // 50) / f"scan{index}"
        picture = cases[index % len(cases)].picture
        kind = ("jpg", "png", "dcm")[index % 3]
        path = (phantoms.dicom if kind == "dcm" else phantoms.png)(
            name.with_suffix(f".{kind}"), picture
        )
        if index % 20 == 19:
            path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
            damaged.add(path.stem)
    return damaged


def rows_of(folder):
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def throughput():
    rows = []
    with tempfile.TemporaryDirectory() as name:
        damaged = set()
        for count, workers in ((200, 1), (200, 2), (2000, 1), (2000, 2)):
            inputs, output = Path(name, f"in{count}"), Path(name, f"out{count}-{workers}")
            damaged = export(inputs, count) if workers == 1 else damaged
            spent, peak = command(
                "breast",
                inputs,
                "-o",
                output,
                "--workers",
                workers,
                allowed=(1,),
                SEGMETER_THREADS=str(workers),
            )
            found = rows_of(output)
            assert {row["id"] for row in found if row["status"] != "done"} == damaged and len(
                found
            ) == count
            rows.append(
                (
                    count,
                    workers,
                    f"{spent:.1f}",
                    f"{count / spent:.1f}",
                    f"{peak:.0f}",
                    len(damaged),
                )
            )
    table(
        "breast on mixed stills, from disk to saved result",
        (
            "files",
            "workers of one thread",
            "seconds",
            "files a second",
            "peak MB a process",
            "damaged, all named",
        ),
        rows,
    )


def killed():
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        export(Path(name, "in"), 1000)
        command("breast", Path(name, "in"), "-o", Path(name, "calm"), allowed=(1,))
        line, interrupted = ("breast", Path(name, "in"), "-o", Path(name, "out")), 0
        for _ in range(20):
            with subprocess.Popen(
                [sys.executable, "-m", "segmeter", *line],
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            ) as process:
                time.sleep(random.uniform(0.4, 2.8))
                interrupted += process.poll() is None
                process.kill()
        command(*line, allowed=(1,))
        table(
            "kill -9, then a rerun",
            ("runs killed", "the same table"),
            [(interrupted, rows_of(Path(name, "out")) == rows_of(Path(name, "calm")))],
        )

"""Fine-tuning on cases that are new to a model, and what an int8 copy of a network would do."""

import functools
import tempfile
from pathlib import Path

import numpy as np

import segmeter
from benchmarks import breast, data
from benchmarks.common import dice, seconds, table
from segmeter.io.table import read_table, write_table
from segmeter.networks.runner import WEIGHTS, Network, load_network


def fine_tuning():
    rows = [row.cells for row in read_table(data.DATA / "ddti" / "index.csv", ["image"])]
    chosen = [row for row in rows if row["split"] == "train"][::14][:30] + [
        row for row in rows if row["split"] == "val"
    ]
    with tempfile.TemporaryDirectory() as folder:
        write_table(
            Path(folder, "index.csv"),
            [
                row | {key: data.DATA / "ddti" / row[key] for key in ("image", "mask")}
                for row in chosen
            ],
        )
        done = segmeter.train("breast", folder, Path(folder, "thyroid.onnx"), minutes=5)
        breast.sweeps(done.model)
    table(
        "breast fine-tuned for 5 minutes on ddti",
        ("train cases", "val cases", "Dice before", "Dice after"),
        [(done.train_cases, done.val_cases, done.before, done.after)],
    )


def int8():
    load_network("lv")  # first, since it turns ONNX Runtime's telemetry off
    import onnx
    import onnxruntime
    from onnxruntime import quantization

    runs = {
        "lv": (
            "camus_4ch",
            lambda case, model: segmeter.segment_lv(case.scan, model=model).labels == 1,
        ),
        "lesion": (
            "ddti",
            lambda case, model: (
                segmeter.segment_lesion(case.scan, box=case.exact_box, model=model).labels
            ),
        ),
        "breast": (
            "breast_tcia",
            lambda case, model: segmeter.segment_breast(case.scan, model=model).labels,
        ),
        "spine": (
            "bodies",
            lambda case, model: segmeter.segment_spine(case.scan, model=model).labels,
        ),
    }
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for job, (name, trace) in runs.items():
            seen = _inputs_seen(
                job,
                lambda name=name, trace=trace: [
                    trace(c, None) for c in data.cases(name, "train")[::30][:8] if c.mask.any()
                ],
            )
            fused, small = Path(folder, "fused.onnx"), Path(folder, f"{job}.onnx")
            options = onnxruntime.SessionOptions()
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
            options.optimized_model_filepath = str(fused)
            onnxruntime.InferenceSession(WEIGHTS / f"{job}.onnx", options)
            feeds = iter([{"pictures": picture[None]} for picture in seen[::3]])
            reader = type(
                "Reader", (), {"get_next": lambda _self, feeds=feeds: next(feeds, None)}
            )()
            quantization.quantize_static(
                fused,
                small,
                reader,
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
            )
            model = onnx.load(small)
            stored = onnx.load(WEIGHTS / f"{job}.onnx").metadata_props[0]
            onnx.helper.set_model_props(
                model, {stored.key: stored.value.replace('"checksum"', '"source_checksum"')}
            )
            onnx.save(model, small)
            cases = [case for case in data.cases(name)[:24] if case.mask.any()]
            scores = [
                np.mean([dice(trace(c, m), c.mask == 1, c.mask == 255) for c in cases])
                for m in (None, small)
            ]
            times = [
                f"{1000 * seconds(functools.partial(load_network(job, m).outputs, seen[-1]), 15):.1f}"
                for m in (None, small)
            ]
            rows.append((job, name, *scores, *times))
    table(
        "int8, by static quantisation",
        ("network", "set", "Dice, float", "Dice, int8", "ms, float", "ms, int8"),
        rows,
    )


def _inputs_seen(job, work):
    network, seen = load_network(job), []
    network.outputs = lambda picture: seen.append(picture) or Network.outputs(network, picture)
    work()
    del network.outputs
    return seen

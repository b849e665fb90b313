"""Fine-tune a shipped network on a user's own scans."""

import functools
import hashlib
import importlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.evaluate.job import run_and_compare
from segmeter.evaluate.overlap import Compared, Pending, score_cases
from segmeter.evaluate.statistics import Estimate
from segmeter.io.reading import PathLike
from segmeter.jobs.lv.detector import detect, detect_near
from segmeter.jobs.registry import job_named
from segmeter.jobs.screen import region_of
from segmeter.networks.runner import WEIGHTS, load_network
from segmeter.parallel import Progress
from segmeter.training.own_data import OwnCase, own_cases, split_by_patient, training_pictures


@dataclass(frozen=True)
class Training:
    """`before` and `after` are the `score` on the patients that were held out."""

    model: Path
    network: str
    score: str
    before: Estimate
    after: Estimate
    train_cases: int
    val_cases: int
    resumed: bool


def recipe_of(name: str) -> Any:
    try:
        importlib.import_module("segmeter.training.export")
        return importlib.import_module(f"segmeter.training.{name}").RECIPE
    except ModuleNotFoundError as error:
        raise InputError(
            f'Training needs {error.name}. In a clone, run: pip install ".[train]"'
        ) from None


def train(
    job: str,
    data: PathLike,
    output: PathLike,
    *,
    minutes: float = 10,
    start: PathLike | None = None,
    manifest: PathLike | None = None,
    learning_rate: float = 6e-4,
    progress: Progress | None = None,
) -> Training:
    """Train for `minutes` from the shipped model, or from `start`, and write an ONNX model.

    `data` is an index.csv, or a results folder whose corrected and accepted cases are used. With
    boxes and no masks, `lv` trains its detector. The same call resumes an interrupted one.
    """
    job_named(job)
    if not 0 < minutes < 1e6:
        raise InputError(f"minutes is {minutes!r}; give a time budget above 0.")
    cases, output = own_cases(job, Path(data), Path(manifest) if manifest else None), Path(output)
    name = "detector" if cases[0].boxed else job
    if name == "detector" and job != "lv":
        raise InputError(f"Boxes alone can train the lv detector only; {job} needs masks.")
    first = Path(start) if start else WEIGHTS / f"{name}.onnx"
    identity = load_network(name, first).identity
    if output.is_dir() or output.resolve() == first.resolve():
        raise InputError(
            f"{output} is a folder or the starting model. Name a new file, such as model.onnx."
        )
    learning, held = split_by_patient(cases)
    recipe = recipe_of(name)
    from segmeter.training.export import load_weights, save_onnx
    from segmeter.training.loop import fit

    pictures = [picture for case in learning for picture in training_pictures(job, case)]
    if not any(
        (picture.mask == 1).any() if job == "lv" else picture.mask.any() for picture in pictures
    ):
        raise InputError("Nothing is traced in the training cases.")
    before = _scored(job, name, held, first)
    # A checkpoint belongs to one start and one set of pictures.
    stamp = hashlib.sha256(
        identity["sha256"].encode()
        + b"".join(p.picture.tobytes() + p.mask.tobytes() for p in pictures)
    )
    output.parent.mkdir(parents=True, exist_ok=True)
    checkpoint = output.with_name(f"{output.stem}.{stamp.hexdigest()[:12]}.checkpoint")
    network, resumed = recipe.build(False), checkpoint.exists()
    load_weights(network, first)
    trained, examples = fit(
        network,
        recipe,
        recipe.own_sampler(pictures),
        minutes=minutes,
        checkpoint=checkpoint,
        learning_rate=learning_rate,
        report=lambda done, _seen, _loss: progress(round(1000 * done), 1000) if progress else None,
    )
    save_onnx(
        trained,
        recipe,
        output,
        {"job": name, "minutes": minutes, "examples": examples, "start": identity},
    )
    checkpoint.unlink()
    score = "box IoU" if name == "detector" else "Dice"
    return Training(
        output,
        name,
        score,
        before,
        _scored(job, name, held, output),
        len(learning),
        len(held),
        resumed,
    )


def _scored(job: str, name: str, cases: list[OwnCase], model: Path) -> Estimate:
    def compare(case: OwnCase) -> Compared:
        scan, labels = case.load()
        if name != "detector":
            return run_and_compare(
                job, scan, labels, None, "click" if job == "lesion" else None, {}, {"model": model}
            )
        network = load_network(name, model)
        region = region_of(scan)
        found = np.zeros(labels.shape, bool)
        picture = region.isolated(scan.frames[0])
        seen = detect(network, picture, region.box)
        box = (detect_near(network, picture, seen.box, 3) or seen).box if seen else Box(0, 0, 0, 0)
        found[0][box.slices(found.shape)] = True
        return Compared(scan, found, labels > 0)

    evaluation = score_cases(
        [Pending(case.id, case.group, functools.partial(compare, case)) for case in cases]
    )
    if evaluation.counts["failed"] == len(cases):
        raise InputError(evaluation.rows[0]["reason"])
    return evaluation.means.get("jaccard" if name == "detector" else "dice", Estimate(None))

"""The public names."""

from segmeter import algorithms, metrics
from segmeter.batch.run import Batch, run_batch
from segmeter.cases.case import Case
from segmeter.errors import InputError
from segmeter.evaluate.agreement import evaluate_agreement
from segmeter.evaluate.job import evaluate_job
from segmeter.evaluate.stored import evaluate_masks, evaluate_readers
from segmeter.io.reading import find_scans, read
from segmeter.jobs.breast import BreastNetworkOptions, CosegmentationOptions, segment_breast
from segmeter.jobs.lesion import (
    ContourOptions,
    LesionNetworkOptions,
    LevelSetOptions,
    measure_lesion,
    segment_lesion,
)
from segmeter.jobs.lv import LvNetworkOptions, MeanShiftOptions, measure_lv, segment_lv
from segmeter.jobs.spine import ClusterOptions, SpineNetworkOptions, measure_spine, segment_spine
from segmeter.result import Result, load
from segmeter.scan import Scan
from segmeter.training.fine_tune import train

__all__ = [
    "Batch",
    "BreastNetworkOptions",
    "Case",
    "ClusterOptions",
    "ContourOptions",
    "CosegmentationOptions",
    "InputError",
    "LesionNetworkOptions",
    "LevelSetOptions",
    "LvNetworkOptions",
    "MeanShiftOptions",
    "Result",
    "Scan",
    "SpineNetworkOptions",
    "algorithms",
    "evaluate_agreement",
    "evaluate_job",
    "evaluate_masks",
    "evaluate_readers",
    "find_scans",
    "load",
    "measure_lesion",
    "measure_lv",
    "measure_spine",
    "metrics",
    "read",
    "run_batch",
    "segment_breast",
    "segment_lesion",
    "segment_lv",
    "segment_spine",
    "train",
]

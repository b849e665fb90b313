"""Segment and measure ultrasound and spine MR on an ordinary CPU, offline."""

from segmeter import algorithms, metrics
from segmeter._version import __version__
from segmeter.errors import InputError
from segmeter.io.reading import find_scans, read
from segmeter.jobs.breast import BreastNetworkOptions, CosegmentationOptions, segment_breast
from segmeter.jobs.lesion import ContourOptions, LesionNetworkOptions, LevelSetOptions, measure_lesion, segment_lesion
from segmeter.jobs.lv import LvNetworkOptions, MeanShiftOptions, measure_lv, segment_lv
from segmeter.jobs.spine import ClusterOptions, SpineNetworkOptions, measure_spine, segment_spine
from segmeter.result import Result, load
from segmeter.scan import Scan

"""Segment and measure ultrasound and spine MR on an ordinary CPU, offline."""

from segmeter import algorithms, metrics
from segmeter._version import __version__
from segmeter.errors import InputError
from segmeter.io.reading import find_scans, read
from segmeter.jobs.lv import LvNetworkOptions, measure_lv, segment_lv
from segmeter.result import Result, load
from segmeter.scan import Scan

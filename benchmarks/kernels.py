"""Our kernels and methods beside their peers, warm, on a picture and one of ten times the pixels."""

import functools
import warnings

import cv2
import maxflow
import numpy as np
from medpy.filter.smoothing import anisotropic_diffusion
from medpy.metric import binary
from skfuzzy import cmeans
from skimage import filters, measure, segmentation, transform

import segmeter
from benchmarks import data
from benchmarks.common import against, table
from segmeter import algorithms, metrics
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.answer import Answer
from segmeter.measure.section import measure_section

with warnings.catch_warnings(action="ignore"):
    from phasepack import phasecong


def _compare(title, rows_at):
    """`rows_at` gives (work, ours, peer, theirs) for pictures of that many times the usual side."""
    small, large = (
        [(work, *against(*sides)) for work, *sides in rows_at(zoom)] for zoom in (1, 10**0.5)
    )
    rows = [
        (work, peer, ours, ratio, larger[1], larger[4])
        for (work, ours, peer, _, ratio), larger in zip(small, large, strict=True)
    ]
    header = ("work", "peer", "ours, ms", "times faster", "10 x the pixels, ms", "times faster")
    table(title, header, rows)


def _sized(picture, zoom, *size):
    return cv2.resize(picture, [round(zoom * side) for side in size])


def _breast(zoom=1):
    case = data.prompted("busi")[1]
    return _sized(case.picture, zoom, 600, 480), _sized(
        case.mask.view(np.uint8), zoom, 600, 480
    ) > 0


def _max_flow(grey, mask):
    across, down = (
        6 * np.exp(-np.minimum(np.diff(grey, axis=axis) ** 2 / 200, 30)) for axis in (1, 0)
    )
    gain = 3 * (1 - algorithms.pose_radius(mask)) + (grey[mask].mean() + 15 - grey) / 60

    def theirs():
        graph = maxflow.GraphFloat(gain.size, 2 * gain.size)
        nodes = graph.add_grid_nodes(gain.shape)
        for costs, padding, way in ((across, ((0, 0), (0, 1)), 5), (down, ((0, 1), (0, 0)), 7)):
            neighbour = np.eye(9)[way].reshape(3, 3)
            graph.add_grid_edges(nodes, np.pad(costs, padding), neighbour, symmetric=True)
        graph.add_grid_tedges(nodes, gain.clip(0), (-gain).clip(0))
        return graph.maxflow(), graph.get_grid_segments(nodes)

    grid = algorithms.GridCut(across, down)
    assert np.isclose(grid.cost(grid.cut(gain)), theirs()[0], rtol=1e-4)
    return lambda: algorithms.GridCut(across, down).cut(gain), "PyMaxflow", theirs


def _kernels(zoom):
    picture, mask = _breast(zoom)
    grey, moved = picture.astype(np.float32), np.roll(mask, 9, axis=1)
    tiny, small, square = (_sized(picture, zoom, side, side) for side in (96, 256, 512))
    colour, start = (
        cv2.cvtColor(small, cv2.COLOR_GRAY2BGR),
        _sized(mask.view(np.uint8), zoom, 96, 96) > 0,
    )
    window = Window.over(Box(0, 0, *mask.shape), (128, 128))
    logits, levels = window.cut(mask.astype(np.float32)) - 0.5, small.astype(np.float32)
    sizes = ("area", "perimeter_crofton", "feret_diameter_max", "solidity", "intensity_mean")
    return [
        ("max-flow with graph building, 600 x 480", *_max_flow(grey, mask)),
        ("phase congruency, 600 x 480", lambda: algorithms.phase_congruency(grey),
         "phasepack", lambda: phasecong(grey, nscale=5, norient=6)),
        ("mean shift, 256 x 256, radius 8, 5 steps", lambda: algorithms.mean_shift_filter(small, 4, 16),
         "OpenCV", lambda: cv2.pyrMeanShiftFiltering(colour, 8, 16, maxLevel=0, termcrit=(3, 5, 0.1))),
        ("diffusion, 512 x 512, 20 steps", lambda: algorithms.perona_malik(square),
         "MedPy", lambda: anisotropic_diffusion(square, 20, 15, 0.15)),
        ("fuzzy c-means, 256 x 256", lambda: algorithms.fuzzy_c_means(small),
         "scikit-fuzzy", lambda: _cmeans(small)),
        ("k-means, 256 x 256", lambda: algorithms.k_means(small),
         "OpenCV", lambda: _kmeans(levels)),
        ("Otsu, 4 classes, 256 x 256", lambda: algorithms.otsu_thresholds(np.bincount(small.ravel()), 4),
         "scikit-image", lambda: filters.threshold_multiotsu(small, 4)),
        ("Chan-Vese, 96 x 96, 19 steps", lambda: algorithms.chan_vese(tiny, start, steps=19),
         "scikit-image", lambda: segmentation.chan_vese(tiny, tol=0, max_num_iter=19, init_level_set=start - 0.5)),
        ("a map to a mask of 600 x 480", lambda: Answer(window, logits).mask(mask.shape),
         "scikit-image", lambda: transform.resize(logits, mask.shape) > 0),
        ("sub-pixel outline, 600 x 480", lambda: algorithms.outline(mask),
         "scikit-image", lambda: measure.find_contours(mask)),
        ("a lesion's measurements, 600 x 480", lambda: measure_section(picture, mask, 1.0, None),
         "scikit-image", lambda: measure.regionprops_table(mask.view(np.uint8), picture, sizes)),
        ("Dice, 600 x 480", lambda: metrics.dice(moved, mask), "MedPy", lambda: binary.dc(moved, mask)),
        ("HD95, 600 x 480", lambda: metrics.hd95(moved, mask), "MedPy", lambda: binary.hd95(moved, mask)),
    ]  # fmt: skip


def _cmeans(picture):
    return cmeans(picture.reshape(1, -1), 3, 2, 0.01, 300, seed=0)


def _kmeans(levels):
    return cv2.kmeans(levels.reshape(-1, 1), 3, None, (3, 100, 0.01), 1, cv2.KMEANS_PP_CENTERS)


def kernels():
    grey = _breast()[0].astype(np.float32)
    theirs = np.array(phasecong(grey, nscale=5, norient=6)[4])
    assert np.abs(theirs - algorithms.phase_congruency(grey).by_orientation).mean() < 2e-3
    _compare("Kernels", _kernels)


def _methods(zoom):
    picture, mask = _breast(zoom)
    box = Box.around(mask).scaled(1.15)
    corners, crop = data.corners_of(box), picture[box.scaled(1.3).slices(mask.shape)]
    colour = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    rectangle = tuple(map(int, (box.left, box.top, box.width, box.height)))
    spine = _sized(data.cases("bodies")[0].picture, zoom, 512, 512)
    return [
        ("level-set from a box, 600 x 480", lambda: segmeter.segment_lesion(segmeter.Scan(picture), box=corners, method="level-set"),
         "morphological_chan_vese on the crop, 30 steps", lambda: segmentation.morphological_chan_vese(crop, 30, smoothing=2)),
        ("cosegmentation from a box, 600 x 480", lambda: segmeter.segment_breast(segmeter.Scan(picture), box=corners, method="cosegmentation"),
         "cv2.grabCut, 5 rounds", lambda: cv2.grabCut(colour, None, rectangle, None, None, 5, cv2.GC_INIT_WITH_RECT)),
        ("fuzzy-c-means, 512 x 512", lambda: segmeter.segment_spine(segmeter.Scan(spine), method="fuzzy-c-means"),
         "MedPy and scikit-fuzzy", lambda: _cmeans(anisotropic_diffusion(spine, 20, 15, 0.15))),
    ]  # fmt: skip


def methods():
    """From a fresh `Scan` to a measured `Result`."""
    _compare("Published methods", _methods)


def sam():
    """Downloads facebook/sam2.1-hiera-tiny."""
    import torch
    from transformers import Sam2Model, Sam2Processor

    name = "facebook/sam2.1-hiera-tiny"
    model, processor = Sam2Model.from_pretrained(name).eval(), Sam2Processor.from_pretrained(name)

    @torch.no_grad()
    def theirs(picture, corners):
        given = processor(np.dstack([picture] * 3), input_boxes=[[corners]], return_tensors="pt")
        found = model(**given, multimask_output=False).pred_masks
        return processor.post_process_masks(found, given["original_sizes"])

    def ours(picture, **prompt):
        return segmeter.segment_lesion(segmeter.Scan(picture), **prompt)

    def rows_at(zoom):
        picture, mask = _breast(zoom)
        box = Box.around(mask)
        corners = list(data.corners_of(box))
        return [
            (
                f"lesion from a {kind}, 600 x 480",
                functools.partial(ours, picture, **{kind: prompt}),
                "SAM 2.1 tiny",
                functools.partial(theirs, picture, corners),
            )
            for kind, prompt in (("box", corners), ("click", box.centre[::-1]))
        ]

    rows_at(1)[0][3]()
    _compare("The promptable network", rows_at)

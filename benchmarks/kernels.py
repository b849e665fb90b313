"""Our kernels and methods beside their peers, warm, in one run."""

import warnings

import cv2
import numpy as np

import segmeter
from benchmarks import data
from benchmarks.common import seconds, table
from segmeter import algorithms, metrics
from segmeter.algorithms.window import Box


def _row(name, peer, ours, theirs, repeats=3):
    ours, theirs = seconds(ours, 9), seconds(theirs, repeats)
    return name, f"{1000 * ours:.1f}", peer, f"{1000 * theirs:.0f}", f"{theirs / ours:.1f}"


def _table(title, rows):
    table(title, ("work", "ours, ms", "peer", "peer, ms", "times faster"), rows)


def _breast(size=(600, 480)):
    case = data.prompted("busi")[1]
    return cv2.resize(case.picture, size), cv2.resize(case.mask.view(np.uint8), size) > 0


def kernels():
    import maxflow
    from medpy.filter.smoothing import anisotropic_diffusion
    from medpy.metric.binary import hd95
    from skfuzzy import cmeans

    with warnings.catch_warnings(action="ignore"):
        from phasepack import phasecong

    picture, mask = _breast()
    grey = picture.astype(np.float32)
    small = cv2.resize(picture, (256, 256))
    square = cv2.resize(picture, (512, 512))
    across, down = (
        6 * np.exp(-np.minimum(np.diff(grey, axis=axis) ** 2 / 200, 30)) for axis in (1, 0)
    )
    gain = 3 * (1 - algorithms.pose_radius(mask)) + (grey[mask].mean() + 15 - grey) / 60

    def oracle():
        graph = maxflow.GraphFloat(gain.size, 2 * gain.size)
        nodes = graph.add_grid_nodes(gain.shape)
        for costs, padding, neighbour in (
            (across, ((0, 0), (0, 1)), 5),
            (down, ((0, 1), (0, 0)), 7),
        ):
            graph.add_grid_edges(
                nodes, np.pad(costs, padding), np.eye(9)[neighbour].reshape(3, 3), symmetric=True
            )
        graph.add_grid_tedges(nodes, gain.clip(0), (-gain).clip(0))
        return graph.maxflow(), graph.get_grid_segments(nodes)

    grid = algorithms.GridCut(across, down)
    assert np.isclose(grid.cost(grid.cut(gain)), oracle()[0], rtol=1e-4)
    assert (
        np.abs(
            np.array(phasecong(grey, nscale=5, norient=6)[4])
            - algorithms.phase_congruency(grey).by_orientation
        ).mean()
        < 2e-3
    )
    colour, moved = cv2.cvtColor(small, cv2.COLOR_GRAY2BGR), np.roll(mask, 9, axis=1)
    _table("Kernels", [
        _row("max-flow with graph building, 600 x 480", "PyMaxflow", lambda: algorithms.GridCut(across, down).cut(gain), oracle),
        _row("phase congruency, 600 x 480", "phasepack", lambda: algorithms.phase_congruency(grey), lambda: phasecong(grey, nscale=5, norient=6)),
        _row("mean shift, 256 x 256, radius 8, range 16, 5 steps", "cv2.pyrMeanShiftFiltering", lambda: algorithms.mean_shift_filter(small, 4, 16),
             lambda: cv2.pyrMeanShiftFiltering(colour, 8, 16, maxLevel=0, termcrit=(3, 5, 0.1))),
        _row("diffusion, 512 x 512, 20 steps", "MedPy", lambda: algorithms.perona_malik(square), lambda: anisotropic_diffusion(square, 20, 15, 0.15)),
        _row("fuzzy c-means, 256 x 256", "scikit-fuzzy", lambda: algorithms.fuzzy_c_means(small), lambda: cmeans(small.reshape(1, -1), 3, 2, 0.01, 300, seed=0), 1),
        _row("HD95, 600 x 480", "MedPy", lambda: metrics.hd95(moved, mask), lambda: hd95(moved, mask)),
    ])  # fmt: skip


def methods():
    """From a fresh `Scan` to a measured `Result`."""
    from medpy.filter.smoothing import anisotropic_diffusion
    from skfuzzy import cmeans
    from skimage.segmentation import morphological_chan_vese

    picture, mask = _breast()
    box = Box.around(mask).scaled(1.15)
    corners, crop = data.corners_of(box), picture[box.scaled(1.3).slices(mask.shape)]
    colour = cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    rectangle = tuple(map(int, (box.left, box.top, box.width, box.height)))
    spine = cv2.resize(data.cases("bodies")[0].picture, (512, 512))
    _table("Published methods", [
        _row(f"level-set from a box, crop {crop.shape[1]} x {crop.shape[0]}", "morphological_chan_vese, 30 steps",
             lambda: segmeter.segment_lesion(segmeter.Scan(picture), box=corners, method="level-set"), lambda: morphological_chan_vese(crop, 30, smoothing=2)),
        _row("cosegmentation from a box, 600 x 480", "cv2.grabCut, 5 rounds", lambda: segmeter.segment_breast(segmeter.Scan(picture), box=corners, method="cosegmentation"),
             lambda: cv2.grabCut(colour, None, rectangle, None, None, 5, cv2.GC_INIT_WITH_RECT), 1),
        _row("fuzzy-c-means, 512 x 512", "MedPy and scikit-fuzzy", lambda: segmeter.segment_spine(segmeter.Scan(spine), method="fuzzy-c-means"),
             lambda: cmeans(anisotropic_diffusion(spine, 20, 15, 0.15).reshape(1, -1), 3, 2, 0.01, 300, seed=0), 1),
    ])  # fmt: skip


def sam():
    """Downloads facebook/sam2.1-hiera-tiny."""
    import torch
    from transformers import Sam2Model, Sam2Processor

    name, (picture, mask) = "facebook/sam2.1-hiera-tiny", _breast()
    model, processor = Sam2Model.from_pretrained(name).eval(), Sam2Processor.from_pretrained(name)
    box = Box.around(mask)
    corners, click = data.corners_of(box), box.centre[::-1]

    def peer():
        with torch.no_grad():
            given = processor(
                np.dstack([picture] * 3), input_boxes=[[list(corners)]], return_tensors="pt"
            )
            return processor.post_process_masks(
                model(**given, multimask_output=False).pred_masks, given["original_sizes"]
            )

    theirs, rows = seconds(peer, 2), []
    for title, prompt in (
        ("lesion from a box", {"box": corners}),
        ("lesion from a click", {"click": click}),
    ):
        ours = seconds(
            lambda prompt=prompt: segmeter.segment_lesion(segmeter.Scan(picture), **prompt), 21
        )
        rows.append(
            (
                title,
                f"{1000 * ours:.1f}",
                "SAM 2.1 tiny",
                f"{1000 * theirs:.0f}",
                f"{theirs / ours:.0f}",
            )
        )
    _table("The promptable network, 600 x 480", rows)

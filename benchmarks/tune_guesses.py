"""Fit on `train` the weights in `segmeter.algorithms.saliency` and `box_fit`, and print them."""

import numpy as np
from scipy.optimize import minimize

from benchmarks import data
from segmeter.algorithms import blobs, box_fit, grey, saliency
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.prompts import box_of
from segmeter.jobs.screen import region_of


def _whole(case):
    """The scan as a saliency sees it, its lesion, and the click's pixel."""
    box = region_of(case.scan).box
    window = Window.scaled(box, saliency.SIZE / box.size)
    click = np.clip(window.to_grid(np.add(case.click[::-1], 0.5)), 0, np.subtract(window.shape, 1))
    truth = window.cut(case.mask.astype(np.float32))
    return grey.stretch(window.cut(case.picture), 0.2), truth, tuple(click.astype(int).tolist())


def _of_blobs(found, truth):
    found = list(found)
    scores = [2 * truth[b.where][b.mask].sum() / (truth.sum() + b.mask.sum()) for b in found]
    return np.array([blob.features for blob in found]), np.array(scores)


def _of_ellipses(guesses, features, truth):
    """Each one's Dice, from rings of equal area."""
    areas = np.pi * guesses.radii.prod(axis=1) * np.sqrt(1 - guesses.leans**2)
    rings = np.sqrt((np.arange(8) + 0.5) / 8)
    inside = np.mean([guesses.sampled(truth, scale).mean(axis=0) for scale in rings], axis=0)
    return features, np.minimum(2 * inside * areas / (areas + truth.sum()), 1)


def _boxed(case, corners):
    box = box_of(corners, case.scan)
    window = Window.scaled(box.scaled(1.3), 64 / box.size)
    drawn = Box(0, 0, *window.shape).scaled(1 / 1.3)
    guesses = box_fit.ellipses_in(window.cut(case.picture, extend=True), drawn)
    return _of_ellipses(*guesses, window.cut(case.mask.astype(np.float32)))


def _fit(pictures, sharpness):
    """Make the softmax over each picture's guesses resemble one over their Dice."""
    pictures = [(features, scores) for features, scores in pictures if len(scores)]
    counts = [len(scores) for _, scores in pictures]
    owner, starts = np.repeat(range(len(counts)), counts), np.cumsum([0, *counts[:-1]])
    features, scores = (np.concatenate(part) for part in zip(*pictures, strict=True))
    scale = features.std(axis=0)
    features /= scale

    def softmax(values):
        odds = np.exp(values - np.maximum.reduceat(values, starts)[owner])
        return odds / np.add.reduceat(odds, starts)[owner]

    worth = np.maximum.reduceat(scores, starts)[owner]
    wanted = worth * softmax(sharpness * scores)

    def loss(weights):
        shares = softmax(features @ weights)
        slope = (worth * shares - wanted) @ features + 0.6 * weights
        return 0.3 * weights @ weights - wanted @ np.log(shares + 1e-300), slope

    best = minimize(loss, np.zeros(len(scale)), jac=True, method="L-BFGS-B", tol=1e-6).x
    return np.round(best / scale, 2).tolist()


if __name__ == "__main__":
    cases = data.lesions(split="train", every=2)
    clicked = [_whole(case) for case in cases]
    breasts = [_whole(case) for case in data.lesions(data.BREAST_SETS, "train", every=2)]
    fits = {
        "BLOB_AT_CLICK": ((_of_blobs(blobs.blobs_at(p, at), t) for p, t, at in clicked), 12),
        "ELLIPSE_ANYWHERE": (
            (_of_ellipses(*saliency.ellipses_anywhere(p), t) for p, t, _ in breasts),
            20,
        ),
        "ELLIPSE_AT_CLICK": (
            (_of_ellipses(*saliency.ellipses_at(p, at), t) for p, t, at in clicked),
            12,
        ),
        "ELLIPSE_IN_BOX": ((_boxed(c, box) for c in cases for box in (c.box, c.exact_box)), 60),
    }
    for name, (pictures, sharpness) in fits.items():
        print(name, "=", _fit(pictures, sharpness))

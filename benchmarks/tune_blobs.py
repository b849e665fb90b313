"""Fit the click's weights in `segmeter.algorithms.blobs` on the `train` split."""

import numpy as np
from scipy.optimize import minimize

from benchmarks import data
from segmeter.algorithms import blobs, grey
from segmeter.algorithms.window import Window
from segmeter.jobs.screen import region_of


def _candidates(case):
    box = region_of(case.scan).box
    window = Window.scaled(box, blobs.SIZE / box.size)
    picture = grey.stretch(window.cut(case.picture), 0.2)
    truth = window.cut(case.mask.view(np.uint8), nearest=True)
    pixel = tuple(
        np.clip(window.to_grid(np.add(case.click[::-1], 0.5)), 0, np.subtract(window.shape, 1))
        .astype(int)
        .tolist()
    )
    found = list(blobs.blobs_at(picture, pixel))
    scores = [
        2 * truth[blob.where][blob.mask].sum() / (truth.sum() + blob.mask.sum()) for blob in found
    ]
    return np.array([blob.features for blob in found]), np.array(scores)


def _fit(pictures):
    """Make the softmax over each picture's candidates resemble one over their Dice."""

    def loss(weights):
        total, slope = 0.05 * weights @ weights, 0.1 * weights
        for features, scores in pictures:
            wanted, logits = np.exp(12 * scores), features @ weights
            wanted, shares = wanted / wanted.sum(), np.exp(logits - logits.max())
            shares /= shares.sum()
            total -= scores.max() * wanted @ np.log(shares + 1e-300)
            slope = slope + scores.max() * (shares - wanted) @ features
        return total, slope

    return minimize(loss, np.zeros(pictures[0][0].shape[1]), jac=True).x


if __name__ == "__main__":
    pictures = [
        found
        for case in data.lesions(split="train", every=2)
        if len((found := _candidates(case))[1])
    ]
    print("CLICK_WEIGHTS =", np.round(_fit(pictures), 2).tolist())

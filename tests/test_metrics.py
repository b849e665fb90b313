import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage
from scipy.spatial.distance import cdist

from segmeter import InputError, metrics
from tests.phantoms import ellipse

FOUND, TRUTH = ellipse(), ellipse(centre=(95, 155))


def test_scores_follow_from_the_counts():
    counts = metrics.overlap([[1, 1, 1, 0, 0, 0, 0]], [[0, 1, 1, 1, 1, 0, 0]])
    assert counts == (2, 1, 2, 2)
    scores = (
        counts.dice,
        counts.jaccard,
        counts.sensitivity,
        counts.specificity,
        counts.accuracy,
        counts.false_positive_ratio,
    )
    assert scores == pytest.approx((4 / 7, 2 / 5, 1 / 2, 2 / 3, 4 / 7, 1 / 4))


@pytest.mark.parametrize(
    "reference",
    [
        TRUTH * 1,
        TRUTH * 255,
        np.dstack([TRUTH * 255] * 3),
        np.dstack([TRUTH * 200, TRUTH * 0, TRUTH * 0, TRUTH * 0 + 255]),
    ],
)
def test_every_way_of_storing_a_mask_scores_alike(reference):
    assert metrics.dice(FOUND, reference) == metrics.dice(FOUND, TRUTH)


def test_several_labels_need_a_choice():
    labels = TRUTH + 2 * ellipse(centre=(20, 20), radii=(5, 5))
    with pytest.raises(InputError, match="label"):
        metrics.dice(FOUND, labels)
    assert metrics.dice(FOUND, labels, label=1) == metrics.dice(FOUND, TRUTH)


def test_empty_masks():
    empty = np.zeros_like(TRUTH)
    assert metrics.dice(empty, TRUTH) == 0 and metrics.hd95(empty, TRUTH) == math.inf
    assert math.isnan(metrics.dice(empty, empty))


@given(
    st.sampled_from([(7, 9), (2, 5, 6), (5, 5, 6)]).flatmap(
        lambda shape: st.tuples(*[arrays(bool, shape).filter(np.any)] * 2)
    )
)
def test_distances_agree_with_brute_force(pair):
    spacing = (0.3, 0.7, 2.0)[: pair[0].ndim]
    between = cdist(*(np.argwhere(mask & ~ndimage.binary_erosion(mask)) * spacing for mask in pair))
    pooled = np.concatenate([between.min(axis=0), between.min(axis=1)])
    assert metrics.distances(*pair, spacing) == pytest.approx(
        (pooled.max(), np.percentile(pooled, 95), pooled.mean())
    )


@given(
    arrays(int, (5, 6), elements=st.integers(0, 4)),
    arrays(bool, (5, 6)).filter(lambda mask: 0 < mask.sum() < 30),
)
def test_roc_area_is_the_share_of_pairs_in_order(soft, truth):
    assert metrics.roc_area(soft, truth) == pytest.approx(
        np.mean(np.sign(soft[truth][:, None] - soft[~truth]) / 2 + 0.5)
    )


def test_psnr():
    assert metrics.psnr(np.full((4, 5), 25.5), np.zeros((4, 5))) == pytest.approx(20)

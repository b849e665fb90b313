import maxflow
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import filters

from segmeter import InputError, algorithms, metrics
from segmeter.algorithms import contour, masks
from segmeter.algorithms.box_fit import fitted_radius
from segmeter.algorithms.sequence import smoothed_at
from segmeter.algorithms.window import Box, Window
from tests.phantoms import ellipse, speckled

seeds = st.integers(0, 10**6).map(np.random.default_rng)
TRUTH = ellipse((60, 80), (30, 42), (14, 22))
ROUGH = ellipse((60, 80), (31, 40), (11, 18))
NOISY = 180 - 110.0 * TRUTH + np.random.default_rng(0).normal(0, 12, TRUTH.shape)


@given(st.floats(-180, 180), st.booleans(), st.floats(0.5, 3))
def test_a_window_maps_back_to_where_it_cut(degrees, mirrored, scale):
    window = Window.scaled(Box(-15, -5, 75, 85), scale).turned(degrees).flipped(cols=mirrored)
    back = window.paste(window.cut(TRUTH.astype(np.float32)), np.s_[0:60, 0:80], outside=0)
    assert metrics.dice(back > 0.5, TRUTH) > 0.98
    assert np.argwhere(back > 0.5).mean(axis=0) == pytest.approx((30, 42), abs=0.15)


@given(seeds)
def test_an_outline_encloses_its_masks_area(random):
    mask = masks.one_piece(
        masks.opening(random.random((30, 40)) < 0.92, 2) | ellipse((30, 40), (15, 20), (6, 9))
    )
    assert contour.area(contour.outline(mask, smoothing=0)) == pytest.approx(
        mask.sum() - 0.5, abs=3
    )


@given(seeds, st.floats(0.4, 0.95))
def test_an_unsmoothed_outline_passes_once_through_each_outer_edge(random, level):
    mask = masks.one_piece(np.pad(random.random((9, 11)) > level, 1))
    mask[5, 5] |= not mask.any()
    across, down = np.argwhere(mask[:, 1:] != mask[:, :-1]), np.argwhere(mask[1:] != mask[:-1])
    edges = np.concatenate([np.add(across, (0.5, 1)), np.add(down, (1, 0.5))])
    ring = contour.outline(mask, smoothing=0)
    assert sorted(ring.tolist()) == sorted(edges.tolist())
    assert np.linalg.norm(ring - np.roll(ring, 1, axis=0), axis=1).max() <= 1


@given(seeds, st.sampled_from([40, 215]), st.floats(0, 0.3))
def test_a_box_is_fitted_to_its_dark_or_bright_lesion_however_loose(random, level, slack):
    picture = np.where(TRUTH, level, 128) + random.normal(0, 10, TRUTH.shape)
    fitted = fitted_radius(picture, Box.around(TRUTH).scaled(1 + slack)) < 1
    assert metrics.dice(fitted, TRUTH) > 0.88


def test_a_click_finds_a_lesion_that_no_threshold_parts_from_its_shadow():
    lesion = ellipse((112, 146), (42, 70), (17, 25))
    picture = np.where(lesion, 60.0, 160)
    picture[42:, 58:82] = 60
    assert metrics.dice(algorithms.region_at(picture, (38, 66)).mask, lesion) > 0.85


def test_smoothing_in_time_keeps_a_parabolas_peak():
    curve = -((np.arange(12.0) - 5) ** 2)
    assert [smoothed_at(curve, frame, 3) for frame in range(12)] == pytest.approx(curve, abs=1e-9)


@given(seeds, st.integers(1, 14), st.integers(1, 14))
def test_cuts_equal_the_oracles_round_after_round(random, rows, cols):
    across, down = 3 * random.random((rows, cols - 1)), 3 * random.random((rows - 1, cols))
    ours = algorithms.GridCut(across, down)
    for gain in random.normal(0, 3, (3, rows, cols)):
        oracle = maxflow.GraphFloat()
        nodes = oracle.add_grid_nodes((rows, cols))
        for costs, first, second in (
            (across, nodes[:, :-1], nodes[:, 1:]),
            (down, nodes[:-1], nodes[1:]),
        ):
            oracle.add_edges(first.ravel(), second.ravel(), costs.ravel(), costs.ravel())
        oracle.add_grid_tedges(nodes, gain.clip(0), (-gain).clip(0))
        assert ours.cost(ours.cut(gain)) == pytest.approx(oracle.maxflow(), rel=1e-4, abs=1e-4)


def test_a_cut_refuses_negative_costs():
    with pytest.raises(InputError, match="negative"):
        algorithms.GridCut(-np.ones((2, 2)), np.ones((1, 3)))


@pytest.mark.parametrize(
    "start", [ROUGH, masks.dilate(TRUTH, 3), ellipse((60, 80), (30, 42), (3, 3))]
)
def test_the_level_set_finds_the_edge_from_any_start(start):
    parameters = algorithms.TwoCycle(window=21, neighbourhood=1, area_weight=-0.5)
    assert (
        metrics.dice(algorithms.membership_level_set(NOISY, start, parameters).mask, TRUTH) > 0.97
    )


def test_the_level_set_takes_the_papers_values_and_its_own_start():
    start = algorithms.otsu_start(NOISY, click=(30, 42))
    mask, iterations = algorithms.membership_level_set(NOISY, start)
    assert metrics.dice(mask, TRUTH) > 0.95 and 0 < iterations < 2000


def test_the_area_weight_shrinks_and_empty_or_full_starts_stay():
    flat = np.zeros(TRUTH.shape)
    assert not algorithms.membership_level_set(
        flat, TRUTH, algorithms.TwoCycle(area_weight=1)
    ).mask.any()
    assert algorithms.membership_level_set(NOISY, np.ones_like(TRUTH)).mask.all()


def test_an_exclude_click_cuts_the_start_at_its_neck():
    other = ellipse((60, 80), (30, 10), (9, 9))
    image = np.where(TRUTH | other | ellipse((60, 80), (30, 20), (4, 9)), 40, 200)
    assert algorithms.otsu_start(image, click=(30, 42))[30, 10]
    start = algorithms.otsu_start(image, click=(30, 42), exclude=[(30, 10)])
    assert not start[30, 10] and metrics.dice(start, TRUTH) > 0.95


@pytest.mark.parametrize(
    "model",
    ["chan_vese", "region_scalable_fitting", "selective_local_global", "local_gaussian_fitting"],
)
def test_the_compared_models_improve_a_rough_start(model):
    mask = masks.part_overlapping(getattr(algorithms, model)(NOISY, ROUGH).mask, ROUGH)
    assert metrics.dice(masks.fill_holes(mask), TRUTH) > metrics.dice(ROUGH, TRUTH) + 0.05


def test_phase_congruency_marks_an_edge_whatever_its_contrast():
    strong, faint = (algorithms.phase_congruency(NOISY * gain) for gain in (1, 0.05))
    rim = masks.dilate(TRUTH, 1) & ~masks.erode(TRUTH, 1)
    assert strong.congruency[rim].mean() > 5 * strong.congruency[~masks.dilate(rim, 2)].mean()
    assert strong.congruency == pytest.approx(faint.congruency, abs=0.01)
    assert strong.even[30, 22] * strong.even[30, 18] < 0


@pytest.mark.parametrize(
    "energy", [{}, {"frequency": 1}, {"frequency": 1, "reading": "gated"}, "paper"]
)
def test_cosegmentation_improves_rough_starts(energy):
    energy = (
        algorithms.Energy.paper()
        if energy == "paper"
        else algorithms.Energy(**energy, pose_extent=1.2)
    )
    outcome = algorithms.cosegment([NOISY, NOISY[::-1]], [ROUGH, ROUGH[::-1]], energy)
    assert (
        min(metrics.dice(outcome.masks[0], TRUTH), metrics.dice(outcome.masks[1], TRUTH[::-1]))
        > 0.93
    )


def test_saliency_and_a_click_find_a_dark_lesion():
    lesion = ellipse((110, 150), (45, 80), (14, 22))
    for found in (
        algorithms.salient_region(speckled(lesion)),
        algorithms.region_at(speckled(lesion), (40, 75)),
    ):
        assert metrics.dice(found.mask, lesion) > 0.85


def test_a_mixture_fits_two_peaks():
    levels = np.arange(256)
    density = sum(np.exp(-((levels - mean) ** 2) / 200) for mean in (60, 180))
    assert (
        np.abs(algorithms.mixture_density(1000 * density, 2) - density / density.sum()).sum() < 0.05
    )


@given(seeds)
def test_fuzzy_c_means_on_the_histogram_equals_that_on_the_pixels(random):
    image = random.choice([30, 120, 220], (20, 30)) + random.integers(-15, 16, (20, 30))
    centres = np.array([10.5, 100.5, 240.5])
    found = algorithms.fuzzy_c_means(image, start=centres, tolerance=1e-6).centres
    for _ in range(60):
        closeness = (image.reshape(-1, 1) - centres) ** -2.0
        weights = (closeness / closeness.sum(axis=1, keepdims=True)) ** 2
        centres = image.ravel() @ weights / weights.sum(axis=0)
    assert found == pytest.approx(centres, abs=0.01)


def test_density_peaks_set_the_number_of_clusters():
    assert algorithms.fuzzy_c_means(NOISY, None).centres == pytest.approx([70, 180], abs=3)
    assert algorithms.k_means(NOISY, 2).centres == pytest.approx([70, 180], abs=3)


@given(seeds)
def test_otsu_agrees_with_scikit_image(random):
    image = np.clip(random.normal(random.choice([50, 120, 200], 3000), 20), 0, 255).astype(np.uint8)
    counts = np.bincount(image, minlength=256)
    assert algorithms.otsu_thresholds(counts) == [filters.threshold_otsu(image)]
    assert algorithms.otsu_thresholds(counts, 3) == pytest.approx(
        filters.threshold_multiotsu(image), abs=1
    )


@given(seeds, st.sampled_from(["exponential", "rational"]))
def test_diffusion_follows_its_formula(random, conduction):
    expected = image = random.uniform(0, 60, (9, 13))
    for _ in range(5):
        padded = np.pad(expected, 1, mode="edge")
        steps = (
            np.array([padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:]])
            - expected
        )
        ratio = (steps / 15) ** 2
        expected = expected + 0.15 * (
            steps * (np.exp(-ratio) if conduction == "exponential" else 1 / (1 + ratio))
        ).sum(axis=0)
    assert algorithms.perona_malik(image, 5, conduction=conduction) == pytest.approx(
        expected, abs=0.02
    )


def test_the_papers_morphology_filter_and_shape_rule():
    mask = np.zeros((60, 80), bool)
    mask[5:21, 5:33] = mask[30:50, 40:60] = True
    mask[10, 10] = False
    (kept,) = algorithms.select_by_aspect(algorithms.close_gaps(mask))
    assert kept.sum() == 16 * 28
    assert algorithms.masked_filter(np.where(mask, 7.0, 500), mask) == pytest.approx(
        7.0 * mask, abs=1e-4
    )


@given(seeds, st.sampled_from([0, 3]))
def test_a_mean_shift_step_is_the_weighted_mean(random, power):
    image = random.uniform(0, 80, (7, 11))
    spatial = random.choice([1.0, 2.5], (7, 11))
    tonal = random.uniform(10, 30, (7, 11))
    found = algorithms.mean_shift_filter(image, spatial, tonal, power=power, steps=1)
    for pixel in [(0, 0), (3, 5), (6, 9)]:
        offsets = np.indices(image.shape) - np.reshape(pixel, (2, 1, 1))
        near = (np.abs(offsets).max(axis=0) <= 2 * spatial[pixel]) * np.exp(
            -(offsets**2).sum(axis=0) / (2 * spatial[pixel] ** 2)
        )
        weights = near * tonal**-power * np.exp(-((image - image[pixel]) ** 2) / (2 * tonal**2))
        assert found[pixel] == pytest.approx(np.average(image, weights=weights), abs=0.05)


def test_the_mean_shift_removes_noise_and_keeps_the_edge():
    clean = 180 - 110.0 * TRUTH
    assert (
        metrics.psnr(algorithms.mean_shift_filter(NOISY, 3, 30), clean)
        > metrics.psnr(NOISY, clean) + 12
    )


def test_the_bandwidth_rules():
    classes = np.repeat([[0] * 5 + [1] * 3], 4, axis=0)
    assert algorithms.spatial_bandwidth(classes)[0].tolist() == [5, 4, 3, 2, 1, 1, 2, 3]
    assert algorithms.range_bandwidth(classes * 100, 1)[1] == pytest.approx(
        [0.01] * 4 + [20, 20, 0.01, 0.01], abs=1e-3
    )
    assert algorithms.neighbour_bandwidth(classes * 100, share=0.5)[0, [0, 7]].tolist() == [1, 100]


def test_a_region_grows_along_small_steps_only():
    image = np.array([[0, 2, 4, 6, 50, 52], [99, 99, 99, 99, 8, 99]])
    assert np.argwhere(algorithms.grow_region(image, (0, 0), 3)).tolist() == [
        [0, 0],
        [0, 1],
        [0, 2],
        [0, 3],
        [1, 4],
    ]
    assert (
        metrics.dice(algorithms.grow_region(np.where(TRUTH, NOISY / 50, 200), (30, 42), 2), TRUTH)
        == 1
    )

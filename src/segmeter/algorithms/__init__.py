"""The algorithms on their own: arrays in, arrays out. Pixels are (row, col) here.

Each is imported when first used, since Numba and SciPy are slow to load.
"""

import importlib
from typing import Any

_MODULES = {
    "active_contours": "chan_vese local_gaussian_fitting region_scalable_fitting selective_local_global",
    "clustering": "density_peaks fuzzy_c_means k_means mixture_density",
    "contour": "outline",
    "cosegmentation": "Energy cosegment pose_radius",
    "diffusion": "perona_malik",
    "grey": "otsu_thresholds",
    "level_set": "TwoCycle membership_level_set otsu_start",
    "log_gabor": "Bank phase_congruency",
    "masks": "trace_outlines",
    "max_flow": "GridCut",
    "mean_shift": "grow_region mean_shift_filter neighbour_bandwidth range_bandwidth spatial_bandwidth",
    "saliency": "region_at salient_region",
    "scan_region": "find_scan_region",
    "vertebra_shapes": "best_chain candidate_bodies close_gaps masked_filter select_by_aspect",
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)

"""python -m benchmarks [GROUP | MODULE.FUNCTION ...] prints tables as Markdown; no name runs all."""

import argparse
import importlib

GROUPS = {
    "lv": "lv.stills lv.presentations lv.cines lv.other_views",
    "mean-shift": "mean_shift.detector mean_shift.bandwidths",
    "lesion": "lesion.network lesion.heads_clips_and_nothing lesion.contours",
    "breast": "breast.network breast.sweeps breast.cosegmentation",
    "spine": "spine.network spine.collapsed_and_paired spine.clustering",
    "review": "review.flags",
    "training": "training.fine_tuning training.int8",
    "speed": "kernels.kernels kernels.methods kernels.sam speed.jobs speed.shares speed.start_up files.readers files.writers batch.throughput batch.killed viewer.calls viewer.latency",
}

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description=__doc__, epilog=f"Groups: {', '.join(GROUPS)}."
)
parser.add_argument("names", nargs="*", default=list(GROUPS))
parser.add_argument(
    "--model", help="for lesion.network and spine.network: a model other than the shipped one"
)
arguments = parser.parse_args()
for name in (name for asked in arguments.names for name in GROUPS.get(asked, asked).split()):
    module, _, function = name.partition(".")
    getattr(importlib.import_module(f"benchmarks.{module}"), function)(
        *filter(None, [arguments.model])
    )

"""Segment and measure ultrasound and spine MR on an ordinary CPU, offline.

Each name is imported when first used, so that `import segmeter` costs nothing.
"""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

from segmeter._version import __version__ as __version__

if TYPE_CHECKING:
    from segmeter.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name in ("algorithms", "metrics", "api"):
            return importlib.import_module(f"segmeter.{name}")
        # Python itself asks for a submodule's name before it imports that submodule.
        if (name.startswith("_") and name != "__all__") or importlib.util.find_spec(
            f"segmeter.{name}"
        ):
            raise AttributeError(f"module 'segmeter' has no attribute {name!r}")
        return getattr(importlib.import_module("segmeter.api"), name)

    def __dir__() -> list[str]:
        return importlib.import_module("segmeter.api").__all__

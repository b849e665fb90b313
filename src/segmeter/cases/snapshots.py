"""Labels that are edited in place, and states of them to store or to go back to."""

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from segmeter.io.picture import decode_png, encode_png
from segmeter.jobs.tracing import FrameCache
from segmeter.parallel import each

Snapshot = dict[int, bytes]
"""A PNG for each traced frame. Snapshots share the very bytes of a frame that did not change."""


class Snapshots:
    """`cache` holds what was measured in each frame, and forgets a frame that changes."""

    def __init__(self, labels: NDArray[np.uint8]) -> None:
        self.labels = labels
        self.cache: FrameCache = {}
        self._latest: Snapshot = {}
        self._sums: list[int | None] = [None] * len(labels)

    def take(self) -> Snapshot:
        changed = {index for index in range(len(self.labels)) if self._changed(index)}
        traced = [index for index in changed if self.labels[index].any()]
        encoded = each(lambda index: encode_png(self.labels[index]), traced)
        kept = {index: png for index, png in self._latest.items() if index not in changed}
        self._latest = kept | dict(zip(traced, encoded, strict=True))
        return self._latest

    def restore(self, snapshot: Snapshot) -> None:
        """Make the labels those of a snapshot, whatever has been done to them."""
        for index in range(len(self.labels)):
            if self._changed(index) or snapshot.get(index) is not self._latest.get(index):
                self.labels[index] = decode_png(snapshot[index]) if index in snapshot else 0
                self._changed(index)
        self._latest = snapshot

    def _changed(self, index: int) -> bool:
        """Since this was last asked of that frame."""
        before, self._sums[index] = (
            self._sums[index],
            imagecodecs.deflate_crc32(self.labels[index].ravel()),
        )
        if self._sums[index] != before:
            self.cache.pop(index, None)
        return self._sums[index] != before

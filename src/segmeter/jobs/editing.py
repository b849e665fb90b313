"""A person's corrections to labels, whatever the job. Points are (x, y), as everywhere in public."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from segmeter.algorithms import masks, sculpting
from segmeter.algorithms.window import Box
from segmeter.errors import InputError
from segmeter.jobs import lesion
from segmeter.jobs.arguments import choose_method
from segmeter.jobs.lesion.follow import trace_one
from segmeter.jobs.lesion.prompt import Prompt, prompts_of
from segmeter.jobs.prompts import line_of
from segmeter.jobs.tracing import Remarks, Tracing
from segmeter.measure.discs import MYOCARDIUM
from segmeter.scan import Scan


@dataclass
class Editor:
    """Changes `labels` in place, on one `frame`; `label` is the contour in hand."""

    job: str
    scan: Scan
    labels: NDArray[np.uint8]
    frame: int
    label: int

    @property
    def mask(self) -> masks.Mask:
        return self.labels[self.frame] == self.label

    def brush(self, points: Sequence[Any], radius: float) -> None:
        """Add to the contour in hand; a stroke that does not touch it starts another."""
        painted = sculpting.stroke(self.scan.frame_shape, line_of(points), radius, self.scan.aspect)
        if self.job != "lv" and self.mask.any() and not (painted & self.mask).any():
            touched = np.bincount(self.labels[self.frame][painted], minlength=2)[1:]
            self.label = int(touched.argmax()) + 1 if touched.any() else self._unused_label()
        self._keep(self.mask | painted)

    def erase(self, points: Sequence[Any], radius: float) -> None:
        painted = sculpting.stroke(self.scan.frame_shape, line_of(points), radius, self.scan.aspect)
        self._take_in_hand(painted)
        self._keep(self.mask & ~painted)

    def pull(self, points: Sequence[Any], radius: float) -> None:
        line = line_of(points)
        self._take_in_hand(
            sculpting.stroke(self.scan.frame_shape, line[:1], max(radius, 4), self.scan.aspect)
        )
        self._keep(sculpting.pulled(self._traced(), line[0], line[-1], radius))

    def cut(self, points: Sequence[Any]) -> None:
        self._take_in_hand(sculpting.stroke(self.scan.frame_shape, line_of(points), 1))
        self._keep(sculpting.severed(self._traced(), line_of(points)))

    def snap(self, points: Sequence[Any] = ()) -> None:
        """Move a rough outline, or else the contour in hand, onto the edge with the level set."""
        rough = (
            sculpting.enclosed(self.scan.frame_shape, line_of(points))
            if len(points)
            else self._traced()
        )
        if np.count_nonzero(rough) < 16:
            raise InputError("That outline is too small. Draw a loop around the target.")
        if self.job != "lv" and self.mask.any() and not (rough & self.mask).any():
            self.label = self._unused_label()
        tracer, _ = lesion.tracer_of("level-set", lesion.LevelSetOptions(shape_weight=1.5), None)
        snapped = tracer(
            self.scan.frames[self.frame], Prompt(previous=rough), lambda: Box.around(rough)
        ).mask(rough.shape)
        self._keep(snapped if snapped.any() else rough)

    def prompt(self, method: str, **prompts: Any) -> Remarks:
        """A click or box traces a contour; include and exclude clicks refine the one in hand."""
        refining = bool(prompts.get("include") or prompts.get("exclude")) and self.mask.any()
        (prompt,) = prompts_of(
            self.scan, self.frame, start=self.mask if refining else None, **prompts
        )
        method, options = choose_method(lesion.METHODS, method, None)
        tracer, identity = lesion.tracer_of(method, options, None)
        tracing = Tracing(np.zeros(self.labels.shape, np.uint8), method, options, identity)
        # Only a new lesion is followed through the clip; a correction is carried on request.
        reach = None if self.job in ("lesion", "breast") and not refining else 0
        trace_one(self.scan, tracer, prompt, self.frame, 1, tracing, reach=reach)
        found = tracing.labels[self.frame] > 0
        if not found.any():
            raise InputError("Nothing was found there. Try a box, or draw with the brush.")
        if not refining and self.job != "lv":
            under = np.bincount(self.labels[self.frame][found], minlength=2)
            self.label = (
                int(under[1:].argmax()) + 1
                if under[1:].max() > 0.3 * under.sum()
                else self._unused_label()
            )
        for frame in np.flatnonzero(tracing.labels.any(axis=(1, 2))):
            self._keep(tracing.labels[frame] > 0, int(frame))
        return tracing.remarks

    def carry(self, before: masks.Mask, reach: int) -> None:
        """Make the neighbours' contours change as this frame's did from `before`, fading with distance.

        A neighbour with no contour gets this frame's, refitted to its own picture.
        """
        after = self._traced()
        change = masks.signed_depth(after) - masks.signed_depth(before) if before.any() else None
        tracer, _ = lesion.tracer_of("network", lesion.LesionNetworkOptions(), None)
        for way in (1, -1):
            last = after
            for step in range(1, reach + 1):
                frame = self.frame + way * step
                if not 0 <= frame < len(self.labels):
                    break
                own = self.labels[frame] == self.label
                if change is not None and own.any():
                    last = masks.signed_depth(own) + change * (1 - (step - 1) / reach) > 0
                else:
                    last = tracer(
                        self.scan.frames[frame], Prompt(previous=last), lambda: Box.around(after)
                    ).mask(own.shape)
                if not last.any():
                    break
                self._keep(last, frame)

    def delete(self, *, everywhere: bool) -> None:
        where = self.labels if everywhere else self.labels[self.frame]
        where[where == self.label] = 0

    def renumber(self) -> None:
        """Close the gaps in the labels; vertebral bodies count from the bottom up."""
        if self.job == "lv":
            return
        present = [
            label
            for label in range(1, int(self.labels.max()) + 1)
            if any((f == label).any() for f in self.labels)
        ]
        if self.job == "spine":
            present.sort(
                key=lambda label: -Box.around((self.labels == label).any(axis=0)).centre[0]
            )
        if present != list(range(1, len(present) + 1)):
            numbers = np.zeros(256, np.uint8)
            numbers[present] = np.arange(1, len(present) + 1)
            self.labels[...], self.label = numbers[self.labels], int(numbers[self.label]) or 1

    def _keep(self, mask: masks.Mask, frame: int | None = None) -> None:
        """Make a mask the contour: one piece without holes, but for the ring of muscle."""
        labels = self.labels[self.frame if frame is None else frame]
        was = labels == self.label
        if self.job == "lv" and self.label == MYOCARDIUM:
            mask = mask & (was | (labels == 0))
        else:
            mask = masks.one_piece(mask)
        given_up = was & ~mask
        labels[given_up], labels[mask] = 0, self.label
        if self.job == "lv" and self.label == 1 and given_up.any() and labels.max() > 1:
            # What the cavity gives up goes to its nearest neighbour, so the mitral ring stays known.
            muscle, atrium = (masks.signed_depth(labels == label)[given_up] for label in (2, 3))
            labels[given_up] = np.where(atrium > muscle, 3, 2) * (np.maximum(muscle, atrium) > -1e3)

    def _take_in_hand(self, touched: masks.Mask) -> None:
        under = np.bincount(self.labels[self.frame][touched], minlength=256)
        if not under[self.label] and under[1:].any() and self.job != "lv":
            self.label = int(under[1:].argmax()) + 1

    def _traced(self) -> masks.Mask:
        if not self.mask.any():
            raise InputError(
                "There is no such contour on this frame. Click, box or brush one first."
            )
        return self.mask

    def _unused_label(self) -> int:
        if self.labels.max() == 255:
            raise InputError("A case holds 255 contours at most.")
        return int(self.labels.max()) + 1

"""The breast network on a still or a sweep."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from segmeter import metrics
from segmeter.algorithms import grey, masks
from segmeter.algorithms.window import Box, Window
from segmeter.jobs.answer import Answer, merged
from segmeter.jobs.breast.sweep import is_blip, is_sweep, link, mend
from segmeter.jobs.lesion import network as promptable
from segmeter.jobs.lesion.prompt import Prompt
from segmeter.jobs.tracing import Tracing
from segmeter.networks.inputs import BREAST_GRID, LESION_GRID, lesion_box, standardise
from segmeter.networks.runner import Network, load_network, logit, probability
from segmeter.parallel import Progress, each
from segmeter.scan import Scan

_TUMOUR = 0.5  # the score at which a region is traced
_SUSPECT = 0.15  # and at which one that is not traced needs review
_FURTHER_TUMOUR = 0.85  # the mean probability that a second region needs
_SURE = 0.92
_VETO = 0.3  # a still's region that the promptable network believes in less is dropped
_LEAST_AGREEMENT = 0.93
_LEAST_CELLS = 6


@dataclass(frozen=True)
class BreastNetworkOptions:
    """`second_pass` redraws each tumour in close-up with the promptable network. `sweep` lets
    neighbouring frames mend each other."""

    second_pass: bool = True
    sweep: bool = True


@dataclass(frozen=True)
class Sighting:
    """One frame as the network sees it: small, with each cell's probability of tumour."""

    picture: NDArray[Any]
    tumour: NDArray[Any]
    tissue: float
    lesion: float
    dice: float


def trace(
    scan: Scan,
    whole: Box,
    network: Network,
    options: BreastNetworkOptions,
    tracing: Tracing,
    progress: Progress | None,
) -> None:
    """Add the tumours in one pane of the screen to `tracing`."""
    window, count = Window.over(whole, BREAST_GRID), len(scan.frames)
    seen = each(
        lambda f: sight(
            network,
            window.cut(scan.frames[f]),
            (False, True) if count < 4 or not options.sweep else (f % 2 == 1,),
        ),
        range(count),
        progress,
    )
    remarks = tracing.remarks
    if np.median([s.tissue for s in seen]) < 0.5 or not any(s.picture.any() for s in seen):
        remarks.doubt("The picture does not look like breast ultrasound, so no tumour is traced.")
        return
    maps, belief = np.array([s.tumour for s in seen]), np.array([s.lesion for s in seen])
    sweep = options.sweep and count > 2 and is_sweep([s.picture for s in seen])
    if sweep:
        maps, belief = mend(
            [s.picture for s in seen], maps, belief, np.array([s.dice for s in seen])
        )
    elif options.sweep and count > 2:
        remarks.doubt("The frames do not look like one sweep, so each is traced alone.")
    found = [_tumours(tumour, lesion) for tumour, lesion in zip(maps, belief, strict=True)]
    tracks = link([[part for part, score in parts if score >= _TUMOUR] for parts in found])
    if sweep:
        tracks = [track for track in tracks if not is_blip(track, [s.tumour for s in seen])]
    first_label = int(tracing.labels.max()) + 1
    refiner = load_network("lesion") if options.second_pass else None

    def paint(frame: int) -> list[Answer]:
        answers = []
        for label, track in enumerate(tracks[: 256 - first_label], first_label):
            if frame in track:
                answer = _outlined(
                    refiner,
                    scan.frames[frame],
                    window,
                    maps[frame],
                    track[frame],
                    frame % 2 == 1 if count > 3 else None,
                )
                answers.append(answer)
                if not sweep and answer.present < _VETO:
                    continue
                mask = answer.mask(scan.frame_shape)
                inside = whole.slices(mask.shape)
                np.putmask(
                    tracing.labels[frame][inside],
                    (mask & (tracing.labels[frame] == 0))[inside],
                    label,
                )
                tracing.soft.setdefault(frame, []).append((answer.window, answer.logits))
        return answers

    for frame, tumour in enumerate(maps):
        tracing.soft.setdefault(frame, []).append((window, np.minimum(logit(tumour), 0)))
    answers = [answer for in_frame in each(paint, range(count)) for answer in in_frame]
    _judge(seen, found, tracks, answers, tracing)


def sight(network: Network, picture: NDArray[Any], mirrors: tuple[bool, ...]) -> Sighting:
    shown = standardise(picture)
    looks = each(
        lambda mirror: network(np.ascontiguousarray(shown[None, None, :, :: -1 if mirror else 1])),
        mirrors,
    )
    maps = [
        probability(look.maps[0, 0, :, :: -1 if mirror else 1])
        for look, mirror in zip(looks, mirrors, strict=True)
    ]
    opinions = [
        float(np.mean([probability(look.verdicts[name]) for look in looks]))
        for name in ("tissue", "lesion", "dice")
    ]
    small = cv2.resize(shown, maps[0].shape[::-1], interpolation=cv2.INTER_AREA)
    return Sighting(small, np.mean(maps, axis=0), *opinions)


def _tumours(tumour: NDArray[Any], lesion: float) -> list[tuple[masks.Mask, float]]:
    """Each region with its score. The frame's verdict vouches for its best region only."""
    level = float(np.clip(0.5 * tumour.max(), 0.05, 0.4))
    parts = [part for part in masks.parts(tumour > level) if part.sum() >= _LEAST_CELLS]
    parts.sort(key=lambda part: -float((tumour[part] ** 3).sum()))
    strengths = [float(tumour[part].mean()) for part in parts]
    return [
        (
            part,
            (strength + lesion) / 2
            if rank == 0
            else min(lesion, strength * _TUMOUR / _FURTHER_TUMOUR),
        )
        for rank, (part, strength) in enumerate(zip(parts, strengths, strict=True))
    ]


def _outlined(
    refiner: Network | None,
    picture: NDArray[Any],
    window: Window,
    tumour: NDArray[Any],
    part: masks.Mask,
    mirror: bool | None,
) -> Answer:
    own = np.where(masks.dilate(part, 2), tumour * max(1, 0.8 / tumour[part].max()), 0)
    rough = Answer(window, logit(own))
    if refiner is None or (box := rough.box()) is None:
        return rough
    close = Window.over(lesion_box(box, boxed=False).scaled(1.1), LESION_GRID)
    click = window.regridded(part.shape).to_picture(np.add(masks.deepest_pixel(part), 0.5))
    prompt = Prompt(include=((click[0], click[1]),))
    looks = each(
        lambda flip: promptable.ask(refiner, picture, close.flipped(cols=flip), prompt),
        (False, True) if mirror is None else (mirror,),
    )
    second = merged(looks)
    first = window.carry(own, second.window, second.logits.shape)
    blend = grey.blur((first + 1.2 * probability(second.logits)) / 2.2, 0.5)
    agreement = metrics.dice(blend > 0.5, second.logits > 0) if (blend > 0.5).any() else 0.0
    return Answer(second.window, logit(blend), second.present, agreement)


def _judge(
    seen: list[Sighting],
    found: list[list[tuple[masks.Mask, float]]],
    tracks: list[dict[int, masks.Mask]],
    answers: list[Answer],
    tracing: Tracing,
) -> None:
    traced = sorted({frame for track in tracks for frame in track})
    if not traced:
        scores = [
            max([score for _, score in parts] + [s.lesion / 2])
            for parts, s in zip(found, seen, strict=True)
        ]
        if max(scores) >= _SUSPECT or max(s.lesion for s in seen) > 0.5:
            where = f" in frame {int(np.argmax(scores))}" if len(seen) > 1 else ""
            tracing.remarks.doubt(
                f"No tumour is traced, but a region{where} comes close to looking like one."
            )
        return
    if not tracing.labels.any():
        tracing.remarks.doubt("No tumour is traced, but the two networks disagree about a region.")
    elif np.median([found[frame][0][1] for frame in traced]) < _SURE:
        tracing.remarks.doubt(
            "What is traced may be normal tissue or a shadow, or only part of a tumour."
        )
    elif np.median([answer.dice for answer in answers]) < _LEAST_AGREEMENT:
        tracing.remarks.doubt(
            "The tumour's extent is hard to make out: the two networks draw it differently."
        )

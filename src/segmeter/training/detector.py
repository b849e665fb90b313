"""Faster R-CNN for the ventricle, started from ImageNet and trained from boxes alone."""

from typing import Any

import numpy as np
import timm
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead
from torchvision.ops import MultiScaleRoIAlign, masks_to_boxes

from segmeter.algorithms.window import Box, Window
from segmeter.networks.inputs import DETECTOR_CLASSES, DETECTOR_GRID, detector_box, standardise
from segmeter.training import augment, echo_views
from segmeter.training.examples import Example, Library, Sampler, Traced, pick
from segmeter.training.recipe import Recipe
from segmeter.training.unet import ENCODER

_WIDTH, _HEAD, _POOLED = 64, 128, 7
_LONG_AXIS, _SHORT_AXIS = 1.0, 2.0


class _Backbone(nn.Module):
    """MobileNetV3 cut at stride 16."""

    out_channels = _WIDTH

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        encoder: Any = timm.create_model(ENCODER, pretrained=pretrained, in_chans=1)
        self.stages = nn.Sequential(encoder.conv_stem, encoder.bn1, *encoder.blocks[:5])
        self.narrow = nn.Sequential(
            nn.Conv2d(112, _WIDTH, 3, padding=1, bias=False), nn.BatchNorm2d(_WIDTH), nn.ReLU()
        )

    def forward(self, pictures: Tensor) -> Any:
        return self.narrow(self.stages(pictures))


class Detector(nn.Module):
    """Gives the best boxes as (x0, y0, x1, y1), with their classes and scores."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.model = FasterRCNN(
            _Backbone(pretrained),
            min_size=DETECTOR_GRID[0],
            max_size=DETECTOR_GRID[1],
            image_mean=[0.0],
            image_std=[1.0],
            rpn_anchor_generator=AnchorGenerator(((32, 52, 84),), ((0.8, 1.5, 2.6),)),
            rpn_pre_nms_top_n_train=100,
            rpn_post_nms_top_n_train=32,
            rpn_pre_nms_top_n_test=60,
            rpn_post_nms_top_n_test=16,
            rpn_nms_thresh=0.8,
            rpn_batch_size_per_image=64,
            box_roi_pool=MultiScaleRoIAlign(["0"], _POOLED, sampling_ratio=1),
            box_head=TwoMLPHead(_WIDTH * _POOLED**2, _HEAD),
            box_predictor=FastRCNNPredictor(_HEAD, len(DETECTOR_CLASSES)),
            box_batch_size_per_image=16,
            box_positive_fraction=0.6,
            box_score_thresh=0.01,
            box_nms_thresh=1.0,  # overlapping boxes are averaged afterwards, which beats choosing
            box_detections_per_img=16,
        )

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        (found,) = self.model([pictures[0]])
        return found["boxes"], found["labels"], found["scores"]


def _loss(network: Detector, pictures: Tensor, maps: Tensor, classes: Tensor) -> Tensor:
    """A map holds its example's box, filled; class 0 has none."""
    edges = torch.tensor([0, 0, 1, 1], device=maps.device)
    targets = [
        {"boxes": masks_to_boxes(box[kind > 0]) + edges, "labels": kind[kind > 0].long()}
        for box, kind in zip(maps, classes, strict=True)
    ]
    losses = network.model(list(pictures), targets)
    total: Tensor = sum(losses.values()) + losses["loss_box_reg"]
    return total


def _sampler(library: Library) -> Sampler:
    four, short = library["camus_4ch"], library["short_axis"]
    apical = four + library["camus_2ch"]
    others = [cases for name in ("busi", "mmotu", "ddti", "spider") if (cases := library[name])]

    def sample(random: Generator) -> Example:
        draw = random.random()
        if draw < 0.06:
            other = pick(random, others[random.integers(len(others))])
            return _example(random, other._replace(mask=np.zeros_like(other.mask)), 0.0)
        if draw < 0.16:
            return _example(random, pick(random, short), _SHORT_AXIS)
        if draw < 0.21:
            phantom = echo_views.short_axis_phantom(
                random, pick(random, short if draw < 0.18 else four)
            )
            return _example(random, phantom, _SHORT_AXIS)
        if draw < 0.27:
            return _example(
                random,
                echo_views.oesophageal(random, pick(random, four)),
                _LONG_AXIS,
                inverted=True,
            )
        return _example(random, pick(random, apical), _LONG_AXIS, inverted=draw < 0.31)

    return sample


def _own_sampler(cases: list[Traced]) -> Sampler:
    def sample(random: Generator) -> Example:
        case = pick(random, cases)
        if not (case.mask == 1).any():
            return _example(random, case, 0.0)
        return _example(random, case, _LONG_AXIS if echo_views.is_long_axis(case) else _SHORT_AXIS)

    return sample


def _example(random: Generator, case: Traced, kind: float, *, inverted: bool = False) -> Example:
    """Only the cavity's box is used, so nothing is turned: a turned box would no longer be tight."""
    view = augment.loosened(random, Box(0, 0, *case.picture.shape), -0.12, 0.1)
    cavity = Box.around(case.mask == 1)
    if kind and random.random() < 0.55:
        view = augment.jittered(random, detector_box(cavity), shift=0.08, zoom=1.2, stretch=1.2)
    view = view.joined(cavity) if kind else view
    window = Window.over(view, DETECTOR_GRID).flipped(rows=inverted, cols=random.random() < 0.25)
    filled = np.zeros((1, *DETECTOR_GRID), np.float32)
    if kind:
        corners = np.sort(
            window.to_grid(np.array([(cavity.top, cavity.left), (cavity.bottom, cavity.right)])),
            axis=0,
        )
        filled[0][Box(*corners.round().ravel()).slices(DETECTOR_GRID)] = 1
    picture = augment.rescanned(
        random, window.cut(case.picture) / np.float32(255), random.choice([0.3, 1.0])
    )
    if random.random() < 0.15:
        picture = augment.annotated(random, picture)
    return Example(standardise(picture)[None], filled, [kind])


RECIPE = Recipe(
    build=Detector,
    loss=_loss,
    sampler=_sampler,
    own_sampler=_own_sampler,
    input_shape=(1, *DETECTOR_GRID),
    outputs=("boxes", "classes", "scores"),
    description={"classes": DETECTOR_CLASSES},
)

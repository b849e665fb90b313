"""What the one training loop needs to know about a network."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from segmeter.training.examples import Library, Sampler, Traced
from segmeter.training.unet import UNet, unet_loss


@dataclass(frozen=True)
class Recipe:
    """`sampler` draws from the public sets, and `own_sampler` from a user's cases.

    `build` is told whether to start from ImageNet. `loss` takes the network and a batch of an
    example's three parts.
    """

    build: Callable[[bool], nn.Module]
    loss: Callable[[Any, Tensor, Tensor, Tensor], Tensor]
    sampler: Callable[[Library], Sampler]
    own_sampler: Callable[[list[Traced]], Sampler]
    input_shape: tuple[int, int, int]
    outputs: tuple[str, ...]
    description: dict[str, Any]


def unet_recipe(
    input_shape: tuple[int, int, int],
    map_weights: dict[str, float],
    verdicts: tuple[str, ...],
    sampler: Callable[[Library], Sampler],
    own_sampler: Callable[[list[Traced]], Sampler],
) -> Recipe:
    """The last verdict of every U-Net is the Dice that it expects of its own first map."""
    return Recipe(
        build=lambda pretrained: UNet(
            input_shape[0], len(map_weights), len(verdicts), pretrained=pretrained
        ),
        loss=functools.partial(unet_loss, weights=tuple(map_weights.values())),
        sampler=sampler,
        own_sampler=own_sampler,
        input_shape=input_shape,
        outputs=("maps", "verdicts"),
        description={"maps": list(map_weights), "verdicts": verdicts},
    )

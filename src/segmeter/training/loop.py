"""The one training loop: a time budget, averaged weights, and a checkpoint to resume from."""

import collections
import contextlib
import copy
import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import nn

from segmeter.io.atomic import replacing
from segmeter.training.examples import Sampler
from segmeter.training.recipe import Recipe
from segmeter.training.unet import UNet

BATCH = 16
_AVERAGE_DECAY = 0.995
_CHECKPOINT_SECONDS = 30


@contextlib.contextmanager
def _without_denormals() -> Iterator[None]:
    """They slow a CPU's training; but the setting is the thread's, and SciPy crashes under it."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_without_denormals()
def fit(
    network: nn.Module,
    recipe: Recipe,
    sample: Sampler,
    *,
    minutes: float,
    checkpoint: Path,
    learning_rate: float,
    hold_early_layers: bool = False,
    report: Callable[[float, int, float], None] = lambda done, examples, loss: None,
) -> tuple[nn.Module, int]:
    """Train until the budget is spent; give the averaged network and the examples seen.

    `report` gets the share of the budget spent, the examples seen and the recent loss.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()
    if hold_early_layers and isinstance(network, UNet):
        network.hold_early_layers()
    average = copy.deepcopy(network)
    optimiser = _optimiser(network)
    step, spent = 0, 0.0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        network.load_state_dict(saved["network"])
        average.load_state_dict(saved["average"])
        optimiser.load_state_dict(saved["optimiser"])
        step, spent = saved["step"], saved["spent"]
    random = np.random.default_rng(step)
    pairs = [
        [t for t in n.state_dict().values() if t.is_floating_point()] for n in (average, network)
    ]
    saved_at, recent = spent, collections.deque[float](maxlen=100)
    while spent < minutes * 60:
        started = time.monotonic()
        done = spent / (minutes * 60)
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * group["share"] * _schedule(done, step)
        channels, maps, verdicts = (
            torch.from_numpy(np.array(part, np.float32)).to(device)
            for part in zip(*(sample(random) for _ in range(BATCH)), strict=True)
        )
        pictures = channels.contiguous(memory_format=torch.channels_last)
        loss = recipe.loss(network, pictures, maps, verdicts)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0, foreach=True)
        optimiser.step()
        step += 1
        torch._foreach_lerp_(pairs[0], pairs[1], max(1 - _AVERAGE_DECAY, 5 / (step + 4)))
        recent.append(loss.item())
        # A laptop asleep is not training.
        spent += min(time.monotonic() - started, 10.0)
        if spent - saved_at > _CHECKPOINT_SECONDS or spent >= minutes * 60:
            state = {"network": network, "average": average, "optimiser": optimiser}
            contents = {name: part.state_dict() for name, part in state.items()}
            with replacing(checkpoint) as draft:
                torch.save(contents | {"step": step, "spent": spent}, draft)
            saved_at = spent
        report(min(spent / (minutes * 60), 1.0), step * BATCH, float(np.mean(recent)))
    return average.cpu().eval(), step * BATCH


def _optimiser(network: nn.Module) -> torch.optim.AdamW:
    groups = [
        {
            "params": [
                parameter
                for name, parameter in network.named_parameters()
                if ("stages" in name) == encoder and (parameter.ndim > 1) == decays
            ],
            "share": 0.5 if encoder else 1.0,
            "weight_decay": 0.05 if decays else 0.0,
        }
        for encoder in (True, False)
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)


def _schedule(done: float, step: int) -> float:
    return min((step + 1) / 60, 1.0) * (0.01 + 0.99 * (1 + math.cos(math.pi * done)) / 2)

"""The one network family: an ImageNet encoder under a thin U-Net decoder, with a verdict head."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

ENCODER = "mobilenetv3_large_100.ra_in1k"


def _convolution(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0, mode="bilinear")


class UNet(nn.Module):
    """Maps (batch, channels, rows, cols) to logit maps at half that size, and logit verdicts.

    Rows and columns are multiples of 32. The maps stay at half size because they are smooth, and
    are interpolated straight onto the scan's grid anyway.
    """

    def __init__(self, channels: int, maps: int, verdicts: int, *, pretrained: bool) -> None:
        super().__init__()
        encoder = timm.create_model(ENCODER, pretrained=pretrained, in_chans=1)
        self.stem = nn.Conv2d(channels, 16, 3, stride=2, padding=1, bias=False)
        with torch.no_grad():  # the picture keeps ImageNet's filters; prompts start faint
            self.stem.weight.mul_(0.5)
            self.stem.weight[:, :1] = encoder.get_parameter("conv_stem.weight")
        blocks = list(encoder.get_submodule("blocks").children())
        self.stages = nn.ModuleList(
            [
                nn.Sequential(encoder.get_submodule("bn1"), blocks[0]),
                blocks[1],
                blocks[2],
                nn.Sequential(blocks[3], blocks[4]),
                blocks[5],
            ]
        )
        # Prompts also enter after each stage, so that they need not share the stem's few filters.
        widths = (16, 24, 40, 112, 160) if channels > 1 else ()
        self.prompts = nn.ModuleList(
            nn.Conv2d(channels - 1, width, 1, bias=False) for width in widths
        )
        for parameter in self.prompts.parameters():
            nn.init.zeros_(parameter)
        self.narrow = nn.ModuleList(
            _convolution(inputs, outputs, 1)
            for inputs, outputs in [(160, 96), (96, 48), (48, 24), (24, 12)]
        )
        self.skips = nn.ModuleList(
            _convolution(inputs, outputs, 1)
            for inputs, outputs in [(112, 96), (40, 48), (24, 24), (16, 12)]
        )
        self.mix = nn.ModuleList(_convolution(width, width) for width in (96, 48, 24))
        self.maps = nn.Conv2d(12, maps, 3, padding=1)
        self.verdicts = nn.Sequential(nn.Linear(320, 128), nn.ReLU(), nn.Linear(128, verdicts))

    def hold_early_layers(self) -> None:
        """Stop training the finest layers, which settle first and are half of the work."""
        for layer in (self.stem, *self.stages[:3], *self.prompts[:3]):
            layer.requires_grad_(False).eval()

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        # One grey channel has no layout of its own, and mixed layouts halve the training speed.
        levels = [self.stem(pictures).contiguous(memory_format=torch.channels_last)]
        prompts = 4 * pictures[:, 1:]
        for depth, stage in enumerate(self.stages):
            levels.append(stage(levels[-1]))
            if self.prompts:
                prompts = functional.avg_pool2d(prompts, 2)
                levels[-1] = levels[-1] + self.prompts[depth](prompts)
        features = levels.pop()
        pooled = torch.cat([features.mean((2, 3)), features.amax((2, 3))], dim=1)
        for depth, (narrow, skip) in enumerate(zip(self.narrow, self.skips, strict=True)):
            features = _doubled(narrow(features)) + skip(levels.pop())
            if depth < len(self.mix):
                features = self.mix[depth](features)
        return self.maps(features), self.verdicts(pooled)


def unet_loss(
    network: UNet, pictures: Tensor, maps: Tensor, verdicts: Tensor, weights: tuple[float, ...]
) -> Tensor:
    """Cross-entropy plus Dice on the known pixels, and cross-entropy on the known verdicts."""
    logits, opinions = network(pictures)
    logits = _doubled(logits.contiguous())
    known, maps = (maps >= 0).float(), maps.clamp(min=0)
    pixels = known.sum((2, 3))
    entropy = functional.binary_cross_entropy_with_logits(logits, maps, known, reduction="none")
    soft = logits.sigmoid() * known
    per_map = entropy.sum((2, 3)) / pixels.clamp(min=1) + 1 - _dice(soft, maps)
    traced = (pixels > 0).float()
    mask_loss = (per_map * traced * logits.new_tensor(weights)).sum() / traced[:, 0].sum().clamp(
        min=1
    )

    achieved = _dice((soft[:, :1] > 0.5).float(), maps[:, :1])
    verdicts = torch.cat([verdicts, torch.where(traced[:, :1] > 0, achieved, -1.0)], dim=1)
    verdict_loss = functional.binary_cross_entropy_with_logits(
        opinions, verdicts.clamp(0.01, 0.99), (verdicts >= 0).float(), reduction="sum"
    )
    return mask_loss + 0.15 * verdict_loss / len(verdicts)


def _dice(found: Tensor, truth: Tensor) -> Tensor:
    return (2 * (found * truth).sum((2, 3)) + 10) / ((found + truth).sum((2, 3)) + 10)

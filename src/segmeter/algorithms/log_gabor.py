"""Phase congruency from a bank of log-Gabor filters, after Kovesi (1999)."""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft

from segmeter.algorithms.grey import Picture, as_picture
from segmeter.algorithms.jit import decay, kernel
from segmeter.errors import InputError
from segmeter.parallel import each


@dataclass(frozen=True)
class Bank:
    """Kovesi's usual values. Noise is cut at `noise_deviations` above its mean energy."""

    scales: int = 5
    orientations: int = 6
    shortest_wavelength: float = 3.0
    scale_factor: float = 2.1
    bandwidth_ratio: float = 0.55
    noise_deviations: float = 2.0

    def __post_init__(self) -> None:
        if (
            self.scales < 2
            or self.orientations < 1
            or not 0 < self.bandwidth_ratio < 1 < self.scale_factor
        ):
            raise InputError(
                "A bank needs 2 scales or more, a scale_factor above 1 and a bandwidth_ratio under 1."
            )


class PhaseCongruency(NamedTuple):
    """`congruency`, from 0 to 1, and the `even` response are those of each pixel's strongest filter.

    `by_orientation` holds the congruency at every orientation.
    """

    congruency: Picture
    even: Picture
    by_orientation: Picture


def phase_congruency(image: ArrayLike, bank: Bank | None = None) -> PhaseCongruency:
    picture, bank = as_picture(image), bank or Bank()
    spectrum = fft.fft2(picture)
    congruency, strength, even = np.empty((3, bank.orientations, *picture.shape), np.float32)

    def at_orientation(index: int) -> None:
        responses = np.zeros((bank.scales, *picture.shape), np.complex64)
        for response, spans in zip(responses, filters[index], strict=True):
            for cols, gains in spans:
                response[:, cols] = fft.ifft(spectrum[:, cols] * gains, axis=0, overwrite_x=True)
        responses = fft.ifft(responses, axis=2, overwrite_x=True)
        outputs = (values[index].ravel() for values in (congruency, strength, even))
        _congruency(
            responses.reshape(bank.scales, -1).view(np.float32),
            _noise_energy(responses[0], bank),
            *outputs,
        )

    filters = _filters(picture.shape, bank)
    each(at_orientation, range(bank.orientations))
    chosen, chosen_even = _of_strongest(strength, congruency, even)
    return PhaseCongruency(chosen, chosen_even, congruency)


@functools.lru_cache(maxsize=6)
def _filters(shape: tuple[int, int], bank: Bank) -> list[list[list[tuple[slice, Picture]]]]:
    """By orientation and scale, the runs of columns where a filter is not nil; most are."""
    up = -fft.fftfreq(shape[0]).astype(np.float32)[:, None]
    across = fft.fftfreq(shape[1]).astype(np.float32)
    radius, angle = np.maximum(np.hypot(up, across), 1e-9), np.arctan2(up, across)
    low_pass = 1 / (1 + (np.maximum(radius, 0.1) / 0.45) ** 30)
    wavelengths = [
        bank.shortest_wavelength * bank.scale_factor**scale for scale in range(bank.scales)
    ]
    rings = [
        low_pass * np.exp(-(np.log(radius * w) ** 2) / (2 * math.log(bank.bandwidth_ratio) ** 2))
        for w in wavelengths
    ]
    filters = []
    for index in range(bank.orientations):
        away = np.abs(
            (angle - index * math.pi / bank.orientations + math.pi) % (2 * math.pi) - math.pi
        )
        spread = (np.cos(np.minimum(away * bank.orientations / 2, math.pi)) + 1) / 2
        whole = [
            np.where(ring * spread > 1e-4, ring * spread, 0).astype(np.float32) for ring in rings
        ]
        runs = [np.ma.clump_masked(np.ma.masked_greater(gains.max(axis=0), 0)) for gains in whole]
        filters.append(
            [
                [(run, gains[:, run].copy()) for run in found]
                for gains, found in zip(whole, runs, strict=True)
            ]
        )
    return filters


def _noise_energy(finest: NDArray[Any], bank: Bank) -> float:
    """Noise has Rayleigh amplitudes, and is most of what the finest filter sees."""
    amplitudes = np.abs(finest.ravel()[:: 1 + finest.size // 20_000 // 2 * 2])
    mode = float(np.median(amplitudes)) / math.sqrt(math.log(4))
    total = mode * sum(bank.scale_factor**-scale for scale in range(bank.scales))
    return total * (math.sqrt(math.pi / 2) + bank.noise_deviations * math.sqrt((4 - math.pi) / 2))


@kernel
def _congruency(responses: Any, noise: float, congruency: Any, strength: Any, even: Any) -> None:
    """`responses` is (scales, pixels x 2), even and odd interleaved. Short runs stay in cache."""
    run, tiny, scales = 512, np.float32(1e-4), len(responses)
    sum_even = np.empty(run, np.float32)
    sum_odd = np.empty(run, np.float32)
    sum_size = np.empty(run, np.float32)
    energy = np.empty(run, np.float32)
    for first in range(0, len(congruency), run):
        count = min(run, len(congruency) - first)
        largest, at_largest, out = strength[first:], even[first:], congruency[first:]
        for i in range(count):
            sum_even[i] = sum_odd[i] = sum_size[i] = energy[i] = largest[i] = at_largest[i] = 0
        for scale in range(scales):
            values = responses[scale, 2 * first :]
            for i in range(count):
                real, imaginary = values[2 * i], values[2 * i + 1]
                size = np.sqrt(real * real + imaginary * imaginary)
                sum_even[i] += real
                sum_odd[i] += imaginary
                sum_size[i] += size
                at_largest[i] = real if size > largest[i] else at_largest[i]
                largest[i] = max(size, largest[i])
        for scale in range(scales):
            values = responses[scale, 2 * first :]
            for i in range(count):
                real, imaginary = values[2 * i], values[2 * i + 1]
                energy[i] += (
                    real * sum_even[i]
                    + imaginary * sum_odd[i]
                    - abs(real * sum_odd[i] - imaginary * sum_even[i])
                )
        for i in range(count):
            above = max(
                energy[i] / (np.sqrt(sum_even[i] * sum_even[i] + sum_odd[i] * sum_odd[i]) + tiny)
                - np.float32(noise),
                np.float32(0),
            )
            # Congruency over a narrow band of frequencies means little: a sigmoid of the band's width.
            width = (sum_size[i] / (largest[i] + tiny) - np.float32(1)) / np.float32(scales - 1)
            out[i] = (
                above
                / (sum_size[i] + tiny)
                / (np.float32(1) + decay(np.float32(10) * width - np.float32(5)))
            )


@kernel
def _of_strongest(strength: Any, congruency: Any, even: Any) -> tuple[Picture, Picture]:
    best, chosen, chosen_even = strength[0].copy(), congruency[0].copy(), even[0].copy()
    for index in range(1, len(strength)):
        for row in range(best.shape[0]):
            for col in range(best.shape[1]):
                stronger = strength[index, row, col] > best[row, col]
                best[row, col] = max(strength[index, row, col], best[row, col])
                chosen[row, col] = congruency[index, row, col] if stronger else chosen[row, col]
                chosen_even[row, col] = even[index, row, col] if stronger else chosen_even[row, col]
    return chosen, chosen_even

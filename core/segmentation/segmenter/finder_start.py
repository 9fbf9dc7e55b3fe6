"""The finder's network as the starting point for counting objects in a study's pictures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.networks.finder_input import compressed
from core.networks.unet import FINDER, UNetSpec, Weights, shipped_weights
from core.segmentation.segmenter.examples import UNKNOWN, Example, nearest_cells

PACE = 0.5  # of the learning rates, so that it forgets less of what the finder knows
_SAMPLE = 20_000  # cells of each case


def finder_spec(channels: int) -> UNetSpec:
    """The finder's, with a background class before its own outputs."""
    return replace(FINDER, inputs=channels, outputs=FINDER.outputs + 1)


def finder_weights(examples: Sequence[Example]) -> Weights:
    """Its first layer reads the mixture of channels in which these objects are bright on 0."""
    weights = dict(shipped_weights("finder"))
    mixture, offset = _mixture(examples)
    stem = weights["down0"]
    weights["down0"] = stem * mixture[:, None]
    weights["down0_bias"] = weights["down0_bias"] + offset * stem.sum(axis=(0, 1, 2))
    for name in ("head", "head_bias"):
        background = np.zeros_like(weights[name][..., : weights[name].shape[-1] // FINDER.outputs])
        weights[name] = np.concatenate([background, weights[name]], axis=-1)
    return weights


def _mixture(examples: Sequence[Example]) -> tuple[np.ndarray, np.float32]:
    inside, outside = [], []
    for example in examples:
        target = nearest_cells(example.target, example.pixels.shape[:-1]).ravel()
        every = slice(None, None, target.size // _SAMPLE + 1)
        values, target = example.pixels.reshape(target.size, -1)[every], target[every]
        inside.append(values[(target > 0) & (target != UNKNOWN)])
        outside.append(values[target == 0])
    bright, dark = (
        np.concatenate(each).sum(axis=0, dtype=np.float32) / np.float32(sum(map(len, each)) or 1)
        for each in (inside, outside)
    )
    # Objects that differ only in texture have no contrast to stretch.
    mixture = (bright - dark) * compressed(np.ones_like(dark))
    mixture /= max(np.square(bright - dark).sum(), 1)
    return mixture, -mixture @ dark

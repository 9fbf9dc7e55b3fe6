"""Generated wells: nuclei in one channel, and a marker that some of them have in another."""

import numpy as np
import tifffile
from scipy.ndimage import gaussian_filter

from tests.support.crowds import crowd


def well(share, count=80, seed=0, factor=4, spread=0.2):
    """The (y, x, channel) pixels, the true labels, and which labels are positive."""
    rng, side = np.random.default_rng(seed), int(36 * count**0.5)
    labels = crowd((side, side), 8, count, seed, gap=0.95)
    numbers = rng.permutation(labels.max()) + 1
    positive = set(numbers[: round(share * len(numbers))].tolist())
    gains = [factor if n in positive else 1 for n in range(labels.max() + 1)]
    levels = rng.lognormal(0, spread, (len(gains), 2)) * [1500, 300]
    levels[:, 1] *= gains
    levels[0] = 0
    pixels = 100 + gaussian_filter(levels[labels], (1, 1, 0)) + rng.normal(0, 30, (side, side, 2))
    return pixels.clip(0).astype(np.uint16), labels, positive


def write_plate(folder, shares, **look):
    """A file for each share. Returns the true percentages, by the files' names."""
    folder.mkdir(parents=True)
    truth = {}
    for at, share in enumerate(shares):
        pixels, labels, positive = well(share, seed=at, **look)
        name = f"{'ABCDEFGH'[at // 6]}{at % 6 + 1:02}.tif"
        metadata = {"axes": "CYX", "Labels": ["nuclei", "marker"]}
        tifffile.imwrite(folder / name, np.moveaxis(pixels, -1, 0), imagej=True, metadata=metadata)
        truth[name] = 100 * len(positive) / labels.max()
    return truth

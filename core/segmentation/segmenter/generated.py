"""A generated study for lessons: an organ with a cavity, among lumps that look much like it."""

import numpy as np
from scipy import ndimage

from core.document.label_table import LabelTable
from core.imaging.image import Image

MAX_CASES = 200
TABLE = LabelTable.of({1: "wall", 2: "cavity"})


def generated_cases(count: int, seed: int = 0, size: int = 96) -> list[tuple[Image, np.ndarray]]:
    return [_case(np.random.default_rng([seed, number]), size) for number in range(count)]


def _case(rng: np.random.Generator, size: int) -> tuple[Image, np.ndarray]:
    y, x = np.mgrid[:size, :size] / size

    def blob(centre: np.ndarray, radius: float) -> np.ndarray:
        """Below 1 inside."""
        angle = np.arctan2(y - centre[0], x - centre[1])
        lobes = sum(
            rng.uniform(0, 0.3 / n) * np.cos(n * angle + rng.uniform(0, 7)) for n in (2, 3, 5)
        )
        return np.hypot(y - centre[0], x - centre[1]) / (radius * (1 + lobes))

    def texture(sigma: float) -> np.ndarray:
        field = ndimage.gaussian_filter(rng.normal(size=y.shape), sigma * size)
        return field / field.std()

    pixels = 0.3 + 0.05 * texture(0.03)
    for _ in range(6):
        pixels[blob(rng.random(2), rng.uniform(0.05, 0.13)) < 1] = rng.uniform(0.1, 0.7)
    organ = blob(rng.uniform(0.35, 0.65, 2), rng.uniform(0.17, 0.28))
    labels = (organ < 1).astype(np.uint8) + (organ < rng.uniform(0.45, 0.65))
    pixels[labels == 1], pixels[labels == 2] = rng.uniform(0.45, 0.62), rng.uniform(0.7, 0.9)
    pixels = ndimage.gaussian_filter(pixels, 0.008 * size) * (1 + 0.12 * texture(0.2))
    pixels += rng.normal(0, 0.04, y.shape)
    return Image(np.round(255 * pixels.clip(0, 1)).astype(np.uint8)), labels

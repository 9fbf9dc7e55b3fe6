"""How the objects that the finder looks for differ from their background, and their size."""

from dataclasses import dataclass

import numpy as np

from core.imaging.image import Image

MAX_EXAMPLES = 40  # of more than this, an evenly spread choice is studied


@dataclass(frozen=True)
class Appearance:
    """The signal `(channels − background) · weights` is near 1 in objects, and 0 around them."""

    background: tuple[float, ...]
    weights: tuple[float, ...]
    by_texture: bool  # each channel is first replaced by its roughness
    colour_offsets: tuple[tuple[float, ...], ...]  # how each example differs from its surroundings
    exposure: tuple[float, ...]  # the signal's floor, spread and noise in the examples' image
    radii: tuple[float, ...]  # of a typical example, in pixels along each axis
    spacing: tuple[float, ...] | None  # of those pixels, in `unit`
    unit: str

    def radii_in(self, image: Image) -> np.ndarray:
        """The examples' size in another image's pixels, which may be finer or have other axes."""
        radii = np.array(self.radii)
        if len(radii) < image.ndim:
            radii = np.insert(radii, 0, radii[0] * image.aspect[1] / image.aspect[0])
        radii = radii[-image.ndim :]
        if self.spacing and image.spacing and self.unit == image.unit:
            depth = self.spacing[0] if len(self.spacing) == 3 else None
            ratios = np.divide(self.spacing[-2:], image.spacing[-2:])
            radii[-2:] *= ratios
            if image.ndim == 3:
                radii[0] *= ratios[0] if depth is None else depth / image.spacing[0]
        return radii

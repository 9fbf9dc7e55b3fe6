"""Haematoxylin, eosin and DAB from a colour picture, by colour deconvolution.

Ruifrok and Johnston 2001 (PMID 11531144), with scikit-image's stain vectors and scale.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from core.errors import InputError
from core.imaging.image import Image

STAINS = ("haematoxylin", "eosin", "DAB")
_WHITES: WeakKeyDictionary[Image, float] = WeakKeyDictionary()


def separate_stains(image: Image) -> Image:
    """The image with a channel for each stain, in place of red, green and blue."""
    image = image.in_colour() if image.source.was_rgb else image
    check_colour(image)
    pixels = np.empty(image.pixels.shape, np.float32)
    for source, target in zip(image.pixels, pixels, strict=True):
        target[...] = stain_densities(source, image)
    tones = replace(image.tones, window=None)
    return replace(image, pixels=pixels, channel_names=STAINS, rgb=False, tones=tones)


def is_colour(image: Image) -> bool:
    return image.channel_count == 3 and image.channel_names != STAINS


def check_colour(image: Image) -> None:
    if not (isinstance(image, Image) and is_colour(image)):
        raise InputError("Stains are separated from a colour picture: red, green and blue.")


def stain_densities(colours: np.ndarray, image: Image) -> np.ndarray:
    """(..., 3) for some of an image's (..., 3) pixels."""
    from skimage.color import rgb2hed

    if image not in _WHITES:
        _WHITES[image] = _white(image.pixels)
    return rgb2hed(colours / _WHITES[image])


def _white(pixels: np.ndarray) -> float:
    """The top of the range that the pixels use: cameras store 12 bits in 16, and scripts floats."""
    brightest = 255 if pixels.dtype == np.uint8 else np.nanmax(pixels)
    return next((top for top in (1, 255, 4095, 16383) if brightest <= top), 65535)

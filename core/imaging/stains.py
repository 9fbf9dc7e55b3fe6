"""Haematoxylin, eosin and DAB from a colour picture, by colour deconvolution.

Ruifrok and Johnston 2001 (PMID 11531144): a stain's amount is its optical density, −log₁₀ of the
share of light that passes. Departures: a negative amount counts as 0, and as in QuPath no colour
counts as darker than 1 in 255, so that a saturated pixel does not rule its object's mean.
"""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from core.errors import InputError
from core.imaging.image import Image

STAINS = ("haematoxylin", "eosin", "DAB")
OD = "OD"
# Up to format version 2, amounts were on scikit-image's scale. Work that was taught on it stays so.
SIXTHS = "OD/6"
DENSITIES = {OD: 1.0, SIXTHS: 6.0}  # what a value of 1 stands for
_UNMIXING = np.linalg.inv([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11], [0.27, 0.57, 0.78]])
_WHITES: WeakKeyDictionary[Image, float] = WeakKeyDictionary()


def separate_stains(image: Image, unit: str = OD) -> Image:
    """The image with a channel for each stain, in place of red, green and blue."""
    image = image.in_colour() if image.source.was_rgb else image
    check_colour(image)
    pixels = np.empty(image.pixels.shape, np.float32)
    for source, target in zip(image.pixels, pixels, strict=True):
        target[...] = stain_densities(source, image) / DENSITIES[unit]
    tones = replace(image.tones, unit=unit, units=(), window=None, windows=())
    return replace(image, pixels=pixels, channel_names=STAINS, rgb=False, tones=tones)


def is_colour(image: Image) -> bool:
    return image.channel_count == 3 and image.channel_names != STAINS


def check_colour(image: Image) -> None:
    if not (isinstance(image, Image) and is_colour(image)):
        raise InputError("Stains are separated from a colour picture: red, green and blue.")


def stain_densities(colours: np.ndarray, image: Image) -> np.ndarray:
    """(..., 3) for some of an image's (..., 3) pixels."""
    if image not in _WHITES:
        _WHITES[image] = _white(image.pixels)
    light = np.maximum(colours / _WHITES[image], 1 / 255)
    return np.maximum(-np.log10(light) @ _UNMIXING, 0)


def _white(pixels: np.ndarray) -> float:
    """The top of the range that the pixels use: cameras store 12 bits in 16, and scripts floats."""
    brightest = 255 if pixels.dtype == np.uint8 else np.nanmax(pixels)
    return next((top for top in (1, 255, 1023, 4095, 16383) if brightest <= top), 65535)

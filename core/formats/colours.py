"""From the ways that pictures are stored to the picture that viewers show."""

import numpy as np

# For each EXIF orientation: whether rows and columns swap, then the step along each.
_TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Turn `(z,) y, x, channel` as an EXIF or TIFF orientation asks."""
    swap, rows, columns = _TURNS.get(orientation, (False, 1, 1))
    turned = pixels.swapaxes(-3, -2) if swap else pixels
    return np.ascontiguousarray(turned[..., ::rows, ::columns, :])


def white_of(pixels: np.ndarray) -> float:
    return np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1


def without_alpha(pixels: np.ndarray, as_labels: bool, premultiplied: bool = False) -> np.ndarray:
    """Lay a picture whose last channel is alpha on white, or on black if it is white itself."""
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == alpha.max():
        return colours
    if as_labels:
        return colours * (alpha > 0)
    white = white_of(pixels)
    backdrop = 0 if colours[alpha[..., 0] > 0].mean() > 0.9 * white else white
    opacity = alpha.astype(np.float32) / white
    blended = (colours if premultiplied else colours * opacity) + backdrop * (1 - opacity)
    if pixels.dtype.kind != "f":
        blended = blended.round().clip(0, white)
    return blended.astype(pixels.dtype)


def from_cmyk(inks: np.ndarray) -> np.ndarray:
    white = white_of(inks)
    light = (white - inks[..., :3]) * (1 - inks[..., 3:4].astype(np.float32) / white)
    return (light if inks.dtype.kind == "f" else light.round()).astype(inks.dtype)

"""From the ways that pictures are stored to the picture that viewers show."""

from dataclasses import replace

import numpy as np

from core.imaging.image import Image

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


def as_stored(values: np.ndarray, orientation: int) -> np.ndarray:
    """Turn an upright `(z,) y, x` back to how its picture is stored."""
    inverse = {6: 8, 8: 6}.get(orientation, orientation)
    return upright(values[..., None], inverse)[..., 0]


def border_mode(values: np.ndarray, ignored: int | None = None) -> tuple[int, float]:
    """The commonest value round the edge of each slice, and its share there."""
    sides = (values[..., [0, -1], :], values[..., [0, -1]])
    found, counts = np.unique(np.concatenate([side.ravel() for side in sides]), return_counts=True)
    best = (counts * (found != ignored)).argmax()
    return int(found[best]), counts[best] / counts.sum()


def palette_labels(indices: np.ndarray, table: np.ndarray) -> np.ndarray:
    """A palette's indices, with 0 for the background. `table` has a row of RGB(A) for each."""
    clear = np.flatnonzero(table[:, 3] < 128) if table.shape[1] == 4 else np.zeros(0, int)
    if not np.isin(indices, clear).any():
        commonest, share = border_mode(indices)
        # A palette made for labels begins with black, and one made by a paint program need not.
        is_white = (table[min(commonest, len(table) - 1), :3] == 255).all()
        is_painted = table[0, :3].any()
        is_ground = share >= (0.5 if is_painted and is_white else 0.9) and (is_painted or is_white)
        clear = np.array([commonest if is_ground else 0])
    numbers = np.arange(256, dtype=np.uint8)
    numbers[0] = clear[0]
    numbers[clear] = 0
    return numbers[indices]


def grey_if_colourless(image: Image) -> Image:
    """Grey that was saved as RGB is grey. A mask comes with its alpha, which must be opaque."""
    pixels, has_alpha = image.pixels, image.encoding.has_alpha
    if not (image.rgb or has_alpha):
        return image
    if has_alpha:
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if alpha.min() <= alpha.max() / 2:
            return image
    # A few rows are enough to tell most colour pictures.
    for part in (pixels[..., ::64, :, :], pixels):
        if any((part[..., n] != part[..., 0]).any() for n in range(1, part.shape[-1])):
            return image
    grey, encoding = np.ascontiguousarray(pixels[..., 0]), replace(image.encoding, has_alpha=False)
    image = image.with_source(was_rgb=image.rgb)
    return replace(image, pixels=grey, channels=False, rgb=False, encoding=encoding)


def looks_like_alpha(last: np.ndarray) -> bool:
    """Opacity is mostly full or none, which a measured channel is not."""
    opaque = last == white_of(last)
    return bool(opaque.mean() > 0.5 or (opaque.any() and (opaque | (last == 0)).mean() > 0.9))


def white_of(pixels: np.ndarray) -> float:
    return np.iinfo(pixels.dtype).max if pixels.dtype.kind in "iu" else 1


def without_alpha(pixels: np.ndarray, premultiplied: bool = False) -> np.ndarray:
    """Lay a picture whose last channel is alpha on white, or on black if it is white itself."""
    colours, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == alpha.max():
        return colours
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

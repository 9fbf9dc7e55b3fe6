"""Masks whose edges were blurred by anti-aliasing, resizing or JPEG compression."""

import numpy as np

_SAME = 12  # colours within this many of 255 levels are one colour, altered
_MAX_SOLID = 64
_REACH = 33  # the side of the window within which a blur or JPEG's ringing stays


def hardened(pixels: np.ndarray, lossy: bool) -> np.ndarray | None:
    """8-bit `(z,) y, x, channel` in its solid colours alone, or None if its edges are not soft.

    Solid colours fill areas. Edges are soft if the other colours are many, fill none, and keep
    near the objects. A label image with many numbers is none of that.
    """
    if int(pixels.max()) - int(pixels.min()) < 64 or min(pixels.shape[-3:-1]) < 3:
        return None
    if pixels.ndim == 4:
        fullest = np.count_nonzero(pixels.reshape(len(pixels), -1), axis=1).argmax()
        if hardened(pixels[fullest], lossy) is None:
            return None
    if not lossy and _is_stepped(pixels):
        return None
    from scipy.ndimage import maximum_filter, minimum_filter

    def in_plane(side: int) -> tuple[int, ...]:
        return (1, side, side)[-codes.ndim :]

    codes = pixels @ (256 ** np.arange(pixels.shape[-1], dtype=np.int32))
    window = (*in_plane(5 if lossy else 3), 1)
    spread = maximum_filter(pixels, window) - minimum_filter(pixels, window)
    flat = spread.max(axis=-1) <= (2 * _SAME if lossy else 0)
    solid, solid_codes = _solid_colours(pixels[flat], codes[flat], _SAME * (4 if lossy else 1))
    other = ~np.isin(codes, solid_codes)

    def retry() -> np.ndarray | None:
        """Colours that were once a JPEG are flat nowhere, and most of them are rare."""
        if lossy or pixels.shape[-1] == 1:
            return None
        counts = np.unique(codes, return_counts=True)[1]
        return hardened(pixels, True) if len(counts) > 100 and np.median(counts) <= 2 else None

    if not 2 <= len(solid) <= _MAX_SOLID or not other.any():
        return retry()
    if not lossy:
        in_objects = ~other & (codes != solid_codes[0])
        near = maximum_filter(in_objects, in_plane(_REACH))[other].mean()
        # Small objects with numbers of their own stand apart. A blur touches what it came from.
        touching = np.unique(codes[maximum_filter(in_objects, in_plane(3)) & other])
        is_varied = len(np.unique(codes[other])) > len(solid) and len(touching) > 1
        if not is_varied or flat[other].mean() > 0.25 or near < 0.8:
            return retry()
    blurred = pixels[other].astype(np.float32)
    lowest, nearest = np.full(len(blurred), np.inf), np.zeros(len(blurred), int)
    for index, colour in enumerate(solid):
        # A mixture of two colours may look like a third, which is solid only far away.
        filled = flat & (np.abs(pixels - colour.astype(np.int16)).max(axis=-1) <= _SAME)
        is_far = ~maximum_filter(filled, in_plane(_REACH // 2))[other]
        distance = np.linalg.norm(blurred - colour, axis=1) * (1 + 4 * is_far) + 40 * is_far
        nearest[distance < lowest] = index
        lowest = np.minimum(lowest, distance)
    hard = pixels.copy()
    hard[other] = solid[nearest]
    is_photograph = lossy and (np.abs(hard.astype(np.int16) - pixels) > _SAME).mean() > 0.25
    return None if is_photograph else hard


def _is_stepped(pixels: np.ndarray) -> bool:
    """A quick test on some rows: across a soft edge, one change of colour follows another."""
    rows = pixels[..., :: max(pixels.shape[-3] // 256, 1), :, :]
    changes = (rows[..., 1:, :] != rows[..., :-1, :]).any(axis=-1)
    return bool((changes[..., 1:] & changes[..., :-1]).sum() < 0.15 * changes.sum())


def _solid_colours(
    colours: np.ndarray, codes: np.ndarray, same: int
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct ones among those that fill areas, the widest first, and their codes."""
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    kept: list[int] = []
    for first in firsts[np.argsort(-counts)][: 16 * _MAX_SOLID]:
        if (np.abs(colours[kept].astype(int) - colours[first]).max(axis=1) > same).all():
            kept.append(first)
    return colours[kept], codes[kept]

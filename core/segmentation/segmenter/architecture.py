"""The patch, the U-Net and the mirror images that suit a study."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from core.imaging.resampling import resize
from core.networks.unet import UNetSpec
from core.segmentation.segmenter.examples import UNKNOWN, Example
from core.segmentation.segmenter.preprocessing import is_thick

WIDTHS = {2: (16, 24, 32, 48, 64), 3: (16, 32, 48, 64)}
PATCH_CELLS = {2: 128**2, 3: 20_000}
STEM_WINDOW = 4
_THUMBNAIL = 12


def choose_network(
    spacing: Sequence[float], shape: Sequence[float], inputs: int, outputs: int
) -> tuple[UNetSpec, tuple[int, ...]]:
    """A U-Net that halves the finest axes first, and the size of its patches."""
    ndim, step = len(spacing), np.array(spacing)
    size = np.array(shape, float)
    # Across thick slices there is less to see, so a patch is flatter than a cube.
    reach = np.where(is_thick(step), 2 * step, step)
    while size.prod() > PATCH_CELLS[ndim]:
        size[np.argmax(size * reach)] *= 0.97
    strides, windows, cells = [], [], size
    for _ in WIDTHS[ndim]:
        stride = np.where(~is_thick(step) & (cells >= 6), 2, 1)
        step, cells = step * stride, cells / stride
        strides.append(tuple(stride.tolist()))
        windows.append(tuple(np.where(is_thick(step), 1, 3).tolist()))
    windows[-1] = (3,) * ndim
    spec = UNetSpec(
        ndim, inputs, WIDTHS[ndim], outputs, tuple(strides), tuple(windows), STEM_WINDOW
    )
    return spec, fit_patch(size, spec)


def fit_patch(size: ArrayLike, spec: UNetSpec) -> tuple[int, ...]:
    """The nearest size that a network takes."""
    cells = np.maximum(np.round(np.divide(size, spec.divisor)), 2).astype(int)
    return tuple((cells * spec.divisor).tolist())


def choose_mirrors(examples: Sequence[Example], is_anatomy: bool) -> tuple[int, ...]:
    """The axes along which a case's mirror image could be another of the cases.

    With few cases there is little to compare, so a scan is mirrored only on good evidence.
    """
    ndim = examples[0].target.ndim
    if len(examples) < 3:
        return ()
    views = [_thumbnails(example) for example in examples[:24]]
    mirrors = []
    for axis in range(ndim):
        ratios = [_mirror_ratio([view[kind] for view in views], axis) for kind in (0, 1)]
        if max(ratios) < (1.1 if is_anatomy else 1.25) and not _keeps_an_order(examples, axis):
            mirrors.append(axis)
    return tuple(mirrors)


def _thumbnails(example: Example) -> tuple[np.ndarray, np.ndarray]:
    shape = (_THUMBNAIL,) * example.target.ndim
    outlined = (example.target > 0) & (example.target != UNKNOWN)
    return resize(example.pixels, shape), resize(outlined, shape)


def _mirror_ratio(views: Sequence[np.ndarray], axis: int) -> float:
    """How much more the cases differ once one of each pair is mirrored."""
    pairs = list(combinations(views, 2))
    mirrored = sum(np.square(first - np.flip(second, axis)).sum() for first, second in pairs)
    return float(
        mirrored / (sum(np.square(first - second).sum() for first, second in pairs) + 1e-9)
    )


def _keeps_an_order(examples: Sequence[Example], axis: int) -> bool:
    """Whether one label lies on the same side of another in every case, as the kidneys do."""
    gaps: dict[tuple[int, int], list[float]] = {}
    for example in examples[:24]:
        places = zip(example.labels, (points[:, axis] for points in example.points), strict=True)
        for (first, near), (second, far) in combinations(places, 2):
            gap = (far.mean() - near.mean()) / (far.std() + near.std() + 1e-3)
            gaps.setdefault((first, second), []).append(gap)
    return any(len(gap) > 1 and (min(gap) > 0.3 or max(gap) < -0.3) for gap in gaps.values())

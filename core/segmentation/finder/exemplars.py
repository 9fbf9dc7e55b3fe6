"""What the examples have in common: their size, and the mix of channels that shows them."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from core.errors import InputError
from core.imaging.boxes import Region, grown, shape_of
from core.imaging.fisher import fisher_direction
from core.imaging.image import Image
from core.segmentation.finder.appearance import MAX_EXAMPLES, Appearance
from core.segmentation.finder.signal import exposure_of, roughness

_RING_WIDTH = 0.8  # in radii
_MAX_PIXELS = 2**18  # of one example's surroundings; a larger one is sampled
_SHRINKAGE = 0.3


@dataclass(frozen=True, eq=False)
class _Exemplar:
    radii: np.ndarray
    pixels: np.ndarray  # of its surroundings, with a channel axis
    inside: np.ndarray
    ring: np.ndarray


@dataclass(frozen=True, eq=False)
class _Contrast:
    background: np.ndarray
    weights: np.ndarray
    colour_offsets: list[np.ndarray]
    separation: float  # the gap between objects and background, in their standard deviations


def fit_exemplars(image: Image, labels: np.ndarray) -> Appearance:
    boxes = [(label, box) for label, box in enumerate(ndimage.find_objects(labels), 1) if box]
    if not boxes:
        raise InputError("There is no example. Outline a few objects first.")
    chosen = np.linspace(0, len(boxes) - 1, min(len(boxes), MAX_EXAMPLES)).astype(int)
    examples = [_cut_out(image, labels, *boxes[index]) for index in chosen]
    examples = [example for example in examples if example.inside.any() and example.ring.any()]
    if not examples:
        raise InputError("The examples have no background around them to be told from.")
    contrast = _contrast(examples, [example.pixels for example in examples])
    by_texture = False
    if contrast.separation < 1:
        rough = _contrast(examples, [roughness(example.pixels) for example in examples])
        if by_texture := rough.separation > max(3 * contrast.separation, 1.5):
            contrast = rough
    if not contrast.separation:
        raise InputError("The examples look the same as their surroundings.")
    background, weights = tuple(contrast.background.tolist()), tuple(contrast.weights.tolist())
    # The root mean square, because a sliver at the border says little of the true size.
    radii = np.sqrt(np.mean([example.radii**2 for example in examples], axis=0))
    axes = slice(int(image.frames), None)
    return Appearance(
        background=background,
        weights=weights,
        by_texture=by_texture,
        colour_offsets=tuple(tuple(offset.tolist()) for offset in contrast.colour_offsets),
        exposure=exposure_of(image, background, weights, by_texture),
        radii=tuple(radii[axes].clip(0.1, 1e6).tolist()),
        spacing=image.spacing and image.spacing[axes],
        unit=image.unit,
    )


def _cut_out(image: Image, labels: np.ndarray, label: int, box: Region) -> _Exemplar:
    if image.frames:
        frame = box[0].start + int((labels[box] == label).sum(axis=(1, 2)).argmax())
        box = (slice(frame, frame + 1), *box[1:])
    # Beyond an outline drawn in one slice lies more of the object, and not background.
    flat = shape_of(box).index(1) if image.ndim == 3 and 1 in shape_of(box) else None
    radii = _radii(labels[box] == label, np.array(image.aspect), flat)
    margins = np.where(np.arange(image.ndim) == flat, 0, _RING_WIDTH * radii + 2)
    region = grown(box, margins, image.shape)
    stride = int(np.ceil((np.prod(shape_of(region)) / _MAX_PIXELS) ** (1 / image.ndim)))
    region = tuple(slice(span.start, span.stop, stride) for span in region)
    pixels = image.by_channel[region].astype(float)
    known = np.isfinite(pixels).all(axis=-1)
    pixels[~known] = pixels[known].mean(axis=0) if known.any() else 0
    inside = labels[region] == label
    away = ndimage.distance_transform_edt(~inside, stride * radii.max() / radii)
    ring = (away > 1) & (away < 2 + _RING_WIDTH * radii.max()) & (labels[region] == 0)
    return _Exemplar(radii, pixels, inside & known, ring & known)


def _radii(mask: np.ndarray, aspect: np.ndarray, flat: int | None) -> np.ndarray:
    """Those of the disc, or the spheroid, that is as large as the mask."""
    if mask.ndim == 2 or flat is not None:
        pixel_area = aspect.prod() / (1 if flat is None else aspect[flat])
        return np.sqrt(mask.sum() * pixel_area / np.pi) / aspect
    widest = mask.sum(axis=(1, 2)).max()
    across = np.sqrt(widest * aspect[1:].prod() / np.pi) / aspect[1:]
    return np.array([0.75 * mask.sum() / widest, *across])


def _contrast(examples: list[_Exemplar], pictures: list[np.ndarray]) -> _Contrast:
    """Fisher's direction between the examples and their rings, shrunk as few examples need."""
    pairs = [(p[e.inside], p[e.ring]) for e, p in zip(examples, pictures, strict=True)]
    colour_offsets = [inside.mean(axis=0) - np.median(ring, axis=0) for inside, ring in pairs]
    inside, ring = (np.concatenate(parts) for parts in zip(*pairs, strict=True))
    gap = inside.mean(axis=0) - np.median(ring, axis=0)
    # The part of a ring that looks most like the objects is often a neighbour.
    likeness = ring @ gap
    clear = ring[likeness <= np.percentile(likeness, 70)]
    scatter = np.add(*(np.atleast_2d(np.cov(part.T, bias=True)) for part in (inside, clear)))
    if not gap @ gap > 1e-12 * np.trace(scatter):
        return _Contrast(gap, gap, colour_offsets, 0.0)
    ridge = _SHRINKAGE * np.trace(scatter) + 1e-6 * gap @ gap
    typical, background = inside.mean(axis=0), clear.mean(axis=0)
    direction = fisher_direction(scatter, typical - background, ridge)
    weights = direction / ((typical - background) @ direction)
    separation = abs(gap @ weights) / np.sqrt(weights @ scatter @ weights + 1e-6)
    return _Contrast(background, weights, colour_offsets, float(separation))

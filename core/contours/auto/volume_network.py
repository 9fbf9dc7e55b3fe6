"""Show the 3D network a view of a volume, with the slices that are outlined."""

import numpy as np

from core.contours.auto.prompts import Bound, OutlinedSlice
from core.contours.seeds import main_axis
from core.imaging.boxes import Plane
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_mask
from core.networks.prompt_maps import PromptMaps
from core.networks.unet import AUTO, predict, shipped_weights
from core.networks.volume_maps import SliceInView, slice_weight, volume_input

# Mirrored axes, and whether the two axes of the slices change places.
_AUGMENTATIONS = (((), False), ((0, 1, 2), True), ((0, 1), False), ((2,), True))
# People outline a little more than the label maps that the network learnt from.
_GENEROSITY = 0.2


def volume_logits(
    image: Image,
    view: SamplingGrid,
    colours: np.ndarray,
    prompts: PromptMaps,
    slices: tuple[OutlinedSlice, ...],
    augmentations: int,
) -> np.ndarray:
    """The log odds on a view whose sides are multiples of the network's divisor."""
    seen = [each for known in slices if (each := _in_view(known, view, image, prompts.valid))]
    maps = volume_input(colours, prompts, seen)
    # The network learnt with the thick slices, or else the outlined ones, along its first axis.
    first = main_axis(image) if max(image.aspect) > 2 or not seen else seen[0].axis
    others = Plane(first).project(range(3))
    total = np.zeros(view.shape, np.float32)
    for flips, swapped in _AUGMENTATIONS[:augmentations]:
        order = (first, *(others[::-1] if swapped else others))
        shown = np.flip(maps.transpose(*order, 3), flips)[None]
        logits = predict(AUTO[3], shipped_weights("auto3d"), shown)[0, 0]
        total += np.flip(logits, flips).transpose(np.argsort(order))
    return total / augmentations + np.float32(_GENEROSITY)


def bound_map(bound: Bound, view: SamplingGrid, image: Image) -> np.ndarray:
    """+1 in a bound and −1 outside it. One that lies in a slice says nothing of the others."""
    thickness = bound.high - bound.low
    if thickness.min() > 1:
        return np.where(bound.share(view, image.shape) > 0.5, np.float32(1), np.float32(-1))
    axis = int(thickness.argmin())
    plane = Plane(axis, round(bound.low[axis] + 0.5))
    inside = bound.share(view.section(plane), image.shape) > 0.5
    return slice_weight(axis, *_place(plane, view), view.shape[axis]) * (2 * inside - 1)


def _place(plane: Plane, view: SamplingGrid) -> tuple[float, float]:
    """A slice's position and thickness, in cells."""
    axis = plane.axis or 0
    return (plane.index - view.origin[axis]) / view.step[axis], 1 / view.step[axis]


def _in_view(
    known: OutlinedSlice, view: SamplingGrid, image: Image, valid: np.ndarray
) -> SliceInView | None:
    plane, axis = known.plane, known.axis
    position, thickness = _place(plane, view)
    if not -1 < position < view.shape[axis]:
        return None
    share = read_mask(known.mask, view.projected(plane), plane.project(image.shape))
    return SliceInView(axis, position, thickness, share * valid.any(axis))

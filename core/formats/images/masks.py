"""From a mask as people draw and save it to whole numbers on a background of 0."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from core.errors import InputError
from core.formats.images.colours import border_mode, white_of
from core.formats.images.soft_edges import hardened
from core.formats.structures import (
    Selection,
    Structure,
    flatten,
    layers_of,
    numbered,
    omissions,
    select,
)
from core.imaging.boxes import Patch
from core.imaging.image import Image
from core.imaging.labels import MAX_OBJECTS
from core.imaging.layers import Layers, masks_in
from core.imaging.meshes import objects_in

_MAX_COLOURS = 4096
_ROUNDING = 0.02  # rescaling to 8 or 16 bits leaves labels this near their numbers
_PLAIN = 0.9  # the share of the border that a plain background covers
_MOST = 0.5
_FEW_CLASSES = 64  # values below this are numbers, and not tones that somebody drew in
_RGB_CODE = np.array([2**16, 2**8, 1], np.int32)
_WHITE = 2**24 - 1


@dataclass(frozen=True, eq=False)
class Mask:
    """Label images, with the names and colours (#rrggbb) that their file gives."""

    layers: Layers  # more than one only if the file keeps separate masks
    names: Mapping[int, str] = field(default_factory=dict)
    colours: Mapping[int, str] = field(default_factory=dict)
    categories: Mapping[int, str] = field(default_factory=dict)
    note: str = ""  # on what the file holds and these labels do not
    doubt: str = ""  # why it may have opened inverted
    nuclei: frozenset[int] = frozenset()  # second outlines, of QuPath's cells

    @cached_property
    def values(self) -> np.ndarray:
        """As one label image, or a refusal if objects overlap. A cell stands for its nucleus."""
        if len(self.layers) == 1:
            return self.layers[0]
        masks = masks_in(self.layers).items()
        found = [
            Structure(n, self.names.get(n, ""), "", mask)
            for n, mask in masks
            if n not in self.nuclei
        ]
        return flatten(found, self.layers[0].shape)

    @property
    def has_objects(self) -> bool:
        return any(layer.any() for layer in self.layers)

    @property
    def caution(self) -> str:
        """All that whoever opens it should be told."""
        advice = self.doubt and f"{self.doubt} If it is the background, open the mask inverted."
        return f"{self.note} {advice}".strip()

    @classmethod
    def of(cls, found: Sequence[Structure], shape: Sequence[int], chosen: Selection) -> "Mask":
        """All of them whole, or those `chosen` as one label image, with later ones on top."""
        found = numbered(found)
        selected = select(found, chosen)
        taken = [one for one in selected if one.size]
        names = {one.number: one.name for one in taken if one.name}
        colours = {one.number: one.colour for one in taken if one.colour}
        categories = {one.number: one.category for one in taken if one.category}
        layers = layers_of(found, shape) if chosen is None else [flatten(found, shape, chosen)]
        nuclei = frozenset(one.number for one in taken if one.is_nucleus and chosen is None)
        return cls(layers, names, colours, categories, omissions(selected), nuclei=nuclei)


def interpret(found: Image, chosen: Selection, invert: bool | None = None) -> Mask:
    """The labels in an image that was read with `as_labels`."""
    encoding = found.encoding
    is_one_hot = found.rgb and found.pixels.dtype.kind != "f" and found.pixels.max() == 1
    if encoding.has_alpha or (found.rgb and not is_one_hot):
        mask = _from_colours(found)
    elif found.channels or encoding.segments:
        return Mask.of(_structures_in_layers(found), found.shape, chosen)
    else:
        mask = Mask([found.pixels if encoding.is_exact else _from_greys(found.pixels, found)])
    if invert:
        mask = _inverted(mask)
    elif invert is None and found.direction is None:
        mask = replace(mask, doubt=_doubt(mask, found))
    if chosen is None:
        return mask
    parts = [Structure(n, "", mask.colours.get(n, ""), p) for n, p in objects_in(mask.values)]
    return replace(Mask.of(parts, found.shape, chosen), doubt=mask.doubt)


def _doubt(mask: Mask, found: Image) -> str:
    """A large object on black, and a ground that objects reach the edge of, look alike."""
    number, share = border_mode(mask.values)
    if not number or share < _MOST or mask.values.min() == mask.values.max():
        return ""
    encoding = found.encoding
    is_drawn = mask.colours or encoding.white or encoding.has_palette or number >= _FEW_CLASSES
    if encoding.is_exact or not (is_drawn or mask.values.min() > 0):
        return ""
    return f"What covers {share:.0%} of its border was opened as an object."


def _inverted(mask: Mask) -> Mask:
    """The object that has most of the border changes places with the background."""
    values = mask.values
    number = border_mode(values, ignored=0)[0]
    swapped = np.where(values == number, 0, np.where(values == 0, number, values))
    return Mask([swapped], colours={n: colour for n, colour in mask.colours.items() if n != number})


def _from_greys(values: np.ndarray, found: Image) -> np.ndarray:
    values = _whole(values)
    low, high = values.min(), values.max()
    is_toned = high >= _FEW_CLASSES and not (found.encoding.has_palette or found.encoding.is_lossy)
    if is_toned and np.mean(values[..., 1:] != values[..., :-1]) > _MOST:
        raise InputError("most pixels differ from the next, so it is an image and not labels.")
    if values.dtype == np.uint8 or (low >= 0 and high == 255):
        values = _hardened(values.astype(np.uint8, copy=False)[..., None], found)[..., 0]
    elif low >= 0 and high == 2**16 - 1:
        hard = hardened((values >> 8).astype(np.uint8)[..., None], lossy=False)
        values = values if hard is None else hard[..., 0]
    if low < 0:
        return _renumbered(_without_negatives(values))
    if found.direction is None and low < high:
        background, share = border_mode(values)
        white = found.encoding.white or white_of(values)
        is_paper = background == white and share >= _MOST and _is_enclosed(values == 0)
        if is_paper and np.mean(values == background) > _MOST and values.ndim == 2:
            # Black on white. Black takes the number that white had.
            return np.where(values == background, 0, np.where(values == 0, background, values))
        if values.min() > 0 and share >= (_PLAIN if high < _FEW_CLASSES else _MOST):
            values = values * (values != background)
    return _renumbered(values)


def _is_enclosed(part: np.ndarray) -> bool:
    """Whether it all but keeps off the border, as no background does."""
    reaches, share = border_mode(part)
    return not reaches and share > 0.99


def _whole(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    with np.errstate(invalid="ignore"):
        small = values.astype(np.int16)
    if np.array_equal(small, values):
        return small
    values = np.nan_to_num(values, posinf=0, neginf=0)
    rounded = np.rint(values)
    low, high = float(values.min()), float(values.max())
    if low == 0 and high <= 1 and (scaled := _scaled_labels(values)) is not None:
        return scaled
    if np.abs(rounded - values).max() <= max(_ROUNDING, min(high / 400, 0.25)):
        return rounded.astype(np.int32 if max(high, -low) < 2**31 else np.int64)
    if low >= -0.25 and 0.5 < high <= 1.25:  # one object's coverage or probability
        return (values >= 0.5).astype(np.uint8)
    raise InputError(
        "labels must be whole numbers, and these have fractions. "
        "If they were resampled, do that again by nearest neighbour."
    )


def _scaled_labels(values: np.ndarray) -> np.ndarray | None:
    """Labels that were divided by their largest, or by 255 or 65,535 as scikit-image does."""
    step = float(values.min(where=values > 0, initial=1))
    steps = [1 / top for top in (255, 65535) if values.max() < 0.5] + [step] * (step > 0.01)
    for unit in steps:
        labels = np.rint(values / unit)
        if np.abs(labels * unit - values).max() < unit / 100 and labels.any():
            between = (values > 0) & (values < 1)
            if values.max() <= _ROUNDING or _is_solid(labels, between):
                return labels.astype(np.uint16)
    return None


def _is_solid(labels: np.ndarray, part: np.ndarray) -> bool:
    """Whether a part is made of patches, where a soft edge would be made of thin lines."""
    from scipy.ndimage import maximum_filter, minimum_filter

    size = (1,) * (labels.ndim - 2) + (3, 3)
    is_flat = maximum_filter(labels, size) == minimum_filter(labels, size)
    return bool(part.any() and is_flat[part].mean() > 0.5)


def _hardened(pixels: np.ndarray, found: Image) -> np.ndarray:
    hard = hardened(pixels, found.encoding.is_lossy)
    if hard is not None:
        return hard
    if found.encoding.is_lossy and len(np.unique(pixels)) > 2:
        raise InputError("JPEG compression has altered its values, so they are not labels.")
    return pixels


def _without_negatives(values: np.ndarray) -> np.ndarray:
    low = values.min()
    negative, zero = values < 0, values == 0
    if (values[negative] != low).any():
        raise InputError("it has several negative values, so it is an image and not labels.")
    if border_mode(values)[0] == low:
        # Beside a background of -1, 0 is an object, unless it is the wider of two backgrounds.
        is_object = zero.sum() < negative.sum()
        return np.where(zero & is_object, max(int(values.max()), 0) + 1, values.clip(0).astype(int))
    return negative.astype(np.uint8) if values.max() == 0 else values.clip(0)


def _renumbered(values: np.ndarray) -> np.ndarray:
    """Numbers past 16 bits take the lowest that are free, in order."""
    if int(values.max()) <= MAX_OBJECTS:
        return values
    large = values > MAX_OBJECTS
    numbers, places = np.unique(values[large], return_inverse=True)
    small = np.where(large, 0, values).astype(np.uint16)
    free = np.setdiff1d(np.arange(1, MAX_OBJECTS + 1), small[small > 0])
    if len(numbers) > len(free):
        raise InputError(f"it has more than the limit of {MAX_OBJECTS:,} objects.")
    small[large] = free[places]
    return small


def _from_colours(found: Image) -> Mask:
    """One label for each colour but the background's."""
    pixels, opaque = found.pixels, None
    if found.encoding.has_alpha:
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        opaque = alpha > alpha.max() / 2
        opaque = None if opaque.all() else opaque
    if pixels.dtype != np.uint8:
        scale = 255 / white_of(pixels) if pixels.max() > 255 or pixels.max() <= 1 else 1
        pixels = np.rint(np.nan_to_num(pixels) * scale).clip(0, 255).astype(np.uint8)
    pixels = np.broadcast_to(pixels, (*found.shape, 3))
    if opaque is None:
        codes = _hardened(pixels, found) @ _RGB_CODE
        opaque = codes != _background_colour(codes)
    else:
        # A colour that no object has keeps soft edges from spreading under the transparent part.
        filled = np.where(opaque[..., None], pixels, np.array([1, 254, 129], np.uint8))
        codes = _hardened(filled, found) @ _RGB_CODE
    numbers = np.zeros(_WHITE + 1, np.uint16)
    numbers[codes[opaque]] = 1
    colours = np.flatnonzero(numbers)
    if len(colours) > _MAX_COLOURS:
        raise InputError(f"it has {len(colours):,} colours, so it is a picture and not labels.")
    numbers[colours] = np.arange(1, len(colours) + 1)
    values = numbers[codes] * opaque
    return Mask([values], colours={n: f"#{code:06x}" for n, code in enumerate(colours.tolist(), 1)})


def _background_colour(codes: np.ndarray) -> int:
    """-1 if the objects fill the picture."""
    commonest, share = border_mode(codes)
    black, white = (np.count_nonzero(codes == code) for code in (0, _WHITE))
    if share >= _PLAIN and np.count_nonzero(codes == commonest) >= black:
        return commonest if (codes != commonest).any() or commonest in (0, _WHITE) else -1
    if black or (white and share < _MOST):
        return 0 if black >= white else _WHITE
    return commonest if share >= _MOST else -1


def _structures_in_layers(found: Image) -> list[Structure]:
    """Each value in each layer is a segment. They keep their numbers, unless two share one."""
    stated = {(s["layer"], s["value"]): s for s in found.encoding.segments}
    layers = np.moveaxis(found.by_channel, -1, 0)
    # Networks write the background as the first of their one-hot layers.
    is_one_hot = not stated and ((layers[0] > 0.5) == ~(layers[1:] > 0.5).any(axis=0)).all()
    pieces: dict[tuple[int, int], Patch] = {}
    for layer in range(int(is_one_hot), len(layers)):
        faint = layers[layer].dtype.kind == "f" and layers[layer].max() <= 0.5
        values = _renumbered(_whole(layers[layer] * (not faint)).clip(0))
        pieces |= {(layer, value): patch for value, patch in objects_in(values)}
        if len(pieces) > MAX_OBJECTS or (not stated and len(pieces) > _MAX_COLOURS):
            raise InputError(f"its {len(layers)} channels hold a picture, and not labels.")
    numbers = [value for _, value in pieces]
    if not stated and len(set(numbers)) == 1:  # a layer for each class, of which some may be empty
        numbers = [layer + (not is_one_hot) for layer, _ in pieces]
    elif len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(pieces) + 1))
    # Where each segment has a layer to itself, the file's layers say nothing.
    segments, is_shared = [], len({layer for layer, _ in stated}) < len(stated)
    for number, (key, piece) in zip(numbers, pieces.items(), strict=True):
        facts = stated.get(key, {})
        looks = facts.get("name", ""), facts.get("colour", "")
        segments.append(Structure(number, *looks, piece, layer=key[0] if is_shared else 0))
    return segments

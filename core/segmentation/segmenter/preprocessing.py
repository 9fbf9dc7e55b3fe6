"""How a study's images are turned, resampled and normalised. All of it follows from the cases.

The rules are in the manner of nnU-Net (Isensee et al. 2021, doi:10.1038/s41592-020-01008-z).
Departure: the spacing is as coarse as the thinnest label allows, since training has minutes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from core.errors import InputError
from core.imaging.boxes import whole
from core.imaging.image import Image
from core.imaging.orientation import nearest_patient_axes
from core.imaging.resampling import SamplingGrid, resize
from core.segmentation.finder.signal import noise_of

MAX_CELLS = 3_000_000  # of one case on the working grid, over all its channels
_CELLS_ACROSS = {2: 14, 3: 6}  # the thickness of the thinnest label
_RADIUS = {2: 9, 3: 6}  # of an object that is counted
_LONE_SLICE = 1000  # pixels thick
_FAT = -100  # few whole numbers but Hounsfield units go this low


@dataclass(frozen=True)
class Orientation:
    """The flips and the order of axes that give every scan of a study the same pose."""

    order: tuple[int, ...]
    flipped: tuple[int, ...] = ()  # among the axes in their new order

    @staticmethod
    def of(image: Image) -> "Orientation":
        if image.direction is None or image.frames:
            return Orientation(tuple(range(image.ndim)))
        direction = np.array(image.direction)
        nearest = nearest_patient_axes(direction)
        order = tuple(np.argsort(nearest)[::-1].tolist())
        flipped = [new for new, old in enumerate(order) if direction[old, nearest[old]] < 0]
        return Orientation(order, tuple(flipped))

    def apply(self, values: np.ndarray) -> np.ndarray:
        rest = range(len(self.order), values.ndim)
        return np.flip(values.transpose(*self.order, *rest), self.flipped)

    def undo(self, values: np.ndarray) -> np.ndarray:
        rest = range(len(self.order), values.ndim)
        return np.flip(values, self.flipped).transpose(*np.argsort(self.order), *rest)

    def undo_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """Their components, which lie along the first axis."""
        signs = [-1 if axis in self.flipped else 1 for axis in range(len(self.order))]
        return (vectors.T * np.array(signs, np.float32)).T[np.argsort(self.order)]


@dataclass(frozen=True)
class Preprocessing:
    channels: int
    # What lengths are measured in: "mm", "px", or "image", where pictures differ in resolution.
    scale: str
    native: tuple[float, ...]  # the cases' usual spacing, in the study's pose
    spacing: tuple[float, ...]  # of the working grid
    # For each channel in absolute units, as CT is: what to clip to, and the mean and deviation.
    levels: tuple[tuple[float, ...], ...]
    # For counted objects, each channel's least deviation over its noise. A field with less is
    # sparse or empty, and its noise must not be stretched until it looks like objects.
    contrasts: tuple[float, ...] = ()

    @property
    def ndim(self) -> int:
        return len(self.spacing)

    @property
    def takes_pictures(self) -> bool:
        """Grey or colour ones, which pretrained features can describe."""
        return self.ndim == 2 and self.channels in (1, 3)

    @staticmethod
    def fit(cases: Sequence[tuple[Image, np.ndarray]], instances: bool) -> "Preprocessing":
        first = cases[0][0]
        draft = Preprocessing(first.channel_count, "px", (), (1,) * first.ndim, ())
        draft = replace(draft, scale=_choose_scale(cases, instances))
        spacings = [draft.spacing_of(image) for image, _ in cases]
        native = np.median(spacings, axis=0)
        thicknesses: dict[int, list[float]] = {}
        extents = []
        for (image, labels), spacing in zip(cases, spacings, strict=True):
            posed = Orientation.of(image).apply(labels)
            extents.append(posed.shape * spacing)
            for label, thickness in _thicknesses(posed, spacing, instances).items():
                thicknesses.setdefault(label, []).append(thickness)
        thinnest = min((float(np.median(each)) for each in thicknesses.values()), default=0)
        step = max(thinnest / (_RADIUS if instances else _CELLS_ACROSS)[first.ndim], native.min())
        extent = np.max(extents, axis=0)
        while np.prod(extent / np.maximum(native, step)) * draft.channels > MAX_CELLS:
            step *= 1.05
        return replace(
            draft,
            native=tuple(native.tolist()),
            spacing=tuple(np.maximum(native, step).tolist()),
            levels=tuple(_absolute_levels(cases, n) for n in range(draft.channels)),
            contrasts=tuple(_least_contrast(cases, n) for n in range(draft.channels * instances)),
        )

    def spacing_of(self, image: Image) -> np.ndarray:
        """An image's spacing in the study's pose and scale."""
        if self.scale == "mm" and image.spacing is None:
            return np.array(self.native)
        if self.scale == "mm":
            spacing = np.multiply(image.spacing or (), image.millimetres)
        else:
            spacing = np.array(image.aspect, float)
        if self.scale == "image":
            spacing /= np.prod(spacing * image.shape) ** (1 / image.ndim)
        # A lone slice counts as a thick one, so that patches are never turned out of it.
        spacing[np.equal(image.shape, 1)] = _LONE_SLICE * spacing.max()
        return spacing[list(Orientation.of(image).order)]

    def grid(self, image: Image) -> SamplingGrid:
        """The working grid, along the image's own axes."""
        order = Orientation.of(image).order
        own, wanted = self.spacing_of(image), np.array(self.spacing)
        is_kept = is_thick(wanted) & (abs(np.log(own / wanted)) < np.log(1.5))
        counts = np.array(image.shape) * np.where(is_kept, 1, own / wanted)[np.argsort(order)]
        if counts.prod() * self.channels > 16 * MAX_CELLS:
            raise InputError(
                "This image covers far more than the segmenter's cases did. Check its pixel size."
            )
        pixels = SamplingGrid.of(whole(image.shape))
        return SamplingGrid.between(pixels.low, pixels.high, np.maximum(counts.round(), 1))

    def apply(self, image: Image) -> np.ndarray:
        """Normalised pixels on the working grid, in the study's pose, with a channel axis."""
        image = as_kind(image, self.ndim, self.channels)
        shape, channels = self.grid(image).shape, []
        for index, absolute in enumerate(self.levels):
            values = image.by_channel[..., index]
            low, high, mean, deviation = absolute or _levels(sample_of(values, image.padding))
            if self.contrasts and not absolute:
                least = self.contrasts[index] * _noise(values)
                if deviation < least:
                    low, high, deviation = (
                        min(low, mean - 5 * least),
                        max(high, mean + 5 * least),
                        least,
                    )
            scaled = np.subtract(values, mean, dtype=np.float32)
            np.fmax(scaled, low - mean, out=scaled)  # and so a missing pixel is dark
            np.minimum(scaled, high - mean, out=scaled)
            channels.append(
                resize(scaled, shape) / (-deviation if image.tones.inverted else deviation)
            )
        return np.ascontiguousarray(Orientation.of(image).apply(np.stack(channels, axis=-1)))


def as_kind(image: Image, ndim: int, channels: int) -> Image:
    """With the cases' channels, or a refusal. A grey picture can stand among colour ones."""
    image = image.in_colour() if channels == 3 else image
    if image.ndim != ndim:
        raise InputError(f"The segmenter's cases are {ndim}D, and this image is {image.ndim}D.")
    if image.channel_count != channels:
        raise InputError(
            f"The segmenter's cases have {channels} channel{'s' * (channels > 1)}, "
            f"and this image has {image.channel_count}."
        )
    return image


def is_thick(spacing: ArrayLike) -> np.ndarray:
    """The axes whose slices lie at least two of the finest cells apart."""
    lengths = np.asarray(spacing)
    return lengths >= 2 * lengths.min()


def is_absolute(image: Image, channel: int) -> bool:
    """Whether a channel's values mean the same in every scan."""
    values = image.by_channel[..., channel]
    sample = sample_of(values, image.padding)
    is_named = image.tones.unit == "HU" and image.channel_count == 1
    return is_named or bool(np.percentile(sample, 1) < _FAT and (sample % 1 == 0).all())


def sample_of(values: np.ndarray, padding: float | None = None) -> np.ndarray:
    stride = max(round((values.size / 100_000) ** (1 / values.ndim)), 1)
    sample = values[(slice(None, None, stride),) * values.ndim].astype(float).ravel()
    sample = sample[np.isfinite(sample) & (sample != padding)]
    return sample if sample.size else np.zeros(1)


def _levels(sample: np.ndarray) -> tuple[float, ...]:
    """Far outliers are clipped, but small bright objects keep some contrast."""
    low, high = np.percentile(sample, [0.5, 99.5])
    if low == high:
        low, high = sample.min(), sample.max()
    usual, room = sample.clip(low, high), (high - low) / 2
    return float(low - room), float(high + room), float(usual.mean()), float(usual.std()) or 1.0


def _noise(values: np.ndarray) -> float:
    """From a sample of rows along the longest axis."""
    rows = np.moveaxis(values, np.argmax(values.shape), -1)
    stride = max(round((values.size / 100_000) ** (1 / (values.ndim - 1))), 1)
    return noise_of(rows[(slice(None, None, stride),) * (values.ndim - 1)].astype(float))


def _least_contrast(cases: Sequence[tuple[Image, np.ndarray]], channel: int) -> float:
    planes = [image.by_channel[..., channel] for image, labels in cases if labels.any()]
    ratios = [_levels(sample_of(v))[3] / noise for v in planes if (noise := _noise(v))]
    return 0.8 * min(ratios, default=0.0)


def _absolute_levels(cases: Sequence[tuple[Image, np.ndarray]], channel: int) -> tuple[float, ...]:
    if not all(is_absolute(image, channel) for image, _ in cases):
        return ()
    inside = [sample_of(image.by_channel[..., channel][labels > 0]) for image, labels in cases]
    low, high = np.percentile(np.concatenate(inside), [0.5, 99.5])
    width = max(high - low, 200.0)
    return float(low - width / 2), float(high + width / 2), float(low + high) / 2, float(width / 3)


def _choose_scale(cases: Sequence[tuple[Image, np.ndarray]], instances: bool) -> str:
    if all(image.spacing is not None for image, _ in cases):
        return "mm"
    # Crops from one microscope keep their objects' size in pixels; photographs, their share.
    outlined = [labels for _, labels in cases if labels.any()]
    sizes = np.log([np.count_nonzero(each) / len(np.unique(each[each > 0])) for each in outlined])
    shares = sizes - np.log([each.size for each in outlined])
    is_framed = not instances and len(outlined) > 2 and shares.std() < 0.9 * sizes.std()
    return "image" if is_framed else "px"


def _thicknesses(labels: np.ndarray, spacing: np.ndarray, instances: bool) -> dict[int, float]:
    """Twice each label's volume over its surface: a sheet's thickness, or a disc's radius."""
    stride = 1 + (labels.size > 2**24)
    labels, spacing = labels[(slice(None, None, stride),) * labels.ndim], spacing * stride
    volumes = np.bincount(labels[labels > 0], minlength=2)
    surfaces = np.zeros(len(volumes))
    for axis, step in enumerate(spacing):
        before, after = (np.moveaxis(labels, axis, 0)[part] for part in np.s_[:-1, 1:])
        differs = before != after
        for side in (before, after):
            surfaces += np.bincount(side[differs], minlength=len(volumes)) / step
    surfaces *= {2: np.pi / 4, 3: 2 / 3}[labels.ndim]  # a staircase is longer than its slope
    present = np.flatnonzero(volumes * surfaces)
    found = {int(label): 2 * volumes[label] / surfaces[label] for label in present}
    return {1: float(np.median(list(found.values())))} if instances and found else found

"""From the network's probabilities on the working grid to labels on the image's own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.imaging.boxes import Patch, grown, origin_of, whole
from core.imaging.components import components_at, connected_components, largest_components
from core.imaging.resampling import SamplingGrid, resample, resize
from core.networks.unet import UNetSpec, Weights, predict
from core.segmentation.finder.flows import flow_error, follow_flows, upsample_labels
from core.segmentation.segmenter.examples import nearest_cells

_INTERIOR = 1  # the class of version 1, beside that of the borders
_MIN_CELLS = 3  # across an object
_MAX_FLOW_ERROR = 0.6
_SECOND_PIECE = 0.2  # of the largest: from this size on, one that is as sure is no speck
_SLACK = 0.06  # by which people draw a box too large, on each side
_MIN_BOX_OVERLAP = 0.4  # between a drawn box and the box round what was predicted in it


def network_maps(
    spec: UNetSpec, weights: Weights, pixels: np.ndarray, classes: int, mirrors: Sequence[int] = ()
) -> np.ndarray:
    """Each class's probability, and then any flows, for pixels of shape (cells..., channels).

    It is the mean with one mirror image.
    """
    shape, views = pixels.shape[:-1], sorted({(), tuple(mirrors)})
    padding = [(0, -size % step) for size, step in zip(shape, spec.divisor, strict=True)]
    total = np.zeros((spec.outputs, *shape), np.float32)
    for axes in views:
        padded = np.pad(np.flip(pixels, axes).astype(np.float32), [*padding, (0, 0)])
        maps = predict(spec, weights, padded[None])[0][:, *whole(shape)]
        scores, flows = maps[:classes], maps[classes:]
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        flows[list(axes) if len(flows) else []] *= -1
        total += np.flip(maps, tuple(axis + 1 for axis in axes))
    return total / len(views)


@dataclass(frozen=True, eq=False)
class Prediction:
    probabilities: np.ndarray  # (classes, cells...), over the whole of an image
    shape: tuple[int, ...]  # the image's
    flows: np.ndarray  # to each object's centre, along each axis; empty for labels

    @cached_property
    def winner(self) -> np.ndarray:
        return self.probabilities.argmax(axis=0).astype(np.uint8)

    @cached_property
    def grid(self) -> SamplingGrid:
        pixels = SamplingGrid.of(whole(self.shape))
        return SamplingGrid.between(pixels.low, pixels.high, self.winner.shape)

    def labels(self, numbers: Sequence[int], is_single: Sequence[bool]) -> np.ndarray:
        """Class n gets `numbers[n - 1]`. One that was always in one piece loses its specks."""
        labels = np.zeros(self.shape, np.uint16)
        for index, (number, single) in enumerate(zip(numbers, is_single, strict=True), 1):
            mask = self._mask(index, self._cells(index, single))
            labels[mask.region][mask.values] = number
        return labels

    def instances(self) -> np.ndarray:
        """Cells that flow to one place are an object, unless their flows fit it badly."""
        if not len(self.flows):
            return self._within_borders()
        labels = follow_flows(self.winner > 0, self.flows)
        is_large = np.bincount(labels.ravel()) > _MIN_CELLS**labels.ndim
        is_kept = is_large & (flow_error(labels, self.flows) < _MAX_FLOW_ERROR)
        inside = resize(self.probabilities[0], self.shape) < 0.5
        return _counted(upsample_labels(labels * is_kept[labels], self.flows, inside))

    def _within_borders(self) -> np.ndarray:
        """For a segmenter of version 1: each interior, grown through the border class."""
        from skimage.segmentation import watershed

        interiors, count = connected_components(self.winner == _INTERIOR)
        pieces, _ = connected_components(self.winner > 0)
        is_lone = ~components_at(self.winner > 0, interiors > 0) & (pieces > 0)
        is_lone &= (np.bincount(pieces.ravel()) > 3**pieces.ndim)[pieces]
        markers = nearest_cells(np.where(is_lone, count + pieces, interiors), self.shape)
        inside = resize(self.probabilities[0], self.shape) < 0.5
        found = watershed(-resize(self.probabilities[_INTERIOR], self.shape), markers, mask=inside)
        return _counted(found)

    def certainty(self, is_single: Sequence[bool] | None) -> float:
        """The Dice that the probabilities themselves expect of `labels`, or else of `instances`."""
        pairs = [(1 - self.probabilities[0], self.winner > 0)]
        if is_single is not None:
            pairs = [(self.probabilities[n], self._cells(n, s)) for n, s in enumerate(is_single, 1)]
        expected = [
            2 * each[cells].sum() / (cells.sum() + np.sum(each, where=each > 0.02) + 1e-6)
            for each, cells in pairs
            if cells.any()
        ]
        # A class that it does not find may well be absent, so that counts only half.
        return float(2 * sum(expected) / (len(expected) + len(pairs)))

    def at_point(self, point: np.ndarray) -> Patch | None:
        """The predicted piece under a click."""
        anchors = np.zeros(self.grid.shape, bool)
        anchors[self.grid.cells(point[None])] = True
        index = int(self.winner[anchors].max(initial=0))
        return self._mask(index, components_at(self.winner == index, anchors)) if index else None

    def in_box(self, low: np.ndarray, high: np.ndarray, favoured: int = 0) -> Patch | None:
        """The predicted pieces that a box was drawn round. It may lie in one slice.

        Where two classes fit it about as well, as a ring and its core do, `favoured` wins.
        """
        is_flat = high - low < 1
        tight_low, tight_high = low + _SLACK * (high - low), high - _SLACK * (high - low)
        reach = np.array(self.grid.step) / 2
        inside = self.grid.inside(low - reach * is_flat, high + reach * is_flat)
        best, best_overlap = None, _MIN_BOX_OVERLAP
        for index in np.unique(self.winner[inside & (self.winner > 0)]).tolist():
            seen = largest_components((self.winner == index) & inside, 0.25)
            pieces = components_at(self.winner == index, seen)
            slab = self.grid.inside(
                *(np.where(is_flat, low + s * reach, s * np.inf) for s in (-1, 1))
            )
            first, last = self.grid.extent(pieces & slab)
            shared = np.minimum(last, tight_high) - np.maximum(first, tight_low)
            volumes = [
                side[~is_flat].clip(0).prod()
                for side in (shared, last - first, tight_high - tight_low)
            ]
            overlap = volumes[0] / (volumes[1] + volumes[2] - volumes[0])
            if (overlap := overlap * (1.2 if index == favoured else 1)) > best_overlap:
                best, best_overlap = (index, pieces), overlap
        if best is None:
            return None
        mask = self._mask(*best)
        bounds = np.where(is_flat, -np.inf, low), np.where(is_flat, np.inf, high)
        return Patch(mask.origin, mask.values & SamplingGrid.of(mask.region).inside(*bounds))

    def _cells(self, index: int, is_single: bool) -> np.ndarray:
        cells = self.winner == index
        if not (is_single and cells.any()):
            return cells
        pieces = connected_components(cells)[0]
        sizes = np.bincount(pieces[cells])
        sureness = np.bincount(pieces[cells], self.probabilities[index][cells]) / sizes.clip(1)
        is_sure = sureness >= 0.9 * sureness[sizes.argmax()]
        return (is_sure & (sizes >= _SECOND_PIECE * sizes.max()))[pieces]

    def _mask(self, index: int, cells: np.ndarray) -> Patch:
        """Where a class beats all others, interpolated to the pixels, around these cells."""
        used = Patch((0,) * cells.ndim, cells).trimmed()
        if not used.values.size:
            return used
        near = grown(used.region, 1, cells.shape)
        probabilities = self.probabilities[:, *near]
        margin = probabilities[index] - np.delete(probabilities, index, axis=0).max(axis=0)
        margin[(margin > 0) & ~cells[near]] *= -1
        origin = self.grid.origin + np.multiply(origin_of(near), self.grid.step)
        source = SamplingGrid(tuple(origin.tolist()), self.grid.step, margin.shape)
        region = source.pixels(self.shape)
        return Patch(origin_of(region), resample(margin, source, SamplingGrid.of(region)) > 0)


def _counted(found: np.ndarray) -> np.ndarray:
    """Numbered from 1, with no gaps."""
    numbers = np.cumsum(np.bincount(found.ravel()) > 0) - (found == 0).any()
    return np.where(numbers[found] < 2**16, numbers[found], 0).astype(np.uint16)

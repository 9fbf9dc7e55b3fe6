"""Slices of anatomy with a gesture, for the 2D network."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from core.imaging.components import largest_components
from core.imaging.distances import signed_distance
from core.imaging.resampling import SamplingGrid, resample
from core.networks.examples import GestureExample, correct
from core.networks.prompt_maps import VIEW_CELLS, PromptMaps
from tests.training.anatomy import picture, some_neighbours
from tests.training.gestures import draw_gesture, new_example
from tests.training.stock import Stock, log_uniform
from tests.training.volume_examples import SOURCE_SHARES, VolumeExamples, pick, pose

_CORRECTIONS = 0.25


class SliceExamples:
    def __init__(self, anatomy: Path, rng: np.random.Generator) -> None:
        self.rng, self.volumes, self.stock = rng, VolumeExamples(anatomy), Stock(rng, 2)
        self.volumes.stock.rng = rng

    def new(self, share: float, gestures: dict[str, float]) -> GestureExample:
        """Of anatomy, with one of these gestures, or else of a generated picture."""
        source = pick(self.rng, SOURCE_SHARES)
        if source == "painted" or self.rng.random() > share:
            return new_example(self.stock)
        is_correction = self.rng.random() < _CORRECTIONS
        while (example := self._attempt(source, gestures, is_correction)) is None:
            pass
        return example

    def _attempt(
        self, source: str, gestures: dict[str, float], is_correction: bool
    ) -> GestureExample | None:
        rng, structure = self.rng, self.volumes.structure(self.rng, source)
        matrix = pose(rng, upright=0.9 if source == "hollow" else 0.6)
        points = structure.points @ matrix.T
        depth = points[rng.integers(len(points), size=2), 0].mean()
        voxel = structure.scan.spacing.min()
        near = points[np.abs(points[:, 0] - depth) < 0.06 * np.ptp(points[:, 0]) + voxel, 1:]
        if len(near) < 5:
            return None
        width = 2.8 * (np.ptp(near, axis=0).max() + 2 * voxel)
        count = int(np.clip(width / voxel, 30, 112))
        step = width / count
        corner = (near.min(0) + near.max(0) - width) / 2
        affine = np.c_[np.diag([step * log_uniform(rng, 1, 4), step, step]), [depth, *corner]]

        def section(shift: float) -> list[np.ndarray]:
            moved = affine.copy()
            moved[0, 3] += shift
            to_world, stock = np.linalg.inv(matrix) @ moved, self.volumes.stock
            some = some_neighbours(rng, structure) & (rng.random(structure.scan.count) < 0.4)
            return [
                each[0] for each in picture(stock, structure, (1, count, count), to_world, some)
            ]

        values, truth, seen, _ = section(0)
        mask = largest_components(truth > 0.4, 0.25)
        if mask.sum() < 40 or mask[[0, -1]].any() or mask[:, [0, -1]].any():
            return None
        if is_correction:
            return self._correction(mask, *section(rng.normal(0, 0.3) * np.ptp(points[:, 0])))

        native = SamplingGrid((0, 0), (1, 1), mask.shape)
        depths = ndimage.uniform_filter(mask * 1.0, 5) * rng.uniform(0.5, 1, mask.shape) * mask
        click = np.array(np.unravel_index(depths.argmax(), mask.shape), float)
        gesture = draw_gesture(
            rng,
            np.array(native.extent(mask)),
            click,
            np.array([native.low, native.high]),
            lambda grid: resample(signed_distance(mask), native, grid),
            gestures,
        )
        if gesture is None:
            return None
        view = gesture.view
        valid = resample(seen, native, view, beyond=0) > 0.5
        truth = resample(truth * ndimage.maximum_filter(mask, 3) * 1.2, native, view)
        truth = truth.clip(0, 1) * valid
        if (prompts := gesture.prompts(truth, valid, self.stock)) is None:
            return None
        return GestureExample(resample(values[..., None], native, view), prompts, truth)

    def _correction(
        self,
        other: np.ndarray,
        values: np.ndarray,
        truth: np.ndarray,
        seen: np.ndarray,
        neighbours: np.ndarray,
    ) -> GestureExample | None:
        """A slice as the 3D network may leave it: like an `other` slice, and perhaps with a leak.

        The object may have ended before this slice, so that all of the outline is wrong.
        """
        rng, size = self.rng, other.sum() ** 0.5
        earlier = truth > 0.5 if truth.sum() > 40 and rng.random() < 0.4 else other
        reach = self.stock.noise(
            self.stock.smooth, other.shape, np.eye(2), size * rng.uniform(1, 2)
        )
        reach *= size * rng.uniform(0.05, 0.5) * np.where(neighbours > 0.5, 2, 1)
        earlier = signed_distance(earlier) < (reach if rng.random() < 0.4 else reach.clip(0))
        earlier = largest_components(ndimage.gaussian_filter(earlier * seen, 1) > 0.5, 0.2)
        if earlier.sum() < 30:
            return None
        native = SamplingGrid((0, 0), (1, 1), other.shape)
        low, high = native.extent(earlier)
        margins = (high - low) * rng.uniform(0.22, 0.36, (2, 2))
        view = SamplingGrid.between(low - margins[0], high + margins[1], VIEW_CELLS[2])
        valid = resample(seen, native, view, beyond=0) > 0.5
        prompts = PromptMaps(valid, np.zeros_like(valid), np.zeros_like(valid))
        truth = (1.2 * resample(truth, native, view)).clip(0, 1) * valid
        example = GestureExample(resample(values[..., None], native, view), prompts, truth)
        correct(example, np.float32(resample(earlier, native, view) > 0.5), rng)
        return example if (prompts.inside | prompts.outside).any() else None

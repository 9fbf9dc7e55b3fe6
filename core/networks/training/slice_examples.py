"""Slices of anatomy with a box or a click, for the 2D network that outlines a volume's slices."""

from pathlib import Path

import numpy as np
from scipy import ndimage

from core.imaging.components import largest_components
from core.imaging.resampling import SamplingGrid, resample
from core.networks.prompt_maps import BOX_MARGIN, VIEW_CELLS, PromptMaps
from core.networks.training.anatomy import picture
from core.networks.training.gestures import GestureExample, new_example
from core.networks.training.stock import Stock, log_uniform
from core.networks.training.volume_examples import SOURCE_SHARES, VolumeExamples, pick, pose


class SliceExamples:
    def __init__(self, anatomy: Path, rng: np.random.Generator) -> None:
        self.rng, self.volumes, self.stock = rng, VolumeExamples(anatomy), Stock(rng, 2)
        self.volumes.stock.rng = rng

    def new(self) -> GestureExample:
        source = pick(self.rng, SOURCE_SHARES)
        if source == "painted" or self.rng.random() < 0.15:
            return new_example(self.stock)
        while (example := self._attempt(source)) is None:
            pass
        return example

    def _attempt(self, source: str) -> GestureExample | None:
        rng, structure = self.rng, self.volumes.structure(self.rng, source)
        matrix = pose(rng, upright=0.9 if source == "hollow" else 0.6)
        points = structure.points @ matrix.T
        depth = points[rng.integers(len(points), size=2), 0].mean()
        voxel = structure.scan.spacing.min()
        near = points[np.abs(points[:, 0] - depth) < 0.06 * np.ptp(points[:, 0]) + voxel, 1:]
        if len(near) < 5:
            return None
        width = 2.2 * (np.ptp(near, axis=0).max() + 2 * voxel)
        count = int(np.clip(width / voxel, 30, 110))
        step = width / count
        corner = (near.min(0) + near.max(0) - width) / 2
        affine = np.c_[np.diag([step * log_uniform(rng, 1, 4), step, step]), [depth, *corner]]
        shown = picture(
            self.volumes.stock, structure, (1, count, count), np.linalg.inv(matrix) @ affine
        )
        values, truth, seen = (layer[0] for layer in shown)
        mask = largest_components(truth > 0.4, 0.25)
        if mask.sum() < 40 or mask[[0, -1]].any() or mask[:, [0, -1]].any():
            return None

        native = SamplingGrid((0, 0), (1, 1), mask.shape)
        low, high = native.extent(mask)
        depths = ndimage.uniform_filter(mask * 1.0, 5) * rng.uniform(0.5, 1, mask.shape) * mask
        click, box = np.array([np.unravel_index(depths.argmax(), mask.shape)]), None
        if rng.random() < 0.68:
            box = [low, high] + rng.uniform(-0.01, 0.17, (2, 2)) * (high - low) * [[-1], [1]]
            low, high = box + BOX_MARGIN * (box[1] - box[0]) * [[-1], [1]]
        else:
            middle = click[0] if rng.random() < 0.55 else (low + high) / 2
            half = (high - low).max() * log_uniform(rng, 0.5, 1.6)
            low, high = middle - half, middle + half
        view = SamplingGrid.between(low, high, VIEW_CELLS[2])
        valid = resample(seen, native, view, beyond=0) > 0.5
        prompts = PromptMaps(valid, np.zeros_like(valid), np.zeros_like(valid))
        if box is None:
            prompts.inside[view.cells(click)] = True
        else:
            prompts.bound = valid & view.inside(*box)
        truth = (
            resample(truth * ndimage.maximum_filter(mask, 3) * 1.2, native, view).clip(0, 1) * valid
        )
        if (truth > 0.5).sum() < 12:
            return None
        return GestureExample(resample(values[..., None], native, view), prompts, truth)

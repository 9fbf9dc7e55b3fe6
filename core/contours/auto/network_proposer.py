"""Show the network a view of the image, and find the view that suits a click."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from core.contours.auto.prompts import Prompt
from core.contours.auto.proposer import MAX_LOGIT, LogitMap
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_colours, read_share
from core.networks.prompt_maps import BOX_MARGIN, VIEW_CELLS, PromptMaps, network_input
from core.networks.unet import AUTO, Weights, predict, shipped_weights

_MIN_VIEW = 20  # pixels
_SCALE_STEP = 1.45
_FRAME = 1.5  # a view's width over that of the object in it


class NetworkProposer:
    """Shows the network a view. `weights` replace the shipped ones of the 2D network."""

    pixelwise = False

    def __init__(self, image: Image, weights: Weights | None = None) -> None:
        self.image, self.weights, self.shape = image, weights, np.array(image.shape)

    def view_of_box(self, low: np.ndarray, high: np.ndarray) -> SamplingGrid:
        margin = BOX_MARGIN * (high - low)
        return self._view(low - margin, high + margin, flat=high - low <= 1)

    def view_around(self, low: np.ndarray, high: np.ndarray, frame: float = _FRAME) -> SamplingGrid:
        """A view of a box that is square in the world, unless the image is too narrow for that."""
        aspect = np.array(self.image.aspect)
        width = max(((high - low) * aspect).max() * frame, _MIN_VIEW / 2)
        half = np.clip(width / aspect, 4, 2.5 * self.shape + 2) / 2
        return self._view((low + high) / 2 - half, (low + high) / 2 + half, flat=self.shape == 1)

    def predict(self, view: SamplingGrid, prompt: Prompt, augmentations: int = 1) -> LogitMap:
        image, bound = self.image, prompt.bound
        colours, void = read_colours(image.by_channel, view)
        grid, on_image = view.on_image(image.shape)
        valid = np.zeros(view.shape, bool)
        valid[on_image] = ~void[on_image]
        inside, outside = np.zeros(view.shape, bool), np.zeros(view.shape, bool)
        if prompt.excluded is not None:
            outside = valid & (read_share(prompt.excluded, view) > 0.7)
        for mark in prompt.marks.near(view):
            cells = view.cells(mark.points)
            inside[cells], outside[cells] = mark.label == prompt.label, mark.label != prompt.label
        drawn = None if bound is None else valid & (bound.share(view, image.shape) > 0.5)
        plain = tuple(size for size in view.shape if size > 1)
        maps = (valid, inside, outside, drawn, prompt.previous_mask)
        prompts = PromptMaps(*(None if m is None else m.reshape(plain) for m in maps))  # type: ignore[arg-type]
        shown = network_input(colours.reshape(*plain, -1), prompts)
        weights = (len(plain) == 2 and self.weights) or shipped_weights(f"auto{len(plain)}d")
        logits = np.mean(
            [_augmented_logits(weights, shown, n) for n in range(augmentations)], axis=0
        )
        logits = np.where(
            valid, logits.reshape(view.shape).clip(-MAX_LOGIT, MAX_LOGIT), np.float32(-MAX_LOGIT)
        )
        return LogitMap(view, grid, logits[on_image])

    def search(self, points: np.ndarray, prompt: Prompt) -> LogitMap:
        """Look at every scale, and close in on the best answer."""
        low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5
        size = ((high - low) * self.image.aspect).max()
        views = (self.view_around(low, high, width / size) for width in self._widths(size))
        answers = [self.predict(view, prompt).component_at(points) for view in views]
        best = answers[int(np.argmax(consensus_iou(answers)))]
        for augmentations in (1, 2):
            # With no previous mask, a close view may be taken to be about some part of the object.
            view = self.view_around(*best.grid.extent(best.mask))
            closer = replace(prompt, previous_mask=expit(best.on(view)))
            best = self.predict(view, closer, augmentations).component_at(points)
        return best

    def _widths(self, size: float) -> list[float]:
        widths = [max(_MIN_VIEW, 1.3 * size)]
        while widths[-1] < 1.1 * (self.shape * self.image.aspect).max():
            widths.append(widths[-1] * _SCALE_STEP)
        return widths

    def _view(self, low: np.ndarray, high: np.ndarray, flat: np.ndarray) -> SamplingGrid:
        """In a volume, what lies in one slice is shown to the 2D network."""
        if len(low) == 2 or not flat.any():
            return SamplingGrid.between(low, high, VIEW_CELLS[len(low)])
        flat = np.arange(3) == flat.argmax()
        middle = np.round((low + high) / 2)
        low, high = np.where(flat, middle - 0.5, low), np.where(flat, middle + 0.5, high)
        return SamplingGrid.between(low, high, np.where(flat, 1, VIEW_CELLS[2]))


def consensus_iou(maps: Sequence[LogitMap]) -> np.ndarray:
    """Each answer's expected overlap with the object, if that is one of the sure answers."""
    areas = [np.count_nonzero(logit_map.mask) * np.prod(logit_map.grid.step) for logit_map in maps]
    overlaps = np.eye(len(maps))
    for first, second in combinations(range(len(maps)), 2):
        if min(areas[first], areas[second]) > 0.1 * max(areas[first], areas[second]):
            near, far = maps[first], maps[second]
            shared = np.count_nonzero(near.mask & (far.on(near.grid) > 0)) * np.prod(near.grid.step)
            overlap = float(shared / (areas[first] + areas[second] - shared))
            overlaps[first, second] = overlaps[second, first] = min(overlap, 1.0)
    return overlaps @ [_expected_iou(logit_map) for logit_map in maps]


def _expected_iou(logit_map: LogitMap) -> float:
    """The overlap with the truth that the network's own probabilities expect."""
    probability = expit(logit_map.logits)
    hit = probability[logit_map.mask].sum()
    return float(
        hit
        / (logit_map.mask.sum() + probability.sum() - hit)
        * np.exp(-4 * logit_map.border_fraction())
    )


def _augmented_logits(weights: Weights, maps: np.ndarray, augmentation: int) -> np.ndarray:
    ndim = maps.ndim - 1
    order = (*np.roll(range(ndim), augmentation // 2), ndim)
    flips = [(), tuple(range(ndim)), (0,), tuple(range(1, ndim))][augmentation % 4]
    logits = predict(AUTO[ndim], weights, np.flip(maps.transpose(order), flips)[None])[0, 0]
    return np.flip(logits, flips).transpose(np.argsort(order[:-1]))

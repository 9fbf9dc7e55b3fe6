"""Show the network a view of the image, and find the view that suits a click."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import expit

from core.contours.auto.prompts import Bound, Prompt
from core.contours.auto.proposer import MAX_LOGIT, LogitMap
from core.contours.auto.volume_network import bound_map, volume_logits
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_colours, read_share
from core.networks.prompt_maps import BOX_MARGIN, VIEW_CELLS, PromptMaps, network_input
from core.networks.unet import Weights, auto_spec, predict

_MIN_VIEW = 20  # pixels
_SCALE_STEP = 1.45
_MARGINS_AROUND = (0.4, 0.8, 1.4, 2.3)  # of an object's size
_FRAME = 1.5  # a view's width over that of the object in it


class NetworkProposer:
    """Shows the network a view. `weights` are those of the 2D network.

    `taken` is not zero where other objects are. The 3D network has learnt what that says.
    """

    pixelwise = False

    def __init__(self, image: Image, weights: Weights, taken: np.ndarray | None = None) -> None:
        self.image, self.weights, self.taken = image, weights, taken
        self.shape = np.array(image.shape)

    def view_of_box(self, low: np.ndarray, high: np.ndarray) -> SamplingGrid:
        is_solid = len(low) == 3 and (high - low).min() > 1
        margin = BOX_MARGIN / (2 if is_solid else 1) * (high - low)
        return self._view(low - margin, high + margin, flat=high - low <= 1)

    def view_around(self, low: np.ndarray, high: np.ndarray, frame: float = _FRAME) -> SamplingGrid:
        """A view of a box that is square in the world, unless the image is too narrow for that."""
        aspect = np.array(self.image.aspect)
        width = max(((high - low) * aspect).max() * frame, _MIN_VIEW / 2)
        half = np.clip(width / aspect, 4, 2.5 * self.shape + 2) / 2
        return self._view((low + high) / 2 - half, (low + high) / 2 + half, flat=self.shape == 1)

    def predict(self, view: SamplingGrid, prompt: Prompt, augmentations: int = 1) -> LogitMap:
        image, bound = self.image, prompt.bound
        colours, void = read_colours(image.by_channel, view, image.padding)
        grid, on_image = view.on_image(image.shape)
        valid = np.zeros(view.shape, bool)
        valid[on_image] = ~void[on_image]
        inside, outside = np.zeros(view.shape, bool), np.zeros(view.shape, bool)
        for mark in prompt.marks.near(view):
            cells = view.cells(mark.points)
            inside[cells], outside[cells] = mark.label == prompt.label, mark.label != prompt.label
        if min(view.shape) > 1 and image.ndim == 3:
            drawn = None if bound is None else bound_map(bound, view, image)
            previous = prompt.previous_mask
            previous = None if previous is None else previous.astype(np.float32)
            prompts = PromptMaps(valid, inside, outside, drawn, previous)
            prompts.taken = None if self.taken is None else read_share(self.taken, view)
            logits = volume_logits(image, view, colours, prompts, prompt.slices, augmentations)
        else:
            drawn = None if bound is None else valid & (bound.share(view, image.shape) > 0.5)
            plain = tuple(size for size in view.shape if size > 1)
            maps = (valid, inside, outside, drawn, prompt.previous_mask)
            prompts = PromptMaps(*(None if m is None else m.reshape(plain) for m in maps))  # type: ignore[arg-type]
            prompts.is_rough = bool(bound and bound.is_rough)
            shown = network_input(colours.reshape(*plain, -1), prompts)
            answers = [_augmented(self.weights, shown, n) for n in range(augmentations)]
            logits = np.mean(answers, axis=0)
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
        # An answer's expected overlap with the object, if that is one of the sure answers.
        chosen = int(np.argmax(_overlaps(answers) @ _trust(answers)))
        found = self._closer(answers[chosen], points, prompt)
        if not prompt.choice:
            return found
        answers += self._around(found, points, prompt)
        overlaps, trust = _overlaps(answers), _trust(answers)
        for _ in range(prompt.choice):
            # Each further choice is the best for the answers that the earlier ones leave out.
            trust *= (1 - _overlaps([found, *answers])[0, 1:]) ** 2
            trust[chosen] = 0
            chosen = int(np.argmax(trust * (overlaps @ trust) ** 0.5))
            found = self._closer(answers[chosen], points, prompt)
        return found

    def _around(self, part: LogitMap, points: np.ndarray, prompt: Prompt) -> list[LogitMap]:
        """What ever larger boxes round an object hold, such as the cell of a plain nucleus."""
        low, high = part.grid.extent(part.mask)
        size, answers = (high - low) * (np.array(part.view.shape) > 1), []
        for margin in _MARGINS_AROUND:
            box = Bound(low - margin * size, high + margin * size)
            answer = self.predict(self.view_of_box(box.low, box.high), replace(prompt, bound=box))
            answers.append(answer.component_at(points))
        return answers

    def _closer(self, old: LogitMap, points: np.ndarray, prompt: Prompt) -> LogitMap:
        # With no previous mask, a close view may be taken to be about some part of the object.
        view = self.view_around(*old.grid.extent(old.mask))
        closer = replace(prompt, previous_mask=expit(old.on(view)))
        return self.predict(view, closer, augmentations=2).component_at(points)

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


def _overlaps(maps: Sequence[LogitMap]) -> np.ndarray:
    """The IoU of each pair."""
    areas = [answer.area for answer in maps]
    overlaps = np.eye(len(maps))
    for first, second in combinations(range(len(maps)), 2):
        if min(areas[first], areas[second]) > 0.1 * max(areas[first], areas[second]):
            near, far = maps[first], maps[second]
            shared = np.count_nonzero(near.mask & (far.on(near.grid) > 0)) * np.prod(near.grid.step)
            overlap = float(shared / (areas[first] + areas[second] - shared))
            overlaps[first, second] = overlaps[second, first] = min(overlap, 1.0)
    return overlaps


def _trust(answers: Sequence[LogitMap]) -> np.ndarray:
    """The sure ones count for most, and one that fills its view is no object."""
    return np.array([a.expected_iou * np.exp(-4 * a.border_fraction()) for a in answers]) ** 2


def _augmented(weights: Weights, maps: np.ndarray, augmentation: int) -> np.ndarray:
    order = (1, 0) if augmentation // 2 % 2 else (0, 1)
    flips = [(), (0, 1), (0,), (1,)][augmentation % 4]
    shown = np.flip(maps.transpose(*order, 2), flips)[None]
    logits = predict(auto_spec(weights), weights, shown)[0, 0]
    return np.flip(logits, flips).transpose(order)

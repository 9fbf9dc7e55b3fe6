"""Show the network a view of the image, and find the view that suits a click."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import ndimage
from scipy.special import expit

from core.contours.auto.features import BOX_MARGIN, VIEW_CELLS, Hints, network_input
from core.contours.auto.gestures import Bound, Marks
from core.contours.auto.grids import Grid, resampled
from core.contours.auto.network import log_odds
from core.contours.auto.reading import read_colours, read_share
from core.contours.solver import ContourProblem

SURE = 8.0  # the largest log odds
_SMALLEST_VIEW = 20  # pixels
_SCALE_STEP = 1.45
_FRAME = 1.5  # a view's width over that of the object in it


@dataclass(frozen=True, eq=False)
class Sight:
    """The log odds of object over the part of a view that lies on the image."""

    view: Grid
    grid: Grid
    odds: np.ndarray

    @cached_property
    def mask(self) -> np.ndarray:
        return self.odds > 0

    def on(self, grid: Grid) -> np.ndarray:
        odds = resampled(self.odds, self.grid, grid)
        return np.where(grid.inside(self.view.low, self.view.high), odds, np.float32(-SURE))

    def replaced(self, odds: np.ndarray) -> "Sight":
        return Sight(self.view, self.grid, odds)

    def spill(self) -> float:
        """The share of the view's border that the object reaches."""
        inner = self.view.low + self.view.step, self.view.high - self.view.step
        rim = np.prod(self.view.shape) - np.count_nonzero(self.view.inside(*inner))
        flat = np.array(self.view.shape) == 1
        reach = np.where(flat, -np.inf, inner[0]), np.where(flat, np.inf, inner[1])
        return np.count_nonzero(self.mask & ~self.grid.inside(*reach)) / rim


def pieces_at(mask: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """The connected pieces of a mask that hold an anchor."""
    pieces, count = ndimage.label(mask, np.ones((3,) * mask.ndim))
    kept = np.zeros(count + 1, bool)
    kept[pieces[anchors & mask]] = True
    return kept[pieces]


def only(odds: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The odds with all other pieces turned to background."""
    return np.where((odds > 0) & ~kept, -np.maximum(odds, 2), odds)


class Looker:
    """The network's view of one label's object, given the first `known` marks."""

    def __init__(self, problem: ContourProblem, label: int, marks: Marks, known: int) -> None:
        self.problem, self.label, self.marks, self.known = problem, label, marks, known
        self.shape = np.array(problem.image.shape)

    def view_of_box(self, low: np.ndarray, high: np.ndarray) -> Grid:
        margin = BOX_MARGIN * (high - low)
        return self._view(low - margin, high + margin, flat=high - low <= 1)

    def view_around(self, low: np.ndarray, high: np.ndarray, frame: float = _FRAME) -> Grid:
        """A view of a box that is square in the world, unless the image is too narrow for that."""
        aspect = np.array(self.problem.image.aspect)
        width = max(((high - low) * aspect).max() * frame, _SMALLEST_VIEW / 2)
        half = np.clip(width / aspect, 4, 2.5 * self.shape + 2) / 2
        return self._view((low + high) / 2 - half, (low + high) / 2 + half, flat=self.shape == 1)

    def look(
        self,
        view: Grid,
        bound: Bound | None = None,
        draft: np.ndarray | None = None,
        turns: int = 1,
    ) -> Sight:
        """The network's answer, averaged over this many mirror images of the view."""
        image = self.problem.image
        colours, void = read_colours(image.by_channel, view)
        grid, on_image = view.on_image(image.shape)
        valid = np.zeros(view.shape, bool)
        valid[on_image] = ~void[on_image]
        inside, outside = np.zeros(view.shape, bool), np.zeros(view.shape, bool)
        if self.problem.excluded is not None:
            outside = valid & (read_share(self.problem.excluded, view) > 0.7)
        for mark in self.marks.near(view, self.known):
            cells = view.cells(mark.points)
            inside[cells], outside[cells] = mark.label == self.label, mark.label != self.label
        drawn = None if bound is None else valid & (bound.share(view, image.shape) > 0.5)
        plain = tuple(size for size in view.shape if size > 1)
        maps = (valid, inside, outside, drawn, draft)
        hints = Hints(*(None if m is None else m.reshape(plain) for m in maps))  # type: ignore[arg-type]
        shown = network_input(colours.reshape(*plain, -1), hints)
        odds = np.mean([_mirrored_odds(shown, turn) for turn in range(turns)], axis=0)
        odds = np.where(valid, odds.reshape(view.shape).clip(-SURE, SURE), np.float32(-SURE))
        return Sight(view, grid, odds[on_image])

    def search(self, points: np.ndarray, widths: Sequence[float] = ()) -> Sight:
        """The object under these points: look at every scale, and close in on the best answer."""
        low, high = points.min(axis=0) - 0.5, points.max(axis=0) + 0.5
        size = ((high - low) * self.problem.image.aspect).max()
        widths = widths or self._widths(size)
        sights = [self._piece(self.view_around(low, high, w / size), points) for w in widths]
        best = sights[int(np.argmax(merits(sights)))]
        for turns in (1, 2):
            # With no draft, a close view may be taken to be about some part of the object.
            view = self.view_around(*best.grid.extent(best.mask))
            best = self._piece(view, points, turns, expit(best.on(view)))
        return best

    def _widths(self, size: float) -> list[float]:
        widths = [max(_SMALLEST_VIEW, 1.3 * size)]
        while widths[-1] < 1.1 * (self.shape * self.problem.image.aspect).max():
            widths.append(widths[-1] * _SCALE_STEP)
        return widths

    def _piece(
        self, view: Grid, points: np.ndarray, turns: int = 1, draft: np.ndarray | None = None
    ) -> Sight:
        sight = self.look(view, draft=draft, turns=turns)
        anchors = np.zeros(sight.grid.shape, bool)
        first, last = sight.grid.low + 1e-3, sight.grid.high - 1e-3
        anchors[sight.grid.cells(points.clip(first, last))] = True
        odds = np.where(anchors, np.maximum(sight.odds, 0.1), sight.odds)
        return sight.replaced(only(odds, pieces_at(odds > 0, anchors)))

    def _view(self, low: np.ndarray, high: np.ndarray, flat: np.ndarray) -> Grid:
        """In a volume, what lies in one slice is shown to the 2D network."""
        if len(low) == 2 or not flat.any():
            return Grid.between(low, high, VIEW_CELLS[len(low)])
        flat = np.arange(3) == flat.argmax()
        middle = np.round((low + high) / 2)
        low, high = np.where(flat, middle - 0.5, low), np.where(flat, middle + 0.5, high)
        return Grid.between(low, high, np.where(flat, 1, VIEW_CELLS[2]))


def merits(sights: Sequence[Sight]) -> np.ndarray:
    """Each answer's expected overlap with the object, if that is one of the sure answers."""
    areas = [np.count_nonzero(sight.mask) * np.prod(sight.grid.step) for sight in sights]
    overlaps = np.eye(len(sights))
    for first, second in combinations(range(len(sights)), 2):
        if min(areas[first], areas[second]) > 0.1 * max(areas[first], areas[second]):
            near, far = sights[first], sights[second]
            shared = np.count_nonzero(near.mask & (far.on(near.grid) > 0)) * np.prod(near.grid.step)
            overlap = float(shared / (areas[first] + areas[second] - shared))
            overlaps[first, second] = overlaps[second, first] = min(overlap, 1.0)
    return overlaps @ [_sureness(sight) for sight in sights]


def _sureness(sight: Sight) -> float:
    """The overlap with the truth that the network's own probabilities expect."""
    chance = expit(sight.odds)
    hit = chance[sight.mask].sum()
    return float(hit / (sight.mask.sum() + chance.sum() - hit) * np.exp(-4 * sight.spill()))


def _mirrored_odds(maps: np.ndarray, turn: int) -> np.ndarray:
    ndim = maps.ndim - 1
    order = (*np.roll(range(ndim), turn // 2), ndim)
    flips = [(), tuple(range(ndim)), (0,), tuple(range(1, ndim))][turn % 4]
    odds = log_odds(np.flip(maps.transpose(order), flips))
    return np.flip(odds, flips).transpose(np.argsort(order[:-1]))

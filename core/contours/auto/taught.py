"""Take the odds from a taught classifier's probability map instead of the network."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import logit

from core.contours.auto.gestures import Bound
from core.contours.auto.grids import Grid
from core.contours.auto.looking import Looker, Sight
from core.contours.auto.reading import read_share
from core.imaging.boxes import grown, whole

_MAX_CELLS = 600_000


class TaughtLooker(Looker):
    def view_of_box(self, low: np.ndarray, high: np.ndarray) -> Grid:
        shape = self.problem.image.shape
        region = Grid.between(low, high, 1).pixels(shape)
        return Grid.over(grown(region, 2 + 0.1 * (high - low), shape), _MAX_CELLS)

    def view_around(self, low: np.ndarray, high: np.ndarray, frame: float = 1) -> Grid:
        return self.view_of_box(low, high)

    def look(
        self,
        view: Grid,
        bound: Bound | None = None,
        draft: np.ndarray | None = None,
        turns: int = 1,
    ) -> Sight:
        assert self.problem.probability is not None
        chance = ndimage.gaussian_filter(read_share(self.problem.probability, view), 0.7)
        return Sight(view, view, logit(chance.clip(0.01, 0.99)))

    def search(self, points: np.ndarray, widths: Sequence[float] = ()) -> Sight:
        """The likely region that these points lie in."""
        sight = self._piece(Grid.over(whole(self.problem.image.shape), _MAX_CELLS), points)
        low, high = sight.grid.extent(sight.mask)
        sight = self._piece(self.view_of_box(low - sight.grid.step, high + sight.grid.step), points)
        # Where two labels share one likely region, each is surer nearer to its own mark.
        axes = np.ix_(*(sight.grid.positions(a) - at for a, at in enumerate(points.mean(axis=0))))
        distance = np.sqrt(sum(at**2 for at in axes)) / np.linalg.norm(high - low)
        nearness = (1 - 0.5 * distance).clip(0.3, 1).astype(np.float32)
        return sight.replaced(np.where(sight.mask, sight.odds * nearness, sight.odds))

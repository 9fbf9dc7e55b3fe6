"""Take the log odds from a taught classifier's probability map instead of the network."""

import numpy as np
from scipy import ndimage
from scipy.special import logit

from core.contours.auto.prompts import Prompt
from core.contours.auto.proposer import LogitMap
from core.imaging.boxes import grown, whole
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_share

_MAX_CELLS = 600_000


class ClassifierProposer:
    pixelwise = True

    def __init__(self, probability: np.ndarray) -> None:
        self.probability, self.shape = probability, probability.shape

    def view_of_box(self, low: np.ndarray, high: np.ndarray) -> SamplingGrid:
        region = SamplingGrid.between(low, high, 1).pixels(self.shape)
        return SamplingGrid.over(grown(region, 2 + 0.1 * (high - low), self.shape), _MAX_CELLS)

    def view_around(self, low: np.ndarray, high: np.ndarray, frame: float) -> SamplingGrid:
        return self.view_of_box(low, high)

    def predict(self, view: SamplingGrid, prompt: Prompt, augmentations: int = 1) -> LogitMap:
        probability = ndimage.gaussian_filter(read_share(self.probability, view), 0.7)
        return LogitMap(view, view, logit(probability.clip(0.01, 0.99)))

    def search(self, points: np.ndarray, prompt: Prompt) -> LogitMap:
        logit_map = self.predict(
            SamplingGrid.over(whole(self.shape), _MAX_CELLS), prompt
        ).component_at(points)
        low, high = logit_map.grid.extent(logit_map.mask)
        view = self.view_of_box(low - logit_map.grid.step, high + logit_map.grid.step)
        logit_map = self.predict(view, prompt).component_at(points)
        # Where two labels share one likely region, each is surer nearer to its own mark.
        axes = np.ix_(
            *(logit_map.grid.positions(a) - at for a, at in enumerate(points.mean(axis=0)))
        )
        distance = np.sqrt(sum(at**2 for at in axes)) / np.linalg.norm(high - low)
        nearness = (1 - 0.5 * distance).clip(0.3, 1).astype(np.float32)
        return logit_map.replaced(
            np.where(logit_map.mask, logit_map.logits * nearness, logit_map.logits)
        )

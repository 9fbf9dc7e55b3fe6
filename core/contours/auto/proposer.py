"""What gives `auto` its region term: the log odds of object, for a prompt."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import expit

from core.contours.auto.prompts import Prompt
from core.imaging.boxes import Patch, Plane
from core.imaging.components import components_at
from core.imaging.resampling import SamplingGrid, resample

MAX_LOGIT = 8.0


@dataclass(frozen=True, eq=False)
class LogitMap:
    """The log odds of object over the part of a view that lies on the image."""

    view: SamplingGrid
    grid: SamplingGrid
    logits: np.ndarray

    @cached_property
    def mask(self) -> np.ndarray:
        return self.logits > 0

    @property
    def area(self) -> float:
        return float(np.count_nonzero(self.mask) * np.prod(self.grid.step))

    @cached_property
    def expected_iou(self) -> float:
        """The overlap with the truth that its own probabilities expect."""
        probability = expit(self.logits)
        hit = probability[self.mask].sum()
        return float(hit / (self.mask.sum() + probability.sum() - hit))

    def on(self, grid: SamplingGrid) -> np.ndarray:
        logits = resample(self.logits, self.grid, grid)
        return np.where(grid.inside(self.view.low, self.view.high), logits, np.float32(-MAX_LOGIT))

    def pixels(self, shape: tuple[int, ...], plane: Plane = Plane()) -> Patch:
        """The mask on an image's pixels, or on those of one slice."""
        pixels = SamplingGrid.of(self.view.pixels(shape)).section(plane)
        flat = pixels.projected(plane)
        return Patch(
            tuple(map(int, flat.origin)), self.on(pixels).reshape(flat.shape) > 0
        ).trimmed()

    def replaced(self, logits: np.ndarray) -> "LogitMap":
        return LogitMap(self.view, self.grid, logits)

    def border_fraction(self) -> float:
        """The share of the view's border that the object reaches."""
        inner = self.view.low + self.view.step, self.view.high - self.view.step
        rim = np.prod(self.view.shape) - np.count_nonzero(self.view.inside(*inner))
        flat = np.array(self.view.shape) == 1
        reach = np.where(flat, -np.inf, inner[0]), np.where(flat, np.inf, inner[1])
        return np.count_nonzero(self.mask & ~self.grid.inside(*reach)) / rim

    def keeping(self, kept: np.ndarray) -> "LogitMap":
        """With all other components turned to background."""
        return self.replaced(np.where(self.mask & ~kept, -np.maximum(self.logits, 2), self.logits))

    def component_at(self, points: np.ndarray) -> "LogitMap":
        """With only the object that these points lie in, which they are made part of."""
        anchors = np.zeros(self.grid.shape, bool)
        anchors[self.grid.cells(points.clip(self.grid.low + 1e-3, self.grid.high - 1e-3))] = True
        raised = self.replaced(np.where(anchors, np.maximum(self.logits, 0.1), self.logits))
        return raised.keeping(components_at(raised.mask, anchors))


class Proposer(Protocol):
    """A source of log odds for one image. Corners and points are in the image's own pixels."""

    # It judges each pixel alone, so a box keeps all its components and nothing refines them.
    pixelwise: bool

    def view_of_box(self, low: np.ndarray, high: np.ndarray) -> SamplingGrid:
        """The grid on which to answer for an object that fills a box."""

    def view_around(self, low: np.ndarray, high: np.ndarray, frame: float) -> SamplingGrid:
        """The grid for an object that may reach `frame` times as far as a box."""

    def predict(self, view: SamplingGrid, prompt: Prompt, augmentations: int = 1) -> LogitMap:
        """The answer on a view, perhaps averaged over this many mirror images."""

    def search(self, points: np.ndarray, prompt: Prompt) -> LogitMap:
        """The object under these points, whatever its size."""

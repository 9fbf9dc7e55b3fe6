"""A drawing taken as the object, with no method to move it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from core.contours.seed_masks import rasterise_seeds
from core.contours.seeds import Seed
from core.contours.solver import AREA, ContourProblem, ContourSolver
from core.imaging.boxes import Patch, Plane, enclosing, origin_of, shape_of, within
from core.imaging.image import Image
from core.imaging.outline import Outline
from core.imaging.tracing import trace_mask
from core.solving.parameters import Settings
from core.solving.stop import Stop, StopCode


def drawn_labels(seeds: Sequence[Seed], image: Image) -> Patch:
    """What each label's seeds cover, less the background marks. The lower label wins an overlap."""
    numbers = sorted({seed.label for seed in seeds}, key=lambda n: (n == 0, -n))
    masks = [rasterise_seeds([s for s in seeds if s.label == n], image) for n in numbers]
    region = enclosing(mask.region for mask in masks)
    labels = np.zeros(shape_of(region), np.uint16)
    for number, mask in zip(numbers, masks, strict=True):
        labels[within(mask.region, region)][mask.values] = number
    return Patch(origin_of(region), labels).trimmed()


class AsDrawn(ContourSolver[Patch]):
    """It stands in for any method, and accepts that method's parameters."""

    series = (AREA,)

    def __init__(self, problem: ContourProblem, method: type[ContourSolver[Any]]) -> None:
        super().__init__(problem)
        self.parameters = method.parameters  # type: ignore[misc]

    def start(self, settings: Settings) -> Patch:
        return drawn_labels(self.problem.seeds, self.problem.image)

    def step(self, state: Patch, settings: Settings) -> Stop:
        return Stop(StopCode.CONVERGED, "kept as drawn")

    def measure(self, state: Patch, settings: Settings) -> Sequence[float]:
        return (int(np.count_nonzero(state.values)),)

    def labels(self, state: Patch) -> Patch:
        return Patch(state.origin, state.values.copy())

    def outlines(self, state: Patch, plane: Plane) -> list[Outline]:
        cut = state.section(plane)
        return [
            line for n in self.problem.labels for line in trace_mask(cut.values == n, n, cut.origin)
        ]

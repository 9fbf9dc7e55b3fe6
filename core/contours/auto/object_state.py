"""One proposal's contour on its way: first on the network's grid, then on the pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from core.contours.auto.pixel_refinement import pixel_logits
from core.contours.auto.primal_dual import edge_weights, energy_terms, primal_dual_step
from core.contours.auto.prompts import Marks
from core.contours.auto.proposals import Proposal, proposer_of
from core.contours.auto.proposer import MAX_LOGIT
from core.contours.solver import ContourProblem
from core.imaging.resampling import SamplingGrid, resample
from core.imaging.sampling import read_colours, read_share

_SETTLED = 0.03  # the mean change of φ at the contour, in log odds


@dataclass(frozen=True, eq=False)
class Terms:
    """The maps of the energy on one grid."""

    grid: SamplingGrid
    region: np.ndarray
    edges: np.ndarray
    pins: np.ndarray

    def __deepcopy__(self, memo: dict) -> "Terms":
        return self


@dataclass(eq=False)
class Level:
    terms: Terms
    phi: np.ndarray
    extrapolated: np.ndarray
    dual: np.ndarray

    @classmethod
    def of(cls, terms: Terms, phi: np.ndarray) -> "Level":
        phi = np.array(phi, np.float32, order="C")
        return cls(terms, phi, phi.copy(), np.zeros((3, *_solid(phi).shape), np.float32))


@dataclass(eq=False)
class ObjectState:
    proposal: Proposal
    levels: list[Level]
    settled: bool = False
    # In pixels: the region term, the weighted length, the area, and the last step's change.
    numbers: tuple[float, ...] = (0, 0, 0, 0)

    @classmethod
    def of(cls, problem: ContourProblem, proposal: Proposal, shift: float) -> "ObjectState":
        logit_map = proposal.logit_map
        edges = edge_weights(read_colours(problem.image.by_channel, logit_map.grid)[0])
        terms = _terms(problem, proposal, logit_map.grid, logit_map.logits, edges)
        contour = cls(proposal, [Level.of(terms, proposal.start)])
        contour._count(shift, 0)
        return contour

    @property
    def grid(self) -> SamplingGrid:
        return self.levels[-1].terms.grid

    @property
    def phi(self) -> np.ndarray:
        return self.levels[-1].phi

    def step(self, problem: ContourProblem, smoothness: float, shift: float) -> None:
        level, coarse = self.levels[-1], len(self.levels) == 1
        maps = _solids((level.terms.region, level.terms.edges, level.terms.pins))
        moved, crossed = primal_dual_step(
            *_solids((level.phi, level.extrapolated)), level.dual, *maps, smoothness, shift
        )
        self._count(shift, crossed)
        if moved < _SETTLED:
            self.settled = not (coarse and self._go_finer(problem, shift))

    def wake(self) -> None:
        """Go on from the network's grid, after a change of settings."""
        del self.levels[1:]
        self.settled = False

    def phi_on(self, grid: SamplingGrid) -> np.ndarray:
        return resample(self.phi, self.grid, grid)

    def _go_finer(self, problem: ContourProblem, shift: float) -> bool:
        if proposer_of(problem).pixelwise:
            return False
        found = pixel_logits(problem, self.proposal, -self.phi - np.float32(shift))
        if found is None:
            return False
        grid, logits = found
        # The pixels place the edge themselves, so length needs no weights here.
        terms = _terms(problem, self.proposal, grid, logits, np.ones(grid.shape, np.float32))
        self.levels.append(Level.of(terms, terms.region - np.float32(shift)))
        self._count(shift, 0)
        return True

    def _count(self, shift: float, crossed: int) -> None:
        terms = self.levels[-1].terms
        misfit, length, area = energy_terms(*_solids((self.phi, terms.region, terms.edges)), shift)
        cell = float(np.prod(terms.grid.step))
        self.numbers = (misfit * cell, length * cell, area * cell, crossed * cell)


def _terms(
    problem: ContourProblem,
    proposal: Proposal,
    grid: SamplingGrid,
    logits: np.ndarray,
    edges: np.ndarray,
) -> Terms:
    region, pins = np.negative(logits, dtype=np.float32, order="C"), np.zeros(grid.shape, np.int8)
    for mark in Marks(proposal.marks).near(grid):
        pins[mark.support(grid)] = -1 if mark.label == proposal.label else 1
    free = None if proposal.bound is None else proposal.bound.share(grid, problem.image.shape)
    if problem.excluded is not None:
        untaken = 1 - read_share(problem.excluded, grid)
        free = untaken if free is None else np.minimum(free, untaken)
    if free is not None:
        np.maximum(region, 2 * MAX_LOGIT * (0.5 - free), out=region)
        pins[free < 0.5] = 1
    return Terms(grid, region, np.ascontiguousarray(edges, np.float32), pins)


def _solid(values: np.ndarray) -> np.ndarray:
    return values if values.ndim == 3 else values[None]


def _solids(maps: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [_solid(values) for values in maps]

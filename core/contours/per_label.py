"""Many objects at once, for the methods that evolve only one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.contours.seed_editing import bounds
from core.contours.solver import ContourProblem, ContourSolver, Field, Outline
from core.imaging.boxes import Patch, Plane, enclosing, origin_of, shape_of, within
from core.imaging.resampling import SamplingGrid
from core.solving.equation import Equation
from core.solving.parameters import Settings
from core.solving.stop import Stop, StopCode


@dataclass(eq=False)
class PerLabelState:
    states: list[Any]
    stops: list[Stop | None]


class PerLabelSolver(ContourSolver[PerLabelState]):
    """One solver for each label, all in step. A pixel that two claim goes to the nearer seed."""

    def __init__(self, problem: ContourProblem, solver_class: type[ContourSolver[Any]]) -> None:
        super().__init__(problem)
        self.solvers = [
            solver_class(
                replace(problem, seeds=tuple(s for s in problem.seeds if s.label in (0, n)))
            )
            for n in problem.labels
        ]
        first = self.solvers[0]
        self.parameters, self.series = first.parameters, first.series  # type: ignore[misc]
        self.fields = first.fields

    def start(self, settings: Settings) -> PerLabelState:
        return PerLabelState(
            [each.start(settings) for each in self.solvers], [None] * len(self.solvers)
        )

    def step(self, state: PerLabelState, settings: Settings) -> Stop | None:
        for at, (solver, part) in enumerate(self._pairs(state)):
            state.stops[at] = state.stops[at] or solver.step(part, settings)
        stops = [stop for stop in state.stops if stop]
        if len(stops) < len(self.solvers):
            return None
        worst = max(stops, key=lambda stop: stop.code is not StopCode.CONVERGED)
        return Stop(worst.code, "; ".join(dict.fromkeys(map(str, stops))))

    def apply(self, state: PerLabelState, settings: Settings, event: Any) -> None:
        for solver, part in self._pairs(state):
            solver.apply(part, settings, event)
        state.stops = [None] * len(self.solvers)

    def measure(self, state: PerLabelState, settings: Settings) -> Sequence[float]:
        numbers = np.array([solver.measure(part, settings) for solver, part in self._pairs(state)])
        is_level = [series.marks_changes for series in self.series]
        return np.where(is_level, numbers.max(axis=0), numbers.sum(axis=0)).tolist()

    def labels(self, state: PerLabelState) -> Patch:
        patches = [solver.labels(part) for solver, part in self._pairs(state)]
        patches = [patch for patch in patches if patch.values.size] or patches[:1]
        region = enclosing(patch.region for patch in patches)
        labels = np.zeros(shape_of(region), np.uint16)
        for patch in patches:
            present, claimed = labels[within(patch.region, region)], patch.values != 0
            for rival in np.unique(present[claimed & (present != 0)]):
                contested = claimed & (present == rival)
                places = np.argwhere(contested) + patch.origin
                own = self._distances(places, patch.values.max())
                claimed[contested] = own < self._distances(places, rival)
            present[claimed] = patch.values[claimed]
        return Patch(origin_of(region), labels)

    def outlines(self, state: PerLabelState, plane: Plane) -> list[Outline]:
        return [
            line for solver, part in self._pairs(state) for line in solver.outlines(part, plane)
        ]

    def field(
        self, state: PerLabelState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        """Lists of points are joined. A map is that of the last object."""
        if name not in ("points", "pins"):
            return self.solvers[-1].field(state.states[-1], settings, name, plane)
        found = [solver.field(part, settings, name, plane) for solver, part in self._pairs(state)]
        rows = [each.values for each in found if each is not None]
        return Field(np.concatenate(rows)) if rows else None

    def equation(self, state: PerLabelState, settings: Settings) -> tuple[Equation, ...]:
        return self.solvers[-1].equation(state.states[-1], settings)

    def automatic(self, state: PerLabelState, settings: Settings) -> Mapping[str, Any]:
        return self.solvers[-1].automatic(state.states[-1], settings)

    def why_energy_rises(self, settings: Settings) -> str:
        return self.solvers[-1].why_energy_rises(settings)

    def cells_inside(self, state: PerLabelState) -> tuple[np.ndarray, SamplingGrid] | None:
        return self.solvers[-1].cells_inside(state.states[-1])

    def _pairs(self, state: PerLabelState) -> list[tuple[ContourSolver[Any], Any]]:
        return list(zip(self.solvers, state.states, strict=True))

    def _distances(self, places: np.ndarray, label: int) -> np.ndarray:
        """To the nearest click or stroke with this label, or to the middle of its shape."""
        from scipy.spatial import KDTree

        centres = [
            seed.points if seed.kind in ("click", "stroke") else bounds(seed).mean(axis=0)[None]
            for seed in self.problem.seeds
            if seed.label == label
        ]
        aspect = self.problem.image.aspect
        return KDTree(np.vstack(centres) * aspect).query(places * aspect)[0]

"""The auto method as a solver: its controls, its steps and what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from core.contours.auto.object_state import ObjectState
from core.contours.auto.outputs import draw_labels, draw_outlines, section_of
from core.contours.auto.primal_dual import TIME_STEP
from core.contours.auto.prompts import Mark, Marks, is_mark
from core.contours.auto.proposals import Proposal, from_shape, with_mark
from core.contours.auto.proposer import MAX_LOGIT
from core.contours.seed_masks import check_placement
from core.contours.seeds import Seed
from core.contours.solver import (
    AREA,
    CHANGE,
    ENERGY,
    LEVEL,
    ContourSolver,
    Correction,
    Field,
    Outline,
    iteration_limit,
)
from core.imaging.boxes import Patch, Plane
from core.imaging.resampling import SamplingGrid, resample
from core.solving.parameters import Number, Settings
from core.solving.solver import Retune, Series
from core.solving.stop import Stop, StopCode

_LOGITS_PER_LOOSENESS = 4.0
_MAX_FIELD_CELLS = 1024


@dataclass(eq=False)
class State:
    seeds: tuple[Seed, ...]
    marks: tuple[Mark, ...]
    objects: list[ObjectState]


class Auto(ContourSolver[State]):
    """Finds an object from one box or click, with one setting for all images.

    A small network, fitted on generated images, looks at the gesture's surroundings and gives the
    probability P that each place is object. The contour then lowers

        E = μ ∮ g ds + ∫inside (f − b) dx,   with f = ln((1 − P) / P),

    where g is small on edges, μ is the smoothness and b the looseness. It settles on the network's
    grid first. If the object is sharp and plain, it settles again on the pixels, which recovers
    parts too thin for the network. A box, ellipse or polygon bounds the object, and a mask is
    refined. Further clicks and strokes always hold, and change only the part that they touch.
    """

    parameters = (
        Number(
            "smoothness",
            "Smoothness",
            1.0,
            "The cost of the outline's length. Raise it to round off bumps and drop specks.",
            symbol="μ",
            minimum=0,
            maximum=30,
        ),
        Number(
            "looseness",
            "Tighter or looser",
            0.0,
            "Below 0 the outline keeps to what is surely object; above 0 it takes in the doubtful.",
            symbol="b",
            minimum=-1,
            maximum=1,
        ),
        iteration_limit(10_000),
    )
    series = (
        ENERGY,
        Series("region", "region", ENERGY.plot),
        Series("length", "length", ENERGY.plot),
        AREA,
        CHANGE,
        LEVEL,
    )
    joint_labels = True
    takes_corrections = True
    fields = ("probability", "edges", "phi")

    def start(self, settings: Settings) -> State:
        return self._state_for(self.problem.seeds, settings)

    def step(self, state: State, settings: Settings) -> Stop | None:
        for contour in state.objects:
            if contour.settled:
                contour.numbers = (*contour.numbers[:-1], 0)
            else:
                contour.step(self.problem, settings["smoothness"], _shift(settings))
        if not all(contour.settled for contour in state.objects):
            return None
        is_empty = not any(contour.numbers[2] for contour in state.objects)
        if is_empty:
            return Stop(StopCode.COLLAPSED, "it found no object here. Click on the object")
        return Stop(StopCode.CONVERGED, "converged")

    def apply(self, state: State, settings: Settings, event: Any) -> None:
        if isinstance(event, Retune):
            for contour in state.objects:
                contour.wake()
        elif isinstance(event, Correction):
            self._correct(state, settings, event)
        else:
            super().apply(state, settings, event)

    def measure(self, state: State, settings: Settings) -> Sequence[float]:
        region, length, area, change = np.sum(
            [contour.numbers for contour in state.objects], axis=0
        )
        length *= settings["smoothness"]
        level = max(len(contour.levels) for contour in state.objects) - 1
        return region + length, region, length, area, change, level

    def labels(self, state: State) -> Patch:
        return draw_labels(self.problem, state.objects, Marks(state.marks))

    def outlines(self, state: State, plane: Plane) -> list[Outline]:
        return draw_outlines(self.problem, state.objects, plane)

    def field(self, state: State, settings: Settings, name: str, plane: Plane) -> Field | None:
        shown = [contour for contour in state.objects if section_of(contour, plane) is not None]
        if not shown or name not in self.fields:
            return None
        low = np.min([contour.grid.low for contour in shown], axis=0)
        high = np.max([contour.grid.high for contour in shown], axis=0)
        counts = np.round((high - low) / np.min([contour.grid.step for contour in shown], axis=0))
        grid = SamplingGrid.between(low, high, counts.clip(1, _MAX_FIELD_CELLS)).section(plane)
        values = np.full(grid.shape, 1 if name == "edges" else MAX_LOGIT, np.float32)
        for contour in shown:
            terms = contour.levels[0 if name == "edges" else -1].terms
            source = {"probability": terms.region, "edges": terms.edges, "phi": contour.phi}[name]
            part, index = grid.cut(contour.grid.low, contour.grid.high)
            values[index] = np.minimum(values[index], resample(source, terms.grid, part))
        values = values.reshape(plane.project(grid.shape))
        (top, left), (down, across) = plane.project(grid.origin), plane.project(grid.step)
        return Field(
            expit(-values) if name == "probability" else values, (top, left), (down, across)
        )

    def equation(self, state: State, settings: Settings) -> str:
        mu, shift = settings["smoothness"], _shift(settings)
        return (
            "φ ← φ + Δt·[μ div(g ∇φ/|∇φ|) + f − 4b − φ],  f = ln((1 − P)/P)\n"
            f"φ ← φ + {TIME_STEP:g}·[{mu:g} div(g ∇φ/|∇φ|) + f − ({shift:g}) − φ]"
        )

    def _correct(self, state: State, settings: Settings, event: Correction) -> None:
        problem, seed = self.problem, event.seed
        check_placement(seed, problem.image)
        seeds = (*state.seeds, seed)
        if state.marks and not is_mark(seed):
            vars(state).update(vars(self._state_for(seeds, settings)))
            return
        marks, proposals = state.marks, [contour.proposal for contour in state.objects]
        if is_mark(seed):
            marks = (*marks, Mark.of(seed, problem.image))
            proposals = with_mark(problem, proposals, Marks(marks))
        else:
            proposals += from_shape(problem, seed)
        state.objects = self._objects(proposals, state.objects, settings)
        state.seeds, state.marks = seeds, marks

    def _state_for(self, seeds: tuple[Seed, ...], settings: Settings) -> State:
        """Shapes come first, so that a click is a correction whether before or after its box."""
        problem = self.problem
        marks = Marks(tuple(Mark.of(seed, problem.image) for seed in seeds if is_mark(seed)))
        proposals = [p for seed in seeds if not is_mark(seed) for p in from_shape(problem, seed)]
        for index in range(len(marks.all)):
            proposals = with_mark(problem, proposals, marks.first(index + 1))
        return State(seeds, marks.all, self._objects(proposals, [], settings))

    def _objects(
        self, proposals: Sequence[Proposal], old: Sequence[ObjectState], settings: Settings
    ) -> list[ObjectState]:
        """A contour for each proposal. Those of unchanged proposals go on as they were."""
        kept = {contour.proposal: contour for contour in old}
        return [kept.get(p) or ObjectState.of(self.problem, p, _shift(settings)) for p in proposals]


def _shift(settings: Settings) -> float:
    return _LOGITS_PER_LOOSENESS * settings["looseness"]

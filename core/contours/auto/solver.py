"""The auto method as a solver: its controls, its steps and what it shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any

import numpy as np
from scipy.special import expit

from core.contours.auto.corrections import with_seed
from core.contours.auto.equation import next_step
from core.contours.auto.object_state import ObjectState
from core.contours.auto.outputs import draw_labels, draw_outlines, section_of
from core.contours.auto.prompts import Marks, is_mark
from core.contours.auto.proposals import Proposal, from_shape, grower_of
from core.contours.auto.proposer import MAX_LOGIT
from core.contours.auto.uncertainty import uncertain_slice
from core.contours.outcome import edge_strength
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
from core.solving.equation import Equation
from core.solving.parameters import Number, Settings
from core.solving.solver import Retune, Series
from core.solving.stop import Stop, StopCode

_LOGITS_PER_LOOSENESS = 4.0
_MAX_FIELD_CELLS = 1024
_NO_EDGE = 1.7  # the edge strength of an outline that the network makes of noise
_COLLAPSED = Stop(StopCode.COLLAPSED, "collapsed: it found no object here. Click on the object")
_STALLED = Stop(StopCode.STALLED, "stalled: it found no edge here. Draw a box round the object")
_FLOODED = Stop(
    StopCode.FLOODED, "flooded: it took the background for the object. Draw a box round the object"
)


@dataclass(eq=False)
class AutoState:
    seeds: tuple[Seed, ...]
    marks: Marks
    objects: list[ObjectState]


class Auto(ContourSolver[AutoState]):
    """Finds an object from one box or click, with one setting for all images.

    A small network looks at the gesture's surroundings, and gives the probability P that each
    place is object. The contour then lowers

        E = μ ∮ g ds + ∫inside (f − 4b) dx,   with f = ln((1 − P) / P),

    where g is small on edges, μ is the smoothness and b the looseness. The best contour is the
    zero level of the φ that minimises ∫ μ g |∇φ| + ½ (φ − f + 4b)² (Chambolle 2005,
    doi:10.1007/11585978_10). Each step is one of the primal–dual scheme of Chambolle and Pock
    (2011, doi:10.1007/s10851-010-0251-1), with forward differences, τ = 0.3, and σ = 1/(8τ) in 2D
    or 1/(12τ) in 3D:

        p ← p + σ ∇φ̄, shortened to at most μ g
        φ' = (φ + τ (div p + f − 4b)) / (1 + τ),   φ̄ ← 2φ' − φ,   φ ← φ'

    It settles on the network's grid first. If the object is sharp and plain, it settles again on
    the pixels, which recovers parts too thin for the network. A box, ellipse or polygon is read
    as close and as rough, and the surer answer stands. A mask is refined. Further clicks and
    strokes always hold, and change only the part that they touch.

    In a volume, a gesture in one slice is outlined there first. A 3D network grows the object from
    its outlined slices, follows it where it runs on, and looks again on a finer grid. Where that
    grid is still coarser than the voxels, their own intensities place the edge.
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
            useful=(0.1, 30),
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
    finds_depth = True
    fields = ("probability", "edges", "phi")

    def start(self, settings: Settings) -> AutoState:
        return self._state_for(self.problem.seeds, settings)

    def step(self, state: AutoState, settings: Settings) -> Stop | None:
        for contour in state.objects:
            if contour.settled:
                contour.numbers = (*contour.numbers[:-1], 0)
            else:
                contour.step(self.problem, settings["smoothness"], _shift(settings))
        if not all(contour.settled for contour in state.objects):
            return None
        return self._failure(state) or Stop(StopCode.CONVERGED, "converged")

    def apply(self, state: AutoState, settings: Settings, event: Any) -> None:
        if isinstance(event, Retune):
            for contour in state.objects:
                contour.wake()
        elif isinstance(event, Correction):
            self._correct(state, settings, event)
        else:
            super().apply(state, settings, event)

    def measure(self, state: AutoState, settings: Settings) -> Sequence[float]:
        region, length, area, change = np.sum(
            [contour.numbers for contour in state.objects], axis=0
        )
        length *= settings["smoothness"]
        level = max(len(contour.levels) for contour in state.objects) - 1
        return region + length, region, length, area, change, level

    def labels(self, state: AutoState) -> Patch:
        return draw_labels(self.problem, state.objects, state.marks)

    def uncertain_slice(self, state: AutoState) -> Plane | None:
        """The slice of the latest solid object that a person should check next."""
        for contour in reversed(state.objects):
            proposal = contour.proposal
            if grower_of(self.problem, proposal.logit_map.view):
                # An outline drawn there may have gone to a neighbour, and is not asked for twice.
                seen = [known.plane for each in state.objects for known in each.proposal.slices]
                return uncertain_slice(proposal.logit_map, seen)
        return None

    def outlines(self, state: AutoState, plane: Plane) -> list[Outline]:
        return draw_outlines(self.problem, state.objects, plane)

    def field(self, state: AutoState, settings: Settings, name: str, plane: Plane) -> Field | None:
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

    def equation(self, state: AutoState, settings: Settings) -> tuple[Equation, ...]:
        moving = [contour for contour in state.objects if not contour.settled] or state.objects
        return next_step(moving[-1].levels[-1], settings["smoothness"], _shift(settings))

    def why_energy_rises(self, settings: Settings) -> str:
        return "Primal–dual steps swing about the minimum as they near it."

    def _failure(self, state: AutoState) -> Stop | None:
        areas = dict.fromkeys(self.problem.labels, 0.0)
        for contour in state.objects:
            proposal = contour.proposal
            is_given = proposal.kept or any(known.exact for known in proposal.slices)
            areas[proposal.label] = (
                areas.get(proposal.label, 0) + contour.numbers[2] + bool(is_given)
            )
            if proposal.bound or is_given:
                continue
            if contour.fills(self.problem.image.shape):
                return _FLOODED
            is_click = len(state.seeds) == 1 and is_mark(state.seeds[0])
            if is_click and contour.numbers[2] and not self._lies_on_edges(state):
                return _STALLED
        return None if all(areas.values()) else _COLLAPSED

    def _lies_on_edges(self, state: AutoState) -> bool:
        found = self.labels(state).trimmed()
        image, pixels = self.problem.image, self.problem.pixels
        return bool(found.values.size) and edge_strength(image, pixels, found) > _NO_EDGE

    def _correct(self, state: AutoState, settings: Settings, event: Correction) -> None:
        seed, seeds = event.seed, (*state.seeds, event.seed)
        check_placement(seed, self.problem.image)
        if _comes_first(seed):
            vars(state).update(vars(self._state_for(seeds, settings)))
            return
        proposals = [contour.proposal for contour in state.objects]
        proposals, state.marks = with_seed(self.problem, proposals, state.marks, seed)
        state.seeds, state.objects = seeds, self._objects(proposals, state.objects, settings)

    def _state_for(self, seeds: tuple[Seed, ...], settings: Settings) -> AutoState:
        problem, marks = self.problem, Marks()
        proposals = [p for seed in filter(_comes_first, seeds) for p in from_shape(problem, seed)]
        for seed in filterfalse(_comes_first, seeds):
            proposals, marks = with_seed(problem, proposals, marks, seed)
        return AutoState(seeds, marks, self._objects(proposals, [], settings))

    def _objects(
        self, proposals: Sequence[Proposal], old: Sequence[ObjectState], settings: Settings
    ) -> list[ObjectState]:
        """A contour for each proposal. Those of unchanged proposals go on as they were."""
        kept = {contour.proposal: contour for contour in old}
        return [kept.get(p) or ObjectState.of(self.problem, p, _shift(settings)) for p in proposals]


def _comes_first(seed: Seed) -> bool:
    """Shapes do, so that a click is a correction whether before or after its box."""
    return seed.axis is None and not is_mark(seed)


def _shift(settings: Settings) -> float:
    return _LOGITS_PER_LOOSENESS * settings["looseness"]

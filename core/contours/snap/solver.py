"""Snap as a solver: which rays a drawing gets, and when the search is over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.contours.classical import reader_for
from core.contours.classical_parameters import CHANNEL_WEIGHTS, DIRECTION, DIRECTIONS, POLARITY
from core.contours.outcome import STALLED, failure_of
from core.contours.seed_editing import path_of
from core.contours.seed_masks import DEFAULT_RADIUS, rasterise_seeds
from core.contours.seed_statistics import OUTWARDS, SeedReader
from core.contours.seeds import Seed
from core.contours.snake.curves import area_of
from core.contours.snap import search
from core.contours.snap.search import CIRCLE, Edge, Fan, Weights
from core.contours.solver import AREA, CHANGE, ContourSolver, Field, Outline, iteration_limit
from core.errors import InputError
from core.imaging.boxes import Patch, Plane, union
from core.imaging.tracing import trace_mask
from core.solving.equation import Equation, Term
from core.solving.parameters import Settings, Weight
from core.solving.solver import Series
from core.solving.stop import Stop, StopCode

_SETTLED = 0.005  # of its area, that a pass may still change
_MOVES = 4  # of the rays round a click, which may lie far from the middle
_MAX_DRAWINGS = 200
_FOUND = Stop(StopCode.CONVERGED, "converged: another pass finds the same path")


@dataclass(eq=False)
class Target:
    """One drawing, or the clicks and strokes if there is none, and the edge found so far."""

    start: np.ndarray  # the curve that was drawn
    fans: list[Fan]  # still in the running. The first is shown.
    edge: Edge | None = None
    moves: int = 0  # the times that the rays have yet to be laid anew, across the present edge

    @property
    def points(self) -> np.ndarray:
        return self.start if self.edge is None else self.edge.points


@dataclass(eq=False)
class SnapState:
    targets: list[Target]
    change: float = 0.0


class Snap(ContourSolver[SnapState]):
    """A search along the drawing's normals, after Amini, Weymouth and Jain (1990,
    doi:10.1109/34.57681). It works in one slice.

        E = Σₖ [−w·fall(rₖ) − ρ∫₀^rₖ S dr + μ|rₖ₊₁ − rₖ|^1.5 + guess(rₖ)]

    64 rays cross the drawing, and a path has one place rₖ on each. It gains where the speed image S
    falls and for the S that it encloses. It pays for jumps, and for straying from a guess, which is
    the drawing shifted as a whole, or an ellipse in a box.

    A step fits S to the two sides of the present path, and then finds the next path by dynamic
    programming. With sums in the place of minima, that is the mean of all paths, each weighted by
    exp(−E), so it stays smooth where the image says nothing. An outline is searched both inwards
    and outwards, and the better side is shown. Round a click, it starts from a circle of
    the object's size, and the first steps lay the rays anew.

    Each drawing gives one loop, which cannot split, or turn back on a ray. Press U to let another
    method go on from it.
    """

    dimensions = (2,)
    parameters = (
        Weight(
            "edge",
            "Edge weight",
            1.5,
            "The pull of a fall from object to background.",
            symbol="w",
            maximum=10,
        ),
        Weight(
            "propagation",
            "Propagation",
            7.0,
            "The gain from enclosing what looks like the object.",
            symbol="ρ",
            maximum=30,
            useful=(0.5, 30),
        ),
        Weight(
            "smoothness",
            "Smoothness",
            0.4,
            "The cost of a jump from one ray to the next.",
            symbol="μ",
            maximum=10,
        ),
        DIRECTION,
        replace(POLARITY, help="Whether the object is brighter or darker than its surroundings."),
        CHANNEL_WEIGHTS,
        iteration_limit(20),
    )
    series = (Series("energy", "−log Σ exp(−E)", "Energy of a ray"), AREA, CHANGE)
    fields = ("rays",)
    _last_read: tuple[Settings, SeedReader] | None = None

    def start(self, settings: Settings) -> SnapState:
        reader, targets = self._reader(settings), []
        direction = DIRECTIONS.get(settings["direction"], 0)
        for kind, curve in self._drawings():
            if kind == "box" and direction != OUTWARDS:
                fans = [search.fan_in_box(reader, curve[[0, 2]])]
            else:
                fans = search.fans_across(reader, curve, direction)
            targets.append(Target(curve, [self._marked(fan) for fan in fans]))
        if len(targets) > _MAX_DRAWINGS:
            raise InputError(f"Snap takes at most {_MAX_DRAWINGS} outlines. Use a level set.")
        return SnapState(targets or [self._round_marks(reader)])

    def step(self, state: SnapState, settings: Settings) -> Stop | None:
        reader = self._reader(settings)
        weights = Weights(settings["edge"], settings["propagation"], settings["smoothness"])
        before = self._area(state)
        for target in state.targets:
            if target.moves:
                target.fans = list(map(self._marked, search.fans_across(reader, target.points)))
                target.moves -= 1
            edges = filter(None, (search.search(reader, fan, weights) for fan in target.fans))
            if ranked := sorted(edges, key=lambda edge: -edge.fit_to_drawing):
                target.edge, target.fans = ranked[0], [edge.fan for edge in ranked]
        state.change = abs(self._area(state) - before)
        if state.change > _SETTLED * before or any(target.moves for target in state.targets):
            return None
        if (edge := state.targets[-1].edge) is None:
            return STALLED
        return failure_of(reader, reader.of_pixels(edge.contrast), self.labels(state)) or _FOUND

    def measure(self, state: SnapState, settings: Settings) -> Sequence[float]:
        energy = sum(target.edge.energy for target in state.targets if target.edge)
        return energy, self._area(state), state.change

    def why_energy_rises(self, settings: Settings) -> str:
        return "Each step fits S anew, and so scores the paths on another scale."

    def labels(self, state: SnapState) -> Patch:
        image = self.problem.image
        found = rasterise_seeds([Seed("polygon", each.points) for each in state.targets], image)
        found = union([found, self._marks()])
        background = union([Patch.empty(2), *self.problem.background])
        inside = found.values & ~background.over(found.region)
        return Patch(found.origin, inside * np.uint16(self.problem.labels[0]))

    def outlines(self, state: SnapState, plane: Plane) -> list[Outline]:
        return [Outline(self.problem.labels[0], each.points.copy()) for each in state.targets]

    def field(self, state: SnapState, settings: Settings, name: str, plane: Plane) -> Field | None:
        """The two ends of each ray, as far as the edge may lie on it."""
        rays = [
            places[allowed][[0, -1]]
            for fan in (target.fans[0] for target in state.targets if target.fans)
            for places, allowed in zip(fan.places, fan.allowed, strict=True)
            if allowed.any()
        ]
        return Field(np.array(rays).reshape(-1, 2, 2)) if name == "rays" else None

    def equation(self, state: SnapState, settings: Settings) -> tuple[Equation, ...]:
        energy = Equation.of(
            *("E", "=", r"\sum_k[", "-", Term("w", settings["edge"], "edge")),
            *(r"\,\mathrm{fall}(r_k)", "-", Term(r"\rho", settings["propagation"], "balloon")),
            *(r"\int_0^{r_k}S", "+", Term(r"\mu", settings["smoothness"], "length")),
            *("|r_{k+1}-r_k|^{1.5}", "+", r"\mathrm{guess}(r_k)]"),
            caption="Energy of a path, at rₖ on ray k.",
        )
        mean = r"r_k\leftarrow\sum r_k\,e^{-E}/\sum e^{-E}"
        return energy, Equation.of(mean, caption="Step: fit S, and take the mean of all paths.")

    def automatic(self, state: SnapState, settings: Settings) -> Mapping[str, Any]:
        target = state.targets[-1]
        if target.edge is None:
            return {}
        contrast = self._reader(settings).of_pixels(target.edge.contrast)
        is_inside = abs(area_of(target.points)) < abs(area_of(target.start))
        return {
            "direction": "inwards" if is_inside else "outwards",
            "polarity": "bright" if contrast.polarity > 0 else "dark",
            "channel_weights": tuple((contrast.weights * contrast.size).tolist()),
        }

    def _reader(self, settings: Settings) -> SeedReader:
        if self._last_read is None or self._last_read[0] is not settings:
            self._last_read = settings, reader_for(self.problem, settings)
        return self._last_read[1]

    def _drawings(self) -> Iterator[tuple[str, np.ndarray]]:
        for seed in self.problem.seeds:
            if seed.label and seed.mask is not None:
                loops = [o.points for o in trace_mask(seed.mask.values, origin=seed.mask.origin)]
                outwards = np.sign(max(map(area_of, loops), key=abs))
                yield from (("mask", loop) for loop in loops if area_of(loop) * outwards > 0)
            elif seed.label and seed.kind not in DEFAULT_RADIUS:
                yield seed.kind, np.ascontiguousarray(path_of(seed)[:-1])

    def _round_marks(self, reader: SeedReader) -> Target:
        points = np.vstack([seed.points for seed in self.problem.seeds if seed.label])
        middle, aspect = (points.min(axis=0) + points.max(axis=0)) / 2, reader.image.aspect
        radius = max(np.hypot(*((points - middle) * aspect).T).max(), reader.adaptive().radius, 4)
        return Target(middle + radius * CIRCLE / aspect, [], moves=_MOVES)

    def _marks(self) -> Patch:
        seeds = [seed for seed in self.problem.seeds if seed.label and seed.kind in DEFAULT_RADIUS]
        return rasterise_seeds(seeds, self.problem.image) if seeds else Patch.empty(2)

    def _marked(self, fan: Fan) -> Fan:
        """Clicks, strokes and accepted objects overrule the image."""
        shape = self.problem.image.shape
        pixels = np.round(fan.places).astype(int).clip(0, np.subtract(shape, 1))
        low = pixels.min(axis=(0, 1))
        region, at = tuple(map(slice, low, pixels.max(axis=(0, 1)) + 1)), tuple((pixels - low).T)
        is_object, barred = self._marks().over(region)[at].T, self.problem.barred(region)
        is_background = False if barred is None else barred[at].T
        return search.with_marks(fan, is_object & fan.known, is_background & fan.known)

    def _area(self, state: SnapState) -> float:
        return sum(abs(area_of(target.points)) for target in state.targets)

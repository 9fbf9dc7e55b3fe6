"""The snake as a solver: its levels, its region, its stop, and what it shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.contours.classical import ClassicalSolver
from core.contours.outcome import COLLAPSED
from core.contours.seed_masks import rasterise_seed, rasterise_seeds, rasterise_stroke
from core.contours.seed_reader import SeedReader
from core.contours.seed_statistics import BOTH_WAYS, SeedStatistics, mask_thickness
from core.contours.seeds import Seed
from core.contours.snake import curves
from core.contours.snake.chain import Chain
from core.contours.snake.events import Pin, Pull, Release, Unpin
from core.contours.snake.external_energy import (
    DEPENDS_ON,
    FORCE,
    POTENTIAL,
    PRESSURE,
    ExternalEnergy,
    block_at,
    external_energy,
)
from core.contours.snake.initialisation import starting_curves
from core.contours.snake.parameters import AUTOMATIC_BALLOON, PARAMETERS, check_stability
from core.contours.snake.point_step import PointStep, point_step
from core.contours.snake.step import internal_forces
from core.contours.solver import (
    AREA,
    CHANGE,
    ENERGY,
    LEVEL,
    ContourProblem,
    Field,
    Outline,
)
from core.imaging.boxes import Patch, Plane, Region, enclosing, origin_of, shape_of, whole, within
from core.solving.equation import Equation, Term
from core.solving.parameters import Settings
from core.solving.solver import Series
from core.solving.stop import Stop, StopCode

_BLURS_ACROSS = 14  # the object, at the coarsest level
_FINEST_SIZE = 400  # samples across the snake, beyond which no finer level is tried
_CLICK_RADIUS = 3  # the least, in samples of the coarsest level
_SMALL_IMAGE = 200**2  # pixels, below which the region is the whole image
_SHORT, _LONG = 4, 32  # the steps over which movement is judged


@dataclass(eq=False)
class SnakeState:
    chains: list[Chain]
    level: int  # a unit of length is 2 ** level pixels
    coarsest: int
    region: Region
    age: int = 0  # steps since the level began, or the user did something
    work: float = 0.0  # that the balloon has done
    change: float = 0.0


class Snake(ClassicalSolver[SnakeState]):
    """The snake of Kass, Witkin and Terzopoulos (1988, doi:10.1007/BF00133570), in one slice.

    A chain of points C lowers ∫ ½(α|C′|² + β|C″|²) + E(C) ds. The external energy E weighs the
    blurred image (lines), its gradient (edges) and the curvature of its level lines (terminations).
    Each step solves M·xᵗ = xᵗ⁻¹ + Δt·(F + k·n), where M is pentadiagonal with the rows
    (b, −a−4b, 1+2a+6b, −a−4b, b), a = αΔt/Δs² and b = βΔt/Δs⁴. The force F is −∇E, or the
    gradient vector flow of Xu and Prince (1998, doi:10.1109/83.661186), and k·n is the balloon of
    Cohen (1991, doi:10.1016/1049-9660(91)90028-N).

    A line seed makes an open snake. Each separate piece or hole of the other seeds makes a closed
    one. A snake cannot split, and two cannot merge.

    Departures from the papers: the adaptive preset scales intensities so that the object and its
    surroundings are 1 apart, and compresses stronger gradients. Where the image is not plain, only
    edges that fall from object to background count. The automatic balloon is a map, which turns
    round where the image looks like the other side. Coarse to fine runs the same snake on shrunken
    images first, and ends on the finest one in which the snake is at most 400 pixels across.
    """

    parameters = PARAMETERS
    dimensions = (2,)
    fields = ("blurred", "energy", "balloon", "force", "points", "pins")
    series = (
        ENERGY,
        Series("internal", "internal", ENERGY.plot),
        Series("external", "image", ENERGY.plot),
        Series("balloon", "balloon", ENERGY.plot),
        AREA,
        CHANGE,
        LEVEL,
    )

    def __init__(self, problem: ContourProblem) -> None:
        super().__init__(problem)
        self._energies: dict[int, tuple[Any, ExternalEnergy]] = {}
        self._units = [2**level / np.array(problem.image.aspect) for level in range(32)]
        self._corners = np.array([(0, 0), problem.image.shape]) - 0.5

    def implies_textbook(self, settings: Settings) -> bool:
        return settings["balloon"] is not None and settings["coarse_to_fine"] is False

    def read_seeds(self, reader: SeedReader, is_textbook: bool) -> SeedStatistics:
        lines = [seed.points for seed in reader.seeds if seed.kind == "line"]
        if not lines:
            return super().read_seeds(reader, is_textbook)
        length = max(curves.gaps_of(line * reader.image.aspect, False).sum() for line in lines)
        return replace(reader.textbook(not is_textbook), direction=BOTH_WAYS, radius=length / 16)

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        """The balloon stays None if it turns round where the image looks like the other side."""
        is_textbook, contrast, gvf = (
            settings["preset"] == "textbook",
            statistics.contrast,
            settings["gvf"],
        )
        balloon = AUTOMATIC_BALLOON * statistics.direction / (5 if contrast.rim else 2) * (not gvf)
        is_turning = contrast.polarity and not contrast.rim and not is_textbook
        # A small object needs a fine chain, and too much stiffness would round it off.
        size = 1 if is_textbook or contrast.rim else min(max(statistics.radius / 12, 0.5), 1)
        return {
            "alpha": 0.05 if gvf else 0.5 * size,
            "beta": 0.0 if gvf else 2 * size**3,
            "sigma": 1.5 * size,
            "spacing": 2 * size,
            "balloon": None if is_turning else balloon + 0,
            "is_balloon_set": settings["balloon"] is not None,
        }

    def varying(self, state: SnakeState, settings: Settings) -> Settings:
        return {"balloon": f"±{AUTOMATIC_BALLOON:g}"} if settings["balloon"] is None else {}

    def start(self, settings: Settings) -> SnakeState:
        settings = self.filled(settings)
        statistics = settings["statistics"]
        check_stability(settings)
        blurs = 2 * statistics.radius / (_BLURS_ACROSS * settings["sigma"])
        if settings["gvf"] or statistics.contrast.rim:
            blurs /= 4  # shrinking the image would close concavities, and fade lines
        level = int(math.log2(max(blurs * settings["coarse_to_fine"], settings["scale"])))
        seeds = self.widened_seeds(_CLICK_RADIUS * 2**level, statistics)
        if all(seed.kind in ("click", "stroke") for seed in seeds):  # they must not close at once
            thickness = mask_thickness(
                rasterise_seeds(seeds, self.problem.image), self.problem.image
            )
            level = min(level, int(math.log2(max(thickness / 1.4, 1))))
        chains, holes = [], [seed for seed in self.problem.seeds if not seed.label]
        for points, closed in starting_curves(seeds, holes, self.problem.image):
            orientation = math.copysign(1, curves.area_of(points))
            chains.append(Chain(points / self._units[level], closed, orientation, 1.0))
            chains[-1].respace(settings["spacing"], smooth=False)
        return SnakeState(chains, level, level, self._region_around(chains, level, settings, 8))

    def step(self, state: SnakeState, settings: Settings) -> Stop | None:
        settings = self.filled(settings)
        external, limits = self._external(state, settings), self._corners / self._units[state.level]
        state.age, state.change = state.age + 1, 0.0
        for chain in state.chains:
            work, moved = chain.advance(external, settings, limits)
            state.work += work * 2**state.level
            state.change = max(state.change, moved * 2**state.level)
        if settings["resample"]:
            state.chains = [c for c in state.chains if not c.closed or c.orientation * c.area > 1]
        if not state.chains:
            return COLLAPSED
        return None if state.age % _SHORT else self._check_convergence(state, settings)

    def measure(self, state: SnakeState, settings: Settings) -> Sequence[float]:
        settings = self.filled(settings)
        external, scale = self._external(state, settings), 2**state.level
        internal = potential = area = 0.0
        for chain in state.chains:
            own, image = chain.energies(external, settings)
            internal, potential = internal + own * scale, potential + image * scale
            area += chain.area * math.prod(self._units[state.level])
        total = internal + potential - state.work
        return total, internal, potential, -state.work, area, state.change, state.level

    def apply(self, state: SnakeState, settings: Settings, event: Any) -> None:
        settings = self.filled(settings)
        check_stability(settings)
        if not isinstance(event, Pull | Pin | Release | Unpin):
            super().apply(state, settings, event)
        elif event.label in self.problem.labels and state.chains:
            self._handle(state, event)
        else:
            return
        # On the coarsest level the snake feels the change along its whole length.
        self._go_to_level(state, settings, state.coarsest)

    def labels(self, state: SnakeState) -> Patch:
        image, parts = self.problem.image, []
        for chain in sorted(state.chains, key=lambda chain: -abs(chain.area)):
            points = chain.points * self._units[state.level]
            if chain.closed:
                parts.append(
                    (rasterise_seed(Seed("polygon", points), image), chain.orientation > 0)
                )
            else:
                parts.append((rasterise_stroke(points, 0.5, image), True))
        region = enclosing(part.region for part, _ in parts) or whole((0, 0))
        labels = np.zeros(shape_of(region), np.uint16)
        for part, is_object in parts:
            label = self.problem.labels[0] if is_object else 0
            np.copyto(labels[within(part.region, region)], label, where=part.values)
        return Patch(origin_of(region), labels)

    def outlines(self, state: SnakeState, plane: Plane) -> list[Outline]:
        label, unit = self.problem.labels[0], self._units[state.level]
        return [Outline(label, chain.points * unit, chain.closed) for chain in state.chains]

    def field(self, state: SnakeState, settings: Settings, name: str, plane: Plane) -> Field | None:
        """Two are lists. "pins" has a place in each row, and "points" a place and three forces:
        the internal one, the image's and the balloon's.
        """
        if not state.chains or name not in self.fields:
            return None
        settings = self.filled(settings)
        external, unit = self._external(state, settings), self._units[state.level]
        aspect = np.array(self.problem.image.aspect)
        if name == "pins":
            return Field(np.concatenate([chain.pins for chain in state.chains]) * unit)
        if name == "points":
            rows = []
            for chain in state.chains:
                own = internal_forces(chain.points, chain.closed, *chain.stiffness(settings))
                forces = [
                    force / aspect for force in (own, *chain.external_forces(external, settings))
                ]
                rows.append(np.stack([chain.points * unit, *forces], axis=1))
            return Field(np.concatenate(rows))
        if name == "force":
            return external.field(np.moveaxis(external.maps[FORCE], 0, -1) / aspect)
        if name == "blurred":
            return external.field(settings["statistics"].contrast.in_image_values(external.blurred))
        if name == "balloon":
            return external.field(external.maps[PRESSURE])
        return external.field(external.maps[POTENTIAL])

    def equation(self, state: SnakeState, settings: Settings) -> tuple[Equation, ...]:
        settings = self.filled(settings)
        time = settings["time_step"]
        balloon = {**settings, **self.varying(state, settings)}["balloon"]
        if not settings["is_balloon_set"] and any(len(chain.pins) for chain in state.chains):
            balloon = 0.0
        force = Term("v" if settings["gvf"] else r"-\nabla E", None, "image")
        unit = f"Lengths are in cells of {2**state.level} px." * bool(state.level)
        step = Equation.of(
            "M x^t",
            "=",
            "x^{t-1}",
            "+",
            Term(r"\Delta t", time),
            "(",
            force,
            "+",
            Term("k", balloon, "balloon"),
            "n)",
            caption=unit,
        )
        if not state.chains:
            return (step,)
        a, b = (time * value for value in state.chains[0].stiffness(settings))
        tension = Term(r"a=\alpha\Delta t/\Delta s^2", a, "internal")
        rigidity = Term(r"b=\beta\Delta t/\Delta s^4", b, "internal")
        entries = {"b": b, "-a-4b": -a - 4 * b, "1+2a+6b": 1 + 2 * a + 6 * b}
        row = [part for tex, value in entries.items() for part in (Term(tex, value), ",")]
        matrix = Equation.of("(", *row, r"\dots)", caption="A row of M, which is symmetric.")
        return step, Equation.of(tension, r",\quad", rigidity), matrix

    def unit(self, state: SnakeState) -> np.ndarray:
        """The image's pixels in one unit of length, along each axis."""
        return self._units[state.level]

    def point_step(
        self, state: SnakeState, settings: Settings, chain: Chain, index: int
    ) -> PointStep:
        settings, unit = self.filled(settings), self.unit(state)
        external = self._external(state, settings)
        return point_step(chain, index, external, settings, unit, self._corners / unit)

    def _check_convergence(self, state: SnakeState, settings: Settings) -> Stop | None:
        """Follow the snake with the region. Once it is at rest, go a level finer or stop."""
        needed = self._region_around(state.chains, state.level, settings, 0)
        if enclosing([needed, state.region]) != state.region:
            room = max(shape_of(needed)) / 2**state.level / 3
            state.region = self._region_around(state.chains, state.level, settings, room)
        # Over the longer time, a snake that only trembles is at rest too.
        spans = [steps for steps in (_SHORT, _LONG) if state.age % steps == 0]
        speed = min(max(chain.drift(steps) for chain in state.chains) / steps for steps in spans)
        if speed >= settings["tolerance"] * settings["time_step"]:
            return None
        if any(chain.held for chain in state.chains):
            return Stop(StopCode.HELD, "at rest while you hold it")
        extent = max(np.ptp(chain.points, axis=0).max() for chain in state.chains)
        if 2**state.level <= settings["scale"] or 2 * extent > _FINEST_SIZE:
            return self.failure(state, settings) or Stop(StopCode.CONVERGED, "converged")
        self._go_to_level(state, settings, state.level - 1)
        return None

    def failure(self, state: SnakeState, settings: Settings) -> Stop | None:
        """A snake that is open, pinned or blind to edges may rest anywhere."""
        if not settings["edge"] or any(not c.closed or len(c.pins) for c in state.chains):
            return None
        return super().failure(state, settings)

    def _go_to_level(self, state: SnakeState, settings: Settings, level: int) -> None:
        scale = 2.0 ** (state.level - level)
        for chain in state.chains:
            chain.points, chain.pins, chain.earlier = chain.points * scale, chain.pins * scale, {}
            if level != state.level:
                chain.respace(settings["spacing"])
        if state.chains:
            state.region = self._region_around(state.chains, level, settings, 3)
        state.level, state.age = level, 0

    def _handle(self, state: SnakeState, event: Pull | Pin | Release | Unpin) -> None:
        def placed(place: tuple[float, float]) -> np.ndarray:
            return np.nan_to_num(place).clip(*self._corners) / self._units[state.level]

        chain = next((chain for chain in state.chains if chain.held), None)
        if isinstance(event, Release):
            if chain is not None:
                chain.pins, chain.held = chain.pins[:-1], False
            return
        grip = placed(event.grip if isinstance(event, Pull) else event.at)
        chain = chain or min(state.chains, key=lambda c: np.hypot(*(c.points - grip).T).min())
        if not isinstance(event, Unpin):
            chain.hold(grip, placed(event.to) if isinstance(event, Pull) else grip)
        elif len(chain.pins):
            chain.pins = np.delete(chain.pins, curves.nearest(chain.pins, grip), axis=0)
        chain.held = isinstance(event, Pull)

    def _region_around(
        self, chains: list[Chain], level: int, settings: Settings, room: float
    ) -> Region:
        """Whole blocks, as far out as the blur and a few steps reach, with `room` to spare."""
        shape, unit = self.problem.image.shape, self._units[level]
        if math.prod(shape) <= _SMALL_IMAGE:
            return whole(shape)
        margin, spans = 4 * settings["sigma"] + 3 + room, []
        for axis, block in enumerate(block_at(unit)):
            low = (min(chain.points[:, axis].min() for chain in chains) - margin) * unit[axis]
            high = (max(chain.points[:, axis].max() for chain in chains) + margin) * unit[axis]
            stop = min(math.ceil(high / block) * block, shape[axis])
            spans.append(slice(max(int(low // block) * block, 0), stop))
        return tuple(spans)

    def _external(self, state: SnakeState, settings: Settings) -> ExternalEnergy:
        key = (state.region, *(settings[name] for name in DEPENDS_ON))
        if self._energies.get(state.level, (None,))[0] != key:
            unit = self._units[state.level]
            made = external_energy(self.problem, settings, state.region, unit)
            self._energies[state.level] = key, made
        return self._energies[state.level][1]

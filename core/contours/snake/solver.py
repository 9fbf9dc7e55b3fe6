"""The snake as a solver: its levels, its region, its stop, and what it shows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from core.contours.classical import (
    BALLOON,
    TETHER,
    ClassicalSolver,
    inflation_terms,
    legend,
    tether_energy_terms,
    tether_terms,
)
from core.contours.extents import mask_thickness
from core.contours.outcome import COLLAPSED
from core.contours.seed_masks import rasterise_seed, rasterise_seeds, rasterise_stroke
from core.contours.seed_statistics import BOTH_WAYS, SeedReader, SeedStatistics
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
from core.contours.snake.parameters import PARAMETERS, check_stability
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
_SAMPLES_IN_RADIUS = 64  # at least, on the finest level, which gives some hundred points
_CLICK_RADIUS = 3  # the least, in samples of the coarsest level
_SMALL_IMAGE = 200**2  # pixels, below which the region is the whole image
_SHORT, _LONG = 4, 32  # the steps over which movement is judged
_CREEP = 0.25  # of the pace at which tension alone would shrink it
_LOOP = 0.05  # of its area, above which a dropped loop is no mere tangle
_CONVERGED = Stop(StopCode.CONVERGED, "converged: the forces on the snake balance")
_PINCHED = Stop(
    StopCode.CONVERGED,
    "converged on one part: a snake cannot split, so it dropped the rest. A level set keeps both",
)


@dataclass(eq=False)
class SnakeState:
    chains: list[Chain]
    level: int  # a unit of length is 2 ** level pixels
    coarsest: int
    region: Region
    age: int = 0  # steps since the level began, or the user did something
    work: np.ndarray = field(default_factory=lambda: np.zeros(2))  # by the pressure, and its tether
    change: float = 0.0
    rest: tuple[int, float] | None = None  # its age and area when it seemed to have stopped
    found: Patch | None = None  # its labels, while it is at rest


class Snake(ClassicalSolver[SnakeState]):
    """The snake of Kass, Witkin and Terzopoulos (1988, doi:10.1007/BF00133570), in one slice.

        E = ∫ ½(α|C′|² + β|C″|²) + P(C) ds − ∫inside (b + ρS) dx + τ∫inside h dx
        αC″ − βC⁗ − ∇P + p·n = 0,  with the pressure p = b + ρS − τh

    C is a chain of points. The potential P weighs the blurred image (lines), its gradient (edges)
    and the curvature of its level lines (terminations). b is the balloon of Cohen (1991,
    doi:10.1016/1049-9660(91)90028-N).

    Each step solves M·xᵗ = xᵗ⁻¹ + Δt·(F + p·n). M is pentadiagonal, with A = αΔt/Δs², B = βΔt/Δs⁴
    and the rows (B, −A−4B, 1+2A+6B, −A−4B, B). The force F is −∇P, or the gradient vector flow of
    Xu and Prince (1998, doi:10.1109/83.661186).

    A line seed makes an open snake. Each separate piece or hole of the other seeds makes a closed
    one. A snake cannot split: where it crosses itself, it drops the smaller loop. Two cannot merge.

    Departures from the papers: the adaptive preset scales intensities so that the object and its
    surroundings are 1 apart, and compresses stronger gradients. The speed image S and the tether h
    are [added terms](contours.md#what-moves-the-contour). Once the snake is pinned or pulled, the
    automatic pressure is 0. Coarse to fine runs the same snake on shrunken images first, and a
    large snake also ends on one: see `scale`.
    """

    parameters = PARAMETERS
    dimensions = (2,)
    fields = ("blurred", "energy", "balloon", "force", "points", "pins", "band")
    strength = 0.6
    series = (
        ENERGY,
        Series("internal", "internal", ENERGY.plot),
        Series("external", "image", ENERGY.plot),
        BALLOON,
        TETHER,
        AREA,
        CHANGE,
        LEVEL,
    )

    def __init__(self, problem: ContourProblem) -> None:
        super().__init__(problem)
        self._units = [2**level / np.array(problem.image.aspect) for level in range(32)]
        self._corners = np.array([(0, 0), problem.image.shape]) - 0.5

    def read_seeds(self, reader: SeedReader, is_textbook: bool) -> SeedStatistics:
        lines = [seed.points for seed in reader.seeds if seed.kind == "line"]
        if not lines:
            return super().read_seeds(reader, is_textbook)
        length = max(curves.gaps_of(line * reader.image.aspect, False).sum() for line in lines)
        return replace(reader.textbook(not is_textbook), direction=BOTH_WAYS, radius=length / 16)

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        gvf, is_textbook = settings["gvf"], settings["preset"] == "textbook"
        # A small object needs a fine chain, and too much stiffness would round it off.
        size = 1 if is_textbook else min(max(statistics.radius / 12, 0.5), 1)
        own = {
            "alpha": 0.05 if gvf else 0.5 * size,
            "beta": 0.0 if gvf else 2 * size**3,
            "sigma": 1.5 * size,
            "spacing": 2 * size,
        }
        if settings["coarse_to_fine"]:
            cells = max(statistics.radius / _SAMPLES_IN_RADIUS, settings["scale"])
            own["scale"] = 2 ** int(math.log2(cells))
        return own | {"pressure": 0.0, "propagation": 0.0} if gvf else own

    def varying(self, state: SnakeState, settings: Settings) -> Settings:
        """An automatic pressure would fight the user's hand, and pinch the pulled part off."""
        if not any(len(chain.pins) for chain in state.chains):
            return {}
        return dict.fromkeys({"pressure", "propagation", "tether"} - settings["by_hand"], 0.0)

    def start(self, settings: Settings) -> SnakeState:
        settings = self.filled(settings)
        statistics = settings["statistics"]
        check_stability(settings)
        blurs = 2 * statistics.radius / (_BLURS_ACROSS * settings["sigma"])
        if settings["gvf"]:
            blurs /= 4  # shrinking the image would close concavities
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
        state.age, state.change, state.found = state.age + 1, 0.0, None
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
        pressure, tether = state.work[1] - state.work[0], -state.work[1]
        terms = internal, potential, pressure, tether
        return sum(terms), *terms, area, state.change, state.level

    def why_energy_rises(self, settings: Settings) -> str:
        if settings["gvf"]:
            return "Gradient vector flow is not the slope of any energy."
        if settings["resample"]:
            return "The points are respaced after each step, which changes the sum."
        return super().why_energy_rises(settings)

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
        if state.found is not None:
            return replace(state.found, values=state.found.values.copy())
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
        if name == "band":
            return self.band_field(settings, plane)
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
                forces = [force / aspect for force in (own, *chain.external_forces(external))]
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
        settings, time = {**settings, **self.varying(state, settings)}, settings["time_step"]
        energy = Equation.of(
            *("E", "=", Term(r"\frac12\int(\alpha|C'|^2+\beta|C''|^2)\,ds", None, "internal")),
            *("+", Term(r"\int P(C)\,ds", None, "image")),
            *("-", r"\int_\mathrm{in}", *inflation_terms(settings, False)),
            *tether_energy_terms(settings),
            caption="Energy",
        )
        force = "v" if settings["gvf"] else r"(-\nabla P)"
        balance = Equation.of(
            *(Term(r"\alpha", settings["alpha"], "internal"), "C''"),
            *("-", Term(r"\beta", settings["beta"], "internal"), "C''" + "''"),
            *("+", Term(force, None, "image"), "+", Term("p", None, "balloon"), "n", "=", "0"),
            caption="Euler–Lagrange" + ", with the flow v for −∇P" * settings["gvf"],
        )
        pressure = Equation.of(
            Term("p", None, "balloon"),
            *("=", *inflation_terms(settings), *tether_terms(settings, "-")),
            caption=legend(settings).strip(),
        )
        step = Equation.of(
            *("M x^t", "=", "x^{t-1}", "+", Term(r"\Delta t", time)),
            *("(", Term(force.strip("()"), None, "image"), "+", Term("p", None, "balloon"), "n)"),
            caption="Step" + f". Cells are {2**state.level} px." * bool(state.level),
        )
        return energy, balance, pressure, step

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
        if 2**state.level <= settings["scale"]:
            return self._verdict(state, settings)
        self._go_to_level(state, settings, state.level - 1)
        return None

    def _verdict(self, state: SnakeState, settings: Settings) -> Stop | None:
        """None while tension still draws it in, however slowly."""
        area = sum(chain.area for chain in state.chains)
        if state.rest is None or state.age - state.rest[0] > _LONG:
            state.rest = state.age, area
        since, earlier = state.rest
        # Tension alone takes 2πα of area in each unit of time, whatever the shape.
        pace = 2 * math.pi * settings["alpha"] * settings["time_step"]
        is_creeping = abs(area - earlier) >= _CREEP * pace * (state.age - since)
        if pace and is_creeping and any(chain.closed for chain in state.chains):
            return None
        # A snake that is open, pinned or blind to edges may rest anywhere.
        is_free = settings["edge"] and all(c.closed and not len(c.pins) for c in state.chains)
        state.found = self.labels(state)
        if is_free and (failure := self.failure(state.found, settings)):
            return failure
        is_pinched = any(chain.dropped > _LOOP * abs(chain.area) for chain in state.chains)
        return _PINCHED if is_pinched else _CONVERGED

    def _go_to_level(self, state: SnakeState, settings: Settings, level: int) -> None:
        scale = 2.0 ** (state.level - level)
        for chain in state.chains:
            chain.points, chain.pins, chain.earlier = chain.points * scale, chain.pins * scale, {}
            chain.dropped *= scale**2
            if level != state.level:
                chain.respace(settings["spacing"])
        if state.chains:
            state.region = self._region_around(state.chains, level, settings, 3)
        state.level, state.age, state.rest, state.found = level, 0, None, None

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
            places = np.concatenate([chain.points[:, axis] for chain in chains])
            low, high = (places.min() - margin) * unit[axis], (places.max() + margin) * unit[axis]
            stop = min(math.ceil(high / block) * block, shape[axis])
            spans.append(slice(max(int(low // block) * block, 0), stop))
        return tuple(spans)

    def _external(self, state: SnakeState, settings: Settings) -> ExternalEnergy:
        if pinned := self.varying(state, settings):
            settings = {**settings, **pinned}
        key = (state.region, *(settings[name] for name in DEPENDS_ON))
        where = state.region, self._units[state.level]
        return self.cached(
            f"level {state.level}", key, lambda: external_energy(self.problem, settings, *where)
        )

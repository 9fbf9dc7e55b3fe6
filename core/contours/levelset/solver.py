"""What a level set method does besides its equation: start, grow, refine, stop and report."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np
from scipy.ndimage import binary_dilation

from core.contours.classical import BALLOON, TETHER, ClassicalSolver
from core.contours.extents import mask_thickness, thickness_of, with_margin
from core.contours.levelset import band, stepping
from core.contours.levelset.band import Band, Front
from core.contours.levelset.pyramid import PyramidLevel, coarsest_level
from core.contours.levelset.stencils import PHI_MAX
from core.contours.levelset.stepping import Steps
from core.contours.outcome import COLLAPSED
from core.contours.seed_masks import rasterise_seeds
from core.contours.seed_statistics import SeedStatistics
from core.contours.solver import AREA, CHANGE, LEVEL, Field, Outline
from core.errors import InputError
from core.imaging.boxes import Patch, Plane, Region, enclosing, origin_of, whole
from core.imaging.distances import signed_distance
from core.imaging.filters import gaussian
from core.imaging.resampling import SamplingGrid, resample
from core.imaging.tracing import trace
from core.solving.parameters import Settings
from core.solving.solver import Series
from core.solving.stop import Stop, StopCode

LENGTH = Series("length", "length", "Energy")
# What every level set reports, after the terms that are its own.
SHARED_SERIES = BALLOON, TETHER, AREA, CHANGE, LEVEL, Series("grids", "grids", marks_changes=True)
CONVERGED = Stop(StopCode.CONVERGED, "converged: the contour has stopped moving")
_BAND_CHUNK, _WHOLE_CHUNK = 16, 64
_BATCH, _CELLS_A_CALL = 64, 4_000_000  # the most, so that a run can be cancelled soon
_PREVIEW = 150_000  # cells
_HOLE = 2  # cells round a background mark
_NOTHING = np.empty(0)


@dataclass(eq=False)
class LevelSetState:
    grid: PyramidLevel
    phi: np.ndarray  # as the grid stores it
    band: Band
    finest: int  # the level on which the run ends
    steps: int = 0
    grids: int = 0  # that it has worked on
    crossed: float = 0.0  # the cells that changed sides in the last step
    reopened: bool = False  # the holes round background marks, for a second try
    refining: bool = False  # from here on the levels only get finer
    first_area: float = 0.0  # in cells, when the level was last reviewed
    rounds: int = 0  # at this level
    round_chunks: int = 0  # those active as this round began
    round_areas: np.ndarray = field(default_factory=lambda: np.empty(0))  # by chunk, as it began
    found: Patch | None = None  # its labels, while it is at rest
    own: Any = None  # whatever else the method evolves

    @property
    def is_coarse(self) -> bool:
        return self.grid.level > self.finest


class LevelSet(ClassicalSolver[LevelSetState]):
    phi_max: ClassVar[float] = float(PHI_MAX)  # |φ| far from the contour
    patience: ClassVar[int] = 2  # the steps that a chunk stays active without gaining ground
    _passed: Sequence[Sequence[float]] = ()

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        return {"narrow_band": settings["preset"] != "textbook"}

    @abstractmethod
    def evolve(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> Steps:
        """Up to a step for each row of the log."""

    @abstractmethod
    def energies(self, state: LevelSetState, settings: Settings, log: np.ndarray) -> list[Any]:
        """The terms of the energy, each with a value for every row of the log."""

    @abstractmethod
    def own_field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        """Any of `fields` but φ and the band."""

    def own_sums(self, state: LevelSetState) -> np.ndarray:
        """What the method adds to a row of the log."""
        return _NOTHING

    def after_steps(
        self, state: LevelSetState, settings: Settings, taken: int, event: int
    ) -> Stop | None:
        if event == stepping.NEAR_BORDER:
            self._grow(state, settings)
        elif event == stepping.RESIZED:
            self._review_level(state, settings)
        elif event == stepping.RESTING:
            return self.end_round(state, settings)
        return None

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        """Make whatever the method keeps in `state.own`, for a new grid."""

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray | None:
        """What length and area cost, as two rows. A third is the tether's part of the second."""
        return None

    def min_radius(self, settings: Settings) -> float:
        """In the contour's radius, at the coarsest level."""
        return 4.0

    def why_energy_rises(self, settings: Settings) -> str:
        return "It is summed over whole cells, and so wavers. A long time step can also overshoot."

    def reinitialise(self, front: Front, chunks: np.ndarray) -> None:
        """Give a new φ, which is only right in sign and zero level, the method's own form."""
        for _ in range(3):
            band.redistance(front.phi, chunks, front.strides, front.scratch)

    def conclude(self, state: LevelSetState, settings: Settings) -> Stop | None:
        """The contour is at rest on the finest grid. None goes on."""
        state.found = self.labels(state)
        return self.failure(state.found, settings) or CONVERGED

    def start(self, settings: Settings) -> LevelSetState:
        settings, image = self.filled(settings), self.problem.image
        statistics = settings["statistics"]
        level = finest = int(math.log2(settings["scale"]))
        if settings["coarse_to_fine"] and "mask" not in settings["reader"].shapes:
            radius = min(mask_thickness(self._seed_mask(settings), image), statistics.radius)
            cells = radius / self.min_radius(settings)
            level = max(finest, coarsest_level(image, cells, statistics.region))
        for coarse in range(level, -1, -1):
            grid = self._grid(statistics.region, coarse, settings)
            state = LevelSetState(grid, np.empty(0), Band.inactive(grid), min(finest, coarse))
            self._set_phi(state, settings, grid, self._seed_phi(grid, settings))
            if state.band.totals[band.AREA]:
                return state
        raise InputError("The seed lies wholly on accepted objects or on background marks.")

    def step(self, state: LevelSetState, settings: Settings) -> Stop | None:
        return self.advance(state, settings, 1)[1]

    def batch(self, settings: Settings) -> int:
        return _BATCH

    def advance(
        self, state: LevelSetState, settings: Settings, count: int
    ) -> tuple[int, Stop | None]:
        settings, state.found = self.filled(settings), None
        cells = len(self.front(state, settings)[1]) * state.grid.chunk_length
        count = min(count, _BATCH, _CELLS_A_CALL // (cells + 1) + 1)
        log = np.empty((count, stepping.OWN + len(self.own_sums(state))))
        taken, state.band.active, event = self.evolve(state, settings, log)
        state.steps, state.crossed = state.steps + taken, float(log[taken - 1, stepping.CROSSED])
        self._passed = self._numbers(state, settings, log[: taken - 1]) if taken > 1 else []
        return taken, self.after_steps(state, settings, taken, event)

    def passed(self) -> Sequence[Sequence[float]]:
        return self._passed

    def measure(self, state: LevelSetState, settings: Settings) -> Sequence[float]:
        row = np.concatenate([state.band.totals, [state.crossed], self.own_sums(state)])
        return self._numbers(state, self.filled(settings), row[None])[0]

    def _numbers(
        self, state: LevelSetState, settings: Settings, log: np.ndarray
    ) -> list[list[float]]:
        terms, grid = self.energies(state, settings, log), state.grid
        numbers = np.empty((len(log), len(self.series)))
        sizes = log[:, band.AREA] * grid.cell_pixels, log[:, stepping.CROSSED] * grid.cell_pixels
        for column, values in enumerate((sum(terms), *terms, *sizes, grid.level, state.grids)):
            numbers[:, column] = values
        return numbers.tolist()

    def front(self, state: LevelSetState, settings: Settings) -> tuple[Front, np.ndarray]:
        """What the kernels work on, and the chunks that the next step takes."""
        grid, sums = state.grid, state.band
        # New memory at every step would be slow.
        scratch = self.cached("scratch", grid, lambda: np.empty_like(state.phi))
        # A coarse level need only come near, and a row of a volume has more cells to tremble.
        slack = (2 if state.is_coarse else 1) * (len(grid.shape) - 1)
        front = Front(
            state.phi,
            scratch.reshape(-1, grid.chunk_length),
            grid.strides,
            grid.scales,
            sums.timers,
            sums.chunk_sums,
            sums.totals,
            self.cached("borders", grid, lambda: grid.open_sides(self.problem.image.shape)),
            settings["narrow_band"],
            self.patience,
            threshold=2 * self.phi_max * settings["tolerance"] * slack,
            near=self.phi_max / 2,
            first_area=float(state.first_area),
            # Between two levels it is enough that most of the contour rests.
            few=state.round_chunks // 2 if state.is_coarse and state.refining else 0,
        )
        return front, sums.active if front.is_narrow else sums.all_chunks

    def apply(self, state: LevelSetState, settings: Settings, event: Any) -> None:
        super().apply(state, settings, event)
        state.rounds, settings = 0, self.filled(settings)
        front, weight = self.front(state, settings)[0], self.weight(state.grid, settings)
        band.add_up(front, state.band.all_chunks, weight)
        self.begin_round(state)

    def begin_round(self, state: LevelSetState) -> None:
        state.band.activate(self.patience)
        state.round_chunks = len(state.band.active)
        state.round_areas = state.band.chunk_sums[:, band.AREA].astype(np.uint8)

    def mean_advance(self, state: LevelSetState, earlier_areas: np.ndarray) -> float:
        """How far the contour has moved, in cells, since its chunks had these areas."""
        front = 4 * max(state.band.totals[band.AREA], 1) ** (1 - 1 / len(state.grid.shape))
        return np.abs(state.band.chunk_sums[:, band.AREA] - earlier_areas).sum() / front

    def length_and_areas(
        self, grid: PyramidLevel, settings: Settings, log: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In pixels: the weighted length, and what the area costs by pressure and by the tether."""
        length = np.maximum(log[:, band.LENGTH], 0) * (grid.cell_pixels / grid.cell_size)
        area, tethered = log[:, [band.WEIGHTED_AREA, band.TETHERED]].T * grid.cell_pixels
        core = settings["tether"] * settings["band"].core if settings["band"] else 0
        return length, area - tethered, tethered + core

    def labels(self, state: LevelSetState) -> Patch:
        if state.found is not None:
            return replace(state.found, values=state.found.values.copy())
        grid, inside = state.grid, state.grid.view(state.phi) < 0
        if grid.level and inside.any():
            grid = PyramidLevel.over(self.problem.image, self._extent(state), 0, grid.chunk_length)
            inside = resample(self._phi_map(state), state.grid.sampling, grid.sampling) < 0
            if (walls := self._walls(grid)) is not None:
                inside &= ~walls
        found = Patch(origin_of(grid.region), inside).trimmed()
        return Patch(found.origin, found.values * np.uint16(self.problem.labels[0]))

    def cells_inside(self, state: LevelSetState) -> tuple[np.ndarray, SamplingGrid]:
        grid, area = state.grid, max(state.band.totals[band.AREA], 1)
        stride = math.ceil((area / _PREVIEW) ** (1 / 3))
        inside = grid.view(state.phi)[(slice(None, None, stride),) * len(grid.shape)] < 0
        steps = tuple(stride * factor for factor in grid.factors)
        return inside, SamplingGrid(grid.first_centre, steps, inside.shape)

    def outlines(self, state: LevelSetState, plane: Plane) -> list[Outline]:
        cut = self.section(state.grid, state.grid.view(state.phi), plane)
        return (
            [] if cut is None else trace(cut.values, self.problem.labels[0], cut.origin, cut.step)
        )

    def field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        if name == "band":
            return self.band_field(settings, plane)
        if name != "phi":
            return self.own_field(state, self.filled(settings), name, plane)
        if (cut := self.section(state.grid, state.grid.view(state.phi), plane)) is None:
            return None
        phi = np.nan_to_num(cut.values, nan=self.phi_max) * np.float32(state.grid.cell_size)
        return Field(phi, cut.origin, cut.step)

    def section(self, grid: PyramidLevel, values: np.ndarray, plane: Plane) -> Field | None:
        """Where a plane of the image cuts an array over the grid."""
        if plane.axis is not None:
            span = grid.region[plane.axis]
            if not span.start <= plane.index < span.stop:
                return None
            plane = Plane(plane.axis, (plane.index - span.start) // grid.factors[plane.axis])
        (top, left), (down, across) = plane.project(grid.first_centre), plane.project(grid.factors)
        return Field(plane.cut(values), (top, left), (down, across))

    def force_field(self, state: LevelSetState, speed: np.ndarray, plane: Plane) -> Field | None:
        """Arrows for a speed that raises φ, along the normal of the nearest contour."""
        cut = self.section(state.grid, state.grid.view(state.phi) < 0, plane)
        speeds = self.section(state.grid, speed, plane)
        if cut is None or speeds is None or min(cut.values.shape) < 2 or not cut.values.any():
            return None
        normals = np.stack(np.gradient(gaussian(signed_distance(cut.values), 1.5)), axis=-1)
        return replace(cut, values=-np.nan_to_num(speeds.values)[..., None] * normals)

    def _grid(self, region: Region, level: int, settings: Settings) -> PyramidLevel:
        image = self.problem.image
        if settings["narrow_band"]:
            return PyramidLevel.over(image, region, level, _BAND_CHUNK)
        return PyramidLevel.over(image, whole(image.shape), level, _WHOLE_CHUNK)

    def _seed_mask(self, settings: Settings) -> Patch:
        image, statistics = self.problem.image, settings["statistics"]
        radius = max(3 * (image.ndim - 1) * settings["scale"], 1.5 * max(image.aspect))
        seeds = self.widened_seeds(radius, statistics)
        return (
            settings["reader"].drawn
            if seeds[0] in self.problem.seeds
            else rasterise_seeds(seeds, image)
        )

    def _seed_phi(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        phi = self.phi_max * (1 - 2 * grid.cover(self._seed_mask(settings)))
        if (phi < 0).all():  # there must be a contour to move
            inner = (slice(1, -1),) * phi.ndim
            phi = np.pad(phi[inner], 1, constant_values=self.phi_max) if phi[inner].size else phi
        return self._with_holes(grid, phi)

    def _with_holes(self, grid: PyramidLevel, phi: np.ndarray) -> np.ndarray:
        """A contour starts around each background mark, from where it can clear a hole."""
        for mark in self.problem.background:
            phi[binary_dilation(grid.touched(mark.over(grid.region)), None, _HOLE)] = self.phi_max
        return phi

    def _walls(self, grid: PyramidLevel) -> np.ndarray | None:
        barred = self.problem.barred(grid.region)
        return None if barred is None else grid.touched(barred)

    def _phi_map(self, state: LevelSetState) -> np.ndarray:
        return np.fmin(state.grid.view(state.phi), self.phi_max)

    def _set_phi(
        self, state: LevelSetState, settings: Settings, grid: PyramidLevel, phi: np.ndarray
    ) -> None:
        if (walls := self._walls(grid)) is not None:
            phi[walls] = np.nan
        is_new = not state.phi.size or grid.level != state.grid.level
        state.grid, state.phi, state.band = grid, grid.store(phi), Band.inactive(grid)
        weight, state.grids = self.weight(grid, settings), state.grids + 1
        front = self.front(state, settings)[0]
        band.add_up(front, state.band.all_chunks, weight)
        if is_new:
            state.rounds, chunks = 0, state.band.on_contour
            self.reinitialise(front, chunks)
            band.add_up(front, chunks, weight)
        state.first_area = state.band.totals[band.AREA]
        self.prepare(state, settings)
        self.begin_round(state)

    def _extent(self, state: LevelSetState) -> Region:
        grid = state.grid
        cells = Patch(origin_of(grid.cells), grid.view(state.phi) < 1).trimmed().region
        return grid.pixels_of(cells)

    def _grow(self, state: LevelSetState, settings: Settings) -> None:
        level = self._coarsest_level(state, settings)
        wider = with_margin(self._extent(state), self.problem.image, 2**level, share=0.35)
        self._move_to(state, settings, enclosing([wider, state.grid.region]), level)

    def _review_level(self, state: LevelSetState, settings: Settings) -> None:
        """A contour that has grown thick can go on coarser."""
        grid, state.first_area = state.grid, state.band.totals[band.AREA]
        if (level := self._coarsest_level(state, settings)) > grid.level:
            self._move_to(state, settings, grid.region, level)

    def _coarsest_level(self, state: LevelSetState, settings: Settings) -> int:
        grid = state.grid
        # In any other image, what has grown thick is most likely a leak from a thin object.
        if state.refining or not (settings["coarse_to_fine"] and settings["statistics"].is_plain):
            return grid.level
        radius = thickness_of(grid.view(state.phi) < 0, grid.spacing) * grid.cell_size
        cells = radius / self.min_radius(settings)
        return max(grid.level, coarsest_level(self.problem.image, cells, grid.region))

    def _move_to(
        self, state: LevelSetState, settings: Settings, region: Region, level: int
    ) -> None:
        old, grid = state.grid, self._grid(region, level, settings)
        # Going coarser, φ keeps its values: its plateau is no distance.
        phi = self._phi_map(state) * np.float32(max(old.cell_size / grid.cell_size, 1))
        beyond = self.phi_max if enclosing([grid.region, old.region]) != old.region else None
        phi = resample(phi, old.sampling, grid.sampling, beyond)
        phi.clip(-self.phi_max, self.phi_max, out=phi)
        self._set_phi(state, settings, grid, phi)

    def end_round(self, state: LevelSetState, settings: Settings) -> Stop | None:
        totals = state.band.totals
        if not totals[band.AREA] and not state.is_coarse:
            return COLLAPSED
        state.rounds += 1
        gained = self.mean_advance(state, state.round_areas)
        allowed = settings["tolerance"] * (10 if state.is_coarse else math.sqrt(state.rounds))
        if state.is_coarse and (gained <= allowed or not totals[band.AREA] or state.rounds > 2):
            self._refine(state, settings)
        elif gained > allowed or not settings["tolerance"]:
            self.begin_round(state)
        elif self.problem.background and not state.reopened:
            # A hole may have closed while the cells were large, or the two means alike.
            state.reopened, grid = True, state.grid
            self._set_phi(state, settings, grid, self._with_holes(grid, self._phi_map(state)))
        else:
            return self.conclude(state, settings)
        return None

    def _refine(self, state: LevelSetState, settings: Settings) -> None:
        """In 2D, a contour that has settled in a plain image can skip a level."""
        level, statistics = state.grid.level - 1, settings["statistics"]
        state.refining = True
        if not state.band.totals[band.AREA]:
            grid = self._grid(statistics.region, level, settings)
            self._set_phi(state, settings, grid, self._seed_phi(grid, settings))
            return
        if statistics.is_plain and len(state.grid.shape) == 2:
            level -= (level - state.finest) % 2
        region = with_margin(self._extent(state), self.problem.image, 2**level / 2, 0.02)
        if not statistics.is_plain:  # local means need their surroundings
            region = enclosing([region, statistics.region])
        self._move_to(state, settings, region, level)

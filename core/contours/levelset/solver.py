"""What a level set method does besides its equation: start, grow, refine, stop and report."""

import math
from abc import abstractmethod
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from core.contours.classical import ClassicalSolver
from core.contours.levelset import band
from core.contours.levelset.band import Band
from core.contours.levelset.initialisation import coarsest_level
from core.contours.levelset.pyramid import PyramidLevel
from core.contours.levelset.stencils import PHI_MAX
from core.contours.outcome import COLLAPSED
from core.contours.seed_masks import rasterise_seeds
from core.contours.seed_statistics import SeedStatistics, mask_thickness, thickness_of, with_margin
from core.contours.solver import Field, Outline
from core.errors import InputError
from core.imaging.boxes import Patch, Plane, Region, enclosing, origin_of, whole
from core.imaging.filters import gaussian
from core.imaging.tracing import trace
from core.solving.parameters import Settings
from core.solving.solver import Series
from core.solving.stop import Stop, StopCode

LENGTH = Series("length", "length", "Energy")
BALLOON = Series("balloon", "area term", "Energy")
CONVERGED = Stop(StopCode.CONVERGED, "converged: the contour has stopped moving")
_BAND_CHUNK, _WHOLE_CHUNK = 16, 64
_STEPS_BETWEEN_CHECKS = 4  # at the region's border, which the contour cannot reach in so few


@dataclass(eq=False)
class LevelSetState:
    grid: PyramidLevel
    phi: np.ndarray  # as the grid stores it
    band: Band
    finest: int  # the level on which the run ends
    steps: int = 0
    crossed: float = 0.0  # the cells that changed sides in the last step
    refining: bool = False  # from here on the levels only get finer
    first_area: float = 0.0  # in cells, when the level was last reviewed
    rounds: int = 0  # at this level
    round_chunks: int = 0  # those active as this round began
    round_areas: np.ndarray = field(default_factory=lambda: np.empty(0))  # by chunk, as it began
    own: Any = None  # whatever else the method evolves

    @property
    def is_coarse(self) -> bool:
        return self.grid.level > self.finest


class LevelSet(ClassicalSolver[LevelSetState]):
    phi_max: ClassVar[float] = float(PHI_MAX)  # |φ| far from the contour
    patience: ClassVar[int] = 3  # the steps that a chunk stays active without gaining ground

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        return {"narrow_band": settings["preset"] != "textbook"}

    @abstractmethod
    def evolve(self, state: LevelSetState, settings: Settings, chunks: np.ndarray) -> None:
        """One step of the equation in these chunks, written to φ by `self.write`."""

    def prepare(self, state: LevelSetState, settings: Settings) -> None:
        """Make whatever the method keeps in `state.own`, for a new grid."""

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray | None:
        """What length and area are weighted by, as two rows."""
        return None

    def min_radius(self, settings: Settings) -> float:
        """In the contour's radius, at the coarsest level."""
        return 4.0

    def reinitialise(self, state: LevelSetState, chunks: np.ndarray) -> None:
        """Give a new φ, which is only right in sign and zero level, the method's own form."""
        for _ in range(3):
            band.redistance(state.phi, chunks, state.grid)

    def conclude(self, state: LevelSetState, settings: Settings) -> Stop | None:
        """The contour is at rest on the finest grid. None goes on."""
        return self.verdict(state, settings)

    def verdict(self, state: LevelSetState, settings: Settings) -> Stop:
        return self.failure(state, settings) or CONVERGED

    def start(self, settings: Settings) -> LevelSetState:
        settings, image = self.filled(settings), self.problem.image
        statistics = settings["statistics"]
        level = finest = int(math.log2(settings["scale"]))
        if settings["coarse_to_fine"] and all(seed.mask is None for seed in self.problem.seeds):
            radius = min(mask_thickness(self._seed_mask(settings), image), statistics.radius)
            cells = radius / self.min_radius(settings)
            level = max(finest, coarsest_level(self.problem, statistics, cells, statistics.region))
        for coarse in range(level, -1, -1):
            grid = self._grid(statistics.region, coarse, settings)
            state = LevelSetState(grid, np.empty(0), Band.inactive(grid), min(finest, coarse))
            self._set_phi(state, settings, grid, self._seed_phi(grid, settings))
            if state.band.totals[band.AREA]:
                return state
        raise InputError("The seed lies wholly on accepted objects or on background marks.")

    def step(self, state: LevelSetState, settings: Settings) -> Stop | None:
        grid, settings = state.grid, self.filled(settings)
        chunks = state.band.active if settings["narrow_band"] else state.band.all_chunks
        self.move(state, settings, chunks)
        # A coarse level need only come near, and a row of a volume has more cells to tremble.
        slack = (2 if state.is_coarse else 1) * (len(grid.shape) - 1)
        threshold = 2 * self.phi_max * settings["tolerance"] * slack
        state.band.review(chunks, grid, threshold, self.patience)
        # Between two levels it is enough that most of the contour rests. The next does the rest.
        few = state.round_chunks // 2 if state.is_coarse and state.refining else 0
        resting = len(state.band.active) <= few
        if (resting or state.steps % _STEPS_BETWEEN_CHECKS == 0) and self._nears_border(state):
            self._grow(state, settings)
        elif not 0.7 < (state.band.totals[band.AREA] + 1) / (state.first_area + 1) < 3:
            self._review_level(state, settings)
        elif resting:
            return self.end_round(state, settings)
        return None

    def move(self, state: LevelSetState, settings: Settings, chunks: np.ndarray) -> None:
        self.evolve(state, settings, chunks)
        state.steps += 1
        state.band.sum_chunks(state.phi, self.weight(state.grid, settings), chunks, state.grid)

    def apply(self, state: LevelSetState, settings: Settings, event: Any) -> None:
        super().apply(state, settings, event)
        state.rounds, settings = 0, self.filled(settings)
        weight = self.weight(state.grid, settings)
        state.band.sum_chunks(state.phi, weight, state.band.all_chunks, state.grid)
        self.begin_round(state, settings)

    def scratch(self, grid: PyramidLevel, chunks: np.ndarray) -> np.ndarray:
        """Room for a value in each cell of these chunks. New memory at every step would be slow."""
        shape = math.prod(grid.stored_shape) // grid.chunk_length, grid.chunk_length
        return self.cached("scratch", grid, lambda: np.empty(shape, np.float32))[: len(chunks)]

    def write(self, state: LevelSetState, chunks: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Put new values into φ, and the old ones in `values`. Returns the crossings by chunk."""
        crossed = band.exchange(state.phi, chunks, values)
        state.crossed = float(crossed.sum())
        return crossed

    def begin_round(self, state: LevelSetState, settings: Settings) -> None:
        chunks, grid = state.band.all_chunks, state.grid
        state.band.activate(
            chunks[band.has_gradient(state.phi, chunks, grid.chunk_length, grid.strides)],
            self.patience,
        )
        state.round_chunks = len(state.band.active)
        state.round_areas = state.band.chunk_sums[:, band.AREA].astype(np.uint8)

    def mean_advance(self, state: LevelSetState, earlier_areas: np.ndarray) -> float:
        """How far the contour has moved, in cells, since its chunks had these areas."""
        front = 4 * max(state.band.totals[band.AREA], 1) ** (1 - 1 / len(state.grid.shape))
        return np.abs(state.band.chunk_sums[:, band.AREA] - earlier_areas).sum() / front

    def sizes(self, state: LevelSetState) -> tuple[float, float, tuple[float, float, float]]:
        """Weighted length and weighted area in pixels; and the area, change and level series."""
        grid, totals = state.grid, state.band.totals.tolist()
        pixels = grid.cell_pixels
        return (
            max(totals[band.LENGTH], 0) * pixels / grid.cell_size,
            totals[band.WEIGHTED_AREA] * pixels,
            (totals[band.AREA] * pixels, state.crossed * pixels, grid.level),
        )

    def labels(self, state: LevelSetState) -> Patch:
        grid, inside = state.grid, state.grid.view(state.phi) < 0
        if grid.level and inside.any():
            grid = PyramidLevel.over(self.problem.image, self._extent(state), 0, grid.chunk_length)
            inside = state.grid.resample(self._phi_map(state), grid, self.phi_max) < 0
            if (walls := self._walls(grid)) is not None:
                inside &= ~walls
        found = Patch(origin_of(grid.region), inside).trimmed()
        return Patch(found.origin, found.values * np.uint16(self.problem.labels[0]))

    def outlines(self, state: LevelSetState, plane: Plane) -> list[Outline]:
        cut = self.section(state.grid, state.grid.view(state.phi), plane)
        return (
            [] if cut is None else trace(cut.values, self.problem.labels[0], cut.origin, cut.step)
        )

    def field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        cut = self.section(state.grid, state.grid.view(state.phi), plane)
        if cut is None or name != "phi":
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
        from scipy.ndimage import distance_transform_edt

        cut = self.section(state.grid, state.grid.view(state.phi) < 0, plane)
        speeds = self.section(state.grid, speed, plane)
        if cut is None or speeds is None or min(cut.values.shape) < 2 or not cut.values.any():
            return None
        distance = distance_transform_edt(~cut.values) - distance_transform_edt(cut.values)
        normals = np.stack(np.gradient(gaussian(distance, 1.5)), axis=-1)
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
        return self.drawn if seeds[0] in self.problem.seeds else rasterise_seeds(seeds, image)

    @cached_property
    def _background(self) -> list[Patch]:
        marks = [seed for seed in self.problem.seeds if not seed.label]
        return [rasterise_seeds([seed], self.problem.image) for seed in marks]

    def _seed_phi(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        phi = self.phi_max * (1 - 2 * grid.cover(self._seed_mask(settings)))
        if (phi < 0).all():  # there must be a contour to move
            inner = (slice(1, -1),) * phi.ndim
            phi = np.pad(phi[inner], 1, constant_values=self.phi_max) if phi[inner].size else phi
        # A contour starts around each background mark, from where it can clear a hole.
        for mark in self._background:
            marked = grid.touched(mark.over(grid.region))
            for axis in range(phi.ndim):
                lines, near = np.moveaxis(phi, axis, 0), np.moveaxis(marked, axis, 0)
                lines[1:][near[:-1]] = lines[:-1][near[1:]] = self.phi_max
        return phi

    def _walls(self, grid: PyramidLevel) -> np.ndarray | None:
        masks = [mark.over(grid.region) for mark in self._background]
        if self.problem.excluded is not None:
            masks.append(self.problem.excluded[grid.region] != 0)
        return grid.touched(np.logical_or.reduce(masks)) if masks else None

    def _phi_map(self, state: LevelSetState) -> np.ndarray:
        return np.fmin(state.grid.view(state.phi), self.phi_max)

    def _set_phi(
        self, state: LevelSetState, settings: Settings, grid: PyramidLevel, phi: np.ndarray
    ) -> None:
        if (walls := self._walls(grid)) is not None:
            phi[walls] = np.nan
        is_new = not state.phi.size or grid.level != state.grid.level
        state.grid, state.phi, state.band = grid, grid.store(phi), Band.inactive(grid)
        chunks = state.band.all_chunks
        if is_new:
            state.rounds = 0
            self.reinitialise(
                state, chunks[band.has_gradient(state.phi, chunks, grid.chunk_length, grid.strides)]
            )
        state.band.sum_chunks(state.phi, self.weight(grid, settings), chunks, grid)
        state.first_area = state.band.totals[band.AREA]
        self.prepare(state, settings)
        self.begin_round(state, settings)

    def _extent(self, state: LevelSetState) -> Region:
        grid = state.grid
        cells = Patch(origin_of(grid.cells), grid.view(state.phi) < 1).trimmed().region
        return grid.pixels_of(cells)

    def _nears_border(self, state: LevelSetState) -> bool:
        """Whether the contour nears a side of the region that is not the image's border."""
        grid = state.grid
        phi = grid.view(state.phi)
        for axis, (span, size) in enumerate(
            zip(grid.region, self.problem.image.shape, strict=True)
        ):
            for side, is_open in ((0, span.start > 0), (-1, span.stop < size)):
                if is_open and np.fmin.reduce(Plane(axis, side).cut(phi), None) < self.phi_max / 2:
                    return True
        return False

    def _grow(self, state: LevelSetState, settings: Settings) -> None:
        level = self._coarsest_level(state, settings)
        wider = with_margin(self._extent(state), self.problem.image, 2**level, share=0.35)
        self._move_to(state, settings, enclosing([wider, state.grid.region]), level)

    def _review_level(self, state: LevelSetState, settings: Settings) -> None:
        """A contour that has grown thick can go on coarser. One that has worn thin must not."""
        grid, state.first_area = state.grid, state.band.totals[band.AREA]
        if state.is_coarse and self._thickness(state) < 0.7 * self.min_radius(settings):
            self._refine(state, settings)
        elif (level := self._coarsest_level(state, settings)) > grid.level:
            self._move_to(state, settings, grid.region, level)

    def _coarsest_level(self, state: LevelSetState, settings: Settings) -> int:
        grid = state.grid
        if state.refining or not settings["coarse_to_fine"]:
            return grid.level
        cells = self._thickness(state) * grid.cell_size / self.min_radius(settings)
        if cells < 2 ** (grid.level + 1):
            return grid.level
        level = coarsest_level(self.problem, settings["statistics"], cells, grid.region)
        return max(grid.level, level)

    def _thickness(self, state: LevelSetState) -> float:
        return thickness_of(state.grid.view(state.phi) < 0, state.grid.spacing)

    def _move_to(
        self, state: LevelSetState, settings: Settings, region: Region, level: int
    ) -> None:
        old, grid = state.grid, self._grid(region, level, settings)
        phi = self._phi_map(state)
        if level > old.level:
            # The plateau is no distance, and must not be brought near the zero level.
            phi = old.resample(phi, grid, self.phi_max)
        else:
            ratio = np.float32(old.cell_size / grid.cell_size)
            phi = old.resample(phi * ratio, grid, self.phi_max)
        if level < old.level:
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
            self.begin_round(state, settings)
        else:
            return self.conclude(state, settings)
        return None

    def _refine(self, state: LevelSetState, settings: Settings) -> None:
        level, around = state.grid.level - 1, settings["statistics"].region
        state.refining = True
        if state.band.totals[band.AREA]:
            region = with_margin(self._extent(state), self.problem.image, 2**level)
            self._move_to(state, settings, enclosing([region, around]), level)
        else:
            grid = self._grid(around, level, settings)
            self._set_phi(state, settings, grid, self._seed_phi(grid, settings))

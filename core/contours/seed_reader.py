"""Reads scale, contrast, polarity, direction and neighbourhood from the seeds and the image.

Where the image is plain, the contour may follow it freely. Elsewhere it is kept near the edge that
a search finds, or in a volume near the drawing itself.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from core.contours.contrast import ContrastModel, fit_contrast
from core.contours.edge_search import Edge, EdgeSearch
from core.contours.phases import Phases, split_phases
from core.contours.seed_editing import path_of
from core.contours.seed_masks import DEFAULT_RADIUS, rasterise_seeds
from core.contours.seed_statistics import (
    BOTH_WAYS,
    INWARDS,
    OUTWARDS,
    SeedStatistics,
    mask_thickness,
    thickness_of,
    with_margin,
)
from core.contours.seeds import Seed, main_axis
from core.contours.solver import ContourProblem
from core.contours.thumbnail import Thumbnail, thumbnail
from core.imaging.boxes import Patch, Plane, Region, enclosing, grown, shape_of, whole
from core.imaging.components import components_at, connected_components
from core.imaging.distances import distance_to, signed_distance
from core.imaging.filters import gaussian, intensity_scale
from core.imaging.image import Image
from core.imaging.resampling import SamplingGrid
from core.imaging.sampling import read_mask
from core.imaging.tracing import trace_mask

# How far the contour may end from an edge that was found, from a mask, and from the ellipsoid in a
# box, as shares of the object's radius.
_EDGE_REACH, _MASK_REACH, _ELLIPSOID_REACH = 0.15, 0.3, 0.5
_LINE_RADIUS = 3.5  # pixels, below which a shape may be a drawn line
_MAX_SEARCHES = 16


class SeedReader:
    """`weights`, `polarity` and `direction` are what the user has fixed, if anything."""

    def __init__(
        self,
        problem: ContourProblem,
        drawn: Patch,
        weights: Sequence[float] | None = None,
        polarity: int = 0,
        direction: int | None = None,
    ) -> None:
        self.image, self.pixels, self.drawn = problem.image, problem.pixels, drawn
        self.seeds = [seed for seed in problem.seeds if seed.label]
        self.background = [seed for seed in problem.seeds if not seed.label]
        self.marks = [seed for seed in self.seeds if seed.kind in DEFAULT_RADIUS]
        self.shapes = [seed for seed in self.seeds if seed.kind not in DEFAULT_RADIUS]
        self.weights, self.polarity, self.direction = weights, polarity, direction
        self._drawn_cells: dict[SamplingGrid, np.ndarray] = {}
        self._kinds = {seed.kind for seed in self.shapes}
        self._search = EdgeSearch(self.image, self._read, polarity, direction or 0)

    def textbook(self, is_local: bool = False) -> SeedStatistics:
        """Grey from 0 to 1, and the direction of the gesture."""
        region = with_margin(self.drawn.region, self.image)
        low, spread = intensity_scale(self.pixels, region if is_local else whole(self.image.shape))
        weights = np.ones(len(low)) if self.weights is None else np.array(self.weights)
        weights = weights / (abs(weights).sum() * spread)
        contrast = ContrastModel(
            weights, float(low @ weights + weights.clip(0).sum() * spread - 0.5), self.polarity
        )
        usual = OUTWARDS if not self.shapes else BOTH_WAYS if self._kinds == {"mask"} else INWARDS
        direction = usual if self.direction is None else self.direction
        return SeedStatistics(contrast, region, self._thickness, direction)

    def adaptive(self) -> SeedStatistics:
        found = self._read_shapes() if self.shapes else self._read_marks()
        if found is None:
            return self.textbook()
        if self.weights is not None:
            weights = found.contrast.weights * self.weights
            found = replace(found, contrast=replace(found.contrast, weights=weights))
        if self.direction is not None:
            fence = self.drawn_distance if self.direction else None
            found = replace(found, direction=self.direction, fence=fence)
        return found

    @cached_property
    def drawn_distance(self) -> Thumbnail:
        grid = self._fine_grid(with_margin(self.drawn.region, self.image, share=0.3))
        return self._distance(self._cells(self.seeds, grid), grid)

    @cached_property
    def _thickness(self) -> float:
        return mask_thickness(self.drawn, self.image)

    def _read_marks(self) -> SeedStatistics | None:
        """A click or a stroke lies in its object, perhaps deep."""
        splits, is_free = self._phases_outwards()
        found = self._growing(splits[0], is_free) if splits else None
        is_click = [seed.kind for seed in self.seeds] == ["click"]
        if not is_click or is_free:
            return found
        return (
            self._around_click(splits) if self.image.ndim == 2 else self._from_one_slice()
        ) or found

    def _around_click(self, splits: list[Phases]) -> SeedStatistics | None:
        outlines = [outline for phases in splits[:4] for outline in self._outline_of(phases)]
        edge = self._search.around_point(self.seeds[0].points[0], self._thickness, outlines)
        return self._near([edge], OUTWARDS) if edge else None

    def _from_one_slice(self) -> SeedStatistics | None:
        """A click in a volume: the object is expected in a ball as wide as it is in that slice."""
        click, axis = self.seeds[0], main_axis(self.image)
        plane = Plane(
            axis, int(np.clip(round(click.points[0, axis]), 0, self.image.shape[axis] - 1))
        )
        image = self.image.section(plane)
        flat = replace(click, points=np.delete(click.points, axis, axis=1))
        image = Image(plane.cut(self.pixels), image.spacing, True)
        reader = SeedReader(
            ContourProblem(image, (flat,)), self.drawn.section(plane), self.weights, self.polarity
        )
        found = reader._around_click(reader._phases_outwards()[0])
        if found is None or found.distance is None or not (found.distance.values < 0).any():
            return None
        radius = found.radius * min(plane.project(self.image.aspect))
        low, high = plane.lift(np.array(found.distance.grid.extent(found.distance.values < 0)))
        depth = np.eye(3)[axis] * radius / self.image.aspect[axis]
        ball = rasterise_seeds([Seed("ellipse", np.array([low - depth, high + depth]))], self.image)
        region = with_margin(ball.region, self.image, share=0.3)
        grid = self._fine_grid(region)
        distance = self._distance(read_mask(ball, grid, self.image.shape) > 0.5, grid)
        reach = _ELLIPSOID_REACH * radius
        return SeedStatistics(
            found.contrast, region, radius, OUTWARDS, False, distance, reach, found.room
        )

    def _phases_outwards(self) -> tuple[list[Phases], bool]:
        """In ever wider regions, the clearest first; and whether the object can grow freely."""
        region, splits = with_margin(self.drawn.region, self.image, share=0.5), []
        while True:
            small = self._read(region, 48 if self.image.ndim == 2 else 20)
            marked = self._cells(self.seeds, small.grid)
            if phases := split_phases(small, marked, ~marked, True, self.polarity):
                shows_both = phases.mask.mean() < 0.65 or region == whole(self.image.shape)
                if shows_both and _can_grow_freely(phases, components_at(phases.mask, marked)):
                    return [phases], True
                splits.append(phases)
            if region == whole(self.image.shape):
                return sorted(splits, key=lambda s: s.contrast.spread + s.impurity), False
            region = with_margin(region, self.image, share=0.35)

    def _outline_of(self, phases: Phases) -> list[np.ndarray]:
        """Round the part of the object's phase that holds the seed, without its specks."""
        solid = ndimage.binary_fill_holes(phases.mask)
        own = components_at(solid, self._cells(self.seeds, phases.grid))
        loops = sorted((loop.points for loop in trace_mask(own)), key=len)
        return [loop * phases.grid.step + phases.grid.origin for loop in loops[-1:]]

    def _growing(self, phases: Phases, is_plain: bool) -> SeedStatistics:
        marked, lengths = self._cells(self.seeds, phases.grid), self._lengths(phases.grid)
        own = components_at(phases.mask, marked)
        middle = np.argwhere(marked)[np.count_nonzero(marked) // 2]
        squares = (((np.argwhere(~phases.mask) - middle) * lengths) ** 2).sum(axis=1)
        return SeedStatistics(
            phases.contrast,
            phases.grid.pixels(self.image.shape),
            max(thickness_of(own, lengths), 1),
            OUTWARDS,
            is_plain,
            room=0.7 * float(np.sqrt(squares.min(initial=1e12))),
        )

    def _read_shapes(self) -> SeedStatistics | None:
        """A shape lies around its object, within it, or across it."""
        is_around = self._kinds == {"box"} or self.direction == INWARDS
        region = with_margin(self.drawn.region, self.image, share=0.2 if is_around else 0.5)
        small = self._read(region, 96 if self.image.ndim == 2 else 32)
        drawn, lengths = self._cells(self.seeds, small.grid), self._lengths(small.grid)
        apart = distance_to(drawn, lengths.tolist())
        far = apart > min(0 if is_around else 0.5 * self._thickness, 0.7 * apart.max())
        if not far.any():  # the drawing fills the image, whose border must stand for the outside
            far = ~ndimage.binary_erosion(drawn)
        phases = split_phases(small, far, drawn, False, self.polarity)
        phases = phases if phases and phases.is_plain else None
        isolated = self._isolated(phases, drawn, apart, is_around) if phases else None
        is_searched = self.image.ndim == 2 and "mask" not in self._kinds
        is_searched &= len(self.shapes) <= _MAX_SEARCHES
        if phases and isolated and (phases.is_sharp or not is_searched):
            return isolated
        if is_searched:
            edges = [edge for seed in self.shapes if (edge := self._edge_of(seed))]
            found = self._near(edges, INWARDS if is_around else None) if edges else None
        else:
            found = self._near_drawing(small, drawn)
        if phases and found and found.distance:
            expected = found.distance.on(small.grid) < 0
            if not expected.any():
                return isolated or found
            own = phases.mask & (drawn | expected)
            agreement = (own & expected).sum() / (own | expected).sum()
            if isolated and agreement < 0.75:
                return isolated
            if (
                is_searched and agreement < 0.55 and own[expected].mean() > 0.3
            ):  # it lies across a plain object
                radius = thickness_of(phases.mask, lengths)
                return SeedStatistics(phases.contrast, region, radius, BOTH_WAYS)
        return self._deep_within(found) or found or isolated

    def _deep_within(self, found: SeedStatistics | None) -> SeedStatistics | None:
        """A shape with no edge near it may lie deep in a plain object, and grow as a click does."""
        if self.direction == INWARDS or (found and found.contrast.spread < 0.5):
            return None
        splits, is_free = self._phases_outwards()
        if not is_free or (found and found.contrast.size > 0.2 * splits[0].contrast.size):
            return None
        phases = splits[0]
        holds_it = phases.mask[self._cells(self.seeds, phases.grid)].mean() > 0.97
        # A phase that goes on in most directions is the background.
        is_object = phases.mask[~ndimage.binary_erosion(np.ones_like(phases.mask))].mean() < 0.35
        is_sure = holds_it and is_object and phases.impurity < 0.01
        return self._growing(phases, True) if is_sure else None

    def _edge_of(self, seed: Seed) -> Edge | None:
        if seed.kind == "box" and self.direction != OUTWARDS:
            return self._search.in_box(seed.points)
        return self._search.near_outline(path_of(seed)[:-1])

    def _isolated(
        self, phases: Phases, drawn: np.ndarray, apart: np.ndarray, is_around: bool
    ) -> SeedStatistics | None:
        """Plain objects that end near the drawing. Those that only reach into it are left out."""
        (pieces, count), lengths = connected_components(phases.mask), self._lengths(phases.grid)
        near = apart <= 1.5 * lengths.min() + (0.1 if is_around else 0.6) * self._thickness
        within, beyond = (np.bincount(pieces[at], minlength=count + 1) for at in (drawn, ~near))
        within[0] = 0
        is_own = (within > 0.02 * within.max()) & (beyond <= 0.02 * within)
        if within[is_own].sum() <= 0.6 * within.sum():
            return None
        own, region = is_own[pieces], phases.grid.pixels(self.image.shape)
        radius, contrast = thickness_of(own, lengths), phases.contrast
        direction = INWARDS if is_around else _direction_of(own, drawn)
        is_thin = radius < _LINE_RADIUS + lengths.min() and own.sum() < 0.25 * drawn.sum()
        if is_thin and self._thickness > 4 * radius and not (self.marks or self.background):
            contrast = replace(contrast, rim=contrast.polarity)
        # Thin parts are faint on the thumbnail, so all that is joined to the object is let in.
        own |= components_at(phases.likeness > 0.25, own) & ~phases.mask & near
        distance = self._distance(ndimage.maximum_filter(own, 3), phases.grid)
        if contrast.rim:
            return SeedStatistics(contrast, region, radius, INWARDS)
        reach = 2 * float(lengths.min())
        return SeedStatistics(contrast, region, radius, direction, True, distance, reach)

    def _near_drawing(self, small: Thumbnail, drawn: np.ndarray) -> SeedStatistics | None:
        """With no search, a mask is taken at its word, and a box holds about an ellipsoid."""
        radius, lengths = self._thickness, self._lengths(small.grid)
        is_box = self._kinds == {"box"}
        rounded = [
            replace(seed, kind="ellipse") if seed.kind == "box" else seed for seed in self.seeds
        ]
        depth = signed_distance(self._cells(rounded, small.grid), lengths.tolist())
        inner = depth <= 0.4 * depth.min() if is_box else drawn
        outer = (depth > 0) & (depth < 0.5 * radius + lengths.max())
        contrast = fit_contrast(small.values[inner], small.values[outer], self.polarity)
        if contrast is None:
            return None
        region = with_margin(self.drawn.region, self.image)
        found = SeedStatistics(contrast, region, radius, BOTH_WAYS, False, self.drawn_distance)
        if is_box:
            distance = Thumbnail(depth + np.float32(0.15 * radius), small.grid)
            found = replace(found, direction=INWARDS, distance=distance, fence=self.drawn_distance)
        share = _MASK_REACH if "mask" in self._kinds else _ELLIPSOID_REACH
        return replace(found, reach=max(share * radius, 2))

    def _near(self, edges: list[Edge], direction: int | None) -> SeedStatistics:
        """From the edges that the search found, and the user's further marks."""
        main, corners = (
            max(edges, key=lambda edge: edge.radius),
            np.vstack([e.points for e in edges]),
        )
        box = tuple(map(slice, corners.min(0).astype(int), corners.max(0).astype(int) + 1))
        box = enclosing([grown(box, 0, self.image.shape), self.drawn.region])
        region = with_margin(box, self.image)
        grid = self._fine_grid(region)
        polygons = [Seed("polygon", (edge.points - grid.origin) / grid.step) for edge in edges]
        expected = rasterise_seeds(polygons, Image(np.zeros(grid.shape, np.uint8)))
        mask = expected.over(whole(grid.shape))
        if len(self.seeds) + len(self.background) > len(edges):
            small = self._read(region, 48)
            likeness = Thumbnail(main.contrast.likeness(small.values), small.grid).on(grid)
            mask = self._corrected(mask, likeness > 0.5, grid)
        if direction is None:
            direction = _direction_of(mask, self._cells(self.seeds, grid))
        distance, reach = self._distance(mask, grid), max(_EDGE_REACH * main.radius, 1.5)
        room = -0.7 * float(distance.values[grid.cells(self.seeds[0].points)].max(initial=-1e9))
        found = SeedStatistics(
            main.contrast, region, main.radius, direction, False, distance, reach
        )
        return found if self.shapes else replace(found, room=room)

    def _corrected(self, expected: np.ndarray, alike: np.ndarray, grid: SamplingGrid) -> np.ndarray:
        """A mark on the wrong side brings over the part of the image that it lies in."""
        for seeds, side in ((self.marks, True), (self.background, False)):
            if seeds:
                marked = self._cells(seeds, grid) & (expected != side)
                joined = components_at((alike == side) & (expected != side), marked)
                if side:  # as far as the object itself, so that a neighbour stays out
                    gap = distance_to(expected)[marked].max(initial=0)
                    joined &= distance_to(marked) < 1.5 * gap + 4
                expected = np.where(joined | marked, side, expected)
        return expected

    def _read(self, region: Region, cells: int) -> Thumbnail:
        small = thumbnail(self.pixels, region, self.image.aspect, cells)
        if self.weights is None:
            return small
        return Thumbnail((small.values @ self.weights)[..., None], small.grid)

    def _cells(self, seeds: Sequence[Seed], grid: SamplingGrid) -> np.ndarray:
        """The cells under these seeds, however small they are."""
        if seeds is self.seeds and grid in self._drawn_cells:
            return self._drawn_cells[grid]
        mask = self.drawn if seeds is self.seeds else rasterise_seeds(seeds, self.image)
        cells = read_mask(mask, grid, self.image.shape) > 0.5
        for seed in seeds:
            if seed.kind in DEFAULT_RADIUS:
                cells[grid.cells(seed.points)] = True
        if not cells.any():
            cells[grid.cells(np.argwhere(mask.values) + mask.origin)] = True
        if seeds is self.seeds:
            self._drawn_cells[grid] = cells
        return cells

    def _lengths(self, grid: SamplingGrid) -> np.ndarray:
        return np.multiply(grid.step, self.image.aspect)

    def _fine_grid(self, region: Region) -> SamplingGrid:
        """Cells for a distance, which may be smaller than the pixels."""
        sides, pixels = np.multiply(shape_of(region), self.image.aspect), SamplingGrid.of(region)
        cell = sides.prod() ** (1 / len(sides)) / (96 if len(sides) == 2 else 48)
        return SamplingGrid.between(pixels.low, pixels.high, np.ceil(sides / cell).clip(2))

    def _distance(self, mask: np.ndarray, grid: SamplingGrid) -> Thumbnail:
        lengths = self._lengths(grid)
        in_cells = signed_distance(mask, (lengths / lengths.min()).tolist())
        return Thumbnail(gaussian(in_cells, 0.7) * np.float32(lengths.min()), grid)


def _direction_of(expected: np.ndarray, drawn: np.ndarray) -> int:
    gained, lost = np.count_nonzero(expected & ~drawn), np.count_nonzero(drawn & ~expected)
    return OUTWARDS if gained > 5 * lost else INWARDS if lost > 5 * gained else BOTH_WAYS


def _can_grow_freely(phases: Phases, own: np.ndarray) -> bool:
    """Nothing holds a click but the image, so it must be very plain, with no specks of texture."""
    if not (phases.is_plain and (phases.contrast.spread < 0.13 or phases.impurity < 0.004)):
        return False
    interior = phases.likeness[ndimage.minimum_filter(own, 5)]
    if np.count_nonzero(abs(interior - 1) > 0.1 + 0.5 * (phases.contrast.limit - 1)) > 0.1 * len(
        interior
    ):
        return False
    holes = np.bincount(ndimage.label(np.pad(~own, 1, constant_values=True))[0].ravel())[2:]
    return not (holes < 0.03 * np.count_nonzero(own)).any()

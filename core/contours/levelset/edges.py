"""What the edge-based level sets share: the edge indicator g, and the pressure."""

import math
from dataclasses import dataclass, replace

import numpy as np

from core.compiled import kernel
from core.contours.classical import inflation, tether_cost
from core.contours.levelset.pyramid import GHOSTS, PyramidLevel
from core.contours.levelset.solver import LevelSet, LevelSetState
from core.contours.levelset.stencils import ONE, ZERO, Real, Scales, Strides, at, central
from core.contours.seed_statistics import SeedStatistics
from core.contours.solver import Field
from core.imaging.boxes import Plane
from core.imaging.filters import gaussian
from core.solving.equation import Equation, Term, number_text
from core.solving.parameters import Number, Settings

G, AREA_COST = 0, 1  # the rows of `EdgeMaps.maps`
_DEPENDS_ON = ("sigma", "edge_scale", "statistics", "pressure", "propagation", "tether", "band")
_MIN_COARSE_BLUR = 0.8  # cells
# In a volume, sharpening brings back the thin arms and walls that partial voxels blur. S can then
# change sign nearer to the object's own value, which keeps a third tissue out. In a picture it
# would bring out texture.
_SHARPENING, _STRICTER = 3, 0.3

SIGMA = Number(
    "sigma",
    "Blur",
    None,
    "Smooths the image before edges are found. Raise it for noise, and lower it for fine detail. "
    "Auto follows the object's size.",
    symbol="σ",
    unit="px",
    minimum=0,
    maximum=50,
    useful=(0.3, 20),
)
EDGE_SCALE = Number(
    "edge_scale",
    "Edge scale",
    None,
    "The gradient at which g is ½, in the image's own values for each pixel. Lower it to stop at "
    "fainter edges. Auto follows the contrast and the noise.",
    symbol="k",
    minimum=1e-12,
    maximum=1e12,
    advanced=True,
    useful=(0.001, 1000),
)


@dataclass(frozen=True, eq=False)
class EdgeMaps:
    maps: np.ndarray  # g, τh − g(b + ρS), and any τh, as the grid stores them
    intensity: np.ndarray  # the blurred image, on which the two sides are about 1 apart
    sigma: float  # in pixels
    scale: float  # k, in the image's own values for each pixel


class EdgeLevelSet(LevelSet):
    fields = ("blurred", "edges", "balloon", "force", "phi", "band")

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        sigma = max(min(statistics.radius / 8, 1.5), 0.7, settings["scale"])
        sigma = 1.5 if settings["preset"] == "textbook" else sigma
        # A range or a map is 0 or 1 already, and blur would close its thin passages.
        sigma = 0.8 if settings["reader"].known else sigma
        return {**super().defaults(statistics, settings), "sigma": sigma}

    def varying(self, state: LevelSetState, settings: Settings) -> Settings:
        return {"edge_scale": self.edges(state.grid, settings).scale}

    def edges(self, grid: PyramidLevel, settings: Settings) -> EdgeMaps:
        key = (grid, *(settings[name] for name in _DEPENDS_ON))
        return self.cached("edges", key, lambda: _find_edges(grid, settings))

    def min_radius(self, settings: Settings) -> float:
        """Faint edges fade in a shrunken image, and then only the speed image stops a contour."""
        return super().min_radius(settings) * (1 if settings["propagation"] else 5)

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        return self.edges(grid, settings).maps

    def own_field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        grid, edges = state.grid, self.edges(state.grid, settings)
        cut = self.section(grid, grid.view(edges.maps[G]), plane)
        if cut is None or min(cut.values.shape) < 2:
            return None
        if name == "force":
            return replace(cut, values=-np.stack(np.gradient(cut.values), axis=-1))
        if name == "edges":
            return replace(cut, values=cut.values.copy())
        stored = edges.intensity if name == "blurred" else edges.maps[AREA_COST]
        other = self.section(grid, grid.view(stored), plane)
        assert other is not None
        if name == "blurred":
            return replace(
                cut, values=settings["statistics"].contrast.in_image_values(other.values)
            )
        return replace(cut, values=-other.values)

    def edge_indicator(self, state: LevelSetState, settings: Settings) -> Equation:
        edges = self.edges(state.grid, settings)
        blurred = Term(r"I_\sigma", f"σ = {number_text(settings['sigma'])}")
        caption = f"On this level σ is {number_text(edges.sigma)}."
        return Equation.of(
            r"g=1/(1+|\nabla",
            blurred,
            "|^2/",
            Term("k^2", f"k = {number_text(edges.scale)}"),
            ")",
            caption=caption * (edges.sigma > settings["sigma"]),
        )


def _find_edges(grid: PyramidLevel, settings: Settings) -> EdgeMaps:
    statistics, tether = settings["statistics"], tether_cost(settings, grid.sampling)
    sigma = max(settings["sigma"] / grid.cell_size, _MIN_COARSE_BLUR if grid.level else 0)
    maps = np.empty((3 if tether is None else 4, math.prod(grid.stored_shape)), Real)
    maps, intensity = maps[:-1], maps[-1]  # one block, since fresh memory is the larger cost here
    projected = statistics.contrast.project(settings["reader"].pixels[grid.region], grid.factors)
    sharp = grid.store(projected, maps[AREA_COST])
    grid.store(gaussian(projected, sigma, grid.spacing, overwrite=True), intensity)
    if is_sharpened := settings["is_local"] and len(grid.shape) == 3:
        sharp += _SHARPENING * (sharp - intensity) - _STRICTER * statistics.contrast.polarity
    # In a plain image, blur would only shrink small objects, and hide thin ones.
    inflation(
        settings, sharp if statistics.is_plain or is_sharpened else intensity, maps[AREA_COST]
    )
    _squared_gradient(intensity, grid.strides, grid.scales, maps[G])
    per_value = grid.cell_size / statistics.contrast.size
    if settings["edge_scale"] is None:
        scale = _automatic_scale(maps[G], sigma, settings)
    else:
        scale = settings["edge_scale"] * per_value
    _edge_indicator(Real(min(scale**-2, 1e30)), maps)
    if tether is not None:
        maps[AREA_COST] += grid.store(tether, maps[-1])
    return EdgeMaps(maps, intensity, sigma * grid.cell_size, scale / per_value)


def _automatic_scale(squared: np.ndarray, sigma: float, settings: Settings) -> float:
    """Well below the slope of a step between the two sides, and above that of the noise."""
    sample = np.sort(squared[:: len(squared) // 2003 + 1])
    noise = math.sqrt(np.nan_to_num(sample[np.count_nonzero(np.isfinite(sample)) // 2]))
    step = 1 / math.sqrt(2 * math.pi * (sigma**2 + 1))
    if not settings["propagation"]:  # only a deep well holds a balloon. It is slow to settle in.
        return min(max(0.02 * step, 1.1 * noise), step / 4)
    # A sure speed image does the work itself, and a shallow well is quick to settle in.
    is_sure = settings["statistics"].is_plain or settings["reader"].known
    return min(max(0.1 * step, 1.2 * noise) * (3 if is_sure else 1), step)


@kernel
def _squared_gradient(image: np.ndarray, strides: Strides, scales: Scales, out: np.ndarray) -> None:
    first = GHOSTS * strides[0]
    out[:first] = out[len(image) - first :] = np.nan
    for offset in range(len(image) - 2 * first):
        i = first + offset
        total = ZERO * at(image, i)  # NaN where the pixel is missing
        for axis in range(len(strides)):
            slope = central(image, i, strides[axis]) * scales[axis]
            total += slope * slope
        out[np.uint64(i)] = total


@kernel
def _edge_indicator(inverse_scale: Real, maps: np.ndarray) -> None:
    """g = 1/(1 + |∇(G∗I)|²/k²). A missing pixel holds the contour as the strongest edge would."""
    g, cost = maps[G], maps[AREA_COST]
    for i in range(len(g)):
        g[i] = ONE / (ONE + g[i] * inverse_scale)
        cost[i] *= -g[i]

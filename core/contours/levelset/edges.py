"""What the edge-based level sets share: the edge indicator g, and the balloon."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from core.compiled import kernel
from core.contours.levelset.pyramid import GHOSTS, PyramidLevel
from core.contours.levelset.solver import LevelSet, LevelSetState
from core.contours.levelset.stencils import ONE, ZERO, Real, Scales, Strides, at, central
from core.contours.seed_statistics import SeedStatistics
from core.contours.solver import Field
from core.imaging.boxes import Plane
from core.imaging.filters import gaussian
from core.solving.equation import Equation, Term, number_text
from core.solving.parameters import Number, Settings

G, BALLOON_SPEED = 0, 1  # the rows of `EdgeMaps.maps`
_CLEAN_LIMIT = 1.25  # that of an image whose noise is an eighth of its contrast
_MIN_COARSE_BLUR = 0.8  # cells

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
)


def balloon_parameter(name: str, symbol: str) -> Number:
    return Number(
        name,
        "Balloon",
        None,
        "Positive shrinks the contour, and negative grows it. A number that you set is the same "
        "everywhere. Auto (±) grows over what looks like the object, and shrinks elsewhere and "
        "beyond the reach.",
        symbol=symbol,
        minimum=-100,
        maximum=100,
    )


@dataclass(frozen=True, eq=False)
class EdgeMaps:
    maps: np.ndarray  # g, and g times the balloon, as the grid stores them
    intensity: np.ndarray  # the blurred image, on which the two sides are about 1 apart
    sigma: float  # in pixels
    scale: float  # k, in the image's own values for each pixel


class EdgeLevelSet(LevelSet):
    fields = ("blurred", "edges", "balloon", "force", "phi")
    balloon_name: ClassVar[str]  # of its parameter
    balloon_strength: ClassVar[float]  # of the automatic one, in 2D

    def implies_textbook(self, settings: Settings) -> bool:
        return settings[self.balloon_name] is not None and settings["coarse_to_fine"] is False

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        """The balloon stays None if it turns round where the image looks like the other side."""
        is_textbook, contrast = settings["preset"] == "textbook", statistics.contrast
        is_turning = contrast.polarity and not contrast.rim and not is_textbook
        sigma = max(min(statistics.radius / 8, 1.5), 0.7, settings["scale"])
        return {
            **super().defaults(statistics, settings),
            "sigma": 1.5 if is_textbook or contrast.rim else sigma,
            self.balloon_name: None if is_turning else -statistics.direction * self._strength / 2,
        }

    def varying(self, state: LevelSetState, settings: Settings) -> Settings:
        scale = self.edges(state.grid, settings).scale
        return {"edge_scale": scale, self.balloon_name: self.balloon_value(settings)}

    def balloon_value(self, settings: Settings) -> float | str:
        given = settings[self.balloon_name]
        return f"±{number_text(self._strength)}" if given is None else given

    def edges(self, grid: PyramidLevel, settings: Settings) -> EdgeMaps:
        names = "sigma", "edge_scale", "statistics", self.balloon_name
        key = (grid, *(settings[name] for name in names))
        return self.cached("edges", key, lambda: self._find_edges(grid, settings))

    def min_radius(self, settings: Settings) -> float:
        """Faint edges fade in a shrunken image, and then only a balloon that turns round stops."""
        return super().min_radius(settings) * (1 if settings[self.balloon_name] is None else 5)

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        return self.edges(grid, settings).maps

    def field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        if name == "phi":
            return super().field(state, settings, name, plane)
        grid, settings = state.grid, self.filled(settings)
        edges = self.edges(grid, settings)
        cut = self.section(grid, grid.view(edges.maps[G]), plane)
        if cut is None or min(cut.values.shape) < 2:
            return None
        if name == "force":
            return replace(cut, values=-np.stack(np.gradient(cut.values), axis=-1))
        if name == "edges":
            return replace(cut, values=cut.values.copy())
        stored = edges.intensity if name == "blurred" else edges.maps[BALLOON_SPEED]
        other = self.section(grid, grid.view(stored), plane)
        assert other is not None
        if name == "blurred":
            return replace(
                cut, values=settings["statistics"].contrast.in_image_values(other.values)
            )
        return replace(cut, values=other.values / cut.values)

    def edge_indicator(self, state: LevelSetState, settings: Settings) -> Equation:
        edges, is_signed = self.edges(state.grid, settings), settings["statistics"].edges_are_signed
        blurred = Term(r"I_\sigma", f"σ = {number_text(edges.sigma)}")
        slope = (
            (r"(n\cdot\nabla", blurred, ")_+^2/") if is_signed else (r"|\nabla", blurred, "|^2/")
        )
        return Equation.of("g=1/(1+", *slope, Term("k", edges.scale), "{}^2)")

    @property
    def _strength(self) -> float:
        """A ball bends in two ways, and needs twice the push of a disc."""
        return self.balloon_strength * (self.problem.image.ndim - 1)

    def _find_edges(self, grid: PyramidLevel, settings: Settings) -> EdgeMaps:
        statistics, balloon = settings["statistics"], settings[self.balloon_name]
        sigma = max(settings["sigma"] / grid.cell_size, _MIN_COARSE_BLUR if grid.level else 0)
        projected = statistics.contrast.project(self.problem.pixels[grid.region], grid.factors)
        blurred = gaussian(projected, sigma, grid.spacing)
        intensity = grid.store(blurred)
        maps = np.full((2, len(intensity)), np.nan, Real)
        _squared_gradient(intensity, grid.strides, grid.scales, maps[G])
        per_value = grid.cell_size / statistics.contrast.size
        if settings["edge_scale"] is None:
            # Only a deep well holds a balloon that does not turn round. It is slow to settle in.
            scale = _automatic_scale(maps[G], sigma, 0.25 if balloon else 1.0)
        else:
            scale = settings["edge_scale"] * per_value
        if statistics.edges_are_signed and min(grid.shape) > 1:
            slopes = np.stack(np.gradient(blurred, *grid.spacing))
            grid.view(maps[G])[...] = statistics.falling_slope(slopes, grid.sampling) ** 2
        if balloon is None:
            # Blur would shrink small objects, and hide thin ones.
            is_clean = statistics.is_plain and statistics.contrast.limit < _CLEAN_LIMIT
            balloon_map = -self._strength * statistics.side(
                projected if is_clean else blurred, grid.sampling
            )
        grid.view(maps[BALLOON_SPEED])[...] = balloon_map if balloon is None else balloon
        _edge_indicator(Real(min(scale**-2, 1e30)), maps)
        return EdgeMaps(maps, intensity, sigma * grid.cell_size, scale / per_value)


def _automatic_scale(squared: np.ndarray, sigma: float, softness: float) -> float:
    """Well below the slope of a step between the two sides, and above that of the noise."""
    sample = np.sort(squared[:: len(squared) // 2003 + 1])
    noise = math.sqrt(np.nan_to_num(sample[np.count_nonzero(np.isfinite(sample)) // 2]))
    step = 1 / math.sqrt(2 * math.pi * (sigma**2 + 1))
    return min(max(0.3 * step, 3 * noise), step) * softness


@kernel
def _squared_gradient(image: np.ndarray, strides: Strides, scales: Scales, out: np.ndarray) -> None:
    first = GHOSTS * strides[0]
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
    g, balloon = maps[G], maps[BALLOON_SPEED]
    for i in range(len(g)):
        g[i] = ONE / (ONE + g[i] * inverse_scale)
        balloon[i] *= g[i]

"""What the edge-based level sets share: the edge indicator g, and the balloon."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from core.compiled import kernel
from core.contours.levelset.pyramid import GHOSTS, PyramidLevel
from core.contours.levelset.solver import LevelSet, LevelSetState
from core.contours.levelset.stencils import ONE, ZERO, Real, Scales, Strides, at, central, clipped
from core.contours.solver import Field
from core.imaging.boxes import Plane
from core.imaging.filters import gaussian
from core.solving.parameters import Number, Settings

G, BALLOON_SPEED = 0, 1  # the rows of `EdgeMaps.maps`
_MIN_COARSE_BLUR = 0.8  # cells
_TURN = 4.0  # the automatic balloon is at full strength a quarter of the contrast from the middle

SIGMA = Number(
    "sigma",
    "Blur",
    1.5,
    "Smooths the image before edges are found. Raise it for noise, and lower it for fine detail.",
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
)


def balloon_parameter(name: str, symbol: str) -> Number:
    return Number(
        name,
        "Balloon",
        None,
        "Positive shrinks the contour, and negative grows it. Auto grows a click or stroke, "
        "shrinks a shape, is off for a mask, and turns round where the image looks like the other "
        "side of the outline.",
        symbol=symbol,
        minimum=-100,
        maximum=100,
    )


@dataclass(frozen=True, eq=False)
class EdgeMaps:
    maps: np.ndarray  # g, and g times the balloon, as the grid stores them
    intensity: np.ndarray  # the blurred image, on which the two sides are about 1 apart
    scale: float  # k, in the image's own values for each pixel


class EdgeLevelSet(LevelSet):
    fields = ("blurred", "edges", "force", "phi")

    @abstractmethod
    def balloon(self, settings: Settings) -> tuple[float | None, float]:
        """The balloon as it is set, and the strength of the automatic one."""

    def edges(self, grid: PyramidLevel, settings: Settings) -> EdgeMaps:
        key = (grid, settings["sigma"], settings["edge_scale"], self.balloon(settings))
        return self.cached("edges", key, lambda: self._find_edges(grid, settings))

    def min_radius(self, settings: Settings) -> float:
        """Faint edges fade in a shrunken image, and then only a balloon that turns round stops."""
        is_turning = self.balloon(settings)[0] is None and self.seeds.contrast.polarity
        return super().min_radius(settings) * (1 if is_turning else 5)

    def weight(self, grid: PyramidLevel, settings: Settings) -> np.ndarray:
        return self.edges(grid, settings).maps

    def field(
        self, state: LevelSetState, settings: Settings, name: str, plane: Plane
    ) -> Field | None:
        if name not in ("blurred", "edges", "force"):
            return super().field(state, settings, name, plane)
        grid, contrast = state.grid, self.seeds.contrast
        edges = self.edges(grid, settings)
        cut = self.section(
            grid, grid.view(edges.intensity if name == "blurred" else edges.maps[G]), plane
        )
        if cut is None or min(cut.values.shape) < 2:
            return None
        if name == "blurred":
            return replace(cut, values=(cut.values + contrast.middle) / abs(contrast.weights).sum())
        if name == "edges":
            return replace(cut, values=cut.values.copy())
        return replace(cut, values=-np.stack(np.gradient(cut.values), axis=-1))

    def balloon_text(self, settings: Settings) -> str:
        given, strength = self.balloon(settings)
        if given is None and self.seeds.contrast.polarity and self.seeds.balloon_sign:
            return f"± {strength:g}"
        value = self.seeds.balloon_sign * strength / 2 if given is None else given
        return f"{'−' if value < 0 else '+'} {abs(value):g}"

    def _find_edges(self, grid: PyramidLevel, settings: Settings) -> EdgeMaps:
        seeds, contrast = self.seeds, self.seeds.contrast
        sigma = max(settings["sigma"] / grid.cell_size, _MIN_COARSE_BLUR if grid.level else 0)
        intensity = contrast.project(seeds.pixels[grid.region], grid.factors)
        intensity = grid.store(gaussian(intensity, sigma, grid.spacing))
        maps = np.full((2, len(intensity)), np.nan, Real)
        _squared_gradient(intensity, grid.strides, grid.scales, maps[G])
        per_value = abs(contrast.weights).sum() * grid.cell_size
        given, strength = self.balloon(settings)
        steady, turning = seeds.balloon_sign * strength / 2 if given is None else given, 0.0
        if given is None and contrast.polarity and seeds.balloon_sign:
            steady, turning = 0.0, -contrast.polarity * strength
        if settings["edge_scale"] is None:
            # Only a deep well holds a balloon that does not turn round. It is slow to settle in.
            scale = _automatic_scale(maps[G], sigma, 0.25 if steady else 1.0)
        else:
            scale = settings["edge_scale"] * per_value
        side = intensity
        if turning and seeds.balloon_sign > 0:  # a shape never grows beyond itself
            beyond = grid.store(~grid.touched(seeds.inside.over(grid.region)))
            side = np.where(beyond > 0, Real(-contrast.polarity), intensity)
        _edge_indicator(side, Real(min(scale**-2, 1e30)), Real(steady), Real(turning), maps)
        return EdgeMaps(maps, intensity, scale / per_value)


def _automatic_scale(squared: np.ndarray, sigma: float, softness: float) -> float:
    """Well below the slope of a step between the two sides, and above that of the noise."""
    sample = squared[:: len(squared) // 2003 + 1]
    sample = sample[np.isfinite(sample)]
    noise = math.sqrt(np.median(sample)) if len(sample) else 0.0
    step = 1 / math.sqrt(2 * math.pi * (sigma**2 + 1))
    return min(max(0.3 * step, 3 * noise), step) * softness


@kernel
def _squared_gradient(
    intensity: np.ndarray, strides: Strides, scales: Scales, out: np.ndarray
) -> None:
    first = GHOSTS * strides[0]
    for offset in range(len(intensity) - 2 * first):
        i = first + offset
        total = ZERO * at(intensity, i)  # NaN where the pixel is missing
        for axis in range(len(strides)):
            slope = central(intensity, i, strides[axis]) * scales[axis]
            total += slope * slope
        out[np.uint64(i)] = total


@kernel
def _edge_indicator(
    intensity: np.ndarray, inverse_scale: Real, steady: Real, turning: Real, maps: np.ndarray
) -> None:
    """g = 1/(1 + |∇(G∗I)|²/k²). A missing pixel holds the contour as the strongest edge would."""
    g, balloon_speed = maps[G], maps[BALLOON_SPEED]
    for i in range(len(intensity)):
        g[i] = ONE / (ONE + g[i] * inverse_scale)
        balloon_speed[i] = g[i] * (steady + turning * clipped(Real(_TURN) * intensity[i], ONE))

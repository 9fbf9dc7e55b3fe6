"""The external energy, its force and the balloon's pressure, over the region around a snake."""

import math
from dataclasses import dataclass

import numpy as np

from core.compiled import kernel
from core.contours.classical import inflation, tether_cost
from core.contours.snake.gvf import gradient_vector_flow
from core.contours.snake.step import Placement
from core.contours.solver import ContourProblem, Field
from core.imaging.boxes import Region
from core.imaging.filters import gaussian, pooled
from core.imaging.resampling import SamplingGrid
from core.solving.parameters import Settings

# The parameters that the external energy depends on.
_OF_IMAGE = ("sigma", "edge", "line", "termination", "gvf", "gvf_mu", "statistics")
DEPENDS_ON = (*_OF_IMAGE, "pressure", "propagation", "tether", "band")
FORCE, PRESSURE, TETHERED, POTENTIAL = slice(0, 2), 2, 3, 4  # TETHERED is a part of PRESSURE
_BARRED = -1.2  # the pressure on a mark, which no edge can hold
_STEEPEST = math.exp(-0.5)  # the greatest force in the well of a unit edge


@dataclass(frozen=True, eq=False)
class ExternalEnergy:
    maps: np.ndarray  # (5, rows, columns), from FORCE to POTENTIAL
    blurred: np.ndarray
    origin: tuple[float, float]  # of the first sample, in the image's pixels
    block: tuple[int, int]  # the image's pixels in one sample
    placement: Placement

    def field(self, values: np.ndarray) -> Field:
        return Field(values.copy(), self.origin, self.block)


def block_at(unit: np.ndarray) -> tuple[int, int]:
    """The pixels that make one sample, where `unit` of them make one unit of length."""
    return max(round(unit[0]), 1), max(round(unit[1]), 1)


def external_energy(
    problem: ContourProblem, settings: Settings, region: Region, unit: np.ndarray
) -> ExternalEnergy:
    statistics, block = settings["statistics"], block_at(unit)
    cell = (float(block[0] / unit[0]), float(block[1] / unit[1]))
    projected = statistics.contrast.project(settings["reader"].pixels[region], block)
    blurred = gaussian(projected, settings["sigma"], cell)
    if not np.isfinite(blurred.sum()):
        np.nan_to_num(
            blurred, copy=False, nan=-statistics.contrast.polarity / 2, posinf=0, neginf=0
        )
    top, left = (span.start + (size - 1) / 2 for span, size in zip(region, block, strict=True))
    grid = SamplingGrid((top, left), block, blurred.shape)
    maps = np.empty((5, *blurred.shape), np.float32)
    _image_energy(blurred, settings, cell, maps)
    if settings["gvf"]:
        _gvf_force(maps, settings, cell)
    else:
        _differences(maps[POTENTIAL], -cell[0], -cell[1], maps[FORCE])
    tether = tether_cost(settings, grid)
    maps[TETHERED] = 0 if tether is None else -tether
    inflation(settings, blurred, maps[PRESSURE])
    maps[PRESSURE] += maps[TETHERED]
    if (barred := problem.barred(region)) is not None:  # marks overrule the image
        share = gaussian(pooled(barred, block, np.logical_or), 0.7)
        maps[PRESSURE] += share * (_BARRED - maps[PRESSURE])
    placement = (float(top / unit[0]), float(left / unit[1]), 1 / cell[0], 1 / cell[1])
    return ExternalEnergy(maps, blurred, (top, left), block, placement)


def _image_energy(
    blurred: np.ndarray,
    settings: Settings,
    cell: tuple[float, float],
    maps: np.ndarray,
) -> None:
    """σ·(line·I − edge·|∇I| − termination·|κ|), where an edge between the two sides has |∇I| = 1.

    The factor σ keeps the force the same at every blur, so that the balloon does not swamp it.
    """
    sigma, energy, slope = settings["sigma"], maps[POTENTIAL], maps[FORCE]
    # Central differences blur a little by themselves.
    width = math.sqrt(2 * math.pi * (sigma**2 + 1 / 3))
    _differences(blurred, cell[0] / width, cell[1] / width, slope)
    _edge_strength(slope, energy)
    energy *= -sigma * settings["edge"]
    if settings["line"]:
        energy += sigma * settings["line"] * blurred
    if settings["termination"]:
        energy -= sigma**2 * settings["termination"] * abs(_level_line_curvature(slope, cell))


def _level_line_curvature(slope: np.ndarray, cell: tuple[float, float]) -> np.ndarray:
    """It fades where the image is flat, because level lines there are only noise."""
    y, x = slope
    (yy, yx), (_, xx) = (_differences(part, *cell, np.empty_like(slope)) for part in slope)
    return (xx * y**2 - 2 * yx * x * y + yy * x**2) / (0.1 + x**2 + y**2) ** 1.5


def _gvf_force(maps: np.ndarray, settings: Settings, cell: tuple[float, float]) -> None:
    """The flow of the edge map f = −E, at one strength everywhere but in the wells themselves."""
    depth = float(np.ptp(maps[POTENTIAL])) or 1.0
    edges = (maps[POTENTIAL].max() - maps[POTENTIAL]) / depth
    slope = _differences(edges, *cell, maps[FORCE])
    flow = gradient_vector_flow(slope, settings["gvf_mu"], cell)
    calm = edges**2 * (_STEEPEST / settings["sigma"])
    weight = max(settings["edge"], abs(settings["line"]), settings["termination"])
    maps[FORCE] = flow * (_STEEPEST * weight / np.sqrt((flow**2).sum(axis=0) + calm**2 + 1e-18))


@kernel
def _differences(values: np.ndarray, down: float, across: float, slope: np.ndarray) -> np.ndarray:
    """Central differences for cells of this size, written into slope (2, rows, columns)."""
    rows, columns = values.shape
    by_row, by_column = np.float32(0.5 / down), np.float32(0.5 / across)
    for i in range(rows):
        above, here, below = values[max(i - 1, 0)], values[i], values[min(i + 1, rows - 1)]
        y, x = slope[0, i], slope[1, i]
        for j in range(columns):
            y[j] = (below[j] - above[j]) * by_row
        for j in range(columns - 2):
            x[j + 1] = (here[j + 2] - here[j]) * by_column
        x[0] = (here[min(1, columns - 1)] - here[0]) * by_column
        x[columns - 1] = (here[columns - 1] - here[max(columns - 2, 0)]) * by_column
    return slope


@kernel
def _edge_strength(slope: np.ndarray, strength: np.ndarray) -> None:
    """|∇I| up to 1, and 2 − 1/|∇I| beyond: no edge, however strong, makes a well too steep."""
    one = np.float32(1)
    for i in range(strength.shape[0]):
        y, x, out = slope[0, i], slope[1, i], strength[i]
        for j in range(len(out)):
            size = np.sqrt(y[j] * y[j] + x[j] * x[j])
            out[j] = min(size, one) + one - one / max(size, one)

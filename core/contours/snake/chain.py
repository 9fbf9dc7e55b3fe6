"""One chain of points, and one step of it. Lengths are in the pixels of the present level."""

from dataclasses import dataclass, field

import numpy as np

from core.contours.snake import curves, step
from core.contours.snake.external_energy import FORCE, POTENTIAL, PRESSURE, ExternalEnergy
from core.solving.parameters import Settings

_NO_PINS = np.empty(0, np.int64), np.empty((0, 2))


@dataclass(eq=False)
class Chain:
    points: np.ndarray  # (count, 2). Steps replace this array, and never write to it.
    closed: bool
    orientation: float  # 1 around an object, and −1 around a hole
    gap: float  # Δs
    pins: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    held: bool = False  # the last pin is the user's hand
    dropped: float = 0.0  # the area of the loops that it has pinched off
    earlier: dict[int, np.ndarray] = field(default_factory=dict)  # shapes, by the steps between

    @property
    def area(self) -> float:
        return curves.area_of(self.points) if self.closed else 0.0

    def respace(self, spacing: float, smooth: bool = True) -> None:
        self.points = curves.resampled(self.points, self.closed, spacing, smooth)
        gaps = curves.gaps_of(self.points, self.closed)
        self.gap = max(gaps.sum() / len(gaps), 1e-3)

    def stiffness(self, settings: Settings) -> tuple[float, float]:
        """α/Δs² and β/Δs⁴."""
        return settings["alpha"] / self.gap**2, settings["beta"] / self.gap**4

    def external_forces(self, external: ExternalEnergy) -> tuple[np.ndarray, np.ndarray]:
        """The image's force and the pressure's, interpolated at the points."""
        values = step.sample(external.maps, external.placement, self.points)
        normals = step.outward_normals(self.points, self.closed)
        return values[FORCE].T, values[PRESSURE, :, None] * normals

    def advance(
        self, external: ExternalEnergy, settings: Settings, limits: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Take a step. Returns the work of the pressure and of its tether, and the mean move."""
        before, time = self.points, settings["time_step"]
        tension, rigidity = self.stiffness(settings)
        values = step.sample(external.maps[:POTENTIAL], external.placement, before)
        normals = step.outward_normals(before, self.closed)
        pushed = before + time * (values[PRESSURE, :, None] * normals + values[FORCE].T)
        if not self.closed:
            # Tension alone would reel free ends in, until nothing was left.
            pushed[[0, -1]] += time * tension * (before[[0, -1]] - before[[1, -2]])
        a, b = time * tension, time * rigidity
        self.points = step.implicit_step(pushed, self.closed, a, b, *self._anchors(settings))
        outwards, moved = step.finish_step(self.points, before, normals, limits)
        work = values[PRESSURE:] @ outwards * self.gap
        if settings["resample"]:
            whole, self.points = (
                self.points,
                curves.without_loops(self.points, self.closed, self.orientation),
            )
            if whole is not self.points and self.closed:
                self.dropped += max(self.orientation * (curves.area_of(whole) - self.area), 0)
            self.respace(settings["spacing"])
        return work, moved

    def energies(self, external: ExternalEnergy, settings: Settings) -> tuple[float, float]:
        """∫ ½(α|C′|² + β|C″|²) ds and ∫ E_ext ds."""
        tension, rigidity = self.stiffness(settings)
        stretch, bend = step.stretch_and_bend(self.points, self.closed)
        image = step.sample(external.maps[POTENTIAL:], external.placement, self.points).sum()
        return (tension * stretch + rigidity * bend) * self.gap / 2, image * self.gap

    def drift(self, steps: int) -> float:
        """How far the shape has moved since this was last asked with the same number of steps."""
        earlier, self.earlier[steps] = self.earlier.get(steps), self.points
        if earlier is None:
            return np.inf
        return max(
            curves.max_displacement(self.points, earlier, self.closed),
            curves.max_displacement(earlier, self.points, self.closed),
        )

    def hold(self, grip: np.ndarray, to: np.ndarray) -> None:
        """Move the held point, or else take hold: of a pin if there is one at `grip`."""
        if self.held:
            grip, self.pins = self.pins[-1], self.pins[:-1]
        else:
            self.pins = self.pins[np.hypot(*(self.pins - grip).T) > self.gap]
        index = curves.nearest(self.points, grip)
        moved = curves.dragged(self.points, self.closed, index, to)
        if not self.closed:
            for end in {0, len(moved) - 1} - {index}:
                moved[end] = self.points[end]
        self.points, self.pins, self.held = moved, np.vstack([self.pins, to]), True

    def _anchors(self, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
        """The points that may not move freely, and where they belong."""
        ends = [0, len(self.points) - 1] if not self.closed and settings["ends"] == "fixed" else []
        if not ends and not len(self.pins):
            return _NO_PINS
        anchors = {end: self.points[end] for end in ends}
        anchors.update({curves.nearest(self.points, pin): pin for pin in self.pins})
        return np.array(list(anchors), np.int64), np.array(list(anchors.values()))

"""What every contour method offers, so that snakes and level sets look alike to the rest."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from core.contours.seed_masks import rasterise_seed
from core.contours.seeds import Seed
from core.imaging.boxes import Patch, Plane, Region
from core.imaging.image import Image
from core.imaging.outline import Outline
from core.solving.equation import Equation
from core.solving.parameters import Integer, Settings
from core.solving.solver import Series, Solver, State
from core.solving.stop import Stop

if TYPE_CHECKING:
    from core.imaging.resampling import SamplingGrid
    from core.networks.unet import Weights

ENERGY = Series("energy", "total", "Energy")
AREA = Series("area", "area", "Area (pixels)")
CHANGE = Series("change", "change", "Change (pixels)")
LEVEL = Series("level", "level", marks_changes=True)


def iteration_limit(default: int) -> Integer:
    return Integer(
        "max_iterations",
        "Step limit",
        default,
        "The run stops here even if the contour is still moving.",
        minimum=1,
        maximum=1_000_000,
        advanced=True,
        useful=(10, 100_000),
    )


@dataclass(frozen=True, eq=False)
class ContourProblem:
    """The problem that a contour solver is given. It changes none of it."""

    image: Image
    seeds: tuple[Seed, ...]
    excluded: np.ndarray | None = None  # not zero where accepted objects are, on the whole grid
    probability: np.ndarray | None = None  # of being object, from a taught classifier
    gesture_weights: "Weights | None" = None  # for `auto`'s 2D network, as tuned on a study
    passable: np.ndarray | None = None  # accepted pixels that a contour may cross, but not take
    unwindowed: Image | None = None  # where the image is clipped to a window: as it was before
    is_slice: bool = False  # of a volume. A film's frame is a picture

    def section(self, plane: Plane, seeds: tuple[Seed, ...] = ()) -> "ContourProblem":
        """The same problem in one slice, with these seeds."""
        excluded, probability = (
            None if each is None else plane.cut(each) for each in (self.excluded, self.probability)
        )
        image, is_slice = self.image.section(plane), not self.image.frames
        return ContourProblem(
            image, seeds, excluded, probability, self.gesture_weights, is_slice=is_slice
        )

    def across_outlines(self) -> "ContourProblem":
        """In a slice of a volume, an outline from another plane is a line, and no barrier."""
        if self.excluded is None:
            return self
        from scipy import ndimage

        solid = ndimage.grey_opening(self.excluded != 0, 2)
        return replace(self, excluded=solid, passable=self.excluded)

    @property
    def pixels(self) -> np.ndarray:
        """By channel: the image, or what a classifier has made of it."""
        return self.image.by_channel if self.probability is None else self.probability[..., None]

    @cached_property
    def background(self) -> list[Patch]:
        """What each background mark covers."""
        return [rasterise_seed(seed, self.image) for seed in self.seeds if not seed.label]

    def barred(self, region: Region) -> np.ndarray | None:
        """Where background marks and accepted objects lie, if there are any."""
        masks = [mark.over(region) for mark in self.background]
        if self.excluded is not None:
            masks.append(self.excluded[region] != 0)
        return np.logical_or.reduce(masks) if masks else None

    @property
    def labels(self) -> list[int]:
        return sorted({seed.label for seed in self.seeds} - {0})


@dataclass(frozen=True, eq=False)
class Field:
    """A map over part of a plane: (rows, columns), with a last axis for colours or vectors.

    Sample (i, j) lies at `origin + (i, j) * step`, in the image's own pixels.
    """

    values: np.ndarray
    origin: tuple[float, float] = (0.0, 0.0)
    step: tuple[float, float] = (1.0, 1.0)
    notes: Mapping[str, Any] = field(default_factory=dict)  # such as c₁ and c₂


@dataclass(frozen=True)
class Correction:
    """The event for a click or stroke that is added while a run is under way."""

    seed: Seed


class ContourSolver(Solver[State]):
    """Reading a state (`labels`, `outlines`, `field`) never changes it, and returns copies."""

    dimensions: ClassVar[tuple[int, ...]] = (2, 3)
    # False: it evolves one object, and is run once for each label.
    joint_labels: ClassVar[bool] = False
    # False: a further seed starts the run again instead of sending a Correction.
    takes_corrections: ClassVar[bool] = False
    # False: a box with automatic depth reaches it as deep as it is wide.
    finds_depth: ClassVar[bool] = False
    # The maps that `field` gives: any of blurred, energy, edges, balloon, fitted, probability,
    # phi, force, band and rays.
    fields: tuple[str, ...] = ()

    def __init__(self, problem: ContourProblem) -> None:
        """Keep this cheap, and prepare in `start`."""
        self.problem = problem

    @abstractmethod
    def step(self, state: State, settings: Settings) -> Stop | None:
        """Take one step in place, and return the reason to stop if there is one."""

    @abstractmethod
    def labels(self, state: State) -> Patch:
        """The seeds' labels where their objects now are, as uint16 at full resolution."""

    @abstractmethod
    def outlines(self, state: State, plane: Plane) -> list[Outline]:
        """The contour in one plane, to a fraction of a pixel."""

    def field(self, state: State, settings: Settings, name: str, plane: Plane) -> Field | None:
        """One of `fields` in one plane, or None where there is nothing to show."""
        return None

    def equation(self, state: State, settings: Settings) -> tuple[Equation, ...]:
        """The next step, with the numbers that it will use."""
        return ()

    def cells_inside(self, state: State) -> "tuple[np.ndarray, SamplingGrid] | None":
        """A quick, small copy of the object, for a method that is worth watching grow in 3D."""
        return None

    def advance(self, state: State, settings: Settings, count: int) -> tuple[int, Stop | None]:
        return 1, self.step(state, settings)

    def step_limit(self, settings: Settings) -> int:
        return settings["max_iterations"]

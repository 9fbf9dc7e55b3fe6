"""How to outline: one value for the window, scripts, commands, recipes and projects."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from core.contours.methods import DEFAULT_METHOD, METHODS
from core.contours.runs import free_labels, make_solver
from core.contours.seeds import Seed, read_seeds
from core.contours.solver import ContourProblem, ContourSolver
from core.errors import InputError, Progress, no_progress
from core.imaging.boxes import Plane, whole
from core.imaging.image import Image
from core.imaging.outline import Outline
from core.imaging.windowing import IntensityWindow, read_window, windowed
from core.segmentation.pixel_classifier import PixelClassifier, train_classifier
from core.solving.catalogue import find_method
from core.solving.history import History
from core.solving.parameters import Settings, checked
from core.solving.run import Run

if TYPE_CHECKING:
    import pandas as pd

    from core.segmentation.segmenter.model import Segmenter


def option(
    read: Callable[[Any], Any], write: Callable[[Any], Any], help: str = "", default: Any = None
) -> Any:
    """A field that is also a keyword of `segment`, a key in files and, if it has `help`, a flag.

    `read` checks a keyword's value, what `write` gave, or a flag's numbers or text.
    """
    return field(default=default, metadata={"read": read, "write": write, "help": help})


def read_indices(given: Any, name: str = "channels") -> tuple[int, ...]:
    items = list(given) if isinstance(given, list | tuple | range | np.ndarray) else []
    if not items or not all(
        isinstance(n, Real) and 0 <= float(n) < 2**31 and not n % 1 for n in items
    ):
        raise InputError(f'"{name}" must be a list of whole numbers from 0, not {given!r:.40}.')
    return tuple(map(int, items))


def _read_plane(given: Any) -> Plane:
    if isinstance(given, Plane):
        return given
    numbers = read_indices(given, "plane")
    if len(numbers) != 2 or numbers[0] > 2:
        raise InputError('"plane" must be an axis from 0 to 2 and a slice, such as [0, 12].')
    return Plane(*numbers)


def _read_segmenter(given: Any) -> "Segmenter":
    from core.segmentation.segmenter.stored import Segmenter, segmenter_from_json

    if not isinstance(given, Segmenter | Mapping):
        raise InputError("segmenter must be one that core.open_segmenter(path) gives, or the like.")
    return given if isinstance(given, Segmenter) else segmenter_from_json(given)


def _write_segmenter(segmenter: "Segmenter") -> dict[str, Any]:
    from core.segmentation.segmenter.stored import segmenter_to_json

    return segmenter_to_json(segmenter)


@dataclass(frozen=True, eq=False)
class SegmentationPlan:
    """A new choice is one `option` here. Solvers get it if `ContourProblem` has its name."""

    method: str = DEFAULT_METHOD
    parameters: Settings = field(default_factory=dict)  # only those that were set
    seeds: tuple[Seed, ...] = ()  # with all the image's axes, even if the plan has a plane
    channels: tuple[int, ...] | None = option(read_indices, list)
    # The one slice of a volume to work in.
    plane: Plane = option(_read_plane, lambda p: [p.axis, p.index], default=Plane())
    classifier: PixelClassifier | None = option(  # noqa: RUF009
        PixelClassifier.from_json, PixelClassifier.to_json
    )
    window: IntensityWindow | None = option(  # noqa: RUF009
        read_window, list, "segment on the values from LOW to HIGH only, as --window=-160,240"
    )
    # Gestures then know its study. With no seed for an object, its proposal stands in.
    segmenter: "Segmenter | None" = option(_read_segmenter, _write_segmenter)  # noqa: RUF009

    @staticmethod
    def from_keywords(method: str, keywords: Mapping[str, Any]) -> "SegmentationPlan":
        """A plan with no seeds yet. Keywords that are not options are the method's parameters."""
        parameters = {name: value for name, value in keywords.items() if name not in OPTIONS}
        return SegmentationPlan(method, _checked(method, parameters), **_read_options(keywords))

    @staticmethod
    def from_json(stored: Mapping[str, Any], image: Image) -> "SegmentationPlan":
        """Any key may be left out, and keys that are not a plan's are ignored."""
        method = stored.get("method", DEFAULT_METHOD)
        parameters = _checked(method, stored.get("parameters", {}))
        plan = SegmentationPlan(method, parameters, **_read_options(stored))
        return plan.with_seeds(stored.get("seeds", ()), image)

    def to_json(self, keep_arrays: bool = False) -> dict[str, Any]:
        return {
            "method": self.method,
            "parameters": dict(self.parameters),
            "seeds": [seed.to_json(keep_arrays) for seed in self.seeds],
            **{
                name: each.metadata["write"](value)
                for name, each in OPTIONS.items()
                if (value := getattr(self, name)) != each.default
            },
        }

    def with_seeds(self, entries: Any, image: Image) -> "SegmentationPlan":
        """If the plan has a plane, the seeds' points may leave out its axis."""
        if self.plane.axis is None or not _are_flat(entries):
            return replace(self, seeds=read_seeds(entries, image))
        flat = read_seeds(entries, image.section(self._checked_plane(image)))
        return replace(self, seeds=tuple(_lifted(seed, self.plane) for seed in flat))

    def solver(self, image: Image, excluded: np.ndarray | None = None) -> ContourSolver[Any]:
        """`excluded` covers the whole image, and is not zero where the contour may not go."""
        plane = self._checked_plane(image)
        seeds = tuple(filter(None, (seed.section(plane) for seed in self._meant_seeds(image))))
        problem = self._given(image, seeds, excluded, self.probability(image))
        if plane.axis is not None:
            problem = problem.section(plane, seeds).across_outlines()
        return make_solver(self._as_chosen(problem), self.method)

    def problem(self, image: Image, excluded: np.ndarray | None = None) -> ContourProblem:
        """On the whole image and with no seeds, for work that goes on from outlines."""
        return self._as_chosen(self._given(image, (), excluded, None))

    def seen(self, image: Image) -> Image:
        """The image as solvers get it: through the window, with only the chosen channels."""
        return windowed(image, self.window).with_channels(self.channels)

    def probability(self, image: Image) -> np.ndarray | None:
        """Of being object, if a classifier has been taught."""
        taught = self.classifier
        return None if taught is None else taught.probability(image, seeds=self.seeds)

    def run(
        self, image: Image, excluded: np.ndarray | None = None, progress: Progress = no_progress
    ) -> "Result":
        if excluded is not None and np.shape(excluded) != image.shape:
            raise InputError(f"keep has shape {np.shape(excluded)}, and the image {image.shape}.")
        excluded = None if excluded is None else np.asarray(excluded)
        run = Run(self.solver(image, excluded), self.parameters)
        run.finish(progress)
        labels = free_labels(run).lifted(self.plane).over(whole(image.shape))
        return Result(labels, run.step, str(run.stop_reason), run.history)

    def outlines(self, image: Image) -> list[Outline]:
        """Where the contour ends, in a picture or in the plan's slice."""
        run = Run(solver := self.solver(image), self.parameters)
        run.finish()
        return solver.outlines(run.state, Plane())

    def _given(
        self,
        image: Image,
        seeds: tuple[Seed, ...],
        excluded: np.ndarray | None,
        probability: np.ndarray | None,
    ) -> ContourProblem:
        """With the weights that a segmenter has tuned for such images."""
        segmenter = self.segmenter
        is_tuned = segmenter and segmenter.gesture_weights and segmenter.knows(image)
        weights = segmenter.gesture_weights if segmenter and is_tuned else None
        return ContourProblem(image, seeds, excluded, probability, weights)

    def _as_chosen(self, problem: ContourProblem) -> ContourProblem:
        """This comes last, so that a run in one slice windows only that."""
        names = OPTIONS.keys() & {each.name for each in fields(problem)}
        image, shared = problem.image, {name: getattr(self, name) for name in names}
        unwindowed = None if self.window is None else image.with_channels(self.channels)
        return replace(problem, image=self.seen(image), unwindowed=unwindowed, **shared)

    def _meant_seeds(self, image: Image) -> Sequence[Seed]:
        """The seeds as the segmenter understands them."""
        segmenter, seeds = self.segmenter, self.seeds
        if segmenter is None:
            return seeds
        if not any(seed.label for seed in seeds):
            seeds = (*segmenter.proposal_seeds(image), *seeds)
        if self.method != DEFAULT_METHOD or self.classifier or not segmenter.knows(image):
            return seeds
        return segmenter.recognise(image, seeds)

    def _checked_plane(self, image: Image) -> Plane:
        axis, index = self.plane.axis, self.plane.index
        if axis is None:
            return self.plane
        if image.ndim != 3:
            raise InputError("Working slice by slice needs a volume or a film, not a 2D image.")
        if index >= image.shape[axis]:
            raise InputError(
                f"There is no slice {index}. Choose from 0 to {image.shape[axis] - 1}."
            )
        return self.plane


OPTIONS = {each.name: each for each in fields(SegmentationPlan) if each.metadata}
PLAN_KEYS = tuple(each.name for each in fields(SegmentationPlan))


def read_option(name: str, stored: Mapping[str, Any]) -> Any:
    """One option of a stored plan, or None. It needs no image."""
    return _read_options({name: stored.get(name)}).get(name)


@dataclass(frozen=True, eq=False)
class Result:
    labels: np.ndarray
    iterations: int
    stop_reason: str
    _history: History

    @cached_property
    def history(self) -> "pd.DataFrame":
        return self._history.table()


def segment(
    image: Image,
    seeds: Any,
    method: str = DEFAULT_METHOD,
    *,
    keep: np.ndarray | None = None,
    teach: str | None = None,
    **keywords: Any,
) -> Result:
    """Run a contour method until it stops.

    The keywords are the method's parameters, and a plan's options, such as `channels`.
    `keep` is a label image whose objects are left alone. `teach` names a classifier, which learns
    from the seeds and then drives the contour.
    """
    if not isinstance(image, Image):
        raise InputError("The image must be a core.Image: wrap an array as core.Image(pixels).")
    plan = SegmentationPlan.from_keywords(method, keywords).with_seeds(seeds, image)
    if teach:
        marks = [seed for seed in plan.seeds if seed.kind in ("click", "stroke")]
        marks = [replace(mark, label=min(mark.label, 1)) for mark in marks]
        classifier = train_classifier(image, marks, teach, channels=plan.channels)
        plan = replace(plan, classifier=classifier)
    return plan.run(image, keep)


def _checked(method: str, parameters: Any) -> dict[str, Any]:
    if not isinstance(parameters, Mapping):
        raise InputError('"parameters" must be names with values, such as {"sigma": 2}.')
    return checked(find_method(METHODS, method).parameters, parameters)


def _read_options(given: Mapping[str, Any]) -> dict[str, Any]:
    named = [name for name in OPTIONS if given.get(name) is not None]
    return {name: OPTIONS[name].metadata["read"](given[name]) for name in named}


def _are_flat(given: Any) -> bool:
    """Whether the first seed has two axes. Reading the seeds refuses whatever else is wrong."""
    try:
        first = given[0] if isinstance(given, Sequence) else given
        entry = first.to_json(keep_arrays=True) if isinstance(first, Seed) else first
        return (np.ndim(entry["mask"]) if "mask" in entry else np.shape(entry["points"])[-1]) == 2
    except (TypeError, LookupError, ValueError):
        return False


def _lifted(seed: Seed, plane: Plane) -> Seed:
    mask = None if seed.mask is None else seed.mask.lifted(plane)
    return replace(seed, points=plane.lift(seed.points), mask=mask)

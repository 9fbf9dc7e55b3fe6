"""What the snake and the level sets share: defaults that follow the drawing, and the preset."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from core.contours.outcome import failure_of
from core.contours.seed_masks import DEFAULT_RADIUS, rasterise_seeds
from core.contours.seed_reader import SeedReader
from core.contours.seed_statistics import BOTH_WAYS, INWARDS, OUTWARDS, SeedStatistics
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem, ContourSolver
from core.errors import InputError
from core.imaging.boxes import Patch
from core.solving.parameters import Choice, Number, Numbers, Settings
from core.solving.solver import State
from core.solving.stop import Stop

_DIRECTIONS = {"inwards": INWARDS, "outwards": OUTWARDS, "both": BOTH_WAYS}
_POLARITIES = {"bright": 1, "dark": -1, "either": 0}
_CELLS_IN_RADIUS = {2: 32, 3: 12}  # at least, where the image is not plain

PRESET = Choice(
    "preset",
    "Preset",
    None,
    "Adaptive reads each auto value from the drawing and the image near it. Textbook is the plain "
    "equation: grey from 0 to 1, every edge, a steady balloon, and the whole image at full size.",
    choices=("adaptive", "textbook"),
    live=False,
)
DRAWING_PARAMETERS = (
    Choice(
        "direction",
        "Direction",
        None,
        "Where the edge lies, seen from the drawing. Set by hand, the contour keeps to that side.",
        choices=tuple(_DIRECTIONS),
        live=False,
    ),
    Choice(
        "polarity",
        "Object",
        None,
        "Whether the object is brighter or darker than its surroundings. Either counts every edge, "
        "and keeps the balloon steady.",
        choices=tuple(_POLARITIES),
        live=False,
    ),
    Number(
        "reach",
        "Reach",
        None,
        "How far the contour may end from where the edge is expected. Raise it to enter deep "
        "bays; 0 is no limit.",
        symbol="r",
        unit="px",
        minimum=0,
        maximum=10_000,
    ),
    Number(
        "scale",
        "Scale",
        None,
        "The side of the smallest cell to work on, rounded down to a power of 2. Auto is 1 in a "
        "plain image, and otherwise follows the object's size.",
        unit="px",
        minimum=1,
        maximum=256,
        live=False,
        advanced=True,
    ),
    Number(
        "contrast",
        "Contrast",
        None,
        "The difference between object and background, in the image's own values. Values far "
        "beyond the two, such as air or hot pixels, are clipped.",
        minimum=1e-12,
        maximum=1e12,
        live=False,
        advanced=True,
    ),
    Numbers(
        "channel_weights",
        "Channel mix",
        None,
        "One weight for each channel, by which colour becomes one intensity. Auto is Fisher's "
        "direction between the object and its surroundings.",
        live=False,
        advanced=True,
    ),
)
_READ_WITH = ("preset", "direction", "polarity", "contrast", "channel_weights")


class ClassicalSolver(ContourSolver[State]):
    def __init__(self, problem: ContourProblem) -> None:
        super().__init__(problem)
        self._cache: dict[str, tuple[Hashable, Any]] = {}
        self._last_filled: tuple[Settings, Settings] = {}, {}

    @cached_property
    def drawn(self) -> Patch:
        return rasterise_seeds(
            [seed for seed in self.problem.seeds if seed.label], self.problem.image
        )

    def filled(self, settings: Settings) -> Settings:
        """The settings with what each auto value came to, and under "statistics" its source.

        Those that change along the run, or from place to place, stay None.
        """
        if "statistics" in settings:
            return settings
        if settings is not self._last_filled[0]:
            self._last_filled = settings, self._fill(settings)
        return self._last_filled[1]

    def automatic(self, state: State, settings: Settings) -> Mapping[str, Any]:
        values = {**self.filled(settings), **self.varying(state, self.filled(settings))}
        return {name: values[name] for name, given in settings.items() if given is None}

    def varying(self, state: State, settings: Settings) -> Settings:
        """The present values of those that `filled` leaves as None."""
        return {}

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        """The method's own auto values."""
        return {}

    def implies_textbook(self, settings: Settings) -> bool:
        """Whether what is set by hand asks for the plain equation."""
        return False

    def read_seeds(self, reader: SeedReader, is_textbook: bool) -> SeedStatistics:
        return reader.textbook() if is_textbook else reader.adaptive()

    def widened_seeds(self, radius: float, statistics: SeedStatistics) -> list[Seed]:
        """The object's seeds. A click grows to this radius if there is room, or it would close."""
        radius = min(radius, statistics.room)
        seeds = [seed for seed in self.problem.seeds if seed.label]
        if [seed.kind for seed in seeds] != ["click"]:
            return seeds
        is_wider = radius > (seeds[0].radius or DEFAULT_RADIUS["click"])
        return [replace(seeds[0], radius=radius)] if is_wider else seeds

    def failure(self, state: State, settings: Settings) -> Stop | None:
        statistics = settings["statistics"]
        is_guarded = settings["preset"] == "adaptive" and (statistics.is_plain or statistics.reach)
        return failure_of(self.problem, self.labels(state), self.drawn, bool(is_guarded))

    def cached(self, name: str, key: Hashable, make: Callable[[], Any]) -> Any:
        """What `make` gives, made again only when the key changes."""
        if name not in self._cache or self._cache[name][:1] != (key,):  # tuples try `is` first
            self._cache.pop(name, None)
            self._cache[name] = key, make()
        return self._cache[name][1]

    def _fill(self, given: Settings) -> Settings:
        preset = given["preset"] or ("textbook" if self.implies_textbook(given) else "adaptive")
        given = {**given, "preset": preset}
        key = tuple(given[name] for name in _READ_WITH)
        reader, found = self.cached("read", key, lambda: self._read(given))

        def with_reach() -> SeedStatistics:
            if given["reach"] is None:
                return found
            distance = found.distance or reader.drawn_distance
            return replace(found, reach=given["reach"], distance=distance)

        statistics = self.cached("statistics", (key, given["reach"]), with_reach)
        contrast, is_textbook = statistics.contrast, preset == "textbook"
        is_fine = statistics.is_plain or given["coarse_to_fine"] is False
        cells = max(statistics.radius / _CELLS_IN_RADIUS[self.problem.image.ndim], 1)
        values = {
            "coarse_to_fine": not is_textbook,
            "direction": _name_of(statistics.direction, _DIRECTIONS),
            "polarity": _name_of(contrast.polarity, _POLARITIES),
            "reach": statistics.reach,
            "scale": 1 if is_fine else 2 ** int(np.log2(cells)),
            "contrast": contrast.size,
            "channel_weights": tuple((contrast.weights * contrast.size).tolist()),
        }
        values |= {name: value for name, value in given.items() if value is not None}
        values["scale"] = min(values["scale"], max(statistics.radius / 2, 1))
        return {
            **given,
            **self.defaults(statistics, {**given, **values}),
            **values,
            "statistics": statistics,
        }

    def _read(self, settings: Settings) -> tuple[SeedReader, SeedStatistics]:
        weights, count = settings["channel_weights"], self.problem.pixels.shape[-1]
        if weights is not None and (len(weights) != count or not any(weights)):
            raise InputError(f"channel_weights needs {count} number(s) here, and not all 0.")
        polarity, direction = (
            _POLARITIES.get(settings["polarity"], 0),
            _DIRECTIONS.get(settings["direction"]),
        )
        reader = SeedReader(self.problem, self.drawn, weights, polarity, direction)
        found = self.read_seeds(reader, settings["preset"] == "textbook")
        contrast = found.contrast
        if settings["polarity"] == "either":
            contrast = replace(contrast, polarity=0)
        if settings["contrast"] is not None:
            gain = contrast.size / settings["contrast"]
            contrast = replace(
                contrast, weights=contrast.weights * gain, middle=contrast.middle * gain
            )
        return reader, replace(found, contrast=contrast)


def _name_of(value: int, names: Mapping[str, int]) -> str:
    return next(name for name, meant in names.items() if meant == value)

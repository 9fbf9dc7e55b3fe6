"""What the snake and the level sets share: defaults that follow the drawing, and the pressure."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from core.contours.classical_parameters import DIRECTIONS, POLARITIES
from core.contours.contrast import ContrastModel
from core.contours.outcome import failure_of
from core.contours.seed_masks import DEFAULT_RADIUS
from core.contours.seed_statistics import SeedReader, SeedStatistics
from core.contours.seeds import Seed
from core.contours.solver import ContourProblem, ContourSolver, Field
from core.contours.tether import Tether, automatic_reach, tether_of
from core.errors import InputError
from core.imaging.boxes import Patch, Plane
from core.imaging.resampling import SamplingGrid
from core.solving.equation import Term
from core.solving.parameters import OPEN_END, Settings
from core.solving.solver import Series, State
from core.solving.stop import Stop

BALLOON = Series("balloon", "pressure", "Energy")
TETHER = Series("tether", "tether", "Energy")
_CELLS_IN_RADIUS = {2: 32, 3: 12}  # at least, where the image is not plain
_CELLS_IF_PLAIN = 100
_NOISY = 0.12  # of the contrast: no line of one pixel can be followed through so much noise
_GIVEN_SPREAD = 0.25  # taken for a range or a map, so that smoothness holds back thin leaks
_READ_WITH = ("preset", "polarity", "contrast", "channel_weights", "threshold")


class ClassicalSolver(ContourSolver[State]):
    # The automatic ρ, in 2D. A textbook balloon is half of it.
    strength: ClassVar[float] = 1.0

    def __init__(self, problem: ContourProblem) -> None:
        super().__init__(problem)
        self._cache: dict[str, tuple[object, Any]] = {}
        self._last_filled: tuple[Settings, Settings] = {}, {}

    def filled(self, settings: Settings) -> Settings:
        """The settings with what each auto value came to, and what was read to get them.

        That is "reader", "statistics", "band", which is a `Tether` or None, and "is_local", for
        pixels to be judged against their neighbours. "by_hand" names the settings that were given.
        Values that change along the run stay None.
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
        """The present values of those that change along the run."""
        return {}

    def defaults(self, statistics: SeedStatistics, settings: Settings) -> Settings:
        """The method's own auto values."""
        return {}

    def implies_textbook(self, settings: Settings) -> bool:
        """Whether what is set by hand asks for the plain equation."""
        return settings["pressure"] is not None and settings["coarse_to_fine"] is False

    def read_seeds(self, reader: SeedReader, is_textbook: bool) -> SeedStatistics:
        return reader.textbook() if is_textbook else reader.adaptive()

    def widened_seeds(self, radius: float, statistics: SeedStatistics) -> list[Seed]:
        """The object's seeds. A click grows to this radius if there is room, or it would close."""
        radius = min(radius, statistics.room or 0)
        seeds = [seed for seed in self.problem.seeds if seed.label]
        if [seed.kind for seed in seeds] != ["click"]:
            return seeds
        is_wider = radius > (seeds[0].radius or DEFAULT_RADIUS["click"])
        return [replace(seeds[0], radius=radius)] if is_wider else seeds

    def failure(self, found: Patch, settings: Settings) -> Stop | None:
        return failure_of(settings["reader"], settings["statistics"].contrast, found)

    def band_field(self, settings: Settings, plane: Plane) -> Field | None:
        """The tether's band, where a plane cuts it."""
        if (tether := self.filled(settings)["band"]) is None:
            return None
        grid = tether.band.grid.section(plane)
        flat: Any = grid.projected(plane)
        return Field(tether.band.on(grid).reshape(flat.shape), flat.origin, flat.step)

    def cached(self, name: str, key: object, make: Callable[[], Any]) -> Any:
        """What `make` gives, made again only when the key changes."""
        if name not in self._cache or self._cache[name][:1] != (key,):  # tuples try `is` first
            self._cache.pop(name, None)
            self._cache[name] = key, make()
        return self._cache[name][1]

    def _fill(self, given: Settings) -> Settings:
        is_taught = given["threshold"] is not None or self.problem.probability is not None
        preset = "textbook" if self.implies_textbook(given) and not is_taught else "adaptive"
        given = {**given, "preset": given["preset"] or preset}
        key = tuple(given[name] for name in _READ_WITH)
        reader, found = self.cached("read", key, lambda: self._read(given))
        direction = DIRECTIONS.get(given["direction"], found.direction)
        statistics = self.cached(
            "statistics", (key, direction), lambda: replace(found, direction=direction)
        )
        contrast, is_textbook = statistics.contrast, given["preset"] == "textbook"
        is_steady = is_textbook or given["pressure"] is not None or not contrast.polarity
        is_steady &= not is_taught
        # A ball bends in two ways, and needs twice the push of a disc.
        strength = self.strength * (self.problem.image.ndim - 1)
        is_local = statistics.is_cramped and not is_taught
        trust = 1 if statistics.is_plain or is_taught else 0.8 if is_local else 0.6
        is_fine = is_textbook or is_taught or given["coarse_to_fine"] is False
        values = {
            # A range or a taught map is to be stopped at a leak, so each step is at full size.
            "coarse_to_fine": not (is_textbook or is_taught),
            "pressure": direction * strength / 2 * is_steady + 0,
            "propagation": 0.0 if is_steady else strength * trust,
            "tether": strength,
            "is_local": is_local,
            "direction": _name_of(direction, DIRECTIONS),
            "polarity": _name_of(contrast.polarity, POLARITIES),
            "reach": automatic_reach(reader, statistics),
            "scale": 1 if is_fine else _automatic_scale(reader, statistics),
            "contrast": contrast.size,
            "channel_weights": tuple((contrast.weights * contrast.size).tolist()),
        }
        own = {name: value for name, value in given.items() if value is not None}
        values |= {"reader": reader, "statistics": statistics, "by_hand": own.keys()}
        values |= {**self.defaults(statistics, {**given, **values, **own}), **own}
        values["scale"] = min(values["scale"], max(statistics.radius / 2, 1))
        band = None
        if values["reach"] or (direction and given["direction"]):
            shape = values["reach"], given["reach"] is None
            band = self.cached(
                "band", (statistics, shape), lambda: tether_of(reader, statistics, *shape)
            )
        return {**given, **values, "band": band}

    def _read(self, settings: Settings) -> tuple[SeedReader, SeedStatistics]:
        reader = reader_for(self.problem, settings)
        found = self.read_seeds(reader, settings["preset"] == "textbook")
        contrast = found.contrast
        if settings["polarity"] == "either" and not reader.known:
            contrast = replace(contrast, polarity=0, fold=0)
        if settings["contrast"] is not None and not reader.known:
            gain = contrast.size / settings["contrast"]
            scaled = {
                name: getattr(contrast, name) * gain for name in ("weights", "middle", "fold")
            }
            contrast = replace(contrast, **scaled)
        return reader, replace(found, contrast=contrast)


def reader_for(problem: ContourProblem, settings: Settings) -> SeedReader:
    """A range of values, or else a taught map, says what the object looks like."""
    pixels, ends, known = problem.pixels, settings.get("threshold"), None
    if ends is not None:
        pixels = (problem.unwindowed or problem.image).by_channel
    weights, count = settings["channel_weights"], pixels.shape[-1]
    if weights is not None and (len(weights) != count or not any(weights)):
        raise InputError(f"channel_weights needs {count} number(s) here, and not all 0.")
    if ends is not None:
        mix = np.array(weights or (1 / count,) * count)
        known = ContrastModel(mix, 0.5, 1, _GIVEN_SPREAD, ends=ends)
    elif problem.probability is not None:
        known = ContrastModel(np.ones(1), 0.5, 1, spread=_GIVEN_SPREAD, limit=0.5)
    polarity = POLARITIES.get(settings["polarity"], 0)
    reader = SeedReader(problem.image, pixels, problem.seeds, weights, polarity, known)
    if known and ends is not None:
        under = known.project(pixels[reader.drawn.region])[reader.drawn.values]
        if not (under > 0).any():
            raise InputError(
                f"No pixel under the seeds has a value {_range_text(ends)}. Put a seed within that "
                "range, or clear Range of values."
            )
    return reader


def inflation(settings: Settings, projected: np.ndarray, out: np.ndarray) -> np.ndarray:
    """b + ρS. The speed image S runs from −1 on the background to 1 on the object."""
    weight, polarity = settings["propagation"], settings["statistics"].contrast.polarity
    np.multiply(projected, np.float32(2 * polarity * weight), out=out)
    out.clip(-weight, weight, out=out)
    out += np.float32(settings["pressure"])
    return out


def tether_cost(settings: Settings, grid: SamplingGrid) -> np.ndarray | None:
    """τh, if there is a band."""
    tether: Tether | None = settings["band"]
    return None if tether is None else np.float32(settings["tether"]) * tether.excess.on(grid)


def inflation_terms(settings: Settings, with_values: bool = True) -> list[Term | str]:
    """b + ρS in an equation, without the ρS where that is 0."""
    balloon = Term("b", settings["pressure"] if with_values else None, "balloon")
    if not settings.get("propagation"):
        return [balloon]
    weight = Term(r"\rho", settings["propagation"] if with_values else None, "balloon")
    return ["(", balloon, "+", weight, "S)"]


def tether_terms(settings: Settings, sign: str = "+") -> list[Term | str]:
    return [sign, Term(r"\tau", settings["tether"], "tether"), "h"] if settings["band"] else []


def tether_energy_terms(settings: Settings) -> list[Term | str]:
    return ["+", Term(r"\tau\int_\mathrm{in} h", None, "tether")] if settings["band"] else []


def legend(settings: Settings) -> str:
    """What S and h are, where an equation has them."""
    speed = "S is the speed image. " * bool(settings.get("propagation"))
    if settings["threshold"]:
        speed = f"The object's values are {_range_text(settings['threshold'])}. "
    return speed + "h is 0 in the band. " * bool(settings["band"])


def _automatic_scale(reader: SeedReader, statistics: SeedStatistics) -> int:
    """Cells need be no finer than the detail that can be trusted, and the object's size allows."""
    cells = statistics.radius / _CELLS_IN_RADIUS[reader.image.ndim]
    if statistics.is_plain:
        cells = min(statistics.radius / _CELLS_IF_PLAIN, 2)
        if cells == 2 and reader.noise(statistics) < _NOISY:
            return 1
    return 2 ** int(np.log2(max(cells, 1)))


def _range_text(ends: tuple[float, float]) -> str:
    return "from {:g} to {:g}".format(*ends).replace(f"{OPEN_END:g}", "∞")


def _name_of(value: int, names: Mapping[str, int]) -> str:
    return next(name for name, meant in names.items() if meant == value)

"""Parameter declarations. The form, `--set`, validation and the reference tables follow them."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

from core.errors import InputError

Settings = Mapping[str, Any]
OPEN_END = 1e30
_ROUND = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)  # a logarithmic slider's stops in a decade


@dataclass(frozen=True)
class Parameter(ABC):
    """One setting of a solver. A default of None means that it is taken from the data."""

    name: str
    label: str
    default: Any
    help: str
    _: KW_ONLY
    symbol: str = ""
    unit: str = ""
    live: bool = True  # False: a change starts the run again
    advanced: bool = False  # True: the form keeps it folded away
    only_if: tuple[str, tuple[Any, ...]] | None = None  # another parameter, and its values
    # A number's other keyword, as in a paper or a stored file, and the factor from that to this.
    alias: tuple[str, float] | None = None

    def check(self, value: Any) -> Any:
        """Return the value in its proper type. It may be text, as typed on the command line."""
        automatic = value is None or (isinstance(value, str) and value.strip().lower() == "auto")
        if automatic and self.default is None:
            return None
        try:
            return self._convert(value)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r:.60}.") from None

    @property
    def keywords(self) -> tuple[str, ...]:
        return (self.name, self.alias[0]) if self.alias else (self.name,)

    def applies(self, settings: Settings) -> bool:
        return self.only_if is None or settings[self.only_if[0]] in self.only_if[1]

    @property
    @abstractmethod
    def allowed(self) -> str:
        """The valid values, in words."""

    @abstractmethod
    def _convert(self, value: Any) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class Number(Parameter):
    minimum: float
    maximum: float
    # What its slider covers, if that is less than all. It is logarithmic if it begins above 0.
    useful: tuple[float, float] | None = None

    @property
    def stops(self) -> list[float]:
        """The round values of its slider, rising. 0 is one of them wherever it is allowed."""
        low, high = self.useful or (self.minimum, self.maximum)
        if low > 0:
            powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
            values = [digits * 10.0**power for power in powers for digits in _ROUND]
        else:
            power = 10.0 ** math.floor(math.log10((high - low) / 50))
            step = next(n * power for n in (1, 2, 5, 10) if high - low <= 100 * n * power)
            values = [n * step for n in range(round(low / step), round(high / step) + 1)]
        rounded = {float(f"{value:.6g}") for value in values}
        stops = {value for value in rounded if low < value < high} | {low, high}
        return sorted(stops | {0} if self.minimum <= 0 <= self.maximum else stops)

    @property
    def allowed(self) -> str:
        return f"a number from {self.minimum:g} to {self.maximum:g}"

    def _convert(self, value: Any) -> Any:
        if isinstance(value, bool) or not self.minimum <= float(value) <= self.maximum:
            raise ValueError
        return float(value)


@dataclass(frozen=True, kw_only=True)
class Weight(Number):
    """Of a term in an energy. 0 turns the term off."""

    minimum: float = 0
    maximum: float = 100
    useful: tuple[float, float] | None = (0.05, 10)


@dataclass(frozen=True, kw_only=True)
class Integer(Number):
    @property
    def stops(self) -> list[float]:
        return [value for value in super().stops if value == int(value)]

    @property
    def allowed(self) -> str:
        return f"a whole number from {self.minimum:.0f} to {self.maximum:.0f}"

    def _convert(self, value: Any) -> Any:
        number = super()._convert(value)
        if not number.is_integer():
            raise ValueError
        return int(number)


@dataclass(frozen=True)
class Switch(Parameter):
    @property
    def allowed(self) -> str:
        return "true or false"

    def _convert(self, value: Any) -> Any:
        word = str(value).strip().lower()
        if word in ("true", "yes", "on", "1"):
            return True
        if word in ("false", "no", "off", "0"):
            return False
        raise ValueError


@dataclass(frozen=True, kw_only=True)
class Choice(Parameter):
    choices: tuple[str, ...]

    @property
    def allowed(self) -> str:
        return "one of " + ", ".join(self.choices)

    def _convert(self, value: Any) -> Any:
        return self.choices[self.choices.index(value.strip() if isinstance(value, str) else "")]


@dataclass(frozen=True, kw_only=True)
class Numbers(Parameter):
    """A short list, such as layer sizes. As text, its items are separated by commas."""

    minimum: float = -math.inf
    maximum: float = math.inf
    whole: bool = False
    max_length: int = 10_000

    @property
    def allowed(self) -> str:
        bounds = f" from {self.minimum:g} to {self.maximum:g}" if self.maximum < math.inf else ""
        return f"a list of 1 to {self.max_length} {'whole ' if self.whole else ''}numbers{bounds}"

    def _convert(self, value: Any) -> Any:
        numbers = _listed(value)
        in_range = all(math.isfinite(n) and self.minimum <= n <= self.maximum for n in numbers)
        if not (in_range and 0 < len(numbers) <= self.max_length):
            raise ValueError
        if self.whole and not all(n.is_integer() for n in numbers):
            raise ValueError
        return tuple(int(n) if self.whole else n for n in numbers)


@dataclass(frozen=True, kw_only=True)
class Interval(Numbers):
    """A low end and a high one. An infinite end becomes ±OPEN_END, which JSON can hold."""

    @property
    def allowed(self) -> str:
        return "a low number and a higher one"

    def _convert(self, value: Any) -> Any:
        low, high = (min(max(end, -OPEN_END), OPEN_END) for end in _listed(value))
        if not low <= high:
            raise ValueError
        return low, high


def plain_words(value: object) -> str:
    """A choice or a switch as the window shows it."""
    words = {"None": "auto", "True": "on", "False": "off"}
    return words.get(repr(value), str(value).replace("-", " "))


def _listed(value: Any) -> list[float]:
    if isinstance(value, str):
        value = re.findall(r"[^\s,;()\[\]]+", value)
    return [float(item) for item in (value if isinstance(value, Iterable) else [value])]


def checked(parameters: Iterable[Parameter], given: Settings) -> dict[str, Any]:
    """The given values in their proper types, and under their parameters' own names."""
    declared = {parameter.name: parameter for parameter in parameters}
    aliased = {p.alias[0]: p for p in declared.values() if p.alias}
    values = {}
    for name, value in given.items():
        if name in declared:
            values[name] = declared[name].check(value)
        elif (meant := aliased.get(name)) and meant.alias:
            value = replace(meant, name=name).check(value)
            values.setdefault(meant.name, value and value * meant.alias[1])
        else:
            raise InputError(f"There is no parameter {name!r}. Use {', '.join(declared)}.")
    return values


def resolve(parameters: Sequence[Parameter], given: Settings) -> dict[str, Any]:
    """Check the given values, and fill in the defaults."""
    return {each.name: each.default for each in parameters} | checked(parameters, given)

"""The contract that contours and learners share: a solver takes steps downhill."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from core.errors import InputError
from core.solving.parameters import Parameter, Settings
from core.solving.stop import Stop

State = TypeVar("State")


@dataclass(frozen=True)
class Series:
    """A number that a solver reports as it goes. Series with the same `plot` share a chart."""

    name: str
    label: str
    plot: str = ""
    marks_changes: bool = False  # drawn as a line across the charts wherever it changes
    if_negative: str = ""  # why it can be, where its formula says that it cannot


@dataclass(frozen=True)
class Retune:
    """The event for a change of live parameters."""

    changes: Settings


class Solver(ABC, Generic[State]):
    """One method, bound to one problem.

    All that evolves is in the state, the random generator included, so that `copy.deepcopy` of it
    is a checkpoint. The solver itself may only cache what follows from the problem and settings.
    """

    parameters: ClassVar[tuple[Parameter, ...]]
    series: tuple[Series, ...]

    @abstractmethod
    def start(self, settings: Settings) -> State:
        """The state before the first step. The same settings always give the same state."""

    @abstractmethod
    def advance(self, state: State, settings: Settings, count: int) -> tuple[int, Stop | None]:
        """Take from 1 to `count` steps in place, with the same result however they are grouped.

        Returns the number taken, and the reason to stop if there is one.
        """

    @abstractmethod
    def measure(self, state: State, settings: Settings) -> Sequence[float]:
        """One number for each series, leaving the state as it is. Non-finite means diverged."""

    @abstractmethod
    def step_limit(self, settings: Settings) -> int: ...

    def stride(self, settings: Settings) -> int:
        """The steps between two measurements: more than one where steps are tiny."""
        return 1

    def steps_in_an_epoch(self, settings: Settings) -> int:
        """The steps that make one pass over the data. Two runs are compared pass for pass."""
        return 1

    def batch(self, settings: Settings) -> int:
        """The steps worth asking for at once, if they are more than the stride.

        Such a solver measures the steps that it passes, and gives those numbers in `passed`.
        """
        return self.stride(settings)

    def passed(self) -> Sequence[Sequence[float]]:
        """What `measure` would have said after each step of the last `advance`, but its last."""
        return ()

    def apply(self, state: State, settings: Settings, event: Any) -> None:
        """Take in something that the user did, and forget any count towards stopping.

        A refusal must come before the state is changed.
        """
        if not isinstance(event, Retune):
            raise InputError(f"This method cannot take a {type(event).__name__.lower()}.")

    def automatic(self, state: State, settings: Settings) -> Mapping[str, Any]:
        """What each parameter that is left to "auto" has come to, as a value or as text."""
        return {}

    def why_energy_rises(self, settings: Settings) -> str:
        """What can make a step go uphill, for the plot to say where one has."""
        return "A step overshot: try a shorter time step."

    def limit_reason(self, settings: Settings) -> str:
        return f"reached the limit of {self.step_limit(settings):,} steps"

    def divergence_reason(self, settings: Settings) -> str:
        return "diverged: the numbers stopped being finite"

"""Why a run goes no further: a code for programs, and a message for people."""

from dataclasses import dataclass
from enum import Enum


class StopCode(Enum):
    CONVERGED = "converged"
    LIMIT = "limit"  # of steps, epochs or time
    DIVERGED = "diverged"
    REFUSED = "refused"  # the settings or an event made a step impossible
    HELD = "held"  # at rest, but the user has not let go
    COLLAPSED = "collapsed"  # the contour shrank to nothing
    FLOODED = "flooded"  # it ran out over the image
    STALLED = "stalled"  # it came to rest, but found nothing


@dataclass(frozen=True)
class Stop:
    code: StopCode
    message: str

    def __str__(self) -> str:
        return self.message

"""What the user does to a snake with the mouse. Places are (row, column) in the image's pixels."""

from dataclasses import dataclass

Place = tuple[float, float]


@dataclass(frozen=True)
class Pull:
    """Hold the snake at `to`. The first pull takes the point, or the pin, nearest to `grip`."""

    grip: Place
    to: Place
    label: int = 1


@dataclass(frozen=True)
class Release:
    """Let go of the point that is being pulled."""

    label: int = 1


@dataclass(frozen=True)
class Pin:
    """Fix the snake to a place: by the point that is being pulled, or else by the nearest."""

    at: Place
    label: int = 1


@dataclass(frozen=True)
class Unpin:
    """Take out the pin nearest to a place."""

    at: Place
    label: int = 1

"""The parameters that the snake and the level sets have in common."""

from typing import Any

from core.contours.seed_statistics import BOTH_WAYS, INWARDS, OUTWARDS
from core.solving.parameters import Choice, Interval, Number, Numbers, Switch, Weight

DIRECTIONS = {"inwards": INWARDS, "outwards": OUTWARDS, "both": BOTH_WAYS}
POLARITIES = {"bright": 1, "dark": -1, "either": 0}

PRESET = Choice(
    "preset",
    "Preset",
    None,
    "Adaptive reads each auto value from the drawing and the image near it. Textbook is the plain "
    "equation: grey from 0 to 1, a steady balloon, no tether, and the whole image at full size.",
    choices=("adaptive", "textbook"),
    live=False,
)
PROPAGATION = Weight(
    "propagation",
    "Propagation",
    None,
    "Inflates the contour where the speed image S looks like the object, and deflates it "
    "elsewhere. Auto is 0 once you set a balloon yourself, unless there is a range of values.",
    symbol="ρ",
)
POLARITY = Choice(
    "polarity",
    "Object",
    None,
    "Whether the object is brighter or darker than its surroundings. With either, there is no "
    "speed image.",
    choices=tuple(POLARITIES),
    live=False,
)
CHANNEL_WEIGHTS = Numbers(
    "channel_weights",
    "Channel mix",
    None,
    "One weight for each channel, by which colour becomes one intensity. Auto is Fisher's "
    "direction between the object and its surroundings, or with a range of values, their mean.",
    live=False,
    advanced=True,
)
DIRECTION = Choice(
    "direction",
    "Direction",
    None,
    "Where the edge lies, seen from the drawing. Set by hand, the contour keeps to that side.",
    choices=tuple(DIRECTIONS),
    live=False,
)
DRAWING_PARAMETERS = (
    Interval(
        "threshold",
        "Range of values",
        None,
        "The lowest and the highest value of the object, such as 30, 200. The method then sees "
        "that range as 1 and all else as 0. Auto reads the object's values from the drawing.",
        live=False,
    ),
    DIRECTION,
    POLARITY,
    Number(
        "reach",
        "Reach",
        None,
        "The width of the band beside the drawing, to which the tether keeps the contour. 0 runs "
        "free. Auto is 0, unless the drawing is an outline with an edge beside it.",
        symbol="r",
        unit="px",
        minimum=0,
        maximum=10_000,
        useful=(1, 200),
    ),
    Weight(
        "tether",
        "Tether",
        None,
        "How hard the contour is pushed back into the band.",
        symbol="τ",
        advanced=True,
    ),
    Number(
        "scale",
        "Scale",
        None,
        "The side of the smallest cell to work on, rounded down to a power of 2. Auto is 1 in a "
        "clean, plain image, and otherwise follows the object's size.",
        unit="px",
        minimum=1,
        maximum=256,
        live=False,
        advanced=True,
        useful=(1, 32),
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
        useful=(0.01, 10_000),
    ),
    CHANNEL_WEIGHTS,
    Switch(
        "coarse_to_fine",
        "Coarse to fine",
        None,
        "Covers long distances on a shrunken image first. Lengths are then in its cells.",
        live=False,
        advanced=True,
    ),
)


def balloon(useful: float, largest: float, keyword: str, sign: int) -> Number:
    """`keyword` is the method's own name for `sign` times the pressure."""
    opposite = f" The keyword {keyword} sets {'−' * (sign < 0)}b."
    return Number(
        "pressure",
        "Balloon",
        None,
        f"The same pressure everywhere: positive inflates, and negative deflates.{opposite}",
        symbol="b",
        minimum=-largest,
        maximum=largest,
        useful=(-useful, useful),
        alias=(keyword, sign),
    )


def time_step(default: float, least: float, most: float, advice: str) -> Number:
    useful = (default / 20, min(10 * default, most))
    limits: Any = {"minimum": least, "maximum": most, "useful": useful, "advanced": True}
    help = f"How far a step goes. {advice}"
    return Number("time_step", "Time step", default, help, symbol="Δt", **limits)

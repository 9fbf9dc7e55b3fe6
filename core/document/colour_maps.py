"""From a level of 0 to 255 to a colour: by a named map, or as a tint from black to #rrggbb."""

import re
from functools import lru_cache
from itertools import cycle

import numpy as np

# Evenly spaced colours along each. Viridis and inferno are after van der Walt and Smith (CC0).
COLOUR_MAPS = {
    "grey": "000000 ffffff",
    "inverted grey": "ffffff 000000",
    "hot": "000000 ff0000 ffff00 ffffff",
    "inferno": "000004 210c4a 57106e 8a226a bc3754 e45a31 f98e09 f9cb35 fcffa4",
    "viridis": "440154 472d7b 3b528b 2c728e 21918c 28ae80 5ec962 addc30 fde725",
    "rainbow": "000080 0000ff 0080ff 00ffff 80ff80 ffff00 ff8000 ff0000 800000",
}
# Green and magenta come first: colour-blind people can tell them apart.
TINTS = {
    "green": "#00ff00",
    "magenta": "#ff00ff",
    "azure": "#0099ff",
    "orange": "#ffb300",
    "cyan": "#00ffff",
    "salmon": "#ff4d4d",
    "red": "#ff0000",
    "blue": "#0000ff",
    "yellow": "#ffff00",
    "white": "#ffffff",
}
_DYES = {
    "azure": r"dapi|hoechst|bfp|blue|405",
    "green": r"gfp|fitc|fluorescein|green|488",
    "magenta": r"rfp|cherry|tomato|red|tritc|rhodamine|cy ?3|555|56[18]|594",
}


@lru_cache(maxsize=16)
def tints_of(channel_names: tuple[str, ...]) -> list[str]:
    """A known dye gets the tint that people expect of it, and the others those that are left."""
    known: dict[int, str] = {}
    for tint, pattern in _DYES.items():
        matches = (n for n, name in enumerate(channel_names) if re.search(pattern, name.lower()))
        if (channel := next(matches, None)) is not None:
            known.setdefault(channel, TINTS[tint])
    left = cycle([tint for tint in [*TINTS.values()][:6] if tint not in known.values()])
    return [known.get(channel) or next(left) for channel in range(len(channel_names))]


def is_colour(name: object) -> bool:
    """The empty name leaves the choice open."""
    return isinstance(name, str) and (
        name in ("", *COLOUR_MAPS) or re.fullmatch("#[0-9a-f]{6}", name) is not None
    )


@lru_cache(64)
def colour_table(name: str) -> np.ndarray:
    """256 rows of red, green and blue."""
    stops = bytes.fromhex(COLOUR_MAPS.get(name) or f"000000{name[1:]}")
    colours = np.frombuffer(stops, np.uint8).reshape(-1, 3)
    places = np.linspace(0, 255, len(colours))
    ramps = [np.interp(np.arange(256), places, part) for part in colours.T]
    return np.stack(ramps, axis=-1).round().astype(np.uint8)
